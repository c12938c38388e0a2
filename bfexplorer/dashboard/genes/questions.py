"""The studies that the page's settings ask for, and the Python that asks the same."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bfexplorer.checks import checked_keys
from bfexplorer.dashboard.frame.code import Variable, python_call
from bfexplorer.dashboard.genes.request import Request
from bfexplorer.data.sources import Upload
from bfexplorer.errors import InputError
from bfexplorer.reports.branch_findings import named_groups
from bfexplorer.reports.full_analysis import can_pair
from bfexplorer.studies.genes.branches import BranchesStudy
from bfexplorer.studies.genes.combinability import CompareStudy
from bfexplorer.studies.genes.congruence import PairsStudy
from bfexplorer.studies.genes.consequence import Removal
from bfexplorer.studies.genes.hypotheses import HypothesesStudy
from bfexplorer.studies.genes.study import GeneStudy
from bfexplorer.studies.genes.verdicts import checked_threshold
from bfexplorer.trees.splits import mask_of, members

ASKS = {
    "Branches, and every pair": PairsStudy.kind,
    "Branches, and all genes at once": CompareStudy.kind,
    "Branches alone (fastest)": BranchesStudy.kind,
    "Hypotheses alone": HypothesesStudy.kind,
}
SAVED_TREES = "The saved trees"  # the name of an upload that has no file of its own


@dataclass(frozen=True)
class Questions:
    """`options` are what a saved study was asked with, for which the page has no control."""

    request: Request
    asks: str
    outgroup: Sequence[str]
    tree: Upload | None
    species: Mapping[str, str] | None
    refine: Sequence[Sequence[str]]
    options: Mapping[str, Any]

    def check(self) -> None:
        if self.asks not in ASKS.values():
            raise InputError(f"The page finds {', '.join(ASKS.values())}, not {self.asks!r:.40}.")
        checked_keys(self.options, ("threshold", "relative", "integrate", "hypotheses"), "the options")
        self.branches(None)

    @cached_property
    def models(self) -> GeneStudy | None:
        """The study of marginal likelihoods, if they are asked for and within reach."""
        request, names = self.request, set(self.request.genes.names)
        if self.asks not in (PairsStudy.kind, CompareStudy.kind) or not can_pair(request.genes):
            return None
        asked = *self._about, request.models, checked_threshold(self.options.get("threshold", 0.0))
        if self.asks == CompareStudy.kind or len(names) == 1:
            return CompareStudy(*asked, self.options.get("relative"), self._outgroup)
        pairs = tuple((pair[0], pair[-1]) for pair in self.refine if pair and names.issuperset(pair))
        return PairsStudy(*asked, self._outgroup, pairs)

    def branches(self, drop: Sequence[Sequence[str | None]] | None) -> BranchesStudy | None:
        """What `drop` names may have gone since it was ticked."""
        if self._branches is None or drop is None:
            return self._branches
        genes = self.request.genes
        removals = (Removal(*each[:2]) for each in drop if each)  # type: ignore[arg-type]
        kept = (each for each in removals if each.gene in genes.names and each.taxon in (None, *genes.taxa))
        return replace(self._branches, drop=tuple(kept))

    def hypotheses(self, groups: Sequence[Sequence[str]], trees: Upload | None) -> HypothesesStudy:
        given: dict[str, Any] = {"trees": trees} if trees else {"groups": named_groups(groups)}
        study = replace(HypothesesStudy.of(*self._about, **given), outgroup=self._outgroup)
        if trees and trees[0] == SAVED_TREES and len(self.options.get("hypotheses", ())) == len(study.trees):
            names = map(str, self.options["hypotheses"])
            return replace(study, trees=dict(zip(names, study.trees.values(), strict=True)))
        return study

    def code(self, studies: Sequence[GeneStudy], hypotheses: Mapping[str, Any], fits: str) -> list[str]:
        """Lines that run these studies. `fits` is the source of a folder that already has their fits."""
        genes, lines = Variable(self.request.variable), []
        common = self.request.analysis.keywords() | {"seed": self.request.seed}
        if fits or len(studies) > 1:
            lines += [f"fits = {fits}"] if fits else ["import tempfile", "fits = tempfile.mkdtemp()"]
            common["out"] = Variable("fits")
        for study in sorted(studies, key=lambda each: each is not self.models):  # its fits serve the others
            name, function, own = self._call(study, hypotheses)
            own = {key: value for key, value in own.items() if value or (key == "drop" and value is not None)}
            lines += [f"{name} = {python_call(function, genes, **own, **common)}", f"print({name})"]
        return lines

    def _call(self, study: Any, hypotheses: Mapping[str, Any]) -> tuple[str, str, dict[str, Any]]:
        tips = study.tip_names if isinstance(study, BranchesStudy) else study.gene_set.taxa
        own: dict[str, Any] = {"outgroup": [tips[tip] for tip in members(study.outgroup)]}
        if isinstance(study, BranchesStudy):
            drop = study.drop and [(each.gene, each.taxon) for each in study.drop]
            return (
                "branches",
                "branches",
                own | {"tree": tree_source(self.tree), "species": self.species, "drop": drop},
            )
        if isinstance(study, HypothesesStudy):
            return "hypotheses", "compare_hypotheses", own | dict(hypotheses)
        own |= {"models": study.models, "threshold": study.threshold}
        if isinstance(study, PairsStudy):
            return "result", "compare_pairs", own | {"refine": list(study.refine)}
        return "result", "compare", own | {"relative": study.relative}

    @property
    def _about(self) -> tuple[Any, Any, int]:
        return self.request.genes, self.request.analysis, self.request.seed

    @cached_property
    def _outgroup(self) -> int:
        return mask_of(t for t, taxon in enumerate(self.request.genes.taxa) if taxon in self.outgroup)

    @cached_property
    def _branches(self) -> BranchesStudy | None:
        if self.asks == HypothesesStudy.kind or (self.models and len(self.request.genes.genes) == 1):
            return None
        study = BranchesStudy.of(*self._about, tree=self.tree, species=self.species)
        return replace(
            study,
            outgroup=mask_of(tip for tip, taxa in enumerate(study.tips.masks) if taxa & self._outgroup),
            integrate=bool(self.options.get("integrate", self.models is not None)),
        )


def tree_source(upload: Upload | None) -> Any:
    """What to give Python for an uploaded file of trees: its name, or the saved trees themselves."""
    return upload and upload[upload[0] == SAVED_TREES]
