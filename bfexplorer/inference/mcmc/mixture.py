"""A mixture of rate matrices, each with its own rate, in place of partitions (Pagel & Meade 2004).

A sweep has two halves. The matrices take steps of an adaptive random walk (Haario et al. 2001). Then the
usual tour moves the tree, as if there were only the first matrix: the kernel rewrites only that one's
coordinates, and the likelihood reads all. Chains may number the matrices differently, so only tree length
and the likelihood are diagnosed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from bfexplorer.data.genes import Gene
from bfexplorer.inference.mcmc.chain import LIKELIHOOD, Chain, State, Workspace, new_workspace
from bfexplorer.inference.mcmc.diagnostics import Diagnostics, diagnose_series
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.runner import Runner
from bfexplorer.inference.mcmc.sampler import Position, Sampler, Schedule, Seed
from bfexplorer.inference.mcmc.sweep import Draws, Moves, Sweeps, advance
from bfexplorer.inference.mcmc.target import Floats, Target, log_prior_of_block, log_prior_of_edges
from bfexplorer.likelihood.partials import new_partials
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MULTIPLIERS
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.progress import checkpoint

_SHARED = ("shape", "invariant")  # a matrix's own gamma shape could stand in for its rate
_JOINT_CHANCE = 0.7  # of a step in all coordinates, and not in one
_JOINT_STEPS, _SINGLE_STEPS = (0.7, 3.0), (0.05, 2.0)  # over the root of the dimension; in a coordinate
_FIRST_SPREAD, _FIRST_WEIGHT = (
    0.1,
    20,
)  # the sd of each coordinate before any is seen, and its worth in sweeps


@dataclass
class MixtureState:
    """`point` holds the free parameters, each matrix's log rate, and the log weights of all but the last.

    Attributes:
        plain: The tree, and edges that sum to 1. Its rate and parameters are scratch.
        mean, covariance, sweeps: Of the points so far, which shape the walk.
    """

    plain: State
    point: Floats
    mean: Floats
    covariance: Floats
    sweeps: int = _FIRST_WEIGHT

    def copy(self) -> "MixtureState":
        return replace(self, plain=self.plain.copy())  # the arrays are replaced, never changed

    def learn(self) -> None:
        """Later sweeps count for more, so that the start is forgotten. The adaptation dies away."""
        self.sweeps += 1
        share, change = 3 / self.sweeps, self.point - self.mean
        self.mean = self.mean + share * change
        self.covariance = (1 - share) * (self.covariance + share * np.outer(change, change))


class MixtureRunner(Runner):
    """Weights are flat Dirichlet, and relative rates have the prior of multipliers on equal partitions.

    Were rates tied to weights, as multipliers are to shares of sites, a matrix that no site needs could hold
    any part of the tree's length.
    """

    def __init__(self, target: Target, matrices: int) -> None:
        super().__init__(target)
        self.matrices, self.turn = matrices, max(self.turn // 16, 1)
        link = (*target.link, *_SHARED)
        self._prior = replace(target, genes=target.genes * matrices, treatment=MULTIPLIERS, link=link).prior
        self._free = int(self._prior.free.sum())

    def spread(self, plain: State) -> MixtureState:
        """Equal copies of one matrix, at different rates."""
        values = np.broadcast_to(plain.values[0], self._prior.free.shape)[self._prior.free]
        log_rates = plain.log_rates[0] + np.linspace(-0.5, 0.5, self.matrices)
        point = np.concatenate([values, log_rates, np.zeros(self.matrices - 1)])
        return MixtureState(plain, point, point, _FIRST_SPREAD**2 * np.eye(len(point)))

    def run(  # type: ignore[override]
        self,
        state: MixtureState,
        reference: Reference,
        betas: Floats,
        rng: Generator,
        *,
        draws: Draws,
        moves: Moves | None = None,
    ) -> None:
        """One sweep at full power for each of `betas`."""
        try:
            work = self._idle.pop()
        except IndexError:
            work = self._workspace(state)
        tree_moves = (moves or self.moves)._replace(block_turns=0)
        stride = len(betas) // draws.size if draws.size else len(betas) + 1
        for done in range(1, len(betas) + 1):
            checkpoint()
            self._walk(state, Chain(state.plain, self.target.prior, reference, work), rng)
            drawn = draws.select(slice(done // stride - (done % stride == 0), done // stride))
            self._tour(state, reference, work, tree_moves, drawn, rng)
            state.learn()
        self._idle.append(work)

    def _workspace(self, state: MixtureState) -> Workspace:
        partials = new_partials(self.target.genes, self.target.model, matrices=self.matrices)
        coordinates = np.column_stack(self._parts(state.point)[1:]).ravel()
        return new_workspace(self.target, state.plain)._replace(partials=partials, coordinates=coordinates)

    def _parts(self, point: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """The blocks of parameters; and by matrix, its parameters, log rate and log weight."""
        blocks = np.zeros(self._prior.free.shape)
        blocks[self._prior.free] = point[: self._free]
        log_rates, log_weights = np.append(point[self._free :], 0.0).reshape(2, -1)
        return blocks, blocks[:-1] + blocks[-1], log_rates, log_weights - np.logaddexp.reduce(log_weights)

    def _show(self, point: Floats, plain: State, work: Workspace) -> None:
        _, values, log_rates, log_weights = self._parts(point)
        work.coordinates[:] = np.column_stack([values, log_rates, log_weights]).ravel()
        plain.values[0], plain.log_rates[0] = values[0], log_rates[0]

    def _log_density(self, point: Floats, chain: Chain, rng: Generator) -> float:
        """Up to the terms that only the tree changes."""
        self._show(point, chain.state, chain.work)
        advance(Sweeps(chain, self.moves, 0, np.zeros(0), np.zeros(1), self._no_draws), rng)
        blocks, _, log_rates, log_weights = self._parts(point)
        prior, rates = self._prior, np.exp(log_rates)
        # The prior on multipliers takes the rates' plain mean for tree length, so it is given the difference.
        weighting = math.log(rates @ np.exp(log_weights) / rates.mean())
        log_prior = log_prior_of_edges(prior, np.zeros(0), weighting, log_rates) + log_weights.sum()
        log_prior += sum(log_prior_of_block(prior, block, values) for block, values in enumerate(blocks))
        return float(chain.work.scores[LIKELIHOOD, 0] + log_prior)

    def _walk(self, state: MixtureState, chain: Chain, rng: Generator) -> None:
        size, density = len(state.point), self._log_density(state.point, chain, rng)
        factor = np.linalg.cholesky(state.covariance + 1e-9 * np.eye(size))
        for _ in range(size):
            if joint := rng.random() < _JOINT_CHANCE:
                step = factor @ rng.normal(size=size) / math.sqrt(size)
            else:
                step = rng.normal() * (np.arange(size) == rng.integers(size))
            low, high = _JOINT_STEPS if joint else _SINGLE_STEPS
            proposed = state.point + step * low * (high / low) ** rng.random()
            new_density = self._log_density(proposed, chain, rng)
            if -rng.standard_exponential() < new_density - density:
                state.point, density = proposed, new_density

    def _tour(
        self,
        state: MixtureState,
        reference: Reference,
        work: Workspace,
        moves: Moves,
        drawn: Draws,
        rng: Generator,
    ) -> None:
        self._show(state.point, state.plain, work)
        _, values, log_rates, log_weights = self._parts(state.point)
        # The kernel takes the first matrix's tree length for the whole's.
        excess = float(np.logaddexp.reduce(log_rates + log_weights) - log_rates[0])
        prior = self.target.prior._replace(length_rate=self.target.prior.length_rate * math.exp(excess))
        reference = reference._replace(length_centres=reference.length_centres - excess)
        advance(
            Sweeps(Chain(state.plain, prior, reference, work), moves, 0, np.ones(1), np.zeros(2), drawn), rng
        )
        # It ends by making the edges sum to 1, at the cost of that rate.
        state.point = state.point.copy()
        state.point[self._free : self._free + self.matrices] += state.plain.log_rates[0] - log_rates[0]
        drawn.log_tree_lengths[:] += excess
        drawn.values[:, 0] = np.exp(log_weights) @ values


class MixtureSampler(Sampler):
    """Its chains start, and scout, with one matrix. Their draws have the matrices' mean coordinates."""

    def __init__(
        self,
        gene: Gene,
        model: SubstitutionModel,
        priors: Priors,
        link: tuple[str, ...],
        *,
        matrices: int,
        seed: Seed,
        threads: int = 1,
    ) -> None:
        target = Target((gene,), model, priors, link=link)
        schedule = Schedule(diagnose=_diagnose, burn_in=0.5, crossing_from=2**62, seeking_peaks=False)
        super().__init__(target, seed=seed, threads=threads, scouting=True, schedule=schedule)
        self._mixed = MixtureRunner(target, matrices)

    def started(self) -> Position:
        if self.position is None:
            position = super().started()
            states: Any = tuple(map(self._mixed.spread, position.states))
            self.position, self.runner = replace(position, states=states), self._mixed
        return self.position


def _diagnose(_target: Target, chains: Sequence[Draws], ess: float) -> Diagnostics:
    series = {
        "the tree length": np.array([chain.log_tree_lengths[:, 0] for chain in chains]),
        "the log likelihood": np.array([chain.log_likelihoods for chain in chains]),
    }
    return diagnose_series(series.items(), ess)
