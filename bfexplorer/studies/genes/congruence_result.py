"""Which genes conflict: the result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.exports.group_export import export_groups
from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import counted, find_names, listing
from bfexplorer.errors import InputError
from bfexplorer.inference.estimates import BayesFactor, Bound, Estimate, GeneEvidence, TopologyTests
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE
from bfexplorer.results import Result
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.comparison import Comparison
from bfexplorer.studies.genes.groups import Group, LeftOut
from bfexplorer.trees.splits import membership
from bfexplorer.trees.topologies import MIN_TAXA

if TYPE_CHECKING:
    import pandas as pd

_LISTED_PAIRS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Congruence(Result):
    """Pairs are in the order of `numpy.triu_indices`.

    Attributes:
        overall: All the genes together.
        topology: HETERO over SEPARATE for each pair, on the taxa that both genes have.
        whole: The same from marginal likelihoods, to which a missing taxon is all `?`.
        separate, concatenated: Each pair's log marginal likelihood and its error, in two rows; NaN until
            computed. Above 8 taxa they are on the taxa that either gene has.
        clashes: For each pair, whether two clades conflict that each have a posterior of at least 0.95.
        without_outliers: The genes that remain, if some are outliers and at least two are not.
        failures: Why some pairs have no value.
    """

    overall: Comparison
    models: tuple[str, ...]
    topology: TopologyTests
    whole: TopologyTests
    separate: NDArray[np.float64]
    clashes: NDArray[np.bool_]
    groups: tuple[Group, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    without_outliers: Comparison | None = None
    concatenated: NDArray[np.float64] | None = None
    failures: tuple[str, ...] = ()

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

    @cached_property
    def shared_taxa(self) -> NDArray[np.intp]:
        """How many each pair has."""
        present = membership([gene.posterior.present for gene in self.genes], len(self.overall.taxa))
        return (present @ present.T)[self.pairs].astype(np.intp)

    def pair_index(self, first: int, second: int) -> int:
        low, high = sorted((first, second))
        return low * (2 * len(self.genes) - low - 1) // 2 + high - low - 1

    def estimates(self, model: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each pair's log marginal likelihood under a model, and its error. HETERO has `whole`'s bounds."""
        if model == HETERO:
            return self.separate[0] + self.whole.log_bf, np.maximum(self.whole.joint_se, self.separate[1])
        if model not in (SEPARATE, CONCATENATED):
            raise InputError(f"Unknown model {model!r}.")
        found = self.separate if model == SEPARATE else self.concatenated
        log_ml, se = np.full_like(self.separate, np.nan) if found is None else found
        return log_ml, se

    def log_bf(self, model: str = HETERO, over: str = SEPARATE) -> tuple[NDArray, NDArray]:
        """Each pair's log Bayes factor, and its own error. It is NaN where a bound leaves its sign open."""
        if {model, over} == {HETERO, SEPARATE}:
            log_bf = np.where(self.topology.settled, self.topology.log_bf, np.nan)
            return log_bf * (1 if model == HETERO else -1), self.topology.se
        (top, top_se), (bottom, bottom_se) = self.estimates(model), self.estimates(over)
        bounded = self.whole.bound.astype(bool) & (HETERO in (model, over))
        return np.where(bounded, np.nan, top - bottom), np.hypot(top_se, bottom_se)

    def with_pair(
        self, index: int, factor: BayesFactor, hetero_se: float, concatenated: Estimate
    ) -> "Congruence":
        """The result with better values for one pair."""
        whole, topology = self.whole.copy(), self.topology.copy()
        values = np.array(self.estimates(CONCATENATED))
        values[:, index] = np.nan if concatenated.bound else (concatenated.log_ml, concatenated.se)
        whole[index], whole.joint_se[index] = factor, hetero_se
        if len({self.genes[side[index]].posterior.present for side in self.pairs}) == 1:
            topology[index] = factor
        models = tuple(dict.fromkeys([CONCATENATED, *self.models]))
        return replace(self, models=models, whole=whole, topology=topology, concatenated=values)

    def matrix(self, by_pair: NDArray, diagonal: Any = np.nan) -> NDArray:
        """Values for each pair, as genes by genes."""
        square = np.full((len(self.genes),) * 2, diagonal, by_pair.dtype)
        square[self.pairs] = square.T[self.pairs] = by_pair
        return square

    def conflicts(self, model: str = HETERO, over: str = SEPARATE, threshold: float | None = None) -> NDArray:
        """The congruence graph's edges: `model` falls short, by more than a tie, or clades clash.

        Among many pairs, some topologies do so by chance. Those within one group are therefore not joined,
        unless `threshold` is raised.
        """
        level = self.overall.threshold if threshold is None else threshold
        log_bf, se = self.log_bf(model, over)
        clashing = self.clashes & ~self._together & (over == SEPARATE)
        if (model, over) != (HETERO, SEPARATE):
            return (log_bf + 2 * se < level) | clashing
        return (self._leaning(level) & ~(self._together & (level <= self.overall.threshold))) | clashing

    @cached_property
    def verdict_kinds(self) -> NDArray[np.object_]:
        """Each pair's verdict."""
        if len(self.genes) == 2:
            return np.array([self.overall.verdict.kind], object)
        cases = {
            verdicts.CONFLICT: self.conflicts(),
            verdicts.TOO_LITTLE_INFORMATION: ~self._can_disagree,
            verdicts.UNDECIDED: self.clashes | self._leaning(self.overall.threshold) | ~self.topology.settled,
            verdicts.CONCATENATE: self.log_bf(CONCATENATED, HETERO)[0] >= 0,
        }
        kinds = np.array([*cases, verdicts.SAME_TOPOLOGY], object)
        return kinds[np.select(list(cases.values()), range(len(cases)), len(cases))]

    def pair(self, first: str, second: str) -> dict[str, Any]:
        """One pair's record, as in `to_dict`."""
        return self._pair_records(
            np.array([self.pair_index(*find_names([first, second], self.names, "gene"))])
        )[0]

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
        if chance := int(((self.clashes | self._leaning(self.overall.threshold)) & self._together).sum()):
            sentences.append(
                f"In {chance:,} more they lean apart, but by no more than chance gives in a group."
            )
        if bounded := int(self.whole.bound.astype(bool).sum()):
            sentences.append(
                f"For {counted(bounded, 'pair')}, the fits give only a bound; refining gives a value."
            )
        sentences += (
            [f"{counted(len(self.failures), 'task')} failed. {self.failures[0]}"] if self.failures else []
        )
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
        if CONCATENATED in self.models:
            columns["concatenated_over_separate"], columns["concatenated_over_separate_se"] = self.log_bf(
                CONCATENATED
            )
        tests = {"hetero_over_separate": self.whole}
        if self.shared_taxa.min() < len(self.overall.taxa):
            columns["shared_taxa"], tests["on_shared_taxa"] = self.shared_taxa, self.topology
        for name, each in tests.items():
            columns[name], columns[f"{name}_se"] = each.log_bf, each.se
            if each.bound.any():
                columns["bound" if each is self.whole else f"{name}_bound"] = np.where(
                    each.bound, each.bound, ""
                )
        return pd.DataFrame(columns | {"clades_conflict": self.clashes, "verdict": self.verdict_kinds})

    def genes_frame(self) -> "pd.DataFrame":
        """One row for each gene: its group, and how it stands against all the others."""
        import pandas as pd

        return pd.json_normalize(self._gene_records(), sep="_")

    def groups_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            record | {"genes": listing(record["genes"], 2)} for record in self._group_records()
        )

    def tables(self) -> "list[pd.DataFrame]":
        pairs = self.to_frame()
        shown = [name for name in pairs.columns if name.removesuffix("_se") not in self.models]
        worst = np.lexsort((self.topology.log_bf, ~self.conflicts()))[:_LISTED_PAIRS]
        return [self.genes_frame(), pairs.iloc[worst][shown], self.groups_frame()]

    def to_dict(self) -> dict[str, Any]:
        overall = self.overall.to_dict()
        return {
            "pairs": self._pair_records(np.arange(len(self.clashes))),
            "groups": [list(group.genes) for group in self.groups],
            "group_details": self._group_records(),
            "genes": self._gene_records(),
            "outliers": list(self.outliers),
            "uninformative": list(self.uninformative),
            "failures": list(self.failures),
            "overall": overall,
            "without_outliers": self.without_outliers and self.without_outliers.to_dict(),
            **{
                key: overall[key]
                for key in ("taxa", "verdict", "verdict_kind", "troubles", "simulated", "settings", "seed")
            },
        }

    @cached_property
    def _together(self) -> NDArray[np.bool_]:
        """For each pair, whether its genes are in one group."""
        numbers = {name: number for number, group in enumerate(self.groups) for name in group.genes}
        groups = np.array([numbers[name] for name in self.names])
        return groups[self.pairs[0]] == groups[self.pairs[1]]

    @cached_property
    def _can_disagree(self) -> NDArray[np.bool_]:
        return (
            self.informative[self.pairs[0]] & self.informative[self.pairs[1]] & (self.shared_taxa >= MIN_TAXA)
        )

    def _leaning(self, threshold: float) -> NDArray[np.bool_]:
        tests = self.topology
        return (tests.log_bf + 2 * tests.se < threshold) & (tests.bound != Bound.LOWER) & self._can_disagree

    def _pair_records(self, chosen: NDArray[np.intp]) -> list[dict[str, Any]]:
        names, places = np.array(self.names, object), chosen.tolist()
        columns: dict[str, list] = {
            key: list(names[side[chosen]]) for key, side in zip("ab", self.pairs, strict=True)
        }
        for model in self.models:
            bounds = self.whole.bound[chosen] if model == HETERO else [None] * len(chosen)
            values = zip(*np.array(self.estimates(model))[:, chosen].tolist(), bounds, strict=True)
            columns[model] = [None if math.isnan(each[1]) else Estimate(*each).to_dict() for each in values]
        columns["hetero_over_separate"] = [vars(self.whole[index]) for index in places]
        columns["shared_taxa"] = self.shared_taxa[chosen].tolist()
        columns["on_shared_taxa"] = [vars(self.topology[index]) for index in places]
        columns["clades_conflict"] = self.clashes[chosen].tolist()
        columns["verdict"] = self.verdict_kinds[chosen].tolist()
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def _gene_records(self) -> list[dict[str, Any]]:
        conflicts = self.matrix(self.conflicts(), False).sum(axis=1).tolist()
        records = {
            gene.name: {
                "name": gene.name,
                **gene.estimate.to_dict(),
                "information": gene.posterior.information,
                "conflicts": count,
            }
            for gene, count in zip(self.genes, conflicts, strict=True)
        }
        for number, group in enumerate(self.groups, start=1):
            for name, certainty in zip(group.genes, group.certainty, strict=True):
                records[name] |= {"group": number, "certainty": certainty}
        for each in self.left_out:
            records[each.name] |= each.to_dict()
        return list(records.values())

    def _group_records(self) -> list[dict[str, Any]]:
        return [{"group": number, **group.to_dict()} for number, group in enumerate(self.groups, start=1)]
