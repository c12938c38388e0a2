"""How near the pruning kernel comes to the processor's peak, and how much of a replicate's time kernels take.

    python benchmarks/kernel.py

Operations are counted from the kernel's loops, with a multiply-add as two, and without its exponentials,
logarithms and eigensystem. The peak is measured, by a loop of nothing but single-precision multiply-adds.
"""

import cProfile
import pstats
import time

import numba
import numpy as np

import bfexplorer as bf
from bfexplorer.compiled.lanes import WIDE, load_wide, store
from bfexplorer.inference.importance.density import log_posterior
from bfexplorer.inference.importance.target import Integrand, Patterns
from bfexplorer.inference.warmup import warm_up
from bfexplorer.likelihood.subtrees import distinct_subpatterns

KERNELS = {"log_posterior", "_climb", "propose", "whitened_moments", "length_correction"}
DRAWS, CATEGORIES = 20_000, 4


@numba.njit
def multiply_adds(values: np.ndarray, rounds: int) -> None:
    a, b, c = load_wide(values, 0), load_wide(values, WIDE), load_wide(values, 2 * WIDE)
    for _ in range(rounds):
        a, b, c = a * 0.5 + 1.0, b * 0.5 + 1.0, c * 0.5 + 1.0
    store(values, 0, a + b + c)


def seconds(function, *arguments) -> float:
    function(*arguments)
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def arithmetic(preset: str, peak: float) -> str:
    simulated = bf.simulate_genes(preset, seed=2027)
    patterns, topology = Patterns.of(simulated.gene_set.genes[0]), simulated.gene_trees[0].topology
    target = Integrand([patterns], bf.SubstitutionModel(), bf.Priors())
    density, points = target.density(topology), np.repeat(target.first_guess(topology).T, DRAWS, axis=1)
    each = seconds(log_posterior, density, 0, 0.0, points, points[:0]) / DRAWS
    starts = distinct_subpatterns(density.joins, patterns.states)[1]
    through_edges, at_root = starts[-2] - starts[1], starts[-1] - starts[-2]
    operations = CATEGORIES * (
        84 * len(density.edge_rows) + 32 * through_edges + 8 * at_root + 8 * len(patterns.counts)
    )
    rate = operations / each
    draw = f"{len(patterns.counts)} patterns, {1e6 * each:.2f} µs a draw"
    return f"{draw}, {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of peak"


def share_in_kernels(preset: str, replicates: int) -> str:
    def work() -> None:
        bf.simulate(preset, replicates=replicates, seed=2027, jobs=1)

    with cProfile.Profile() as profile:
        work()
    inside = sum(row[2] for (_, _, name), row in pstats.Stats(profile).stats.items() if name in KERNELS)
    start = time.perf_counter()
    work()
    total = time.perf_counter() - start
    return f"{total / replicates:.2f} s a replicate, {inside / total:.0%} in kernels"


if __name__ == "__main__":
    warm_up()
    peak = 2 * 3 * WIDE * 10**8 / seconds(multiply_adds, np.ones(3 * WIDE, np.float32), 10**8)
    print(f"peak {peak / 1e9:.0f} GFLOP/s on one core")
    for preset, replicates in (("figure1", 20), ("as-printed", 5)):
        print(f"{preset}: {arithmetic(preset, peak)}; {share_in_kernels(preset, replicates)}")
