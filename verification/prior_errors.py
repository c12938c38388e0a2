"""Are the errors true on the hardest data, those drawn from the prior, where most trees are saturated?

    python verification/prior_errors.py [--data-sets 60] [--seed 3] [--jobs N]

Each data set has two genes of four or five taxa, and is analysed three times at an error of 0.1 and once at
0.015. Then all the four-taxon genes are taken together, where any shortfall adds up. No allowance in
bfexplorer/inference/effort.py was chosen on these seeds, and any other seed must pass too.
"""

import argparse
import math
import sys

import numpy as np

import bfexplorer as bf
from bfexplorer.execution.plan import Plan
from bfexplorer.execution.runner import run
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE

DESIGNS = ((4, [2259, 93]), (4, [96, 93]), (4, [500, 500]), (4, [2259, 2205]), (5, [300, 800]))
REPEATS = 3
BAYES_FACTOR = "hetero/separate"
LARGEST_MEAN_GAP = 0.04  # at an error of 0.1


def values(genes: bf.GeneSet, se: float, seed: int) -> dict[str, tuple[float, float]]:
    evidence = bf.compare(genes, se=se, seed=seed, jobs=1).evidence
    factor = evidence.log_bf[HETERO, SEPARATE]
    found = {str(name): (each.log_ml, each.se) for name, each in evidence.models.items()}
    return found | {BAYES_FACTOR: (factor.log_bf, factor.se)}


def data_set(index: int, seed: int) -> bf.GeneSet:
    taxa, sites = DESIGNS[index % len(DESIGNS)]
    return bf.simulate_from_prior(
        MODELS[index % 3], taxa=taxa, sites=sites, model="GTR+G", priors=bf.Priors(), seed=seed
    ).gene_set


def one_data_set(index: int, seed: int) -> dict:
    genes = data_set(index, seed)
    long, *short = (values(genes, se, seed + n + 1) for n, se in enumerate([0.015, *[0.1] * REPEATS]))
    gaps = {
        name: [[each[name][0] - value, math.hypot(each[name][1], se)] for each in short]
        for name, (value, se) in long.items()
    }
    return {"gaps": gaps, "long": long[SEPARATE]}


def each_holds(outcomes: list) -> bool:
    holds = True
    for name in [*MODELS, BAYES_FACTOR]:
        gap, se = np.moveaxis([outcome.value["gaps"][name] for outcome in outcomes], 2, 0)
        share = np.mean(np.abs(gap) < 2 * se)
        print(
            f"{name:<16}{share:.1%} within two errors; mean gap {gap.mean():+.3f}, sd {gap.std():.3f}, "
            f"mean se {se.mean():.3f}; lowest data set {gap.mean(axis=1).min():+.2f}"
        )
        holds &= (
            share >= 0.954 - 2 * math.sqrt(0.954 * 0.046 / gap.size) and abs(gap.mean()) < LARGEST_MEAN_GAP
        )
    return holds


def many_hold(outcomes: list) -> bool:
    chosen = [each for each in outcomes if DESIGNS[each.index % len(DESIGNS)][0] == 4]
    sets = [data_set(each.index, each.seed) for each in chosen]
    genes = [gene.states for each in sets for gene in each.genes]
    together = bf.GeneSet(sets[0].taxa, tuple(bf.Gene(f"gene{n}", each) for n, each in enumerate(genes)))
    long, long_se = np.transpose([each.value["long"] for each in chosen])
    gaps = []
    for seed in range(REPEATS):
        found = bf.compare(together, models="separate", se=1.0, seed=seed, jobs=1).evidence.models[SEPARATE]
        gaps.append((found.log_ml - long.sum()) / math.hypot(found.se, *long_se))
    print(f"SEPARATE for {len(genes)} genes is off by", ", ".join(f"{gap:+.1f}" for gap in gaps), "errors")
    return abs(np.mean(gaps)) < 1.5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-sets", type=int, default=60)
    parser.add_argument("--seed", type=int, default=3)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    plan = Plan("errors", {}, arguments.seed, arguments.data_sets, one_data_set)
    finished = list(run(plan, jobs=arguments.jobs))
    sys.exit(not all([each_holds(finished), many_hold(finished)]))
