"""How often is the verdict wrong, on genes whose history is known?

    python verification/verdict_errors.py [--seed 3] [--taxa 4,6,12] [--sets 60] [--jobs N]

Genes are fitted once, in pools, and data sets are drawn from the pools. So the data sets of one row share
genes, and its rate is less precise than their number suggests.
"""

import argparse
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

import bfexplorer as bf
from bfexplorer.execution.shelf import Shelf
from bfexplorer.execution.study import Work
from bfexplorer.models.substitution import SubstitutionParameters
from bfexplorer.simulation.faults import blank_sequences, contaminate
from bfexplorer.simulation.genes import TrueGene, evolve_genes
from bfexplorer.simulation.prior import draw_topology
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.fitting import fit_genes
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.quartets import branches_of, quartet_support
from bfexplorer.trees.splits import edge_clades, unrooted

POOL = {4: 1200, 6: 700, 12: 150}
SIZES = {4: (20, 100, 500), 6: (20, 100, 500), 12: (20, 100)}
FAULTY = 12  # genes of each faulty kind, in a pool
CLAIMS = {  # the range in which each rate, over all the rows of one number of taxa, must lie
    "false conflict": (0, 0.05),
    "moved taxon caught": (0.9, 1),
    "contaminant named": (0.9, 1),
    "suspect genes under deep coalescence": (0, 0.01),
    "interval covers": (0.9, 1),
}


def true_gene(edges, sites, rng):
    rate = rng.lognormal(0, 0.3)
    parameters = SubstitutionParameters(
        tuple(rng.dirichlet([4, 12, 4, 4, 12, 4])), tuple(rng.dirichlet([20] * 4)), rng.uniform(0.4, 1.5)
    )
    return TrueGene({clade: rate * length for clade, length in edges.items()}, parameters, sites)


def one_tree(taxa, short, rng):
    """With `short`, a third of the internal edges have almost no length. One is well supported."""
    topology = draw_topology(taxa, rng)
    edges = {clade: rng.uniform(0.02, 0.12) for clade in edge_clades(topology, taxa)}
    edges |= {clade: np.exp(rng.uniform(np.log(0.005), np.log(0.04))) for clade in topology}
    branches = branches_of(topology, taxa)
    firm, *others = sorted(branches, key=lambda branch: min(each.bit_count() for each in branch))
    edges[firm.a | firm.b] = 0.04
    for branch in (others or [firm])[: max(len(branches) // 3, 1) * short]:
        edges[branch.a | branch.b] = 0.0002
    return edges, firm


def moved(edges, branch):
    """One of the branch's sets, which is one taxon, crosses it."""
    own, rival, _ = branch.resolutions
    return {rival if clade == own else clade: length for clade, length in edges.items()}


def with_contaminants(genes, first, edges, rng):
    """The genes from `first` on each get one. Returns the genes, and the taxon of each."""
    culprits = {}
    for gene in range(first, len(genes.genes)):
        present = np.flatnonzero(genes.genes[gene].present)
        taxon = culprits[gene] = int(rng.choice(present))
        source = max(present.tolist(), key=lambda other: sum((c >> taxon ^ c >> other) & 1 for c in edges))
        names = {"gene": genes.names[gene], "taxon": genes.taxa[taxon], "source": genes.taxa[source]}
        genes = contaminate(genes, **names, seed=int(rng.integers(2**31)))
    return genes, culprits


def fitted(genes, arguments):
    with closing(Shelf()) as shelf:
        return Inquiry(fit_genes(Work(shelf, arguments.jobs), genes, Analysis(), 1, integrate=False))


def blanked(genes, share, count, rng):
    """Sequences go missing from the first `count` genes. A gene of four taxa that loses one says nothing."""
    some = replace(genes, genes=genes.genes[:count])
    if len(genes.taxa) > 4:
        some = blank_sequences(some, share=share, seed=int(rng.integers(2**31)))
    else:
        for gene in some.genes:
            gene.states[rng.random(4) < share] = 15
    return replace(genes, genes=some.genes + genes.genes[count:])


def on_one_tree(taxa, short, missing, arguments, note):
    rng, pool = np.random.default_rng([arguments.seed, taxa, short, int(100 * missing)]), POOL[taxa]
    edges, firm = one_tree(taxa, short, rng)
    truth = [true_gene(edges, int(rng.integers(300, 1000)), rng) for _ in range(pool)]
    truth += [true_gene(each, 1000, rng) for each in (moved(edges, firm), edges) for _ in range(FAULTY)]
    genes = blanked(evolve_genes(truth, categories=4, rng=rng), missing, pool, rng)
    genes, culprits = with_contaminants(genes, pool + FAULTY, edges, rng)
    inquiry = fitted(genes, arguments)
    for size in SIZES[taxa]:
        row = f"{'very short' if short else 'usual'} branches, {missing:.0%} missing, {size} genes"
        for _ in range(arguments.sets):
            note(
                row,
                "false conflict",
                inquiry.conflicts(sorted(rng.choice(pool, size, replace=False).tolist())),
            )
        for bad in range(pool, pool + 2 * FAULTY) if taxa > 4 or not short else ():
            found = inquiry.survey([*sorted(rng.choice(pool, size - 1, replace=False).tolist()), bad])
            named = [each for each in found.dissents if each.gene == size - 1]
            if bad not in culprits:
                note(row, "moved taxon caught", bool(named))
            elif taxa > 4:  # of four taxa, any could be the one that moved
                note(row, "contaminant named", any(e.suspect and e.taxon == culprits[bad] for e in named))


def under_deep_coalescence(taxa, ratio, arguments, note):
    rng, pool = (
        np.random.default_rng([arguments.seed, taxa, int(100 * ratio)]),
        POOL[taxa] // (1 + (taxa < 8)),
    )
    settings = bf.SimulationSettings(taxa=taxa, genes=pool + FAULTY, sites=700, height=0.1, theta_ratio=ratio)
    simulated = bf.simulate_genes(settings, seed=int(rng.integers(2**31)))
    trees = [TreeDistribution(taxa, {unrooted(each.edges, taxa): 1.0}) for each in simulated.truth]
    usual = unrooted(simulated.species_tree.heights, taxa)
    genes, culprits = with_contaminants(blanked(simulated.gene_set, 0.1, pool, rng), pool, usual, rng)
    inquiry = fitted(genes, arguments)
    for size in (20, 100):
        row = f"theta ratio {ratio}, {size} genes"
        for _ in range(arguments.sets // 4):
            chosen = sorted(rng.choice(pool, size, replace=False).tolist())
            found = inquiry.survey(chosen)
            note(row, "suspect genes under deep coalescence", len(found.suspects) / size)
            branches = [each.branch for each in found.branches]
            shares = np.mean([quartet_support(tree, branches)[:, 0] for tree in trees], axis=0)
            for each, share in zip(found.branches, shares, strict=True):
                low, high = each.concordance.intervals[0]
                note(row, "interval covers", low - 1e-6 <= share <= high + 1e-6)
        for bad in culprits if taxa > 6 else ():
            found = inquiry.survey([*sorted(rng.choice(pool, size - 1, replace=False).tolist()), bad])
            named = any((e.gene, e.taxon) == (size - 1, culprits[bad]) for e in found.suspects)
            note(row, "contaminant named", named)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--taxa", default="4,6,12")
    parser.add_argument("--sets", type=int, default=60)
    parser.add_argument("--jobs", type=int)
    arguments, failed = parser.parse_args(), False
    for taxa in map(int, arguments.taxa.split(",")):
        rows = defaultdict(lambda: defaultdict(list))

        def note(row, claim, value, rows=rows):
            rows[row][claim].append(value)

        for short in (0, 1):
            for missing in (0.0, 0.2):
                on_one_tree(taxa, short, missing, arguments, note)
        for ratio in (0.05, 0.3):
            under_deep_coalescence(taxa, ratio, arguments, note)
        for row, found in rows.items():
            print(
                f"{taxa} taxa, {row}:", ", ".join(f"{claim} {np.mean(v):.1%}" for claim, v in found.items())
            )
        for claim, (low, high) in CLAIMS.items():
            if values := [value for found in rows.values() for value in found.get(claim, ())]:
                holds = low <= np.mean(values) <= high
                failed |= not holds
                print(
                    f"{taxa} taxa, {claim}: {np.mean(values):.1%} of {len(values)}",
                    "" if holds else "FAILS",
                    flush=True,
                )
    return int(failed)


if __name__ == "__main__":
    with threadpool_limits(1):
        sys.exit(main())
