"""From genes, or from their saved fits, to a report, in one call."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.study import Work, run_study
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import parse_models
from bfexplorer.models.substitution import GeneModels
from bfexplorer.outputs import save_file
from bfexplorer.progress import part_of_the_work
from bfexplorer.reports.findings import Findings, Found, headline, pairs_table
from bfexplorer.reports.methods import methods_paragraph
from bfexplorer.reports.saved_work import related_studies, saved_result
from bfexplorer.results import Result
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.branch_sites import examine_branch
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.branches_result import Branches
from bfexplorer.studies.genes.combinability import CompareStudy, outgroup_clade
from bfexplorer.studies.genes.conflict import examine_conflict
from bfexplorer.studies.genes.congruence import MAX_PAIRED_GENES, PairsStudy
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.hypotheses_result import Hypotheses
from bfexplorer.studies.genes.sensitivity import prior_sensitivity
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.studies.genes.verdicts import checked_threshold
from bfexplorer.trees.splits import mask_of
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, check_taxon_count

if TYPE_CHECKING:
    import pandas as pd

_EXAMINED_GENES = 3


@dataclass(frozen=True, repr=False, eq=False)
class Report(Result):
    """Everything that goes into the HTML file.

    Attributes:
        result: That of `compare_pairs`, or of `compare` for one gene; or else the branches or hypotheses.
    """

    genes: GeneSet
    result: Found
    checks: tuple[Result, ...] = ()
    branches: Branches | None = None
    hypotheses: Hypotheses | None = None

    @property
    def methods(self) -> str:
        return methods_paragraph(self.result, genes=self.genes, checks=self._others)

    def to_html(self) -> str:
        from bfexplorer.reports.html_report import html_report  # loads HoloViews

        return html_report(self.result, genes=self.genes, checks=self._others)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the HTML file. One that is already there is replaced only with `overwrite`."""
        save_file(path, self.to_html(), overwrite=overwrite)

    def summary(self) -> str:
        return "Simulated data. " * self.genes.simulated + headline(Findings.of(self.result, *self._others))

    def to_frame(self) -> "pd.DataFrame":
        return self.result.to_frame()

    def tables(self) -> "list[pd.DataFrame]":
        return []

    def to_dict(self) -> dict[str, Any]:
        parts = {"by_branch": self.branches, "by_hypothesis": self.hypotheses}
        return self.result.to_dict() | {
            **{name: each.to_dict() for name, each in parts.items() if each and each is not self.result},
            "checks": [check.to_dict() for check in self.checks],
            "methods": self.methods,
        }

    @property
    def _others(self) -> list[Result]:
        return [*filter(None, (self.branches, self.hypotheses)), *self.checks]


def can_pair(gene_set: GeneSet) -> bool:
    """Whether marginal likelihoods are within reach. Beyond, there are branches alone."""
    return len(gene_set.taxa) <= MAX_SAMPLED_TAXA and len(gene_set.genes) <= MAX_PAIRED_GENES


def report(
    gene_set: GeneSet | Folder,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    models: str | Sequence[str] | None = None,
    se: float | None = None,
    threshold: float = 0.0,
    tree: Any = None,
    species: Any = None,
    other_priors: bool = False,
    seed: int | None = None,
    outgroup: str | Sequence[str] | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Report:
    """Run `branches` and `compare_pairs` on one fit of each gene, and find the sites behind the worst genes.

    Args:
        gene_set: The genes. Above 64 taxa or 2000 genes, the report has branches alone. Or a folder that was
            given as `out`, or its `fits.sqlite`: the report then has its latest analysis, with any others of
            the same genes and settings, such as hypotheses. No gene is fitted again, and the only options
            are `outgroup`, `other_priors` and `jobs`.
        tree, species: As for `branches`.
        other_priors: Also run `prior_sensitivity`, which costs five comparisons of all the genes.
        model, priors, models, se, threshold, seed, outgroup, jobs, out, scheduler: As for `compare_pairs`.

    Returns:
        The results, which `save` writes as one HTML file.
    """
    share = 0.6 if other_priors else 1.0
    if isinstance(gene_set, GeneSet):
        genes = gene_set.select()
        if other_priors:
            check_taxon_count(len(genes.taxa))
        question = genes, Analysis.of(genes.alphabets, model, priors, se), resumed_seed(seed, out)
        asked = None if models is None else parse_models(models), checked_threshold(threshold)
        studies: list[Any] = []
        if len(genes.genes) > 1 or not can_pair(genes):
            branches = BranchesStudy.of(*question, tree=tree, species=species)
            studies.append(replace(branches, integrate=can_pair(genes)))
        if can_pair(genes):
            studies.append((PairsStudy if len(genes.genes) > 1 else CompareStudy)(*question, *asked))
        studies = _rooted(studies, outgroup)
        for study in studies * (out is not None):
            study.save(out)
        with part_of_the_work(0, share):
            results = run_study(_InTurn(studies), jobs=jobs, out=out, scheduler=scheduler)
    else:
        fixed = model, models, se, tree, species, seed, out, scheduler
        if any(each is not None for each in fixed) or threshold or priors != Priors():
            raise InputError(
                "Saved fits are reported with the settings that they were made with. To change those, give "
                "the genes, and name the folder with --fits (out= in Python)."
            )
        genes, results = _saved(gene_set, outgroup)
    found = Findings.of(*results)
    checks = [*found.others(results), *_closer_looks(genes, found)]
    if other_priors:
        analysis, overall = found.lead.analysis, found.overall
        if overall:  # on other models than the report's, its own priors could show another verdict
            models = found.pairs.models if found.pairs else tuple(overall.evidence.models)
        settings: dict[str, Any] = {"model": analysis.model, "priors": analysis.priors, "models": models}
        settings |= {"threshold": overall.threshold if overall else 0.0, "seed": found.lead.seed}
        with part_of_the_work(share, 1):
            checks.append(prior_sensitivity(genes, **settings, jobs=jobs))
    return Report(genes, found.main, tuple(checks), found.branches, found.hypotheses)


@dataclass(frozen=True)
class _InTurn:
    """Studies on one shelf, so that they share the fits."""

    studies: Sequence[GeneStudy]

    def results(self, work: Work) -> Iterator[list[Result]]:
        found, count = [], len(self.studies)
        for done, study in enumerate(self.studies):
            with part_of_the_work(done / count, (done + 1) / count):
                *_, whole = study.results(work)
            found.append(whole)
        yield found


def _rooted(studies: Sequence[Any], outgroup: str | Sequence[str] | None) -> list[Any]:
    """With a table of species, the outgroup names those."""
    if not outgroup:
        return list(studies)
    of_taxon = next(
        filter(None, (getattr(each, "species", ()) for each in studies)), studies[0].gene_set.taxa
    )
    names = list(dict.fromkeys(of_taxon))
    tips = outgroup_clade(outgroup, names)
    taxa = mask_of(taxon for taxon, name in enumerate(of_taxon) if tips >> names.index(name) & 1)
    return [replace(each, outgroup=tips if getattr(each, "species", ()) else taxa) for each in studies]


def _saved(folder: Folder, outgroup: str | Sequence[str] | None) -> tuple[GeneSet, list[Result]]:
    studies = related_studies(folder)
    latest = next(iter(studies.values()))
    fitted = studies.get(PairsStudy.kind) or studies.get(CompareStudy.kind)
    if fitted and len(fitted.gene_set.genes) > 1:  # the fits answer this too
        question = fitted.gene_set, fitted.analysis, fitted.seed
        studies.setdefault(
            BranchesStudy.kind, BranchesStudy(*question, outgroup=fitted.outgroup, integrate=True)
        )
    results = [saved_result(study, folder) for study in _rooted([*studies.values()], outgroup)]
    if results[0] is None:
        raise InputError(f"The analysis in {folder} is not finished. Run its command again to resume.")
    return latest.gene_set, [each for each in results if each]


def _closer_looks(genes: GeneSet, found: Findings) -> list[Result]:
    """At the strongest suspects; or else the strongest outliers, or the worst pair."""
    result, branches = found.models, found.branches
    if branches and branches.suspects:
        names = list(dict.fromkeys(each["gene"] for each in branches.suspects))[:_EXAMINED_GENES]
        return [examine_branch(genes, result=branches, gene=name) for name in names]
    if not isinstance(result, Congruence):
        alone = result is not None and len(genes.genes) == 1
        return [examine_conflict(genes, result=result, genes=genes.names)] if result and alone else []
    if result.outliers or not result.conflicts().any():
        chosen = [[name] for name in result.outliers[:_EXAMINED_GENES]]
    else:
        chosen = [pairs_table(result, most=1).iloc[0, :2].tolist()]
    return [examine_conflict(genes, result=result, genes=each) for each in chosen]
