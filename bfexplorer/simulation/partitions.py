"""Marshall et al.'s simulated data: partitions at known rates on a known tree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bfexplorer.checks import checked_count, checked_number, checked_seed
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.models.substitution import SubstitutionParameters, hky_exchangeabilities
from bfexplorer.simulation.sequences import TrueGene, evolve_genes

# The paper's tree is in a figure that we lack. This one has its 6 taxa, its length, and one short edge.
TRUE_TREE = {
    0b111110: 0.09,
    **{1 << taxon: 0.09 for taxon in range(1, 6)},
    0b111100: 0.06,
    0b001100: 0.03,
    0b110000: 0.01,
}
TRUE_LENGTH, TRUE_KAPPA, TRUE_SHAPE = 0.64, 2.0, 1.0
SITES = 800

MAX_PARTITIONS = 12
MAX_SITES = 100_000

Ratio = str | Sequence[float]


def parse_ratio(ratio: Ratio) -> tuple[float, ...]:
    """Partitions' relative rates, as numbers or written as 3:1:9."""
    try:
        rates = [float(rate) for rate in (ratio.split(":") if isinstance(ratio, str) else ratio)]
    except ValueError:
        raise InputError(
            f"Write partition rates as numbers with colons, such as 3:1:9, not {ratio!r:.80}."
        ) from None
    checked_count("The number of partition rates", len(rates), 2, MAX_PARTITIONS)
    return tuple(checked_number("A partition's rate", rate, 1e-3, 1e3) for rate in rates)


def ratio_text(ratio: Ratio) -> str:
    return ":".join(f"{rate:.12g}" for rate in parse_ratio(ratio))


def simulate_partitions(ratio: Ratio = "3:1:9", *, sites: int = SITES, seed: int | None = None) -> GeneSet:
    """Partitions of `sites` each at these relative rates: 6 taxa, length 0.64, HKY+G, kappa 2, shape 1.

    Args:
        ratio: The relative rates, such as "3:1:9".
        sites: In each partition.
        seed: The same seed gives the same data.

    Returns:
        The partitions as genes, labelled as simulated.
    """
    rates, sites = np.array(parse_ratio(ratio)), checked_count("The number of sites", sites, 1, MAX_SITES)
    seed = None if seed is None else checked_seed(seed)
    parameters = SubstitutionParameters(hky_exchangeabilities(TRUE_KAPPA), shape=TRUE_SHAPE)
    truth = [
        TrueGene({clade: multiplier * length for clade, length in TRUE_TREE.items()}, parameters, sites)
        for multiplier in rates / rates.mean()
    ]
    gene_set = evolve_genes(truth, categories=4, rng=np.random.default_rng(seed))
    parts = (Gene(f"part{number}", gene.states) for number, gene in enumerate(gene_set.genes, 1))
    return replace(gene_set, genes=tuple(parts))
