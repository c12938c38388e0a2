"""Simulated genes, kept together with the truth behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters, hky_exchangeabilities
from bfexplorer.progress import checkpoint
from bfexplorer.simulation.coalescent import ClockTree, coalesce, transfer, yule_tree
from bfexplorer.simulation.sequences import evolve, taxon_names
from bfexplorer.simulation.settings import LogNormal, SimulationSettings, draw
from bfexplorer.trees.splits import EdgeLengths

Seed = int | np.random.SeedSequence | np.random.Generator | None

EXCHANGEABILITY_WEIGHTS = (1, 2, 1, 1, 2, 1)


@dataclass(frozen=True)
class TrueGene:
    """What one gene evolves under. Any rate multiplier is already in `edges`."""

    edges: EdgeLengths
    parameters: SubstitutionParameters
    sites: int


@dataclass(frozen=True, eq=False)
class SimulatedGenes:
    gene_set: GeneSet
    truth: tuple[TrueGene, ...]


@dataclass(frozen=True, eq=False)
class CoalescentGenes(SimulatedGenes):
    """Genes from one species tree. The counts are sums over genes, and a transfer adds nothing to them."""

    species_tree: ClockTree
    gene_trees: tuple[ClockTree, ...]
    height: float
    theta_ratio: float
    deep_coalescences: int
    extra_lineages: int


def evolve_genes(truth: Sequence[TrueGene], *, categories: int, rng: np.random.Generator) -> GeneSet:
    """A gene set labelled as simulated, with taxa A, B, ... and genes gene1, gene2, ..."""
    genes = []
    for number, gene in enumerate(truth, 1):
        checkpoint()
        states = evolve(
            gene.edges, parameters=gene.parameters, categories=categories, sites=gene.sites, rng=rng
        )
        genes.append(Gene(f"gene{number}", states))
    return GeneSet(taxon_names(len(genes[0].states)), tuple(genes), simulated=True)


def simulate_genes(settings: SimulationSettings | str = "figure1", *, seed: Seed = None) -> CoalescentGenes:
    """One replicate of Neupane et al.'s experiment: a species tree, gene trees inside it, and their DNA."""
    settings = SimulationSettings.preset(settings)
    rng = np.random.default_rng(seed)
    model = SubstitutionModel.parse(settings.simulating_model)
    height, theta_ratio = draw(settings.height, rng), draw(settings.theta_ratio, rng)
    species_tree = yule_tree(settings.taxa, height, rng)
    histories = [coalesce(species_tree, theta_ratio * height, rng) for _ in range(settings.genes)]
    gene_trees = [history.tree for history in histories]
    if settings.transferred_gene:
        gene_trees[-1] = transfer(gene_trees[-1], rng)
    truth = tuple(
        TrueGene(_edges(tree, settings, rng), _parameters(model, settings, rng), settings.sites)
        for tree in gene_trees
    )
    return CoalescentGenes(
        gene_set=evolve_genes(truth, categories=model.categories, rng=rng),
        truth=truth,
        species_tree=species_tree,
        gene_trees=tuple(gene_trees),
        height=height,
        theta_ratio=theta_ratio,
        deep_coalescences=sum(history.deep_coalescences for history in histories),
        extra_lineages=sum(history.extra_lineages for history in histories),
    )


def _edges(tree: ClockTree, settings: SimulationSettings, rng: np.random.Generator) -> EdgeLengths:
    rate = LogNormal(1.0, settings.heterotachy_sd) if settings.heterotachy else 1.0
    return {clade: length * draw(rate, rng) for clade, length in tree.edge_lengths().items()}


def _parameters(
    model: SubstitutionModel, settings: SimulationSettings, rng: np.random.Generator
) -> SubstitutionParameters:
    if model.family == "GTR":
        exchangeabilities = tuple(rng.dirichlet(EXCHANGEABILITY_WEIGHTS).tolist())
    else:
        exchangeabilities = hky_exchangeabilities(settings.kappa if model.family == "HKY" else 1.0)
    invariant = settings.invariant if model.invariant else 0.0
    return SubstitutionParameters(exchangeabilities, shape=settings.shape, invariant=invariant)
