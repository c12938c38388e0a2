"""Is this dissonance significant? A posterior predictive test of one shared topology."""

import hashlib
import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder, Outcome, Plan, failure_note, failure_records
from bfexplorer.execution.pool import worker_count
from bfexplorer.execution.runner import stream
from bfexplorer.execution.store import study_seed
from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import Precision
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import SEPARATE
from bfexplorer.models.substitution import SubstitutionModel, models_for
from bfexplorer.records import from_record
from bfexplorer.results import Result
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.studies.analysis import Analysis, analysis_seed
from bfexplorer.studies.calibration.design import Design
from bfexplorer.studies.intervals import LEVEL, monte_carlo_p
from bfexplorer.trees.distribution import dissonance
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_REPLICATES = 200
MAX_REPLICATES = 10_000
GENE_SE = 0.02  # on each gene's marginal likelihood: dissonance is then good to about two decimals
_TIE = 1e-9  # dissonances this close are equal: genes that agree for certain all give 0


@dataclass(frozen=True, repr=False)
class DissonanceTest(Result):
    """The genes' `observed` dissonance, and that of data `simulated` on one topology."""

    observed: float
    simulated: tuple[float, ...]
    seed: int
    failures: tuple[Outcome, ...] = ()

    @property
    def as_large(self) -> int:
        return sum(value >= self.observed - _TIE for value in self.simulated)

    @property
    def p_value(self) -> float:
        return monte_carlo_p(self.as_large, len(self.simulated))

    def verdict(self) -> str:
        if self.p_value <= LEVEL:
            return "The dissonance is significant: one shared topology does not explain it."
        if (1 + len(self.simulated)) * LEVEL < 1:
            return f"Too few replicates to judge: it takes {round(1 / LEVEL) - 1}."
        return "The dissonance is not significant: genes that share a topology can give as much by chance."

    def summary(self) -> str:
        counts = (
            f"Dissonance is {self.observed:.2f}. Of {len(self.simulated)} data sets simulated from "
            f"the fitted HETERO posterior, {self.as_large} had as much "
            f"(p = {self.p_value:.3f}; seed {self.seed})."
        )
        return " ".join(filter(None, [self.verdict(), counts, failure_note(self.failures)]))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        source = ["observed"] + ["simulated"] * len(self.simulated)
        return pd.DataFrame({"source": source, "dissonance": [self.observed, *self.simulated]})

    def tables(self) -> "list[pd.DataFrame]":
        return []

    def to_dict(self) -> dict[str, Any]:
        return {
            "dissonance": self.observed,
            "simulated": self.simulated,
            "p_value": self.p_value,
            "seed": self.seed,
            "failures": failure_records(self.failures),
            "verdict": self.verdict(),
        }


@dataclass(frozen=True)
class _Saved:
    """The draws depend on how many were asked for, so a stored test resumes but does not extend."""

    genes_sha256: str
    replicates: int
    analysis: Analysis


@dataclass(frozen=True)
class FittedHetero:
    """The null hypothesis: a draw from the genes' HETERO posterior for each replicate.

    Each draw is pickled apart, so that a worker unpacks only the one it needs.
    """

    design: Design
    genes_sha256: str
    analysis: Analysis
    seed: int
    observed: float
    draws: tuple[bytes, ...]

    def plan(self) -> Plan:
        settings = _Saved(self.genes_sha256, len(self.draws), self.analysis)
        return Plan("dissonance", settings, self.seed, len(self.draws), self.replicate)

    def data(self, index: int, seed: int) -> GeneSet:
        draw = pickle.loads(self.draws[index])
        truth = [
            TrueGene(edges, parameters, sites)
            for (edges, parameters), sites in zip(draw, self.design.sites, strict=True)
        ]
        models = models_for(self.analysis.model)
        categories = [models.of(gene.parameters.alphabet).categories for gene in truth]
        return self.design.with_gaps(
            evolve_genes(truth, categories=categories, rng=np.random.default_rng(seed))
        )

    def replicate(self, index: int, seed: int) -> dict[str, float]:
        return {"dissonance": _analyse(self.data(index, seed), self.analysis, analysis_seed(seed), 1)[1]}

    def result(self, outcomes: Iterable[Outcome]) -> DissonanceTest:
        ordered = sorted(outcomes, key=lambda outcome: outcome.index)
        simulated = tuple(
            from_record(float, each.value.get("dissonance"), "a damaged record")
            for each in ordered
            if each.value
        )
        failures = tuple(each for each in ordered if not each.value)
        return DissonanceTest(self.observed, simulated, self.seed, failures)


def _analyse(gene_set: GeneSet, analysis: Analysis, seed: int, threads: int) -> tuple[Engine, float]:
    engine = analysis.engine(gene_set, seed, threads)
    precision = analysis.precision(len(gene_set.taxa))
    if analysis.se is None and len(gene_set.taxa) <= MAX_LISTED_TAXA:
        precision = Precision(GENE_SE * math.sqrt(len(gene_set.genes)))
    evidence = engine.evidence((SEPARATE,), precision)
    return engine, dissonance([gene.posterior for gene in evidence.genes])


def fit_hetero(
    gene_set: GeneSet, *, replicates: int, analysis: Analysis, seed: int, threads: int = 1
) -> FittedHetero:
    if len(gene_set.genes) < 2:
        raise InputError("Dissonance needs at least two genes.")
    replicates = checked_count("The number of replicates", replicates, 1, MAX_REPLICATES)
    design = Design.like(gene_set)
    engine, observed = _analyse(gene_set, analysis, seed, threads)
    draws = tuple(map(pickle.dumps, engine.hetero_draws(replicates)))
    content = repr(design).encode() + b"".join(gene.states.tobytes() for gene in gene_set.genes)
    return FittedHetero(design, hashlib.sha256(content).hexdigest(), analysis, seed, observed, draws)


def assess_dissonance(
    gene_set: GeneSet,
    *,
    replicates: int = DEFAULT_REPLICATES,
    model: str | SubstitutionModel | None = None,
    priors: Priors = Priors(),
    se: float | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> DissonanceTest:
    """Compare the genes' dissonance with its distribution if they all had one topology.

    Each replicate takes a topology, edge lengths and parameters from the genes' HETERO posterior, and
    simulates genes with the same lengths and missing data. Like any posterior predictive test, it is
    conservative. It assumes that the substitution model is right: misfit can cause dissonance too.

    Args:
        gene_set: Two genes or more.
        replicates: Data sets to simulate. The least p-value is 1 / (replicates + 1).
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On trees and parameters.
        se: The Monte Carlo error of SEPARATE's estimate. Up to 8 taxa the default is 0.02 for each gene.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder in which each replicate is saved as it finishes. The same call resumes there.
        scheduler: A Dask scheduler's address, or a `distributed.Client`, to use in place of local cores.

    Returns:
        The `observed` dissonance, the `simulated` ones, and the `p_value`.
    """
    fitted = fit_hetero(
        gene_set,
        replicates=replicates,
        analysis=Analysis.of(gene_set.alphabets, model, priors, se),
        seed=study_seed(seed, out),
        threads=worker_count(jobs),
    )
    return fitted.result(stream(fitted.plan(), jobs=jobs, out=out, scheduler=scheduler))
