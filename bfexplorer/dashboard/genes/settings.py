"""The Genes page's settings, and how they change together."""

from typing import Any

import param

from bfexplorer.dashboard.genes.sources import OWN, SAVED
from bfexplorer.dashboard.page import se_setting
from bfexplorer.dashboard.reading import OwnData, ReadingPage
from bfexplorer.data.genes import GeneSet

COMPARISONS = {
    "Same topology?": "hetero,separate",
    "Concatenate?": "concatenated,separate",
    "Same edge lengths?": "concatenated,hetero",
}
_USUAL = {"asks": "pairs", "model": ""}  # a saved file sets these for its own genes


def no_choices() -> dict[str, Any]:
    """Choices made for one set of data would make no sense for another."""
    return {
        **dict.fromkeys(("chosen_genes", "chosen_taxa", "branch", "drop")),
        **dict.fromkeys(("tree", "species", "rivals"), ""),
        **{name: [] for name in ("selected", "outgroup", "groups", "refine")},
        **{"by_codon": False, "excluded": {}, "options": {}},
    }


class GeneSettings(ReadingPage):
    takes_trees = True
    view_settings = ("comparison", "threshold", "selected", "branch", "drop", "groups", "rivals")

    source = param.String("volvocales", label="Data")
    saved = param.String("", label="Data", doc="The locker's name for a dropped file of fits.")
    options = param.Dict({}, label="Data", doc="What that file's studies were asked that has no control.")
    chosen_genes = param.List(None, item_type=str)
    chosen_taxa = param.List(None, item_type=str)
    by_codon = param.Boolean(False, label="Split by codon position")
    excluded = param.Dict({}, label="Excluded sites", doc="Sites by gene name, written as '1-3, 40'.")
    model = param.String("", label="Substitution model")
    asks = param.String(
        "pairs",
        label="Find",
        doc="Branches need only each gene's trees. Pairs need marginal likelihoods too, and take up to 64 "
        "taxa and 2,000 genes.",
    )
    models = param.String(
        "", label="Models compared", doc="By default, pairs get CONCATENATED only up to 8 taxa."
    )
    outgroup = param.List([], item_type=str, label="Outgroup")
    tree = param.String("", label="Your tree", doc="The locker's name for it.")
    species = param.String("", label="Species table", doc="The locker's name for it.")
    refine = param.List([], item_type=list, label="Refined pairs")
    branch = param.Integer(None, doc="The number of the branch to look at closely.")
    drop = param.List(None, item_type=list, doc="Each a gene, and a taxon or None. By default, the suspects.")
    groups = param.List([], item_type=list, doc="The taxa of three groups, whose arrangements are tested.")
    rivals = param.String("", doc="Or the locker's name for a file of trees to test.")
    se = se_setting()
    comparison = param.String(
        "hetero,separate",
        label="Question",
        doc="Same topology? HETERO over SEPARATE.\n\nConcatenate? CONCATENATED over SEPARATE.\n\n"
        "Same edge lengths? CONCATENATED over HETERO.",
    )
    threshold = param.Number(
        0.0,
        label="Threshold",
        doc="Genes are joined if their log Bayes factor is clearly under this. Try -3 for strong conflicts "
        "only. It changes the graph, not the verdict.",
    )
    selected = param.List([], item_type=str, doc="The gene, or two, to look at closely.")
    skip = param.Integer(None, label="Trees to skip", doc="The burn-in, at the start of each sample.")
    rooted = param.Boolean(
        False, label="Trees are rooted", doc="Count the root's place as part of a topology."
    )

    def open_source(self, source: str) -> None:
        self.step(source=source, **no_choices(), **(_USUAL if self.source == SAVED else {}))

    def choices_on_translating(self) -> dict[str, Any]:
        return {"excluded": {}, "by_codon": False}

    def choices_for(self, data: OwnData, before: OwnData | None, added: bool) -> dict[str, Any]:
        """A choice outlasts an upload if all that it names is still there. Added genes join the chosen."""
        choices = {**no_choices(), "source": OWN, "skip": None}
        if self.source != OWN:
            return choices | (_USUAL if self.source == SAVED else {})
        if before is None or set(before.taxa) == set(data.taxa):
            choices |= {
                name: getattr(self, name) for name in ("outgroup", "tree", "species", "groups", "rivals")
            }
        if self.chosen_taxa and set(self.chosen_taxa) <= set(data.taxa):
            choices["chosen_taxa"] = self.chosen_taxa
        if not isinstance(data, GeneSet):
            return choices | {"skip": self.skip if added or before is None else None}
        sites = {gene.name: gene.sites for gene in data.genes}
        earlier = {gene.name: gene.sites for gene in before.genes} if isinstance(before, GeneSet) else sites
        if self.chosen_genes and set(self.chosen_genes) <= sites.keys():
            choices["chosen_genes"] = [*self.chosen_genes, *(name for name in sites if name not in earlier)]
        alike = {name for name in sites if earlier.get(name) == sites[name]}  # so sites keep their numbers
        choices["excluded"] = {name: text for name, text in self.excluded.items() if name in alike}
        return choices | ({"by_codon": self.by_codon, "selected": self.selected} if alike else {})
