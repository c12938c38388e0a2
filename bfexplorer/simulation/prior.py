"""Draws from the joint prior of CONCATENATED, HETERO or SEPARATE, and data evolved under them."""

from collections.abc import Sequence

import numpy as np

from bfexplorer.checks import checked_count
from bfexplorer.data.limits import MAX_GENES
from bfexplorer.errors import InputError
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.blocks import FREQUENCIES
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import UNLINKED, Part, parse_models
from bfexplorer.models.substitution import GeneModels, SubstitutionModel, SubstitutionParameters, models_for
from bfexplorer.simulation.genes import Seed, SimulatedGenes
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.simulation.settings import MAX_SITES, check_size
from bfexplorer.trees.splits import EdgeLengths, Topology, edge_clades, unrooted
from bfexplorer.trees.topologies import MAX_GENE_TAXA, MIN_TAXA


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
    """Under +F, which needs data, a protein matrix keeps its own frequencies."""
    blocks = sorted(model.blocks, key=lambda block: block != FREQUENCIES)  # the order that seeds rely on
    return model.fixed_parameters().with_values({block: block.prior(priors).draw(rng) for block in blocks})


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
    checked_count("The number of taxa", taxa, MIN_TAXA, MAX_GENE_TAXA)
    checked_count("The number of genes", len(sites), 1, MAX_GENES)
    check_size(taxa, sum(checked_count("A gene's length", length, 1, MAX_SITES) for length in sites))


def simulate_from_prior(
    sharing: str,
    *,
    taxa: int,
    sites: Sequence[int],
    model: GeneModels | str | None = None,
    alphabets: Sequence[Alphabet] | None = None,
    priors: Priors = Priors(),
    seed: Seed = None,
) -> SimulatedGenes:
    """Genes from the joint prior of a sharing model.

    Args:
        sharing: "concatenated", "hetero" or "separate".
        taxa: How many.
        sites: Each gene's length.
        model: Such as "HKY+G" or "LG+G"; or one for each alphabet, as "GTR+G,LG+G".
        alphabets: Each gene's. By default all have the model's, and without a model they are DNA.
        priors: What trees and parameters are drawn from.
        seed: The same seed gives the same genes.

    Returns:
        The genes, with the tree and parameters that each evolved under.
    """
    (chosen,) = parse_models([sharing])
    check_design(taxa, sites)
    model = models_for(model, alphabets)
    models = [model.of(Alphabet(each)) for each in alphabets] if alphabets else model.models * len(sites)
    if len(models) != len(sites):
        raise InputError(f"To simulate under {model}, give one alphabet for each of the {len(sites)} genes.")
    rng = np.random.default_rng(seed)
    trees: dict[int, EdgeLengths] = {}
    for part in chosen.parts(range(len(sites))):
        trees.update(zip(part.genes, _draw_trees(part, taxa, sites, priors, rng), strict=True))
    truth = tuple(
        TrueGene(trees[gene], draw_parameters(models[gene], priors, rng), length)
        for gene, length in enumerate(sites)
    )
    return SimulatedGenes(
        evolve_genes(truth, categories=[each.categories for each in models], rng=rng), truth
    )
