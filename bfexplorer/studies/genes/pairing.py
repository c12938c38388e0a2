"""The topology test of every pair, and the groups and outliers, as records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import BayesFactor, Bound, Estimate, TopologyTests
from bfexplorer.models.sharing import HETERO, MODELS, SEPARATE, Part
from bfexplorer.packed import Packed
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.studies.genes import verdicts
from bfexplorer.studies.genes.comparison import ComparisonRecord
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.few_topologies import FewTopologies
from bfexplorer.studies.genes.grouping import Groups, find_groups
from bfexplorer.studies.genes.groups import Group, LeftOut
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.topology_tests import clashes, on_shared_taxa
from bfexplorer.trees.splits import contradictions

if TYPE_CHECKING:
    from bfexplorer.inference.importance.engine import ImportanceEngine

_BOUNDS = np.array([None, *Bound])
_REJUDGED = 12  # the genes whose leaving is most likely to change a verdict


@dataclass(frozen=True)
class TestsRecord:
    numbers: Packed
    bounds: Packed

    @classmethod
    def of(cls, tests: TopologyTests) -> "TestsRecord":
        bounds = sum(code * (tests.bound == bound) for code, bound in enumerate(_BOUNDS))
        return cls(Packed.of([tests.log_bf, tests.se, tests.joint_se]), Packed.of(bounds, "|u1"))

    def tests(self) -> TopologyTests:
        log_bf, se, joint_se = self.numbers.array()
        return TopologyTests(log_bf, se, _BOUNDS.take(self.bounds.array(), mode="clip"), joint_se)


@dataclass(frozen=True)
class SetsRecord:
    overall: ComparisonRecord
    groups: tuple[ComparisonRecord, ...]
    without_outliers: ComparisonRecord | None


@dataclass(frozen=True)
class PairsRecord:
    """The fields of a `Congruence`. `topology` is None where it is `whole`, as when no taxon is missing."""

    whole: TestsRecord
    topology: TestsRecord | None
    separate: Packed
    clashes: Packed
    certainty: tuple[float | None, ...]
    left_out: tuple[LeftOut, ...]
    sets: SetsRecord


class Pairing:
    def __init__(self, inquiry: Inquiry, few: FewTopologies) -> None:
        self._inquiry, self._few, self._fitted = inquiry, few, inquiry.fitted
        self._precision = self._fitted.analysis.precision(len(self._fitted.gene_set.taxa))
        self._pairs = np.triu_indices(len(inquiry.everyone), 1)

    def record(self) -> PairsRecord:
        inquiry = self._inquiry
        posteriors = [each.posterior for each in inquiry.trees(inquiry.everyone)]
        with part_of_the_work(0.0, 0.7, "Testing each pair's topologies"):
            whole, shared, separate = self._sampled_tests() if self._fitted.sampled else self._listed_tests()
        with part_of_the_work(0.7, 0.85, "Finding groups and outliers"):
            clashing = clashes(posteriors)
            groups, certainty = find_groups(inquiry, clashing)
            left_out = self._left_out(groups) if len(posteriors) > 2 else ()
        kept = [gene for gene, each in enumerate(left_out) if not each.outlier]
        with part_of_the_work(0.85, 1.0, "Comparing the groups"):
            sets = self._sets(
                self._engine, groups, kept if 2 <= len(kept) < len(posteriors) else [], (HETERO, SEPARATE)
            )
        return PairsRecord(
            whole=TestsRecord.of(whole),
            topology=TestsRecord.of(shared) if any(each.absent for each in posteriors) else None,
            separate=Packed.of(separate),
            clashes=Packed.of(clashing[self._pairs], "|u1"),
            certainty=tuple(certainty),
            left_out=left_out,
            sets=sets,
        )

    def concatenated(self, record: PairsRecord) -> SetsRecord:
        """The same sets, with CONCATENATED too."""
        sets = record.sets
        kept = sets.without_outliers.members if sets.without_outliers else ()
        for each in (sets.overall, *sets.groups):
            self._inquiry.recall(each.members, each.survey)
        return self._sets(
            self._inquiry.engine(self._known), [list(each.members) for each in sets.groups], kept, MODELS
        )

    def congruence(self, record: PairsRecord, models: tuple[str, ...]) -> Congruence:
        compared, names, sets = self._inquiry.comparison, self._fitted.gene_set.names, record.sets
        whole = record.whole.tests()
        return Congruence(
            overall=compared(sets.overall),
            models=models,
            topology=record.topology.tests() if record.topology else whole,
            whole=whole,
            separate=record.separate.array(),
            clashes=record.clashes.array() > 0,
            groups=tuple(
                Group(
                    tuple(names[g] for g in each.members),
                    tuple(record.certainty[g] for g in each.members),
                    compared(each),
                )
                for each in sets.groups
            ),
            left_out=record.left_out,
            without_outliers=compared(sets.without_outliers) if sets.without_outliers else None,
        )

    @cached_property
    def _known(self) -> dict[Part, Estimate]:
        hetero, everyone = self._few.hetero, self._inquiry.everyone
        if self._fitted.sampled and len(everyone) == 2:
            test = self._inquiry.overlaps.test(0, 1)
            factor = test.hetero_over_separate
            # An overlap that is an estimate is left to the engine, in which the genes' own errors cancel.
            if factor.bound or factor.se > 0.6 * self._precision.se:
                hetero = Estimate.total([test.separate, Estimate(factor.log_bf, factor.se, factor.bound)])
        return {HETERO.parts(everyone)[0]: hetero} if hetero else {}

    @cached_property
    def _engine(self) -> Engine:
        return self._inquiry.engine(self._known)

    def _listed_tests(self) -> tuple[TopologyTests, TopologyTests, np.ndarray]:
        engine, (first, second) = cast("ImportanceEngine", self._engine), self._pairs
        whole = engine.topology_tests(first[:, None], second[:, None], self._precision)
        genes = [engine.gene_evidence(gene) for gene in self._inquiry.everyone]
        log_ml, se = np.array([(each.estimate.log_ml, each.estimate.se) for each in genes]).T
        separate = np.array([log_ml[first] + log_ml[second], np.hypot(se[first], se[second])])
        absent = np.array([bool(each.posterior.absent) for each in genes])
        if not absent.any():
            return whole, whole, separate
        # The same integrals decide both tests, so they have about the same error.
        shared = on_shared_taxa([each.posterior for each in genes])[self._pairs]
        log_bf = np.where(absent[first] | absent[second], shared, whole.log_bf)
        return whole, replace(whole, log_bf=log_bf, se=np.where(log_bf, whole.se, 0.0)), separate

    def _sampled_tests(self) -> tuple[TopologyTests, TopologyTests, np.ndarray]:
        count = len(self._pairs[0])
        whole, shared, separate = TopologyTests.zeros(count), TopologyTests.zeros(count), np.zeros((2, count))
        for index, pair in enumerate(np.transpose(self._pairs).tolist()):
            checkpoint(index / count)
            test = self._inquiry.overlaps.test(*pair)
            whole[index], shared[index] = test.hetero_over_separate, test.on_shared_taxa
            separate[:, index] = test.separate.log_ml, test.separate.se
        whole.joint_se[:] = np.hypot(separate[1], whole.se)
        return whole, shared, separate

    def _sets(
        self, engine: Engine, groups: Groups, kept: Sequence[int], models: tuple[str, ...]
    ) -> SetsRecord:
        everyone = self._inquiry.everyone
        wanted = dict.fromkeys([everyone, *map(tuple, groups), *[tuple(kept)] * bool(kept)])
        found = {}
        for done, members in enumerate(wanted):
            # An error that suits a pair would be needlessly dear for a hundred genes together.
            precision = replace(self._precision, se=self._precision.se * max(len(members) / 4, 1))
            free = not self._fitted.sampled or len(members) == 1 or models == MODELS
            free |= members == everyone and (len(members) == 2 or bool(self._known))
            with part_of_the_work(done / len(wanted), (done + 1) / len(wanted)):
                evidence = engine.evidence(models if free else (SEPARATE,), precision, members)
            found[members] = self._inquiry.record(members, evidence)
        return SetsRecord(
            found[everyone], tuple(found[tuple(group)] for group in groups), found.get(tuple(kept))
        )

    def _left_out(self, groups: Groups) -> tuple[LeftOut, ...]:
        inquiry, everyone = self._inquiry, self._inquiry.everyone
        survey, largest = inquiry.survey(everyone), set(groups[0])
        suspects = {each.gene for each in survey.suspects}
        factors = self._few.with_rest if self._fitted.sampled else self._with_rest(suspects)
        tree = inquiry.survey(groups[0])

        def is_outlier(gene: int) -> bool:
            """Among many genes some lean the other way by chance, and where groups are even none is odd."""
            witness = inquiry.witnesses[gene]
            if gene in largest or 2 * len(largest) <= len(everyone):
                return gene in suspects and gene not in largest
            shared = witness.present & tree.present
            clashing = bool(shared) and contradictions(witness.firm_clades, tree.decided, shared).any()
            return bool(
                gene in suspects
                or clashing
                or verdicts.falls_short(factors[gene], inquiry.threshold - verdicts.POSITIVE)
            )

        # The verdict on a few genes can turn on any of them, and on many only on one of the worst.
        worst = sorted(
            everyone, key=lambda gene: (gene in largest, gene not in suspects, factors[gene].log_bf)
        )
        usual = inquiry.verdict_kind(everyone)
        rejudged = (
            worst[:_REJUDGED]
            if len(everyone) <= _REJUDGED or len(everyone) - len(largest) <= _REJUDGED
            else []
        )
        kinds = {gene: inquiry.verdict_kind([each for each in everyone if each != gene]) for gene in rejudged}
        return tuple(
            LeftOut(name, factors[gene], is_outlier(gene), kinds.get(gene, usual))
            for gene, name in enumerate(self._fitted.gene_set.names)
        )

    def _with_rest(self, suspects: set[int]) -> list[BayesFactor]:
        """Suspects are left out of the rest, or they could make good genes look bad."""
        genes = np.array(self._inquiry.everyone)
        trusted = np.setdiff1d(genes, list(suspects) if len(genes) - len(suspects) > 1 else [])
        rests = [trusted[trusted != gene] for gene in genes]
        tests = cast("ImportanceEngine", self._engine).topology_tests(rests, genes[:, None], self._precision)  # type: ignore[arg-type]
        return [tests[gene] for gene in genes]
