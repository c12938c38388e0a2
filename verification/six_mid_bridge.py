"""CONCATENATED on six_mid.nex by a second method, since plain importance sampling runs low on it.

    python verification/six_mid_bridge.py

Bridge sampling (Meng & Wong 1996) over all 108 parameters at once, in log coordinates, with the prior
written out below. The engine supplies posterior draws and the pruning kernel, but no normalising constant.
Plain importance sampling from the same normal is printed too: its heavy tail pulls it low.
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.special import expit, gammaln, logsumexp, softmax

import bfexplorer as bf
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.importance.density import decode
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.inference.importance.rounds import solve
from bfexplorer.likelihood.pruning import EDGES, EXCHANGEABILITIES, FREQUENCIES, SCALE, SHAPE, log_likelihoods
from bfexplorer.likelihood.subtrees import join_order
from bfexplorer.models.sharing import CONCATENATED
from bfexplorer.models.substitution import gamma_rate_table

GENES = bf.read_genes(Path(__file__).parents[2] / "shared" / "data" / "simulated" / "six_mid.nex")
COUNT, DRAWS, REPEATS = 10, 4000, 5  # genes, all of one length; posterior draws; independent repeats


def log_ratios(proportions: np.ndarray) -> np.ndarray:
    return np.log(proportions[:-1] / proportions[-1])


def proportions(ratios: np.ndarray) -> np.ndarray:
    return softmax(np.vstack([ratios, np.zeros(ratios.shape[1])]), axis=0)


def flat_dirichlet(values: np.ndarray) -> np.ndarray:
    """The log density, with the Jacobian of the log ratios."""
    return gammaln(len(values)) + np.log(values).sum(axis=0)


def log_posterior(x: np.ndarray, topology: tuple[int, ...]) -> np.ndarray:
    edges, shares = np.exp(x[:9]), proportions(x[9:18])
    length = edges.sum(axis=0)
    total = np.log(0.1 * length) - 0.1 * length + flat_dirichlet(edges / length) + flat_dirichlet(shares)
    for gene, share, own in zip(GENES.genes, shares, np.split(x[18:], COUNT), strict=True):
        shape, exchange, frequencies = np.exp(own[0]), proportions(own[1:6]), proportions(own[6:])
        total += own[0] - shape + flat_dirichlet(exchange) + flat_dirichlet(frequencies)
        rows = np.ascontiguousarray(
            np.vstack([shape, 0 * shape, 0 * shape + 1, exchange, frequencies, COUNT * share, edges])
        )
        patterns, counts, _ = gene.patterns()
        edge_rows, joins = np.arange(EDGES, EDGES + 9, dtype=np.int32), join_order(topology, 6)
        total += log_likelihoods(
            rows, edge_rows, joins, patterns, counts.astype(float), gamma_rate_table(4), rows[:0]
        )
    return total


def posterior_draws(row, best: int, rng: np.random.Generator) -> np.ndarray:
    density, found = row.target.density(row.space.topologies[best]), []
    for _ in range(DRAWS // 200):
        sample = row.integral(best).draw(1024)
        columns = sample.inner_draws * rng.choice(len(sample.weights), 200, p=sample.weights)
        genes = [
            decode(density, g, 0.0, points)[0][:, columns].astype(float)
            for g, points in enumerate(sample.points)
        ]
        lengths = np.array([gene[SCALE] for gene in genes])
        parts = [np.log(genes[0][density.edge_rows] * lengths.mean(axis=0)), log_ratios(lengths)]
        for gene in genes:
            parts += (
                np.log(gene[SHAPE]),
                log_ratios(gene[EXCHANGEABILITIES:FREQUENCIES]),
                log_ratios(gene[FREQUENCIES:SCALE]),
            )
        found.append(np.vstack(parts))
    return np.hstack(found)


def main() -> bool:
    engine = ImportanceEngine(GENES, model=bf.SubstitutionModel(), priors=bf.Priors(), seed=1)
    total = engine.sum_for(*CONCATENATED.parts(range(COUNT)))
    readings, _ = solve({CONCATENATED: [total]}, (CONCATENATED,), Precision(0.02), threads=1)
    print("engine", readings[CONCATENATED].estimate())
    row, best, rng = total.rows[0], int(total.shares().argmax()), np.random.default_rng(1)
    print(f"the other topologies hold {np.sort(total.shares())[:-1].sum():.0e} of the posterior")
    fitting = posterior_draws(row, best, rng)
    normal, bridged, plain = (
        stats.multivariate_normal(fitting.mean(axis=1), np.cov(fitting), seed=rng),
        [],
        [],
    )
    for _ in range(REPEATS):
        at_posterior, at_normal = (
            log_posterior(x, row.space.topologies[best]) - normal.logpdf(x.T) - np.log(105)
            for x in (posterior_draws(row, best, rng), normal.rvs(DRAWS).T)
        )
        log_ml = np.median(at_posterior)
        for _ in range(100):
            log_ml += np.log(expit(at_normal - log_ml).mean() / expit(log_ml - at_posterior).mean())
        bridged.append(log_ml)
        plain.append(logsumexp(at_normal) - np.log(DRAWS))
    print(
        f"bridge {np.mean(bridged):.2f} ± {stats.sem(bridged):.2f}; importance sampling {np.mean(plain):.2f}"
    )
    ours = readings[CONCATENATED]
    return abs(ours.value - np.mean(bridged)) < 3 * np.hypot(ours.se, stats.sem(bridged))


if __name__ == "__main__":
    sys.exit(not main())
