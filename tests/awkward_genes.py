"""Four genes whose names look like markup, formulas and code. The first has a topology of its own."""

from dataclasses import replace

import numpy as np

from bfexplorer.data.exports.writing import to_nexus
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.genes import TrueGene, evolve_genes
from bfexplorer.trees.splits import edge_clades

AWKWARD = "<b>=1+1</b>"
NAMES = (AWKWARD, "$$x^{$$", 'it\'s "}{"', "=2+2")


def conflicting_genes():
    truth = [
        TrueGene(dict.fromkeys(edge_clades(topology, 4), 0.1), SubstitutionParameters(), 400)
        for topology in [(0b0110,)] + [(0b1100,)] * 3
    ]
    genes = evolve_genes(truth, categories=1, rng=np.random.default_rng(1))
    named = tuple(replace(gene, name=name) for gene, name in zip(genes.genes, NAMES, strict=True))
    return replace(genes, genes=named, simulated=False)


def as_nexus(genes, names):
    return to_nexus(genes.select(genes=names))
