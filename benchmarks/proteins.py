"""A protein gene's marginal likelihood on six taxa, beside MrBayes (`mb` on the PATH), in CPU seconds.

    python benchmarks/proteins.py [GENERATIONS]

MrBayes runs 30,000 generations, and its time is projected to its usual million. beside_iqtree.py and
many_taxa.py time proteins on many taxa.
"""

import statistics
import sys
import time

from _measuring import print_row, seconds, watching
from mcmc import stepping_stone

import bfexplorer as bf

SEEDS = 5


def main(generations: int = 30_000) -> None:
    print_row("Sites", "Tree length", "MrBayes", "Ours", "Ratio", "Our estimate", "MrBayes's", header=True)
    for sites, rate in ((300, 10), (600, 3)):
        priors = bf.Priors(edge_rate=rate)
        simulated = bf.simulate_from_prior(
            "separate", taxa=6, sites=[sites], model="LG+G", priors=priors, seed=1
        )
        times = []
        for seed in range(SEEDS + 1):  # the first compiles
            start = time.process_time()
            ours = bf.compare(simulated.gene_set, models="separate", se=0.1, seed=seed, jobs=1)
            times.append(time.process_time() - start)
        with watching() as usage:
            theirs = stepping_stone(simulated.gene_set, generations=generations, seed=1)
        cpu, slow = statistics.mean(times[1:]), usage.cpu * 1_000_000 / generations
        length, estimate = sum(simulated.truth[0].edges.values()), ours.evidence.models["separate"]
        print_row(sites, f"{length:.1f}", seconds(slow), seconds(cpu), round(slow / cpu), estimate, theirs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
