"""Questions about any set of some fitted genes. Every study of genes reaches its verdicts through this."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import BayesFactor, Estimate, Evidence, GeneTrees
from bfexplorer.models.sharing import HETERO, SEPARATE, Part
from bfexplorer.models.substitution import models_for
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.comparison import Comparison, ComparisonRecord, EvidenceRecord
from bfexplorer.studies.genes.fitting import Fitted
from bfexplorer.studies.genes.survey import Survey, Tips, survey
from bfexplorer.studies.genes.topology_tests import log_bf_of_sharing
from bfexplorer.studies.genes.verdicts import conflicts, judge
from bfexplorer.studies.genes.witness import Witness
from bfexplorer.studies.genes.wording import Names
from bfexplorer.trees.distribution import dissonance
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA

if TYPE_CHECKING:
    from bfexplorer.inference.mcmc.overlap import Overlaps


class Inquiry:
    """Genes are numbered as in `fitted`. Within a `Survey` of some, they are numbered as those."""

    def __init__(self, fitted: Fitted, threshold: float = 0.0, threads: int = 1, outgroup: int = 0) -> None:
        self.fitted, self.threshold, self.threads, self.outgroup = fitted, threshold, threads, outgroup
        self.everyone = tuple(range(len(fitted.fits)))
        self.witnesses = [Witness(fit.gene, fit.trees, fitted.analysis) for fit in fitted.fits]
        self._surveys: dict[tuple[int, ...], Survey] = {}

    def trees(self, members: Sequence[int]) -> list[GeneTrees]:
        return [self.witnesses[gene].trees for gene in members]

    def survey(self, members: Sequence[int]) -> Survey:
        if (key := tuple(members)) not in self._surveys:
            tips, witnesses = Tips.of(len(self.fitted.gene_set.taxa)), [self.witnesses[gene] for gene in key]
            self._surveys[key] = survey(witnesses, tips, threads=self.threads) if len(key) > 1 else Survey()
        return self._surveys[key]

    def recall(self, members: Sequence[int], found: Survey) -> None:
        """Take a survey that was saved."""
        self._surveys[tuple(members)] = found

    def topology(self, members: Sequence[int], evidence: Evidence | None = None) -> BayesFactor | None:
        """HETERO over SEPARATE on the taxa that each gene has. If none is missing, it is in `evidence`."""
        posteriors = [each.posterior for each in self.trees(members)]
        known = evidence.log_bf.get((HETERO, SEPARATE)) if evidence else None
        if len(members) < 2 or (known and not any(each.absent for each in posteriors)):
            return known if len(members) > 1 else None
        if self.fitted.sampled:
            paired = len(members) == 2 and posteriors[0].taxon_count <= MAX_SAMPLED_TAXA
            return self.overlaps.on_shared_taxa(*members) if paired else None
        errors = [estimate.se for gene in members if (estimate := self.fitted.fits[gene].record.estimate)]
        # A ratio of two topologies' integrals has about twice the variance of one.
        return BayesFactor(log_bf_of_sharing(posteriors), math.sqrt(2) * math.hypot(*errors))

    def conflicts(self, members: Sequence[int]) -> bool:
        return conflicts(self.survey(members), self.topology(members), self.threshold)

    def verdict_kind(self, members: Sequence[int]) -> str:
        """That of these genes' topologies."""
        trees, taxa = self.trees(members), self.fitted.gene_set.taxa
        names, topology = Names([each.name for each in trees], taxa, taxa), self.topology(members)
        return judge(self.survey(members), trees, names, topology=topology, threshold=self.threshold).kind

    @cached_property
    def overlaps(self) -> "Overlaps":
        from bfexplorer.inference.mcmc.overlap import Overlaps  # loads Numba

        return Overlaps(self.fitted.fits, self.fitted.analysis.priors)

    def engine(self, known: Mapping[Part, Estimate] | None = None) -> Engine:
        """One that starts from the fits. Above 8 taxa, it runs no chains for parts that are `known`."""
        fitted = self.fitted
        settings: dict[str, Any] = {
            "priors": fitted.analysis.priors,
            "seed": fitted.seed,
            "threads": self.threads,
        }
        settings["model"] = models_for(fitted.analysis.model, fitted.gene_set.alphabets)
        if fitted.sampled:
            from bfexplorer.inference.mcmc.engine import SampledEngine

            return SampledEngine(fitted.gene_set, **settings, fits=fitted.fits, known=known)
        from bfexplorer.inference.importance.engine import ImportanceEngine

        return ImportanceEngine(
            fitted.gene_set, **settings, snapshots=[f.record.snapshot for f in fitted.fits]
        )

    def record(self, members: Sequence[int], evidence: Evidence) -> ComparisonRecord:
        return ComparisonRecord(
            tuple(members),
            EvidenceRecord.of(evidence),
            self.survey(members),
            self.topology(members, evidence),
            dissonance([each.posterior for each in self.trees(members)]),
        )

    def comparison(self, record: ComparisonRecord) -> Comparison:
        fitted = self.fitted
        return Comparison(
            taxa=fitted.gene_set.taxa,
            evidence=record.evidence.evidence(self.trees(record.members)),
            survey=record.survey,
            topology=record.topology,
            dissonance=record.dissonance,
            analysis=fitted.analysis,
            seed=fitted.seed,
            threshold=self.threshold,
            simulated=fitted.gene_set.simulated,
            outgroup=self.outgroup,
            troubles=fitted.troubles if record.members == self.everyone else (),
        )


def judged(gene_set: GeneSet, evidence: Evidence, analysis: Analysis, seed: int) -> Comparison:
    """An engine's answer with its verdict, for genes that lack no taxon and have no stored fits."""
    witnesses = [Witness(*each, analysis) for each in zip(gene_set.genes, evidence.genes, strict=True)]
    return Comparison(
        taxa=gene_set.taxa,
        evidence=evidence,
        survey=survey(witnesses, Tips.of(len(gene_set.taxa))),
        topology=evidence.log_bf.get((HETERO, SEPARATE)),
        dissonance=dissonance([gene.posterior for gene in evidence.genes]),
        analysis=analysis,
        seed=seed,
        simulated=gene_set.simulated,
    )
