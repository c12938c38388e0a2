"""Chains from different starts, run in growing rounds until they agree.

Between rounds the reference that guides the moves is fitted again, to all the chains' recent draws. That
tells each chain of the peaks that the others found. Within a round the chains are independent.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from bfexplorer.data.genes import MISSING, Gene
from bfexplorer.inference.mcmc.chain import State, new_state
from bfexplorer.inference.mcmc.diagnostics import (
    Diagnostics,
    NotConverged,
    diagnose,
    on_separate_peaks,
    sweeps_per_independent_draw,
)
from bfexplorer.inference.mcmc.fitting import fit_reference, vague_reference
from bfexplorer.inference.mcmc.parameter_moves import UNGUIDED_BLOCK_CHANCES
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.runner import Runner, usual_powers
from bfexplorer.inference.mcmc.sweep import Draws, Moves, empty_draws, join_draws
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.threads import run_each
from bfexplorer.trees.splits import Topology
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, MAX_SAMPLED_TAXA

CHAINS = 4
MAX_SWEEPS = 100_000  # for each chain

_CROSSING_EVERY = 4  # sweeps
_HOTTEST = 0.003  # the power that a start is cooled from
_UNGUIDED_TURNS = 2  # for each parameter, since a first reference that is fitted to drifting draws misleads

Seed = tuple[int, ...]


@dataclass(frozen=True)
class Schedule:
    """How chains spend their sweeps, and when they are done. The defaults suit a study of every parameter.

    Attributes:
        diagnose: Judges the kept draws of each chain against an ESS.
        least_draws: Kept of all chains together, for each unit of that ESS, before they are first judged.
        most_draws: Stored of each chain. Past this every other one is dropped.
        cooling: The sweeps that bring a start to the posterior.
        scouts: For each chain, if there is scouting. Each runs `scouting` sweeps, and passes on its last
            `inherited` draws.
        crossing_from: The sweeps after which chains that stick apart try tempered transitions.
    """

    diagnose: Callable[[Target, Sequence[Draws], float], Diagnostics] = diagnose
    moves: Moves = field(default_factory=Moves)
    burn_in: float = 1 / 3
    least_draws: float = 2
    most_draws: int = 2048
    cooling: int = 32
    first_round: int = 32
    growth: float = 1.35
    scouts: int = 5
    scouting: int = 72
    inherited: int = 16
    crossing_from: int = 180


@dataclass(frozen=True)
class Position:
    """All that a run needs to go on. Random numbers come from the seed and `sweeps`."""

    states: tuple[State, ...]
    traces: tuple[Draws, ...]
    sweeps: int = 0
    stride: int = 1  # sweeps between draws
    round_start: int = 0
    round_end: int = 0
    crossing: bool = False  # whether this round tries tempered transitions


class Sampler:
    """`starts` gives the first chains their topologies. The others start at random.

    The reference soon draws the chains together, so four starts can all end on one lesser peak of a large
    tree space. With `scouting`, they take over from many more.
    """

    def __init__(
        self,
        target: Target,
        *,
        seed: Seed,
        chains: int = CHAINS,
        threads: int = 1,
        starts: Sequence[Topology] = (),
        scouting: bool = False,
        schedule: Schedule | None = None,
    ) -> None:
        self.target, self.seed, self.threads = target, seed, threads
        self.schedule = schedule or Schedule()
        self.runner = Runner(target, self.schedule.moves)
        self.position: Position | None = None
        self.on_turn: Callable[[], None] = lambda: None
        self._chains, self._starts = chains, starts
        self._scouting = scouting and target.taxa > MAX_LISTED_TAXA
        self._vague = vague_reference(target)
        self._unguided = Moves(
            topologies=self.schedule.moves.topologies,
            blocks=UNGUIDED_BLOCK_CHANCES,
            block_turns=_UNGUIDED_TURNS * max(target.dimensions, 1),
        )
        self._reference: tuple[int, Reference] | None = None

    def rng(self, *key: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def kept(self) -> list[Draws]:
        """Each chain's draws after burn-in, as of the last finished round."""
        position = self.started()
        count = position.round_start // position.stride
        return [
            trace.select(slice(math.ceil(count * self.schedule.burn_in), count)) for trace in position.traces
        ]

    def started(self) -> Position:
        if self.position is None and self._scouting:
            self.position = self._scouted()
        if self.position is None:
            states = run_each(self._start, range(self._chains), self.threads)
            traces = (empty_draws(self.target, 0),) * self._chains
            self.position = Position(tuple(states), traces, round_end=self.schedule.first_round)
        return self.position

    def reference(self) -> Reference:
        """The one that guides the round now under way."""
        start = self.started().round_start
        if self._reference is None or self._reference[0] != start:
            fitted = fit_reference(self.target, join_draws(self.kept())) if start else self._vague
            self._reference = start, fitted
        return self._reference[1]

    def converge(self, ess: float, *, max_sweeps: int = MAX_SWEEPS) -> Diagnostics:
        """Run until every diagnostic passes, or raise NotConverged. Either way the run can go on later."""
        progress, schedule = 0.0, self.schedule
        scouted = schedule.scouts * schedule.inherited * self._scouting  # those draws must become burn-in
        least = schedule.least_draws * ess / self._chains / (1 - schedule.burn_in)
        least = max(least, scouted / schedule.burn_in)
        try:
            while True:
                position, expected = self.started(), 3 * ess  # sweeps in all, as a guess
                if position.round_start >= least:
                    found = schedule.diagnose(self.target, self.kept(), ess)
                    if not found.problem:
                        return found
                    if position.round_start >= max_sweeps:
                        raise NotConverged(
                            f"The chains did not converge in {position.round_start:,} sweeps: "
                            f"{found.problem}. Try a simpler model, or a less diffuse prior."
                        )
                    expected = position.round_start * min(max(ess / found.ess, 1), 4)
                left = max(expected, position.round_end * schedule.growth) - position.sweeps
                end = progress + (1 - progress) * (position.round_end - position.sweeps) / left
                with part_of_the_work(progress, end):
                    self.run_round()
                progress = end
        finally:
            self.runner.release()

    def run_round(self) -> None:
        position, reference = self.started(), self.reference()
        first = position.sweeps
        while position.sweeps < position.round_end:
            checkpoint((position.sweeps - first) / (position.round_end - first), "Sampling")
            self.position = position = self._turn(position, reference)
            self.on_turn()
        position = replace(position, crossing=bool(self._needs_crossing(position)))
        if position.traces[0].size > self.schedule.most_draws:
            thinned = tuple(trace.select(slice(1, None, 2)) for trace in position.traces)
            position = replace(position, traces=thinned, stride=2 * position.stride)
        unit = 8 * position.stride
        end = unit * math.ceil(position.sweeps * self.schedule.growth / unit)
        self.position = replace(position, round_start=position.sweeps, round_end=end)

    def _needs_crossing(self, position: Position) -> bool:
        """Tempered transitions are dear: they start when chains stick apart, and end when they mix well."""
        can_cross = self._chains > 1 and self.target.taxa <= MAX_SAMPLED_TAXA
        if not can_cross or position.sweeps < self.schedule.crossing_from:
            return False
        recent = [
            trace.select(slice(position.round_start // position.stride, None)) for trace in position.traces
        ]
        if on_separate_peaks(recent):
            return True
        return (
            position.crossing and sweeps_per_independent_draw(recent, position.stride) > 3 * _CROSSING_EVERY
        )

    def _scouted(self) -> Position:
        """Each chain inherits several scouts' last draws, so the reference knows all their peaks."""
        scouts = Sampler(
            self.target,
            seed=(*self.seed, 1),
            chains=self.schedule.scouts * self._chains,
            threads=self.threads,
            starts=self._starts,
            schedule=self.schedule,
        )
        with part_of_the_work(0.0, 0.0, "Looking for peaks"):
            while scouts.started().sweeps < self.schedule.scouting:
                scouts.run_round()
        scouts.runner.release()
        found = scouts.started()
        last = [trace.select(slice(-self.schedule.inherited, None)) for trace in found.traces]
        traces = tuple(join_draws(last[chain :: self._chains]) for chain in range(self._chains))
        count = traces[0].size
        return Position(found.states[: self._chains], traces, count, round_start=count, round_end=2 * count)

    def _start(self, chain: int) -> State:
        given, rng = chain < len(self._starts), self.rng(0, chain)
        state = new_state(self.target, self._starts[chain] if given else self.target.within, rng)
        powers = np.geomspace(_HOTTEST, 1, self.schedule.cooling)
        moves = self._unguided._replace(topologies=np.zeros(0)) if given else self._unguided
        self.runner.run(state, self._vague, powers, rng, moves=moves)
        return state

    def _turn(self, position: Position, reference: Reference) -> Position:
        """A short stretch of every chain. It works on copies, so stopping leaves `position` whole."""
        sweeps = min(self.runner.turn, position.round_end - position.sweeps)
        if position.crossing:
            sweeps = min(sweeps, _CROSSING_EVERY)
        count = (position.sweeps + sweeps) // position.stride - position.sweeps // position.stride
        moves = None if position.round_start else self._unguided

        def move(chain: int) -> tuple[State, Draws]:
            state, draws = position.states[chain].copy(), empty_draws(self.target, count)
            rng = self.rng(1, chain, position.sweeps)
            if position.crossing and position.sweeps % _CROSSING_EVERY == 0:
                steps = 4 * 2 ** np.arange(max(5, position.sweeps.bit_length() - 5))
                chosen = rng.choice(steps, p=1 / steps / np.sum(1 / steps))  # equal time for each length
                state = self.runner.cross(state, reference, usual_powers(chosen), rng).state
            self.runner.run(state, reference, np.ones(sweeps), rng, draws=draws, moves=moves)
            return state, _extended(position.traces[chain], draws)

        states, traces = zip(*run_each(move, range(self._chains), self.threads), strict=True)
        return replace(position, states=states, traces=traces, sweeps=position.sweeps + sweeps)


@cache
def load_kernels() -> None:
    """Compile the sampler or load it from the cache, before the work that needs it is timed."""
    checkpoint(0.0, "Loading the sampler")
    genes = (Gene("none", np.full((4, 1), MISSING, np.uint8)),)
    sampler = Sampler(Target(genes, SubstitutionModel(), Priors()), seed=(0,), chains=1)
    sampler.run_round()
    sampler.reference()


def _extended(trace: Draws, draws: Draws) -> Draws:
    return join_draws([trace, draws]) if draws.size else trace
