"""Which genes conflict: the result."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.exports.group_export import export_groups
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, find_names, listing
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import BayesFactor, Bound, GeneEvidence, TopologyTests
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.results import Result
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.combinability import Comparison
from bfexplorer.studies.genes.congruence_records import gene_records, group_records, pair_records
from bfexplorer.trees.distribution import TreeDistribution, merge
from bfexplorer.trees.splits import Topology

if TYPE_CHECKING:
    import pandas as pd

_LISTED_PAIRS = 20


@dataclass(frozen=True)
class Group:
    """Genes that share a topology. `certainty` is each one's probability of its place, given the others'."""

    genes: tuple[str, ...]
    certainty: tuple[float, ...]
    comparison: Comparison

    @property
    def posterior(self) -> TreeDistribution:
        """That of the shared topology; or, if its chains did not converge, the genes' own, merged."""
        evidence = self.comparison.evidence
        return evidence.shared_posteriors.get(HETERO) or merge([gene.posterior for gene in evidence.genes])

    @property
    def tree(self) -> Topology:
        return self.posterior.best

    @property
    def support(self) -> dict[int, float]:
        return self.posterior.clade_probabilities

    @property
    def edges(self) -> str:
        """How a partition file should treat edge lengths."""
        models = self.comparison.evidence.models
        shared = CONCATENATED in models and models[CONCATENATED].log_ml >= models[HETERO].log_ml
        return "proportional" if shared else "unlinked"


@dataclass(frozen=True)
class LeftOut:
    """One gene against all the others.

    Attributes:
        log_bf: The gene having the others' topology, over its having its own.
        outlier: Whether it is outside a largest group, and either that falls short of the threshold by 1
            or more, or its clades clash with that group's.
        verdict_without: The kind of verdict that the others' topologies get by themselves.
    """

    name: str
    log_bf: BayesFactor
    outlier: bool
    verdict_without: str


@dataclass(frozen=True, repr=False, eq=False)
class Congruence(Result):
    """Pairs are in the order of `numpy.triu_indices`. While an analysis runs, the later fields are empty.

    Attributes:
        overall: All the genes together.
        topology: HETERO over SEPARATE, for each pair.
        clashes: For each pair, whether two clades conflict that each have a posterior of at least 0.95.
        without_outliers: The genes that remain, if some are outliers and at least two are not.
        concatenated: Each pair's log marginal likelihood and its error, in two rows; NaN until computed.
    """

    overall: Comparison
    models: tuple[str, ...]
    topology: TopologyTests
    clashes: NDArray[np.bool_]
    groups: tuple[Group, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    without_outliers: Comparison | None = None
    concatenated: NDArray[np.float64] | None = None

    @property
    def genes(self) -> tuple[GeneEvidence, ...]:
        return self.overall.evidence.genes

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(gene.name for gene in self.genes)

    @cached_property
    def information(self) -> NDArray[np.float64]:
        return np.array([gene.posterior.information for gene in self.genes])

    @cached_property
    def informative(self) -> NDArray[np.bool_]:
        return np.array([gene.informative for gene in self.genes])

    @cached_property
    def pairs(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The indices of each pair's first and second gene."""
        return np.triu_indices(len(self.genes), 1)

    @property
    def outliers(self) -> tuple[str, ...]:
        """The strongest first."""
        flagged = sorted(
            (each for each in self.left_out if each.outlier), key=lambda each: each.log_bf.log_bf
        )
        return tuple(each.name for each in flagged)

    @property
    def uninformative(self) -> tuple[str, ...]:
        return tuple(np.array(self.names, object)[~self.informative])

    def estimates(self, model: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each pair's log marginal likelihood under a model, and its error."""
        if model == CONCATENATED:
            log_ml, se = (
                np.full((2, len(self.clashes)), np.nan) if self.concatenated is None else self.concatenated
            )
            return log_ml, se
        log_ml, se = np.array([(gene.estimate.log_ml, gene.estimate.se) for gene in self.genes]).T
        first, second = self.pairs
        if model == SEPARATE:
            return log_ml[first] + log_ml[second], np.hypot(se[first], se[second])
        if model != HETERO:
            raise InputError(f"Unknown model {model!r}.")
        separate, separate_se = self.estimates(SEPARATE)
        return separate + self.topology.log_bf, np.maximum(self.topology.joint_se, separate_se)

    def log_bf(self, model: str = HETERO, over: str = SEPARATE) -> tuple[NDArray, NDArray]:
        """Each pair's log Bayes factor, and its own error."""
        if {model, over} == {HETERO, SEPARATE}:
            return self.topology.log_bf * (1 if model == HETERO else -1), self.topology.se
        (top, top_se), (bottom, bottom_se) = self.estimates(model), self.estimates(over)
        return top - bottom, np.hypot(top_se, bottom_se)

    def matrix(self, by_pair: NDArray, diagonal: Any = np.nan) -> NDArray:
        """Values for each pair, as genes by genes."""
        square = np.full((len(self.genes),) * 2, diagonal, by_pair.dtype)
        square[self.pairs] = square.T[self.pairs] = by_pair
        return square

    def conflicts(self, model: str = HETERO, over: str = SEPARATE, threshold: float | None = None) -> NDArray:
        """The congruence graph's edges: `model` falls short, by more than a tie, or clades clash."""
        log_bf, se = self.log_bf(model, over)
        short = log_bf + 2 * se < (self.overall.threshold if threshold is None else threshold)
        informed = self.informative
        if {model, over} == {HETERO, SEPARATE}:  # a gene that says nothing about topology conflicts with none
            short &= self.topology.bound != (Bound.LOWER if model == HETERO else Bound.UPPER)
            short &= (informed[self.pairs[0]] & informed[self.pairs[1]]) | (log_bf < -verdicts.POSITIVE)
        return short | (self.clashes & (over == SEPARATE))

    @cached_property
    def verdict_kinds(self) -> NDArray[np.object_]:
        """Each pair's verdict."""
        topology, lengths = self.topology.log_bf, np.nan_to_num(self.log_bf(CONCATENATED, HETERO)[0], nan=-1)
        informed = self.informative.astype(int)
        kinds = verdicts.verdict_kinds(
            topology + np.maximum(lengths, 0) - self.overall.threshold,
            lengths >= 0,
            self.clashes,
            informed[self.pairs[0]] + informed[self.pairs[1]],
        )
        kinds[(self.topology.bound == np.where(topology > 0, Bound.UPPER, Bound.LOWER)) & ~self.clashes] = (
            verdicts.UNDECIDED
        )
        return kinds

    def pair(self, first: str, second: str) -> dict[str, Any]:
        """One pair's record, as in `to_dict`."""
        a, b = sorted(find_names([first, second], self.names, "gene"))
        return pair_records(self, np.flatnonzero((self.pairs[0] == a) & (self.pairs[1] == b)))[0]

    def strongest_rival(self, gene: str) -> str | None:
        """The gene whose topology conflicts most with this one's, if any does."""
        (index,) = find_names([gene], self.names, "gene")
        first, second = self.pairs
        own = np.flatnonzero(self.conflicts() & ((first == index) | (second == index)))
        if not len(own):
            return None
        worst = own[self.topology.log_bf[own].argmin()]
        return self.names[first[worst] + second[worst] - index]

    def group_files(self, gene_set: GeneSet) -> dict[str, str]:
        """Each group's alignment and partition files for IQ-TREE and MrBayes, by file name."""
        analysis = self.overall.analysis
        groups, edges = [group.genes for group in self.groups], [group.edges for group in self.groups]
        return export_groups(
            gene_set, groups=groups, edges=edges, model=analysis.model, priors=analysis.priors
        )

    def summary(self) -> str:
        conflicts = int(self.conflicts().sum())
        sentences = ["Simulated data."] * self.overall.simulated + [self.overall.verdict.text]
        sentences.append(f"Topologies conflict in {conflicts:,} of {counted(len(self.clashes), 'pair')}.")
        if len(self.groups) > 1:
            sizes = listing((str(len(group.genes)) for group in self.groups), 12)
            sentences.append(f"The best grouping has {len(self.groups)} groups, of {sizes} genes.")
        if self.outliers:
            sentences.append(f"Outliers: {listing(self.outliers)}.")
        if self.without_outliers:
            sentences.append(f"Without them, the verdict is: {self.without_outliers.verdict.kind}.")
        return " ".join([*sentences, *self.overall.footnotes()])

    def to_frame(self) -> "pd.DataFrame":
        """One row for each pair."""
        import pandas as pd

        names = np.array(self.names, object)
        columns = {"a": names[self.pairs[0]], "b": names[self.pairs[1]]}
        for model in self.models:
            columns[model], columns[f"{model}_se"] = self.estimates(model)
        for model in self.models:
            if model != SEPARATE:
                columns[f"{model}_over_separate"], columns[f"{model}_over_separate_se"] = self.log_bf(model)
        if self.topology.bound.any():
            columns["bound"] = self.topology.bound
        return pd.DataFrame(columns | {"clades_conflict": self.clashes, "verdict": self.verdict_kinds})

    def genes_frame(self) -> "pd.DataFrame":
        """One row for each gene: its group, and how it stands against all the others."""
        import pandas as pd

        return pd.json_normalize(gene_records(self), sep="_")

    def groups_frame(self) -> "pd.DataFrame":
        import pandas as pd

        records = group_records(self)
        return pd.DataFrame([record | {"genes": listing(record["genes"], 5)} for record in records])

    def tables(self) -> "list[pd.DataFrame]":
        pairs = self.to_frame()
        shown = [name for name in pairs.columns if name.removesuffix("_se") not in self.models]
        worst = np.argsort(self.topology.log_bf, kind="stable")[:_LISTED_PAIRS]
        return [self.genes_frame(), pairs.iloc[worst][shown], self.groups_frame()]

    def to_dict(self) -> dict[str, Any]:
        overall = self.overall.to_dict()
        return {
            "pairs": pair_records(self, np.arange(len(self.clashes))),
            "groups": [list(group.genes) for group in self.groups],
            "group_details": group_records(self),
            "genes": gene_records(self),
            "outliers": list(self.outliers),
            "uninformative": list(self.uninformative),
            "overall": overall,
            "without_outliers": self.without_outliers and self.without_outliers.to_dict(),
            **{key: overall[key] for key in ("taxa", "verdict", "simulated", "settings", "seed")},
        }
