"""A group of genes that share a topology, and one gene against the rest."""

from dataclasses import dataclass
from typing import Any

from bfexplorer.inference.estimates import BayesFactor
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.verdicts import CONCATENATE
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import Topology


@dataclass(frozen=True)
class Group:
    """Genes that share a topology.

    Attributes:
        certainty: Each gene's probability of its place, given the others'. None above 8 taxa.
    """

    genes: tuple[str, ...]
    certainty: tuple[float | None, ...]
    comparison: Comparison

    @property
    def present(self) -> int:
        """The taxa that its tree has."""
        return self.comparison.survey.present or self.comparison.evidence.genes[0].posterior.present

    @property
    def tree(self) -> Topology:
        """A branch that none of the genes can decide is left unresolved."""
        survey = self.comparison.survey
        return survey.decided if survey.branches else self.comparison.evidence.genes[0].posterior.best

    @property
    def support(self) -> dict[int, float]:
        """The probability of each of the tree's clades."""
        if branches := self.comparison.survey.branches:
            return {each.clade: each.concordance.certainty for each in branches if each.concordance.genes}
        return self.comparison.evidence.genes[0].posterior.clade_probabilities

    @property
    def edges(self) -> str:
        """How a partition file should treat edge lengths."""
        lengths = self.comparison.lengths
        return (
            "proportional"
            if self.verdict_kind == CONCATENATE or (lengths and lengths.log_bf >= 0)
            else "unlinked"
        )

    @property
    def verdict_kind(self) -> str:
        return self.comparison.verdict.kind if len(self.genes) > 1 else "one gene"

    @property
    def newick(self) -> str:
        taxa, outgroup = self.comparison.taxa, self.comparison.outgroup
        return to_newick(self.tree, taxa, support=self.support, present=self.present, outgroup=outgroup)

    def to_dict(self) -> dict[str, Any]:
        return {
            "genes": list(self.genes),
            "verdict": self.verdict_kind,
            "edges": self.edges,
            "tree": self.newick,
        }


@dataclass(frozen=True)
class LeftOut:
    """One gene against the others, less any suspects.

    Attributes:
        log_bf: The gene having their topology, over its having its own. Above 8 taxa, that is their best one.
        outlier: Whether it is a suspect; or is outside a group of most of the genes, and either falls short
            of the threshold by 1 or more or firmly contradicts that group's tree.
        verdict_without: The kind of verdict that all the other genes' topologies get.
    """

    name: str
    log_bf: BayesFactor
    outlier: bool
    verdict_without: str

    def to_dict(self) -> dict[str, Any]:
        factor = {key: value for key, value in vars(self.log_bf).items() if value is not None}
        return {"with_rest": factor, "outlier": self.outlier, "verdict_without": self.verdict_without}
