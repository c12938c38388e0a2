"""Simulated genes, kept together with the truth behind them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.models.blocks import EXCHANGEABILITIES, INVARIANT, KAPPA, SHAPE
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters
from bfexplorer.simulation.coalescent import (
    ClockTree,
    Introgression,
    coalesce,
    draw_introgression,
    transfer,
    yule_tree,
)
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.simulation.settings import LogNormal, SimulationSettings, draw
from bfexplorer.trees.splits import EdgeLengths

Seed = int | np.random.SeedSequence | np.random.Generator | None

EXCHANGEABILITY_WEIGHTS = (1, 2, 1, 1, 2, 1)


@dataclass(frozen=True, eq=False)
class SimulatedGenes:
    gene_set: GeneSet
    truth: tuple[TrueGene, ...]


@dataclass(frozen=True, eq=False)
class CoalescentGenes(SimulatedGenes):
    """Genes from one species tree.

    Attributes:
        deep_coalescences, extra_lineages: Sums over genes, each counted along the history that it followed,
            so that neither a transfer nor gene flow adds to them.
        introgression: The gene flow, if there was any.
        introgressed: For each gene, whether it followed that.
    """

    species_tree: ClockTree
    gene_trees: tuple[ClockTree, ...]
    height: float
    theta_ratio: float
    deep_coalescences: int
    extra_lineages: int
    introgression: Introgression | None
    introgressed: tuple[bool, ...]


def simulate_genes(settings: SimulationSettings | str = "figure1", *, seed: Seed = None) -> CoalescentGenes:
    """One replicate of Neupane et al.'s experiment: a species tree, gene trees inside it, and sequences.

    Args:
        settings: "figure1", "as-printed" or a `SimulationSettings`.
        seed: The same seed gives the same genes.

    Returns:
        The `gene_set`, and the true trees behind it.
    """
    settings = SimulationSettings.preset(settings)
    rng = np.random.default_rng(seed)
    height, theta_ratio = draw(settings.height, rng), draw(settings.theta_ratio, rng)
    species_tree = yule_tree(settings.taxa, height, rng)
    introgression = draw_introgression(species_tree, rng) if settings.gene_flow else None
    return genes_within(species_tree, settings, theta_ratio=theta_ratio, introgression=introgression, rng=rng)


def genes_within(
    species_tree: ClockTree,
    settings: SimulationSettings,
    *,
    theta_ratio: float,
    introgression: Introgression | None = None,
    rng: np.random.Generator,
) -> CoalescentGenes:
    """Genes in a given species tree. The settings' own taxa, height and theta ratio are not used."""
    model, height = (
        SubstitutionModel.parse(settings.simulating_model),
        species_tree.heights[species_tree.root],
    )
    introgressed, histories = [], []
    for _ in range(settings.genes):
        crossed = introgression is not None and rng.random() < settings.gene_flow
        followed = introgression.tree_within(species_tree) if introgression and crossed else species_tree
        introgressed.append(crossed)
        histories.append(coalesce(followed, theta_ratio * height, rng))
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
        introgression=introgression,
        introgressed=tuple(introgressed),
    )


def _edges(tree: ClockTree, settings: SimulationSettings, rng: np.random.Generator) -> EdgeLengths:
    rate = LogNormal(1.0, settings.heterotachy_sd) if settings.heterotachy else 1.0
    return {clade: length * draw(rate, rng) for clade, length in tree.edge_lengths().items()}


def _parameters(
    model: SubstitutionModel, settings: SimulationSettings, rng: np.random.Generator
) -> SubstitutionParameters:
    values: dict[Any, Any] = {SHAPE: settings.shape, KAPPA: settings.kappa, INVARIANT: settings.invariant}
    if EXCHANGEABILITIES in model.blocks:
        values[EXCHANGEABILITIES] = tuple(rng.dirichlet(EXCHANGEABILITY_WEIGHTS).tolist())
    return model.fixed_parameters().with_values(
        {block: values[block] for block in model.blocks if block in values}
    )
