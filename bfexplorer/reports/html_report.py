"""The whole analysis as one HTML file, which has no scripts and loads nothing."""

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from bfexplorer.plots.branch_genes import branch_genes, gene_map
from bfexplorer.plots.branch_tree import branch_tree, consequence_trees
from bfexplorer.plots.congruence import congruence_graph
from bfexplorer.plots.congruence_map import congruence_heat_map
from bfexplorer.plots.export import drawing
from bfexplorer.plots.hypotheses import hypotheses_plot
from bfexplorer.plots.sites import bootstrap_plot, conflict_trees, group_trees, site_plot
from bfexplorer.reports import branch_findings, findings
from bfexplorer.reports.findings import Findings
from bfexplorer.reports.methods import methods_paragraph, prior_terms
from bfexplorer.results import Result
from bfexplorer.studies.genes.bootstrap import BootstrapTest
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.conflict import Conflict
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.second_opinion import SecondOpinion
from bfexplorer.studies.genes.sensitivity import PriorSensitivity
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

_BRANCHES_IN_DETAIL = 4
_QUESTIONS = {
    (HETERO, SEPARATE): "Topologies",
    (CONCATENATED, SEPARATE): "Concatenation",
    (CONCATENATED, HETERO): "Edge lengths",
}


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


def html_report(result: findings.Found, *, genes: GeneSet, checks: Sequence[Result] = ()) -> str:
    """A result of `compare_pairs`, `compare`, `branches` or `compare_hypotheses` as a page.

    Args:
        result: Any of those.
        genes: The genes that were analysed.
        checks: More results for the same genes: the others of those, and any of `examine_conflict`,
            `examine_branch`, `bootstrap_test`, `prior_sensitivity` and `second_opinion`.

    Returns:
        HTML that opens offline. Save it as UTF-8.
    """
    return report_writer(Findings.of(result, *checks), genes, Findings.others(checks))()


def report_writer(
    found: Findings, genes: GeneSet, checks: Sequence[Result], view: Mapping[str, Any] | None = None
) -> Callable[[], str]:
    """The slow part of `html_report`, for another thread, as `plots.export.drawing` is for a figure.

    `view` has the `model`, `over` and `threshold` of the graph that the reader was looking at.
    """
    _check_genes(found, genes)
    inspection, view = inspect_genes(genes), view or {}
    by_branch = [*_branches(found.branches)] if found.branches else []
    by_branch += [_hypotheses(found.hypotheses)] if found.hypotheses else []
    by_pair = [*_congruence(found.pairs, view)] if found.pairs else []
    sections = by_pair + by_branch if len(genes.taxa) <= MAX_LISTED_TAXA else by_branch + by_pair
    sections += [_check(check, found) for check in checks]
    if overall := found.overall:
        alone = _Table(findings.genes_table(overall), "Each gene alone. Information is a percentage.")
        together = [_Table(findings.models_table(overall), "All genes together.")] * (len(genes.genes) > 1)
        sections.append(("Marginal likelihoods", [*together, alone]))
    others = [*filter(None, (found.branches, found.hypotheses)), *checks]
    sections += [
        ("Data", [*inspection.notes, *map(_Table, inspection.tables())]),
        ("Settings", [_Table(_settings(found, view.get("threshold")))]),
        ("Methods", [methods_paragraph(found.main, genes=genes, checks=others)]),
    ]
    source = (files(__package__) / "report.html").read_text(encoding="utf-8")
    return partial(
        Environment(autoescape=True, trim_blocks=True).from_string(source).render,
        data=inspection.headline(),
        verdict=findings.headline(found),
        reasons=findings.reasons(found),
        sections=sections,
    )


def _check_genes(found: Findings, genes: GeneSet) -> None:
    """A gene that failed is in the data, but not in the result."""
    named = [(each.names.taxa, each.names.genes, each) for each in (found.overall, found.branches) if each]
    for taxa, names, each in named + [(h.taxa, [*h.estimates], h) for h in [found.hypotheses] if h]:  # type: ignore[misc]
        if taxa != genes.taxa or {*names, *(trouble.gene for trouble in each.troubles)} != set(genes.names):
            raise InputError("These are not the genes and taxa that the result was computed from.")


def _branches(result: Branches) -> Iterator[Section]:
    if not result.survey.decided:
        return
    yield (
        "Branch by branch",
        [
            _Figure.of(branch_tree(result), branch_findings.tree_note(result)),
            _Table(branch_findings.branches_table(result), "The share of gene trees that has each branch."),
            _Figure.of(gene_map(result), branch_findings.MAP_NOTE),
        ],
    )
    for finding in result.survey.conflicting[:_BRANCHES_IN_DETAIL]:
        number = result.survey.branches.index(finding) + 1
        words = (
            branch_findings.branch_reading(result, number),
            *branch_findings.arrangement_lines(result, number),
        )
        figure = _Figure.of(branch_genes(result, branch=number), branch_findings.BRANCH_GENES_NOTE)
        yield f"Branch #{number}: {finding.kind}", [*words, figure]
    blocks: list[str | _Figure | _Table] = ["No gene or sequence is a suspect."]
    if result.suspects:
        blocks = [_Table(branch_findings.suspects_table(result), branch_findings.SUSPECTS_NOTE)]
    if result.consequence:
        dropped = f"Dropped: {'; '.join(map(str, result.consequence.removed))}."
        trees = _Figure.of(consequence_trees(result), f"{branch_findings.consequence_note(result)} {dropped}")
        blocks += [branch_findings.consequence_finding(result), trees]
    yield "Suspects", blocks


def _hypotheses(result: Hypotheses) -> Section:
    figures = [
        _Figure.of(hypotheses_plot(result, second=rival), branch_findings.HYPOTHESES_NOTE)
        for rival in result.ranking[1:3]
    ]
    best, second, *_ = result.ranking
    by_gene = _Table(result.to_frame(), f"Each gene. The log Bayes factor is of {best} over {second}.")
    return "Hypotheses", [result.summary(), _Table(branch_findings.totals_table(result)), *figures, by_gene]


def _congruence(congruence: Congruence, shown: Mapping[str, Any]) -> Iterator[Section]:
    """The question that was on screen comes first. A threshold that was set for it applies to it alone."""
    asked = shown.get("model", HETERO), shown.get("over", SEPARATE)
    usual = [(HETERO, SEPARATE), (CONCATENATED, SEPARATE)]
    for question in dict.fromkeys([asked, *usual]):
        if CONCATENATED in question and congruence.concatenated is None:
            continue
        view: dict[str, Any] = {"model": question[0], "over": question[1]}
        view["threshold"] = shown.get("threshold") if question == asked else None
        note = findings.graph_note(congruence, **view)
        yield (
            f"{_QUESTIONS[question]}, pair by pair",
            [
                _Figure.of(congruence_graph(congruence, **view), note),
                _Figure.of(congruence_heat_map(congruence, **view), f"Every pair. {findings.HEAT_MAP_NOTE}"),
                _Table(findings.pairs_table(congruence, **view), "The pairs that agree least."),
            ],
        )
    if congruence.groups:
        yield (
            "Groups",
            [
                _Table(findings.groups_table(congruence), findings.GROUPS_NOTE),
                _Figure.of(group_trees(congruence), findings.TREES_NOTE),
                _Table(findings.members_table(congruence), "Each gene's place."),
            ],
        )
    if congruence.left_out:
        table = _Table(findings.outlier_table(congruence), findings.OUTLIERS_NOTE)
        yield "Outliers", [findings.outlier_finding(congruence), table]


def _check(check: Result, found: Findings) -> Section:
    if isinstance(check, Conflict):
        brief = branch_findings.brief_names(found.genes)
        return f"A closer look at {' and '.join(map(brief.__getitem__, check.genes))}", [
            findings.selection_finding(found, check.genes),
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
    if isinstance(check, SecondOpinion):
        return "Third positions, protein and mixtures", [check.summary(), *map(_Table, check.tables())]
    raise InputError(f"A report cannot include a {type(check).__name__}.")


def _settings(found: Findings, graph_threshold: float | None) -> pd.DataFrame:
    analysis = found.lead.analysis
    settings = {
        "bfexplorer version": version("bfexplorer"),
        "Seed": str(found.lead.seed),
        "Substitution model": analysis.model,
        "Standard error sought": "the default" if analysis.se is None else f"{analysis.se:g}",
    }
    if overall := found.overall:
        settings["Models"] = ", ".join(model.upper() for model in overall.evidence.models)
        settings["Threshold of the verdict"] = f"{overall.threshold:g}"
        if found.pairs and graph_threshold not in (None, overall.threshold):
            settings["Threshold of the first graph"] = f"{graph_threshold:g}"
    settings |= {f"Prior on {what}": prior for what, prior in prior_terms(found).items()}
    return pd.DataFrame(settings.items(), columns=["setting", "value"])
