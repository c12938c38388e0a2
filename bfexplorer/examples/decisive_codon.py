"""Two simulated genes, built so that one codon decides a tree, as in petD (Neupane et al. 2019)."""

from dataclasses import replace

import numpy as np

from bfexplorer.data.genes import Gene, GeneSet, positions_in_frame
from bfexplorer.data.translation import STOP, amino_acids
from bfexplorer.examples.volvocales import MAIN_TOPOLOGY
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.trees.splits import edge_clades

CODON = 106
CODON_SITES = (316, 317, 318)
_CODONS = ("TCA", "AGT", "AGT", "TCA")  # both are serine; they put B with C

# With this seed, two other sites of the short gene bear on the topology, and both favour the true tree.
_SEED = 0


def simulate_decisive_codon() -> GeneSet:
    """A long gene and a short, slow one, evolved on one tree. The short one's codon 106 is then replaced.

    Returns:
        The coding genes "long" and "short", of four taxa. They are the same every time.
    """
    clades, parameters = edge_clades(MAIN_TOPOLOGY, 4), SubstitutionParameters()
    truth = [
        TrueGene(dict.fromkeys(clades, length), parameters, sites)
        for length, sites in ((0.03, 900), (0.006, 480))
    ]
    gene_set = evolve_genes(truth, categories=1, rng=np.random.default_rng(_SEED))
    long, short = gene_set.genes
    short.states[:, np.array(CODON_SITES) - 1] = [
        [1 << "ACGT".index(base) for base in each] for each in _CODONS
    ]
    note = f"Simulated on one tree. Codon {CODON} of the short gene was then made to favour another."
    return replace(gene_set, genes=(_coding(long, "long"), _coding(short, "short")), notes=(note,))


def _coding(gene: Gene, name: str) -> Gene:
    """Where any taxon has a stop codon, which begins with T, that T becomes a C in all."""
    states, base = gene.states.copy(), Alphabet.DNA.states
    stops = np.any(amino_acids(states, 1) == STOP, axis=0)
    firsts = states[:, ::3]
    firsts[(firsts == base["T"]) & stops] = base["C"]
    return Gene(name, states, positions_in_frame(gene.sites))
