"""One gene on its own: a sample of its trees, and its marginal likelihood."""

from dataclasses import dataclass

import numpy as np

from bfexplorer.data.genes import Gene
from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.diagnostics import _clade_frequencies
from bfexplorer.inference.mcmc.marginal import Marginal
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.summaries import gene_coordinates, gene_edges, mean_edges, topologies
from bfexplorer.inference.mcmc.sweep import join_draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import SubstitutionModel
from bfexplorer.trees.splits import EdgeLengths, Topology


@dataclass(frozen=True)
class GeneSample:
    """Draws from one gene's posterior.

    Attributes:
        topologies: For each chain, equally many draws in order.
        tree_lengths: By chain and draw.
        mean_edges: The mean length of every clade seen, tips too.
        parameters: The posterior mean of the substitution model's coordinates.
        support_se: The largest Monte Carlo error of a clade's probability.
        problem: Empty, or why the chains had not converged at the cap on effort.
    """

    topologies: list[list[Topology]]
    tree_lengths: Floats
    mean_edges: EdgeLengths
    parameters: Floats
    support_se: float
    problem: str


def sample_gene(gene: Gene, *, model: SubstitutionModel, priors: Priors, seed: int) -> GeneSample:
    return _sample(_marginal(gene, model, priors, seed))


def gene_marginal(
    gene: Gene, *, model: SubstitutionModel, priors: Priors, seed: int, se: float, within: Topology = ()
) -> Estimate:
    if within:
        raise NotImplementedError
    return sample_and_integrate(gene, model=model, priors=priors, seed=seed, se=se)[1]


def sample_and_integrate(
    gene: Gene, *, model: SubstitutionModel, priors: Priors, seed: int, se: float
) -> tuple[GeneSample, Estimate]:
    marginal = _marginal(gene, model, priors, seed)
    sample = _sample(marginal)
    marginal.refine(se)
    return sample, marginal.estimate


def _marginal(gene: Gene, model: SubstitutionModel, priors: Priors, seed: int) -> Marginal:
    return Marginal(Sampler(Target((gene,), model, priors), seed=(seed,)), 200)


def _sample(marginal: Marginal) -> GeneSample:
    marginal.converge()
    kept = marginal.sampler.kept()
    chains = [chain.select(slice(None, None, max(1, chain.size // 250))) for chain in kept]
    draws = join_draws(chains)
    return GeneSample(
        topologies=[topologies(chain) for chain in chains],
        tree_lengths=np.exp([chain.log_tree_lengths[:, 0] for chain in chains]),
        mean_edges=mean_edges(draws, gene_edges(draws, 0)),
        parameters=gene_coordinates(draws, 0).mean(axis=0),
        support_se=float(_clade_frequencies(kept).std(axis=0, ddof=1).max() / len(kept) ** 0.5),
        problem=marginal.problem,
    )
