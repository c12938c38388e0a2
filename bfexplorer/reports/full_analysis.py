"""From genes to a report, in one call."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.execution.plan import Folder
from bfexplorer.models.priors import Priors
from bfexplorer.models.substitution import GeneModels
from bfexplorer.outputs import save_file
from bfexplorer.progress import part_of_the_work
from bfexplorer.reports import findings
from bfexplorer.reports.methods import methods_paragraph
from bfexplorer.results import Result
from bfexplorer.studies.genes.combinability import compare
from bfexplorer.studies.genes.conflict import examine_conflict
from bfexplorer.studies.genes.congruence import compare_pairs
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.sensitivity import prior_sensitivity

if TYPE_CHECKING:
    import pandas as pd

_EXAMINED_OUTLIERS = 3


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """Everything that goes into the HTML file."""

    genes: GeneSet
    result: findings.Analysed
    checks: tuple[Result, ...] = ()

    @property
    def methods(self) -> str:
        return methods_paragraph(self.result, genes=self.genes, checks=self.checks)

    def to_html(self) -> str:
        from bfexplorer.reports.html_report import html_report  # loads HoloViews

        return html_report(self.result, genes=self.genes, checks=self.checks)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the HTML file. One that is already there is replaced only with `overwrite`."""
        save_file(path, self.to_html(), overwrite=overwrite)

    def summary(self) -> str:
        return "Simulated data. " * self.genes.simulated + findings.headline(self.result)

    def to_frame(self) -> "pd.DataFrame":
        return self.result.to_frame()

    def tables(self) -> "list[pd.DataFrame]":
        return []

    def to_dict(self) -> dict[str, Any]:
        checks = [check.to_dict() for check in self.checks]
        return self.result.to_dict() | {"checks": checks, "methods": self.methods}


def report(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    models: str | Sequence[str] | None = None,
    se: float | None = None,
    threshold: float = 0.0,
    other_priors: bool = False,
    seed: int | None = None,
    outgroup: str | Sequence[str] | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Report:
    """Run `compare_pairs`, and find the sites behind the three strongest outliers, or the worst conflict.

    Args:
        other_priors: Also run `prior_sensitivity`, which costs five comparisons of all the genes.
    """
    settings: dict[str, Any] = {"model": model, "priors": priors, "models": models, "threshold": threshold}
    study = compare_pairs if len(gene_set.genes) > 1 else compare
    share = 0.6 if other_priors else 1.0
    with part_of_the_work(0, share):
        result = study(
            gene_set, **settings, se=se, outgroup=outgroup, seed=seed, jobs=jobs, out=out, scheduler=scheduler
        )
    checks: list[Result] = [
        examine_conflict(gene_set, result=result, genes=genes) for genes in _worth_examining(result)
    ]
    if other_priors:
        with part_of_the_work(share, 1):
            seed = findings.overall_of(result).seed
            checks.append(prior_sensitivity(gene_set, **settings, seed=seed, jobs=jobs))
    return Report(gene_set, result, tuple(checks))


def _worth_examining(result: findings.Analysed) -> list[list[str]]:
    if not isinstance(result, Congruence):
        return [[result.evidence.genes[0].name]]
    if result.outliers or not result.conflicts().any():
        return [[name] for name in result.outliers[:_EXAMINED_OUTLIERS]]
    worst = findings.pairs_table(result, most=1).iloc[0]
    return [[worst.gene, worst.against]]
