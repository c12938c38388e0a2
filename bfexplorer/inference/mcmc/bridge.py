"""A marginal likelihood from annealing runs between the reference and the posterior, in both directions.

Each run up from the reference gives an unbiased estimate (Neal 2001), and each run down from the posterior
gives one of its reciprocal. Bennett's (1976) acceptance ratio joins them. Its terms are bounded, so a few
dozen runs give a true error, and it shows when the two directions fail to meet.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import optimize, special

from bfexplorer.inference.estimates import Bound, Estimate
from bfexplorer.inference.mcmc.chain import State
from bfexplorer.inference.mcmc.diagnostics import ess_of_means
from bfexplorer.inference.mcmc.fitting import fit_reference
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.runner import usual_powers
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.sweep import join_draws
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.threads import run_each

MAX_STEPS = 8192
MAX_SWEEPS = 1_000_000  # of all the runs together

_FIRST_STEPS, _MANY_STEPS = 8, 64
_PILOT_RUNS, _LEAST_RUNS = 2, 6  # from each chain, in each direction
_WANTED_GAP = 2.5  # between the two directions' log weights; any gap up to about 4 is as efficient
_LEAST_OVERLAP = 0.12


@dataclass(frozen=True)
class Runs:
    """Log (posterior / reference) at each step of some runs along one path, in order of rising power."""

    reference: Reference
    betas: Floats  # from 0 to 1
    up: Floats  # by chain, run and step
    down: Floats
    ends: list[State] = field(default_factory=list)  # where each chain's heaviest upward run ended

    @property
    def steps(self) -> int:
        return len(self.betas) - 1

    @property
    def count(self) -> int:
        return self.up.shape[1]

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


class Bridge:
    """The marginal likelihood of a sampler's target. `spacing` is the sweeps between independent draws."""

    def __init__(self, sampler: Sampler, spacing: float) -> None:
        self._sampler, self._spacing = sampler, np.ones(math.ceil(spacing))
        self._states = [state.copy() for state in sampler.started().states]
        self._batches = 0
        self._runs: Runs | None = None

    @property
    def runs(self) -> Runs:
        assert self._runs is not None
        return self._runs

    @property
    def estimate(self) -> Estimate:
        return self.runs.joined[0]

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
        """Where an upward run ended whose weight, by Markov's inequality, belies the estimate."""
        up = self.runs.log_weights[0]
        surprising = up.max() - self.estimate.log_ml > math.log(up.size) + 5
        return self.runs.ends[int(up.max(axis=1).argmax())] if surprising and self.met else None

    def refine(self, se: float) -> None:
        """Run until the error is at most `se`, or the cap on effort is reached."""
        try:
            if self._runs is None:
                planned = self._plan()
                with part_of_the_work(0.2, 0.9):
                    for done in range(_LEAST_RUNS):
                        checkpoint(done / _LEAST_RUNS, "Integrating")
                        planned = self._add(planned, 1)
                self._runs = planned
            while not self.met and self.runs.steps < MAX_STEPS:
                self._runs = self._add(
                    self._rescheduled(self.runs, max(2, self.runs.gap / _WANTED_GAP)), _LEAST_RUNS
                )
            while self.met and self.estimate.se > se:
                count = self.runs.count
                more = math.ceil(count * np.clip(1.05 * (self.estimate.se / se) ** 2 - 1, 0.2, 3))
                if self._sweeps(count + more) > MAX_SWEEPS:
                    break
                self._runs = self._add(self.runs, more)
        finally:
            self._sampler.runner.release()

    def _sweeps(self, count: int) -> int:
        return count * len(self._states) * (2 * self.runs.steps + len(self._spacing))

    def _plan(self) -> Runs:
        """Pilot runs choose the number of steps and their powers. They are then dropped, so add no bias."""
        sampler = self._sampler
        pilot = self._add(self._empty(sampler.reference(), usual_powers(_FIRST_STEPS)), _PILOT_RUNS)
        rival = None
        while pilot.gap > 3 * _WANTED_GAP and pilot.steps < MAX_STEPS:
            pilot = self._add(self._rescheduled(pilot, min(pilot.gap / _WANTED_GAP / 1.5, 4)), _PILOT_RUNS)
            if rival is None and pilot.steps >= _MANY_STEPS and pilot.gap > 2 * _WANTED_GAP:
                # The posterior may hold far more topologies than were sampled.
                cautious = fit_reference(sampler.target, join_draws(sampler.kept()), backbone=())
                rival = self._add(self._empty(cautious, pilot.betas), _PILOT_RUNS)
                pilot = min(pilot, rival, key=lambda runs: runs.gap)
        return self._rescheduled(pilot, max(pilot.gap / _WANTED_GAP, 1))

    def _empty(self, reference: Reference, betas: Floats) -> Runs:
        return Runs(reference, betas, *np.zeros((2, len(self._states), 0, len(betas) - 1)))

    def _rescheduled(self, runs: Runs, growth: float) -> Runs:
        """No runs yet, on a longer path whose steps are of equal thermodynamic length (Crooks 2007)."""
        ratios = np.concatenate([runs.up, runs.down]).reshape(-1, runs.steps)
        spreads = np.subtract(*np.quantile(ratios, [0.85, 0.15], axis=0)) + 1e-6
        distance = np.append(0, np.cumsum(spreads * np.diff(runs.betas)))
        distance = 0.8 * distance / distance[-1] + 0.2 * np.linspace(0, 1, runs.steps + 1)
        wanted = np.linspace(0, distance[-1], min(math.ceil(runs.steps * growth), MAX_STEPS) + 1)
        return self._empty(runs.reference, np.interp(wanted, distance, runs.betas))

    def _add(self, runs: Runs, count: int) -> Runs:
        """`count` more runs in each direction from each chain."""
        sampler, reference, widths = self._sampler, runs.reference, np.diff(runs.betas)

        def anneal(chain: int) -> tuple[State, State, Floats, Floats]:
            rng, state = sampler.rng(2, chain, self._batches), self._states[chain].copy()
            heaviest, end = (runs.up[chain] @ widths).max(initial=-np.inf), (runs.ends or self._states)[chain]
            up, down = np.zeros((2, count, runs.steps))
            for index in range(count):
                sampler.runner.run(state, sampler.reference(), self._spacing, rng)
                down[index], up[index], proposed, state = sampler.runner.cross(
                    state, reference, runs.betas, rng
                )
                if up[index] @ widths > heaviest:
                    heaviest, end = up[index] @ widths, proposed.copy()
            return state, end, up, down

        sampler.reference()  # fitted once, before the threads want it
        states, ends, up, down = zip(
            *run_each(anneal, range(len(self._states)), sampler.threads), strict=True
        )
        self._states, self._batches = list(states), self._batches + 1
        return Runs(reference, runs.betas, np.hstack([runs.up, up]), np.hstack([runs.down, down]), list(ends))


def bennett(up: Floats, down: Floats) -> tuple[Estimate, float]:
    """The estimate from as many log weights in each direction, chains by runs; and their overlap, up to 0.5.

    The error is Fruehwirth-Schnatter's (2004). Downward runs start from chains, so count only as their ESS.
    """

    def imbalance(log_ml: float) -> float:
        return special.logsumexp(special.log_expit(up - log_ml)) - special.logsumexp(
            special.log_expit(log_ml - down)
        )

    log_ml = optimize.brentq(
        imbalance, min(np.median(up), np.median(down)) - 50, max(up.max(), down.max()) + 50
    )
    rising, falling = special.expit(up - log_ml), special.expit(log_ml - down)
    overlap = max(float(rising.mean()), 1e-100)
    effective = ess_of_means(falling) if down.shape[1] >= 16 else down.size
    variance = rising.var(ddof=1) / up.size + falling.var(ddof=1) / effective
    return Estimate(float(log_ml), math.sqrt(variance) / overlap), overlap
