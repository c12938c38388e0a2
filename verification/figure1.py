"""Redo Figure 1 of Neupane et al. 2019, and set each of the paper's findings beside ours.

    python verification/figure1.py [--replicates 1000] [--preset figure1] [--figure FILE] [--out DIR]

A finding that the paper words as "only" or "never" is a statement about its own 1000 replicates, so here it
counts as holding if at most 2% of the replicates that it speaks of are exceptions. On its last finding we
claim less than the paper does: one conflicting gene decides if it was transferred, but seldom by deep
coalescence alone. The script exits 1 if any claim of ours fails.
"""

import argparse
import sys
import time
from pathlib import Path

import bfexplorer as bf
from bfexplorer.cli.options import progress_bar
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE

EXCEPTIONS_ALLOWED = 0.02
SELDOM = 0.1
TRANSFER = {"height": 0.2, "theta_ratio": 0.005, "transferred_gene": True, "replicates": 20}


def lone_conflicts(result):
    """The replicates in which exactly one true gene tree differs from all the others."""
    for replicate in result.replicates:
        genes = result.study.genes(replicate.replicate, seed=result.seed)
        topologies = [tree.topology for tree in genes.gene_trees]
        if max(map(topologies.count, topologies)) == len(topologies) - 1:
            yield replicate


def findings(result, transferred):
    """For each: what the paper says, what we find, and whether that is what we claim."""
    genes = result.study.settings.genes

    def won(model, replicates):
        return [each for each in replicates if each.winner == model]

    def above(per_gene, replicates):
        return [each for each in replicates if each.deep_coalescences / genes > per_gene]

    def rare(exceptions, among):
        return bool(among) and len(exceptions) <= EXCEPTIONS_ALLOWED * len(among)

    everything, correlation = result.replicates, result.correlation or 0.0
    yield "Dissonance rises with deep coalescence", f"r = {correlation:.2f}", correlation > 0.5

    deep = above(1.8, everything)
    wins = len(won(SEPARATE, deep))
    yield "SEPARATE wins most replicates above 1.8 per gene", f"{wins} of {len(deep)}", 2 * wins > len(deep)

    deepest = above(3.2, everything)
    late, hetero = won(HETERO, deepest), won(HETERO, everything)
    yield (
        "HETERO wins only below 3.2 per gene",
        f"{len(hetero) - len(late)} wins below, and {len(late)} among the {len(deepest)} replicates above",
        bool(hetero) and rare(late, deepest),
    )

    concatenated = won(CONCATENATED, deepest)
    informative = [each for each in concatenated if each.informative]
    yield (
        "Above 3.2 per gene, CONCATENATED wins only where information is under 90%",
        f"{len(concatenated) - len(informative)} of its {len(concatenated)} wins there",
        bool(concatenated) and rare(informative, deepest),
    )

    lone = list(lone_conflicts(result))
    wins = len(won(SEPARATE, lone))
    yield (
        "One conflicting gene in ten can decide",
        f"Seldom by deep coalescence: SEPARATE wins {wins} of the {len(lone)} replicates with exactly one",
        bool(lone) and wins <= SELDOM * len(lone),
    )
    wins, count = len(won(SEPARATE, transferred.replicates)), len(transferred.replicates)
    yield "", f"By transfer: SEPARATE wins {wins} of {count}", 2 * wins > count


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=1000)
    parser.add_argument("--preset", default="figure1")
    parser.add_argument("--seed", type=int, default=2019)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--figure", default=Path(__file__).parent / "output" / "figure1.svg")
    parser.add_argument("--out", help="keep the replicates here, to resume or to print again")
    arguments = parser.parse_args()

    started = time.perf_counter()
    with progress_bar():
        result = bf.simulate(
            arguments.preset,
            replicates=arguments.replicates,
            seed=arguments.seed,
            jobs=arguments.jobs,
            out=arguments.out,
        )
    seconds = time.perf_counter() - started
    bf.save_figure(bf.dissonance_scatter(result), arguments.figure, overwrite=True)

    transferred = bf.simulate(arguments.preset, **TRANSFER, seed=arguments.seed, jobs=arguments.jobs)
    rows = list(findings(result, transferred))
    print(f"{result}\nThis run took {seconds:.0f} s. The figure is in {arguments.figure}.\n")
    print("| The paper | Ours | As we claim |\n|---|---|---|")
    for paper, ours, holds in rows:
        print(f"| {paper} | {ours} | {'yes' if holds else 'NO'} |")
    return 0 if all(holds for _, _, holds in rows) and not result.failures else 1


if __name__ == "__main__":
    sys.exit(main())
