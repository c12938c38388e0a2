"""A marginal likelihood from annealing runs between the reference and the posterior, in both directions.

Each run up from the reference gives an unbiased estimate (Neal 2001), and each run down from the posterior
gives one of its reciprocal. Bennett's (1976) acceptance ratio joins them. Its terms are bounded, so a few
dozen runs give a true error, and it shows when the two directions fail to meet. A reference that is
close enough needs no annealing: a path of one step is bridge sampling (Meng & Wong 1996).
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import optimize, special

from bfexplorer.inference.estimates import Bound, Estimate
from bfexplorer.inference.mcmc.backbone import choose_backbone
from bfexplorer.inference.mcmc.chain import State
from bfexplorer.inference.mcmc.diagnostics import ess_of_means
from bfexplorer.inference.mcmc.fitting import fit_reference
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.runner import usual_powers
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.summaries import last_state
from bfexplorer.inference.mcmc.sweep import join_draws
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.threads import run_each

MAX_STEPS = 8192
MAX_SWEEPS = 1_000_000  # of all the runs together

_FIRST_STEPS = 8
_PILOT_RUNS, _LEAST_RUNS = 2, 6  # from each chain, in each direction
_WANTED_GAP = 3.0  # between the two directions' log weights; any gap up to about 4 is as efficient
_LEAST_OVERLAP = 0.12
_BACKBONE_SHARE = 0.5  # of the error allowed, what the backbone's probability may take

# A path of one step has these draws in place of each run, since a sweep costs as much as many fresh draws.
_REFERENCE_DRAWS, _POSTERIOR_DRAWS = 64, 5
_DRAWS_APART = 3  # the most posterior draws between independent ones
_DIRECT_SPACING = 20  # it is not tried if independent draws are more sweeps apart
_DIRECT_SE = 0.3  # and is given up if its pilot leaves a larger error


@dataclass(frozen=True)
class Runs:
    """Log (posterior / reference) at each step of some runs along one path, in order of rising power."""

    reference: Reference
    betas: Floats  # from 0 to 1
    up: Floats  # by chain, run and step
    down: Floats
    count: int = 0  # from each chain, in each direction
    ends: list[State] = field(default_factory=list)  # where each chain's heaviest upward run ended

    @property
    def steps(self) -> int:
        return len(self.betas) - 1

    @property
    def log_weights(self) -> tuple[Floats, Floats]:
        return self.up @ np.diff(self.betas), self.down @ np.diff(self.betas)

    @cached_property
    def joined(self) -> tuple[Estimate, float]:
        return bennett(*self.log_weights)

    @property
    def gap(self) -> float:
        """How far the directions are apart, which is about the variance of either."""
        up, down = self.log_weights
        return float(np.median(down) - np.median(up))

    @property
    def surprising(self) -> bool:
        """Whether some upward run has a weight that, by Markov's inequality, belies the estimate."""
        up = self.log_weights[0]
        return bool(up.max() - self.joined[0].log_ml > math.log(up.size) + 5)


class Bridge:
    """The marginal likelihood of a sampler's target. `spacing` is the sweeps between independent draws."""

    def __init__(self, sampler: Sampler, spacing: float) -> None:
        self._sampler, self._spacing = sampler, np.ones(math.ceil(spacing))
        self._states: list[State] = []
        self._backbone = Estimate(0.0, 0.0)  # the log posterior probability of the trees that runs keep to
        self._batches = 0
        self._runs: Runs | None = None

    @property
    def runs(self) -> Runs:
        assert self._runs is not None
        return self._runs

    @property
    def estimate(self) -> Estimate:
        found = self.runs.joined[0]
        return Estimate(found.log_ml - self._backbone.log_ml, math.hypot(found.se, self._backbone.se))

    @property
    def met(self) -> bool:
        """Whether the directions overlap enough for `estimate` to be trusted."""
        return self.runs.joined[1] >= _LEAST_OVERLAP

    @property
    def lower_bound(self) -> Estimate:
        """From the upward runs alone. It holds even if the chains never converged."""
        up = self.runs.log_weights[0].ravel()
        weights = np.exp(up - up.max())
        se = float(weights.std() / weights.mean() / len(up) ** 0.5)
        return Estimate(float(up.max() + np.log(weights.mean())), se, Bound.LOWER)

    @property
    def missed_peak(self) -> State | None:
        """Where a surprising run ended."""
        heaviest = int(self.runs.log_weights[0].max(axis=1).argmax())
        return self.runs.ends[heaviest] if self.runs.ends and self.met and self.runs.surprising else None

    def refine(self, se: float) -> None:
        """Run until the error is at most `se`, or the cap on effort is reached."""
        try:
            if self._runs is None or self._backbone.se > 1.5 * _BACKBONE_SHARE * se:
                self._runs = None
                reference = self._start(se)
                self._runs = self._direct(reference, se) or self._annealed(reference)
            while not self.met and self.runs.steps < MAX_STEPS:
                longer = self._rescheduled(self.runs, max(2, self.runs.gap / _WANTED_GAP))
                self._runs = self._add(longer, _LEAST_RUNS)
            while self.met and self.estimate.se > se:
                count, excess = self.runs.count, self.runs.joined[0].se ** 2 / (se**2 - self._backbone.se**2)
                more = math.ceil(count * np.clip(1.05 * excess - 1, 0.2, 3))
                if self._sweeps(count + more, self.runs.steps) > MAX_SWEEPS:
                    break
                self._runs = self._add(self.runs, more)
        finally:
            self._sampler.runner.release()

    def _sweeps(self, count: int, steps: int) -> int:
        return count * len(self._states) * (2 * max(steps, _FIRST_STEPS) + len(self._spacing))

    def _start(self, se: float) -> Reference:
        """Choose the trees to keep to, and put the chains among them."""
        sampler = self._sampler
        backbone = choose_backbone(sampler.target, sampler.kept(), _BACKBONE_SHARE * se)
        if backbone is None:
            self._states, self._backbone = list(sampler.started().states), Estimate(0.0, 0.0)
            return sampler.reference()
        rng, self._backbone = sampler.rng(4), backbone.log_probability
        self._states = [last_state(sampler.target, chain, rng) for chain in backbone.chains]
        return fit_reference(sampler.target, join_draws(backbone.chains), backbone=backbone.clades)

    def _direct(self, reference: Reference, se: float) -> Runs | None:
        """The pilot is dropped, since keeping only draws that looked calm would bias the estimate low.

        It also takes the chains away from the draws that the reference was fitted to, and so flatters.
        """
        if len(self._spacing) > _DIRECT_SPACING:
            return None
        none = self._empty(reference, usual_powers(1))
        pilot = self._add(none, _LEAST_RUNS // 2)
        estimate, overlap = pilot.joined
        if estimate.se > _DIRECT_SE or overlap < 2 * _LEAST_OVERLAP or pilot.surprising:
            return None
        wanted = min(pilot.count * (estimate.se / se) ** 2, MAX_SWEEPS / self._sweeps(1, 1))
        return self._add(none, max(math.ceil(wanted), _LEAST_RUNS))

    def _annealed(self, reference: Reference) -> Runs:
        """Pilot runs choose the number of steps and their powers. They are then dropped, so add no bias."""
        pilot = self._add(self._empty(reference, usual_powers(_FIRST_STEPS)), _PILOT_RUNS)
        while pilot.gap > 3 * _WANTED_GAP and pilot.steps < MAX_STEPS:
            pilot = self._add(self._rescheduled(pilot, min(pilot.gap / _WANTED_GAP / 2, 4)), _PILOT_RUNS)
        runs = self._rescheduled(pilot, max(pilot.gap / _WANTED_GAP, 1))
        with part_of_the_work(0.2, 0.9):
            for done in range(_LEAST_RUNS):
                checkpoint(done / _LEAST_RUNS, "Integrating")
                runs = self._add(runs, 1)
        return runs

    def _empty(self, reference: Reference, betas: Floats) -> Runs:
        none = np.zeros((len(self._states), 0, len(betas) - 1))
        return Runs(reference, betas, none, none)

    def _rescheduled(self, runs: Runs, growth: float) -> Runs:
        """No runs yet, on a longer path whose steps are of equal thermodynamic length (Crooks 2007)."""
        ratios = np.hstack([runs.up, runs.down]).reshape(-1, runs.steps)
        spreads = np.subtract(*np.quantile(ratios, [0.85, 0.15], axis=0)) + 1e-6
        distance = np.append(0, np.cumsum(spreads * np.diff(runs.betas)))
        distance = 0.8 * distance / distance[-1] + 0.2 * np.linspace(0, 1, runs.steps + 1)
        wanted = np.linspace(0, distance[-1], min(math.ceil(runs.steps * growth), MAX_STEPS) + 1)
        return self._empty(runs.reference, np.interp(wanted, distance, runs.betas))

    def _add(self, runs: Runs, count: int) -> Runs:
        """`count` more runs in each direction from each chain."""
        sampler, reference, widths = self._sampler, runs.reference, np.diff(runs.betas)

        def draw(chain: int) -> tuple[State, None, Floats, Floats]:
            rng, state = sampler.rng(2, chain, self._batches), self._states[chain].copy()
            fresh, thinning = count * _REFERENCE_DRAWS, math.ceil(len(self._spacing) / _DRAWS_APART)
            up = sampler.runner.run(state.copy(), reference, np.zeros(fresh - 1), rng, redraws=fresh)
            down = sampler.runner.run(state, reference, np.ones(count * _POSTERIOR_DRAWS * thinning), rng)
            return state, None, up[:, None], down[thinning::thinning, None]

        def anneal(chain: int) -> tuple[State, State | None, Floats, Floats]:
            rng, state = sampler.rng(2, chain, self._batches), self._states[chain].copy()
            heaviest, end = (runs.up[chain] @ widths).max(initial=-np.inf), (runs.ends or self._states)[chain]
            up, down = np.zeros((2, count, runs.steps))
            for index in range(count):
                sampler.runner.run(state, reference, self._spacing, rng)
                down[index], up[index], proposed, state = sampler.runner.cross(
                    state, reference, runs.betas, rng
                )
                if up[index] @ widths > heaviest:
                    heaviest, end = up[index] @ widths, proposed.copy()
            return state, end, up, down

        done = run_each(anneal if runs.steps > 1 else draw, range(len(self._states)), sampler.threads)
        states, ends, up, down = zip(*done, strict=True)
        self._states, self._batches = list(states), self._batches + 1
        runs = replace(runs, up=np.hstack([runs.up, up]), down=np.hstack([runs.down, down]))
        return replace(runs, count=runs.count + count, ends=[end for end in ends if end])


def bennett(up: Floats, down: Floats) -> tuple[Estimate, float]:
    """The estimate from log weights in each direction, chains by runs; and their overlap.

    That is the mean term of the downward runs: up to a half, or more if they are the fewer. The error is
    Fruehwirth-Schnatter's (2004). Downward runs start from chains, so count only as their ESS.
    """

    def imbalance(centre: float) -> float:
        return np.logaddexp.reduce(special.log_expit(up - centre), None) - np.logaddexp.reduce(
            special.log_expit(centre - down), None
        )

    centre = optimize.brentq(
        imbalance, min(np.median(up), np.median(down)) - 50, max(up.max(), down.max()) + 50, xtol=1e-6
    )
    rising, falling = special.expit(up - centre), special.expit(centre - down)
    overlap = max(float(falling.mean()), 1e-100)
    effective = min(ess_of_means(falling), down.size) if down.shape[1] >= 16 else down.size
    variance = rising.var(ddof=1) * up.size / down.size**2 + falling.var(ddof=1) / effective
    return Estimate(centre - math.log(up.size / down.size), math.sqrt(variance) / overlap), overlap
