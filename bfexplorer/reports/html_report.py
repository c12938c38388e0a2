"""The whole analysis as one HTML file, which has no scripts and loads nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.inspection import inspect_genes
from bfexplorer.errors import InputError
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.plots.congruence import congruence_graph
from bfexplorer.plots.congruence_map import congruence_heat_map
from bfexplorer.plots.export import drawing
from bfexplorer.plots.sites import bootstrap_plot, conflict_trees, group_trees, site_plot
from bfexplorer.reports import findings
from bfexplorer.reports.methods import methods_paragraph, prior_terms
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import BootstrapTest
from bfexplorer.studies.genes.combinability import Comparison
from bfexplorer.studies.genes.conflict import Conflict
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.sensitivity import PriorSensitivity


@dataclass(frozen=True)
class _Figure:
    draw: Callable[[], bytes]
    caption: str

    @classmethod
    def of(cls, plot: Any, caption: str) -> "_Figure":
        return cls(drawing(plot, "svg"), caption)

    def address(self) -> str:
        return f"data:image/svg+xml;base64,{b64encode(self.draw()).decode()}"


@dataclass(frozen=True)
class _Table:
    frame: pd.DataFrame
    caption: str = ""

    def html(self) -> str:
        named = self.frame.rename(columns=lambda name: name.replace("_", " "))
        return named.to_html(index=False, border=0, na_rep="", float_format="{:.2f}".format, justify="left")


Section = tuple[str, list[str | _Figure | _Table]]


def html_report(result: findings.Analysed, *, genes: GeneSet, checks: Sequence[Result] = ()) -> str:
    """A result of `compare_pairs` or `compare` as a page that opens offline. Save it as UTF-8.

    Args:
        genes: The genes that were analysed.
        checks: Results of `examine_conflict`, `bootstrap_test` and `prior_sensitivity` to include.
    """
    return report_writer(result, genes, checks)()


def report_writer(
    result: findings.Analysed, genes: GeneSet, checks: Sequence[Result], edge_threshold: float | None = None
) -> Callable[[], str]:
    """The slow part of `html_report`, for another thread, as `plots.export.drawing` is for a figure."""
    overall, inspection = findings.overall_of(result), inspect_genes(genes)
    if genes.names != tuple(gene.name for gene in overall.evidence.genes) or genes.taxa != overall.taxa:
        raise InputError("These are not the genes and taxa that the result was computed from.")
    alone = _Table(findings.genes_table(overall), "Each gene alone. Information is a percentage.")
    together = [_Table(findings.models_table(overall), "All genes together.")] * (len(genes.genes) > 1)
    sections: list[Section] = [
        *(_congruence(result, edge_threshold) if isinstance(result, Congruence) else []),
        *(_check(check, result) for check in checks),
        ("Marginal likelihoods", [*together, alone]),
        ("Data", [*inspection.notes, *map(_Table, inspection.tables())]),
        ("Settings", [_Table(_settings(overall))]),
        ("Methods", [methods_paragraph(result, genes=genes, checks=checks)]),
    ]
    source = (files(__package__) / "report.html").read_text(encoding="utf-8")
    return partial(
        Environment(autoescape=True, trim_blocks=True).from_string(source).render,
        data=inspection.headline(),
        verdict=findings.headline(result),
        reasons=findings.reasons(result),
        sections=sections,
    )


def _congruence(congruence: Congruence, threshold: float | None) -> Iterator[Section]:
    titles = {HETERO: "Topologies", CONCATENATED: "Concatenation"}
    for model in [HETERO] + [CONCATENATED] * (congruence.concatenated is not None):
        view: dict[str, Any] = {"model": model, "threshold": threshold}
        note = findings.graph_note(congruence, model, SEPARATE, threshold)
        yield (
            f"{titles[model]}, pair by pair",
            [
                _Figure.of(congruence_graph(congruence, **view), note),
                _Figure.of(congruence_heat_map(congruence, **view), "The same comparison for every pair."),
                _Table(findings.pairs_table(congruence, model), "The pairs that agree least."),
            ],
        )
    if congruence.groups:
        yield (
            "Groups",
            [
                _Table(findings.groups_table(congruence), findings.GROUPS_NOTE),
                _Figure.of(group_trees(congruence), findings.TREES_NOTE),
                _Table(findings.members_table(congruence), "Each gene's place, the least certain first."),
            ],
        )
    if congruence.left_out:
        table = _Table(findings.outlier_table(congruence), findings.OUTLIERS_NOTE)
        yield "Outliers", [findings.outlier_finding(congruence), table]


def _check(check: Result, result: findings.Analysed) -> Section:
    if isinstance(check, Conflict):
        return f"A closer look at {' and '.join(check.genes)}", [
            findings.selection_finding(result, check.genes),
            _Figure.of(conflict_trees(check), findings.TREES_NOTE),
            *(_Figure.of(site_plot(each), f"{each.summary()} {findings.SITES_NOTE}") for each in check.sites),
        ]
    if isinstance(check, BootstrapTest):
        figure = _Figure.of(bootstrap_plot(check), "The line marks the gain on the data themselves.")
        return "Bootstrap test", [check.summary(), figure]
    if isinstance(check, PriorSensitivity):
        names = [gene.name for gene in next(iter(check.comparisons.values())).evidence.genes]
        title = f"Other priors, for {' and '.join(names)}" if len(names) <= 2 else "Other priors"
        return title, [check.summary(), _Table(findings.priors_table(check))]
    raise InputError(f"A report cannot include a {type(check).__name__}.")


def _settings(comparison: Comparison) -> pd.DataFrame:
    analysis = comparison.analysis
    settings = {
        "bfexplorer version": version("bfexplorer"),
        "Seed": str(comparison.seed),
        "Substitution model": analysis.model,
        "Models": ", ".join(model.upper() for model in comparison.evidence.models),
        "Threshold": f"{comparison.threshold:g}",
        "Standard error sought": "the default" if analysis.se is None else f"{analysis.se:g}",
        **{f"Prior on {what}": prior for what, prior in prior_terms(comparison).items()},
    }
    return pd.DataFrame(settings.items(), columns=["setting", "value"])
