"""Simulated genes on one species tree, ((((A,B),C),D),(E,F)), that differ in what happens at (A,B)."""

from dataclasses import replace

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.simulation.coalescent import ClockTree, Introgression
from bfexplorer.simulation.genes import CoalescentGenes, genes_within
from bfexplorer.simulation.settings import SimulationSettings

A, B, C, D, E, F = (1 << taxon for taxon in range(6))

THETA = 0.012  # a coalescent unit is half of this, so the long branches are over 6 units
_LONG = ClockTree(
    {A | B: 0.02, A | B | C: 0.06, A | B | C | D: 0.1, E | F: 0.08, A | B | C | D | E | F: 0.14}
)
_SHORT = ClockTree(
    _LONG.heights | {A | B: 0.057}
)  # half a unit: 60% of gene trees have it, and 20% each rival
_SETTINGS = SimulationSettings(taxa=6, genes=100, sites=1200)
_GENE_FLOW = 0.35

_NOTES = {
    "agree": "Every branch is too long for deep coalescence.",
    "scattered": "The branch to A and B is half a coalescent unit long.",
    "lopsided": f"Each gene of B came from C with probability {_GENE_FLOW}.",
}


def simulate_branch(kind: str, *, seed: int = 4) -> CoalescentGenes:
    """Genes in which the branch to A and B is of one kind, and the other two agree.

    Args:
        kind: "agree", "scattered" or "lopsided".
        seed: The same seed gives the same genes. The default's gene trees are near the expected shares.

    Returns:
        The genes, and the true trees behind them.
    """
    flows = kind == "lopsided"
    simulated = genes_within(
        _SHORT if kind == "scattered" else _LONG,
        _SETTINGS.changed(gene_flow=_GENE_FLOW * flows),
        theta_ratio=THETA / _LONG.heights[_LONG.root],
        introgression=Introgression(donor=C, recipient=B, height=0.01) if flows else None,
        rng=np.random.default_rng(seed),
    )
    note = f"Simulated in the species tree ((((A,B),C),D),(E,F)). {_NOTES[kind]}"
    return replace(simulated, gene_set=replace(simulated.gene_set, notes=(note,)))


def branch_genes(kind: str) -> GeneSet:
    return simulate_branch(kind).gene_set
