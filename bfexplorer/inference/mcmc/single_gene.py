"""One gene on its own: a sample of its trees, and its marginal likelihood."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.absent_taxa import AbsentTaxa
from bfexplorer.inference.mcmc.diagnostics import (
    Diagnostics,
    NotConverged,
    diagnose_supports,
    ess_of_means,
)
from bfexplorer.inference.mcmc.marginal import Marginal
from bfexplorer.inference.mcmc.sampler import CHAINS, Sampler, Schedule
from bfexplorer.inference.mcmc.summaries import (
    gene_coordinates,
    gene_edges,
    in_edge_order,
    mean_edges,
    topologies,
)
from bfexplorer.inference.mcmc.sweep import Draws, Moves, join_draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import part_of_the_work
from bfexplorer.trees.splits import EdgeLengths, Topology
from bfexplorer.trees.topologies import MAX_GENE_TAXA

SUPPORT_SE = 0.03  # the error that every clade's probability is brought to
WORST_SUPPORT_SE = 0.06  # a run that the cap on effort stops short of that still counts, up to this error
MAX_SWEEPS = 3000  # for each chain; twice as many where WORST_SUPPORT_SE has not been reached

_DRAWS, _SMALL_TAXA = 1000, 20  # a tree of up to so many taxa has twice the draws, and fewer scouts
# Runs on small trees are short, so more of their proposals seek topologies that are not yet known.
_SEARCHING = np.array([0.15, 0.25, 0.1, 0.1, 0.25, 0.15, 0.0, 0.0])
_INTEGRATING_ESS = 60  # chains that only guide a bridge can be short
_DRAWS_ON_ONE_TOPOLOGY, _DRAWS_ON_SEVERAL, _DRAWS_PER_CLADE = 480, 800, 50
_UNSCOUTED_CLADES = 5  # as many as 8 taxa have
_ABSENT_SHARE = 0.5  # of the variance allowed, what reweighting for absent taxa may take
_LEAST_EFFICIENCY = 0.05  # of those weights; with less, their error could not be trusted


@dataclass(frozen=True)
class GeneSample:
    """Draws from one gene's posterior.

    Attributes:
        topologies: For each chain, equally many draws in order.
        tree_lengths: By chain and draw.
        edge_lengths: By chain, draw and edge, in the order of `edge_clades`.
        mean_edges: The mean length of every clade seen, tips too.
        parameters: The posterior mean of the substitution model's coordinates.
        support_se: The largest Monte Carlo error of a clade's probability.
        problem: Empty, or why the chains had not converged at the cap on effort.
    """

    topologies: list[list[Topology]]
    tree_lengths: Floats
    edge_lengths: NDArray[np.float32]
    mean_edges: EdgeLengths
    parameters: Floats
    support_se: float
    problem: str


def sample_gene(gene: Gene, *, model: GeneModels, priors: Priors, seed: int) -> GeneSample:
    """Sample a gene's trees until the probability of every clade is precise.

    Args:
        gene: On 4 to 256 taxa, all of which have data.
        model: The substitution model.
        priors: The priors.
        seed: With the other arguments, it fixes the result.

    Returns:
        The draws. If the chains did not converge, `problem` says so.
    """
    return _sample(Target((gene,), model, priors, max_taxa=MAX_GENE_TAXA), seed)[0]


def sample_and_integrate(
    gene: Gene, *, model: GeneModels, priors: Priors, seed: int, se: float
) -> tuple[GeneSample, Estimate]:
    """What `sample_gene` gives, and the marginal likelihood from the same chains.

    Args:
        gene: On 4 to 64 taxa. Those without data are left out of the sample, unless fewer than four
            would remain, and are all `?` to the marginal likelihood.
        model: The substitution model.
        priors: The priors.
        seed: With the other arguments, it fixes the result.
        se: The standard error to reach.

    Returns:
        The sample, and the log marginal likelihood or a lower bound on it.
    """
    absent = AbsentTaxa(Target((gene,), model, priors))
    with part_of_the_work(0.0, 0.6):
        sample, sampler = _sample(absent.pruned, seed)
    with part_of_the_work(0.6, 1.0):
        return sample, _integrate(absent, sampler, se)


def gene_marginal(
    gene: Gene, *, model: GeneModels, priors: Priors, seed: int, se: float, within: Topology = ()
) -> Estimate:
    """A gene's marginal likelihood, when every topology that fits `within` is equally likely.

    Args:
        gene: On 4 to 64 taxa. One without data is all `?`.
        model: The substitution model.
        priors: The priors.
        seed: With the other arguments, it fixes the result.
        se: The standard error to reach.
        within: The clades that every tree must have. A fully resolved tree is much the quickest.

    Returns:
        The log of the mean marginal likelihood of those topologies, or a lower bound on it.
    """
    absent = AbsentTaxa(Target((gene,), model, priors, within=within))
    return _integrate(absent, _guide(absent.pruned, seed), se)


def _schedule(target: Target) -> Schedule:
    """Topologies matter here, so lengths and parameters have half their usual share of a sweep."""
    moves = Moves(lengths=np.array([0.35, 0.1, 0.03]), block_turns=2 + target.dimensions // 4)
    return Schedule(
        diagnose_supports,
        moves._replace(topologies=_SEARCHING) if target.taxa <= _SMALL_TAXA else moves,
        burn_in=0.2,
        cooling=16,
        first_round=16,
        scouts=3 if target.taxa <= _SMALL_TAXA else 4,
        scouting=16,
        inherited=8,
        crossing_from=1000,
    )


def _sample(target: Target, seed: int) -> tuple[GeneSample, Sampler]:
    draws, ess = _DRAWS * (1 + (target.taxa <= _SMALL_TAXA)), (0.5 / SUPPORT_SE) ** 2

    def thinned(chains: Sequence[Draws]) -> list[Draws]:
        chosen = np.linspace(0, chains[0].size - 1, min(chains[0].size, draws // CHAINS)).round().astype(int)
        return [chain.select(chosen) for chain in chains]

    def diagnose(target: Target, chains: Sequence[Draws], ess: float) -> Diagnostics:
        return diagnose_supports(target, thinned(chains), ess)

    usual = _schedule(target)
    moves = usual.moves._replace(block_turns=usual.moves.block_turns // 2)  # supports hardly depend on them
    schedule = replace(
        usual, diagnose=diagnose, moves=moves, least_draws=draws / ess, most_draws=draws * 2 // 3
    )
    sampler, problem = Sampler(target, seed=(seed,), scouting=True, schedule=schedule), ""
    try:
        sampler.converge(ess, max_sweeps=MAX_SWEEPS)
    except NotConverged:
        try:
            with part_of_the_work(1.0, 1.0):
                sampler.converge((0.5 / WORST_SUPPORT_SE) ** 2, max_sweeps=2 * MAX_SWEEPS)
        except NotConverged as error:
            problem = str(error)
    chains = thinned(sampler.kept())
    joined = join_draws(chains)
    trees, lengths, size = topologies(joined), gene_edges(joined, 0), chains[0].size
    return GeneSample(
        topologies=[trees[start : start + size] for start in range(0, len(trees), size)],
        tree_lengths=np.exp([chain.log_tree_lengths[:, 0] for chain in chains]),
        edge_lengths=in_edge_order(joined, lengths).astype(np.float32).reshape(CHAINS, size, -1),
        mean_edges=mean_edges(joined, lengths),
        parameters=gene_coordinates(joined, 0).mean(axis=0),
        support_se=diagnose_supports(target, chains, ess).clade_error,
        problem=problem,
    ), sampler


def _guide(target: Target, seed: int) -> Sampler:
    """Chains that only lead to a marginal likelihood. The more clades are open, the more draws it needs."""
    open_clades = target.taxa - 3 - len(target.within)
    draws = max(_DRAWS_ON_SEVERAL, _DRAWS_PER_CLADE * open_clades) if open_clades else _DRAWS_ON_ONE_TOPOLOGY
    schedule = replace(_schedule(target), least_draws=draws / _INTEGRATING_ESS, most_draws=1024)
    return Sampler(target, seed=(seed,), scouting=open_clades > _UNSCOUTED_CLADES, schedule=schedule)


def _integrate(absent: AbsentTaxa, sampler: Sampler, se: float) -> Estimate:
    marginal = Marginal(sampler, _INTEGRATING_ESS, max_sweeps=2 * MAX_SWEEPS)
    if absent.pruned.taxa == absent.whole.taxa:
        marginal.refine(se)
        return marginal.estimate
    with part_of_the_work(0.0, 0.4):
        marginal.converge()
    with part_of_the_work(0.4, 0.4):
        factor = None if marginal.problem else _absent_factor(absent, sampler, se * math.sqrt(_ABSENT_SHARE))
    if factor is None:  # slower, but it holds however much the absent taxa change the posterior
        marginal = Marginal(
            _guide(absent.whole, sampler.seed[0]), _INTEGRATING_ESS, max_sweeps=2 * MAX_SWEEPS
        )
        factor = Estimate(0.0, 0.0)
    with part_of_the_work(0.4, 1.0):
        marginal.refine(math.sqrt(se**2 - factor.se**2))
    found = marginal.estimate
    return replace(found, log_ml=found.log_ml + factor.log_ml, se=math.hypot(found.se, factor.se))


def _absent_factor(absent: AbsentTaxa, sampler: Sampler, se: float) -> Estimate | None:
    """What absent taxa add to the log marginal likelihood, if these chains can tell that to `se`."""
    while True:
        logs = absent.log_prior_ratios(join_draws(sampler.kept()), sampler.rng(3)).reshape(CHAINS, -1)
        weights = np.exp(logs - logs.max())
        mean = weights.mean()
        variance = float(weights.var() / mean**2 / ess_of_means(weights))
        if mean**2 < _LEAST_EFFICIENCY * np.mean(weights**2):
            return None
        if variance <= se**2:
            # The log of a mean runs low by half its variance, which would add up over genes.
            return Estimate(float(logs.max() + math.log(mean) + variance / 2), math.sqrt(variance))
        if sampler.started().sweeps > 2 * MAX_SWEEPS:
            return None
        sampler.run_round()
