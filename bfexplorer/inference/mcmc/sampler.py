"""Chains from different starts, run in growing rounds until they agree.

Between rounds the reference that guides the moves is fitted again, to all the chains' recent draws. That
tells each chain of the peaks that the others found. Within a round the chains are independent.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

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
from bfexplorer.inference.mcmc.lesser_peaks import lesser_peaks
from bfexplorer.inference.mcmc.long_trees import long_tree_peaks, spare_chains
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
# Scouts start far from any peak, where regrafts guided by parsimony climb much the fastest.
_SCOUTS_LENGTHS = np.array([0.2, 0.3, 0.03])
_SCOUTS_TOPOLOGIES = np.array([0.03, 0.03, 0.0, 0.0, 0.65, 0.1])
# In units of the sweeps inherited from scouts: peaks seen before the first time, and not from then until the
# second, guide the moves until the third.
_SETTLED, _REMINDED_FROM, _REMINDED_UNTIL = 2, 3, 12
_REMINDERS = 3  # copies of their draws, at least

Seed = tuple[int, ...]


@dataclass(frozen=True)
class Schedule:
    """How chains spend their sweeps, and when they are done. The defaults suit a study of every parameter.

    Attributes:
        diagnose: Judges the kept draws of each chain against an ESS.
        least_draws: Kept of all chains together, for each unit of that ESS, before they are first judged.
        most_draws: Stored of each chain. Past this every other one is dropped.
        cooling: The sweeps that bring a start to the posterior. A scout has half as many.
        scouts: For each chain, if there is scouting. Each runs `scouting` sweeps, and passes on its last
            `inherited` draws.
        crossing_from: The sweeps after which chains that stick apart try tempered transitions.
        seeking_peaks: Whether to look for long trees and lesser peaks, in the first guided rounds.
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
    seeking_peaks: bool = True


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
        self._inherited = self.schedule.scouts * self.schedule.inherited * self._scouting  # draws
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
        """Fitted to the kept draws."""
        start = self.started().round_start
        if self._reference is None or self._reference[0] != start:
            fitted = fit_reference(self.target, join_draws(self.kept())) if start else self._vague
            self._reference = start, fitted
        return self._reference[1]

    def converge(self, ess: float, *, max_sweeps: int = MAX_SWEEPS) -> Diagnostics:
        """Run until every diagnostic passes, or raise NotConverged. Either way the run can go on later."""
        progress, schedule = 0.0, self.schedule
        least = schedule.least_draws * ess / self._chains / (1 - schedule.burn_in)
        # The scouts' draws must become burn-in, and their peaks have a round to be visited in.
        least = max(least, self._inherited * max(1 / schedule.burn_in, _REMINDED_FROM + 1.5))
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
                    self.run_round(first_check=least)
                progress = end
        finally:
            self.runner.release()

    def run_round(self, *, first_check: float = 0) -> None:
        """The next round is planned to end on `first_check`, if it would pass that or fall just short."""
        position, reference = self.started(), self._guide()
        first = position.sweeps
        while position.sweeps < position.round_end:
            checkpoint((position.sweeps - first) / (position.round_end - first), "Sampling")
            self.position = position = self._turn(position, reference)
            self.on_turn()
        if self.schedule.seeking_peaks and position.round_start == (
            self._inherited or self.schedule.first_round
        ):
            position = self._with_long_trees(position, reference)
        position = replace(position, crossing=bool(self._needs_crossing(position)))
        if position.traces[0].size > self.schedule.most_draws:
            thinned = tuple(trace.select(slice(1, None, 2)) for trace in position.traces)
            position = replace(position, traces=thinned, stride=2 * position.stride)
        unit = 8 * position.stride
        end = position.sweeps * self.schedule.growth
        if position.sweeps < first_check < 1.15 * end:
            end = first_check
        self.position = replace(position, round_start=position.sweeps, round_end=unit * math.ceil(end / unit))

    def _guide(self) -> Reference:
        """For this round. Early on, it also knows of peaks that the kept draws lack."""
        position, inherited = self.started(), self._inherited
        early = _REMINDED_FROM * inherited <= position.round_start < _REMINDED_UNTIL * inherited
        if not (self.schedule.seeking_peaks and early and position.stride == 1 and self._lesser_peaks):
            return self.reference()
        peaks, kept = join_draws(self._lesser_peaks), self.kept()
        repeated = peaks.select(np.arange(max(_REMINDERS * peaks.size, kept[0].size)) % peaks.size)
        return fit_reference(self.target, join_draws([*kept, repeated]))

    @cached_property
    def _lesser_peaks(self) -> list[Draws]:
        """They follow from the seed and the first draws alone, so a resumed run finds the same."""
        traces, each, inherited = self.started().traces, self.schedule.inherited, self._inherited
        ends = [*range(each, inherited + 1, each), 3 * inherited // 2, _SETTLED * inherited]
        scouts = [trace.select(slice(end - each // 2, end)) for trace in traces for end in ends]
        settled = slice(_SETTLED * inherited, _REMINDED_FROM * inherited)
        chains = join_draws([trace.select(settled) for trace in traces])
        return lesser_peaks(self.runner, scouts, chains, partial(self.rng, 6), self.threads)

    def _with_long_trees(self, position: Position, reference: Reference) -> Position:
        """Spare chains move to such peaks. The next reference then has ridges that join them all."""
        recent = [trace.select(slice(position.round_start, None)) for trace in position.traces]
        peaks = long_tree_peaks(self.runner, reference, position.states, join_draws(recent), self.rng(5))
        states = list(position.states)
        for chain, peak in zip(spare_chains(recent), peaks, strict=False):
            states[chain] = peak
        return replace(position, states=tuple(states))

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
            schedule=replace(self.schedule, cooling=self.schedule.cooling // 2, seeking_peaks=False),
        )
        scouts._unguided = self._unguided._replace(
            lengths=_SCOUTS_LENGTHS, topologies=_SCOUTS_TOPOLOGIES, block_turns=max(self.target.dimensions, 2)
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
