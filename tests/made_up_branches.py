"""A result of `branches` of any size, from made-up supports rather than from fits."""

import numpy as np

import bfexplorer as bf
from bfexplorer.inference.concordance import concordance
from bfexplorer.inference.estimates import GeneTrees
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.survey import BranchFinding, Survey, Tips
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.quartets import branches_of
from bfexplorer.trees.splits import unrooted

SHARES = [(1, 0, 0), (0.6, 0.2, 0.2), (0.55, 0.42, 0.03), (1, 0, 0)]


def made_up_branches(taxa, genes, *, outgroup=0, undecidable=(), seed=1):
    """`undecidable` numbers the branches that no gene decides."""
    rng = np.random.default_rng(seed)
    lineages, clades = [1 << taxon for taxon in range(taxa)], []
    while len(lineages) > 2:
        clades.append(sum(lineages.pop(rng.integers(len(lineages))) for _ in "ab"))
        lineages.append(clades[-1])
    topology = unrooted(clades, taxa)
    support, findings = np.empty((genes, taxa - 3, 3), np.float32), []
    for place, branch in enumerate(branches_of(topology, taxa)):
        own = np.eye(3)[rng.choice(3, genes, p=SHARES[place % len(SHARES)])]
        weights = rng.gamma(0.3 + own * rng.exponential(20, (genes, 1)))
        support[:, place] = weights / weights.sum(axis=1, keepdims=True)
        support[(rng.random(genes) < 0.1) | (place + 1 in undecidable), place] = np.nan
        found = concordance(support[:, place])
        findings.append(BranchFinding(branch, found, found.kind(taxa - 3)))
    names = tuple(f"my_ENSGALG{number:011}_DNA_gb" for number in range(genes))
    tips = tuple(f"Longgenusname_longspeciesname_voucher_{number}" for number in range(taxa))
    posterior = TreeDistribution(taxa, {topology: 1.0})
    return bf.Branches(
        names=Names(names, tips, tips, outgroup),
        tips=Tips.of(taxa),
        genes=tuple(GeneTrees(name, posterior, {}) for name in names),
        survey=Survey(tuple(findings), can_disagree=True),
        support=support,
        topology=None,
        consequence=None,
        estimated=True,
        waiting=0,
        analysis=Analysis(),
        seed=seed,
        simulated=True,
    )
