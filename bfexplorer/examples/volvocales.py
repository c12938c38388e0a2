"""A simulated set with the shape of the 56 plastid genes in Figure 2 of Neupane et al. 2019."""

from dataclasses import replace

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.trees.splits import edge_clades

GENES = 56
SHORTEST, LONGEST = 93, 2259
MAIN_TOPOLOGY, OTHER_TOPOLOGY = (0b1100,), (0b0110,)  # C with D, and B with C

# The genes on the other topology, by index, and their sites: long enough to carry the signal.
_PLANTED = {16: 780, 41: 1050}
PLANTED_GENES = tuple(f"gene{index + 1}" for index in _PLANTED)

_EDGE_LENGTHS = np.array([0.16, 0.10, 0.07, 0.09, 0.045])  # four tips, then the internal edge
_EDGE_VARIATION = 0.3  # on the log scale, between genes


def simulate_volvocales(*, seed: int = 2019) -> GeneSet:
    """Four taxa and 56 genes of 93 to 2259 sites under GTR+G. PLANTED_GENES have another topology."""
    rng = np.random.default_rng(seed)
    codons = np.clip(rng.lognormal(np.log(180), 0.8, GENES).astype(int), SHORTEST // 3, LONGEST // 3)
    sites = dict(enumerate((3 * codons).tolist())) | {0: LONGEST, GENES - 1: SHORTEST} | _PLANTED
    truth = []
    for index, count in sites.items():
        clades = edge_clades(OTHER_TOPOLOGY if index in _PLANTED else MAIN_TOPOLOGY, 4)
        lengths = _EDGE_LENGTHS * rng.lognormal(0, 0.4) * rng.lognormal(0, _EDGE_VARIATION, len(clades))
        parameters = SubstitutionParameters(
            exchangeabilities=tuple(rng.dirichlet((10, 30, 15, 5, 40, 5)).tolist()),
            frequencies=tuple(rng.dirichlet((60, 35, 40, 65)).tolist()),  # plastid genes are rich in A and T
            shape=rng.lognormal(np.log(0.6), 0.3),
        )
        truth.append(TrueGene(dict(zip(clades, lengths.tolist(), strict=True)), parameters, count))
    note = f"Simulated, with {' and '.join(PLANTED_GENES)} on a different topology from the rest."
    return replace(evolve_genes(truth, categories=4, rng=rng), notes=(note,))
