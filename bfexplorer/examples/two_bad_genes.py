"""Two faulty genes that turn the tree of thirty, as two paralogs do among the turtle genes."""

from dataclasses import replace

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.models.substitution import SubstitutionParameters, hky_exchangeabilities
from bfexplorer.simulation.coalescent import ClockTree
from bfexplorer.simulation.faults import contaminate
from bfexplorer.simulation.sequences import TrueGene, evolve_genes

A, B, C, D, E, F, G = (1 << taxon for taxon in range(7))

GENES, SITES = 30, 500
PARALOG, CONTAMINATED = "gene8", "gene21"

_REST = {D | E: 0.06, F | G: 0.08}
_EVERYONE = A | B | C | D | E | F | G
TRUE_TREE = ClockTree({A | B: 0.092, A | B | C: 0.1, A | B | C | D | E: 0.14, _EVERYONE: 0.18, **_REST})
# The gene was duplicated before the root, and from B and C the other copy was sequenced.
_PARALOG_TREE = ClockTree({B | C: 0.1, A | D | E: 0.14, _EVERYONE ^ B ^ C: 0.18, _EVERYONE: 0.3, **_REST})


def simulate_two_bad_genes(*, seed: int = 1) -> GeneSet:
    """Seven taxa and 30 genes. Together 28 favour A with B, but the other two put B with C.

    Args:
        seed: The same seed gives the same genes.

    Returns:
        The genes, with notes that name the two.
    """
    rng = np.random.default_rng(seed)
    parameters = SubstitutionParameters(hky_exchangeabilities(3.0))
    truth = [
        TrueGene(
            (_PARALOG_TREE if f"gene{number}" == PARALOG else TRUE_TREE).edge_lengths(), parameters, SITES
        )
        for number in range(1, GENES + 1)
    ]
    notes = (
        "Simulated on the tree ((((A,B),C),(D,E)),(F,G)).",
        f"In {PARALOG}, the sequences of B and C are paralogs of the others.",
    )
    gene_set = replace(evolve_genes(truth, categories=4, rng=rng), notes=notes)
    return contaminate(gene_set, gene=CONTAMINATED, taxon="B", source="C", seed=rng)
