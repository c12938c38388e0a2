"""Draws from the joint prior of CONCATENATED, HETERO or SEPARATE, and data evolved under them."""

from collections.abc import Sequence

import numpy as np

from bfexplorer.checks import checked_count
from bfexplorer.data.limits import MAX_GENES
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import UNLINKED, Part, parse_models
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters, hky_exchangeabilities
from bfexplorer.simulation.genes import Seed, SimulatedGenes, TrueGene, evolve_genes
from bfexplorer.simulation.settings import MAX_SITES, check_size
from bfexplorer.trees.splits import EdgeLengths, Topology, edge_clades, unrooted
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, MIN_TAXA


def draw_topology(taxon_count: int, rng: np.random.Generator) -> Topology:
    """Uniform over unrooted binary topologies: each taxon in turn joins an edge chosen at random."""
    edges = [0b010, 0b100, 0b110]
    for taxon in range(3, taxon_count):
        tip, chosen = 1 << taxon, edges[rng.integers(len(edges))]
        edges = [edge | tip if edge & chosen == chosen else edge for edge in edges] + [chosen, tip]
    return unrooted(edges, taxon_count)


def draw_edges(topology: Topology, taxon_count: int, priors: Priors, rng: np.random.Generator) -> EdgeLengths:
    clades = edge_clades(topology, taxon_count)
    shape, rate, concentration = priors.gamma_dirichlet(len(clades))
    lengths = rng.gamma(shape, 1 / rate) * rng.dirichlet(np.full(len(clades), concentration))
    return dict(zip(clades, lengths.tolist(), strict=True))


def draw_parameters(
    model: SubstitutionModel, priors: Priors, rng: np.random.Generator
) -> SubstitutionParameters:
    fixed = SubstitutionParameters()
    exchangeabilities, frequencies = fixed.exchangeabilities, fixed.frequencies
    if model.family != "JC":
        frequencies = tuple(rng.dirichlet(priors.frequencies).tolist())
    if model.family == "GTR":
        exchangeabilities = tuple(rng.dirichlet(priors.exchangeabilities).tolist())
    elif model.family == "HKY":
        # kappa / (1 + kappa) is Beta(a, b) when kappa is a ratio of gamma variates.
        exchangeabilities = hky_exchangeabilities(rng.gamma(priors.kappa[0]) / rng.gamma(priors.kappa[1]))
    shape = rng.exponential(1 / priors.shape_rate) if model.gamma else fixed.shape
    invariant = rng.beta(priors.invariant[0], priors.invariant[1]) if model.invariant else fixed.invariant
    return SubstitutionParameters(exchangeabilities, frequencies, shape, invariant)


def draw_multipliers(sites: Sequence[int], priors: Priors, rng: np.random.Generator) -> list[float]:
    """Each gene's share of sites times its multiplier is Dirichlet, so the mean over sites is 1."""
    shares = np.array(sites) / sum(sites)
    return (rng.dirichlet(np.full(len(sites), priors.multiplier_concentration)) / shares).tolist()


def _draw_trees(
    part: Part, taxa: int, sites: Sequence[int], priors: Priors, rng: np.random.Generator
) -> list[EdgeLengths]:
    topology = draw_topology(taxa, rng)
    if part.edges == UNLINKED:
        return [draw_edges(topology, taxa, priors, rng) for _ in part.genes]
    shared = draw_edges(topology, taxa, priors, rng)
    multipliers = draw_multipliers([sites[gene] for gene in part.genes], priors, rng)
    return [{clade: multiplier * length for clade, length in shared.items()} for multiplier in multipliers]


def check_design(taxa: int, sites: Sequence[int]) -> None:
    """Refuse a number of taxa or a list of gene lengths that cannot be simulated."""
    checked_count("The number of taxa", taxa, MIN_TAXA, MAX_SAMPLED_TAXA)
    checked_count("The number of genes", len(sites), 1, MAX_GENES)
    check_size(taxa, sum(checked_count("A gene's length", length, 1, MAX_SITES) for length in sites))


def simulate_from_prior(
    sharing: str,
    *,
    taxa: int,
    sites: Sequence[int],
    model: SubstitutionModel | str = "GTR+G",
    priors: Priors = Priors(),
    seed: Seed = None,
) -> SimulatedGenes:
    """Genes of the given lengths from the prior of "concatenated", "hetero" or "separate"."""
    (chosen,) = parse_models([sharing])
    check_design(taxa, sites)
    model = SubstitutionModel.parse(model)
    rng = np.random.default_rng(seed)
    trees: dict[int, EdgeLengths] = {}
    for part in chosen.parts(range(len(sites))):
        trees.update(zip(part.genes, _draw_trees(part, taxa, sites, priors, rng), strict=True))
    truth = tuple(
        TrueGene(trees[gene], draw_parameters(model, priors, rng), length)
        for gene, length in enumerate(sites)
    )
    return SimulatedGenes(evolve_genes(truth, categories=model.categories, rng=rng), truth)
