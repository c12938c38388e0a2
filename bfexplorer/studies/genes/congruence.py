"""Which genes conflict? Figure 2 of Neupane et al. 2019, with the outliers and groups they found by hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.data.names import find_names
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.shelf import Entry
from bfexplorer.execution.study import Unfinished, Work, key_of
from bfexplorer.inference.estimates import BayesFactor, Estimate
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE, parse_models
from bfexplorer.models.substitution import GeneModels
from bfexplorer.progress import part_of_the_work
from bfexplorer.records import from_record
from bfexplorer.studies.analysis import Analysis
from bfexplorer.studies.genes.combinability import outgroup_clade
from bfexplorer.studies.genes.concatenated_pairs import (
    PairEstimates,
    block_size,
    concatenation_tasks,
    refinement_task,
)
from bfexplorer.studies.genes.congruence_result import Congruence
from bfexplorer.studies.genes.few_topologies import FewTopologies, few_topologies
from bfexplorer.studies.genes.fitting import Fitted, fit_genes
from bfexplorer.studies.genes.inquiry import Inquiry
from bfexplorer.studies.genes.pairing import Pairing, PairsRecord, SetsRecord
from bfexplorer.studies.genes.study import GeneStudy, resumed_seed
from bfexplorer.studies.genes.verdicts import checked_threshold
from bfexplorer.trees.topologies import MAX_LISTED_TAXA, check_taxon_count

MAX_PAIRED_GENES = 2000  # two million pairs
_FEW_BLOCKS = 2  # these take less time than starting workers does


@dataclass(frozen=True, eq=False)
class PairsStudy(GeneStudy[Congruence]):
    """The fields are the arguments of `compare_pairs`, but that `outgroup` is a clade."""

    models: tuple[str, ...] | None = None
    threshold: float = 0.0
    outgroup: int = 0
    refine: tuple[tuple[str, str], ...] = ()

    kind = "pairs"

    def __post_init__(self) -> None:
        check_taxon_count(len(self.gene_set.taxa))
        _check_gene_count(len(self.gene_set.genes))
        if self.models and not set(self.models) <= set(MODELS):
            raise InputError(f"Pairs are tested under {', '.join(MODELS)}, and no other model.")
        for pair in self.refine:
            if len(find_names(pair, self.gene_set.names, "gene")) != 2:
                raise InputError("A pair to refine is two different genes, as in gene1,gene2.")

    def results(self, work: Work) -> Iterator[Congruence]:
        listed = len(self.gene_set.taxa) <= MAX_LISTED_TAXA
        models = parse_models(self.models or (MODELS if listed else (HETERO, SEPARATE)))
        end = self._share_for_topologies(listed) if CONCATENATED in models else 1.0
        fitted_by = end * (0.3 if listed else 0.6)
        with part_of_the_work(0.0, fitted_by):
            fitted = fit_genes(work, self.gene_set, self.analysis, self.seed, integrate=True)
        _check_gene_count(len(fitted.fits))
        inquiry, few = Inquiry(fitted, self.threshold, work.threads, self.outgroup), FewTopologies(None, ())
        tested_from = fitted_by if listed else 0.85 * end
        if fitted.sampled and len(fitted.fits) > 2:
            with part_of_the_work(fitted_by, tested_from):
                few = few_topologies(work, inquiry)
        pairing, key = Pairing(inquiry, few), (fitted.key, self.threshold, few)
        with part_of_the_work(tested_from, end):
            record = work.once(key_of(self.kind, *key), PairsRecord, pairing.record)
        result = pairing.congruence(record, models)
        yield result
        if CONCATENATED in models:
            with part_of_the_work(end, 1.1 * end, "CONCATENATED for all genes, and for each group"):
                sets = work.once(
                    key_of("concatenated sets", *key), SetsRecord, lambda: pairing.concatenated(record)
                )
            yield (result := pairing.congruence(replace(record, sets=sets), models))
            tasks = concatenation_tasks(fitted, result)
            try:
                with part_of_the_work(1.1 * end, 1.0):
                    entries = list(
                        work.entries(
                            tasks, "CONCATENATED for each pair", light=listed and len(tasks) <= _FEW_BLOCKS
                        )
                    )
            except Unfinished:
                yield _with_concatenated(result, fitted, [work.shelf.find(task.key) for task in tasks])
                raise
            yield (result := _with_concatenated(result, fitted, entries))
        if self.refine and fitted.sampled:
            with part_of_the_work(1.0, 1.0):
                result = self._refined(work, fitted, result)
            yield result

    def _share_for_topologies(self, listed: bool) -> float:
        """CONCATENATED for a pair costs about as much as one gene alone does, or as two above 8 taxa."""
        return 0.9 / (1 + (len(self.gene_set.genes) - 1) / (4 if listed else 1))

    def _refined(self, work: Work, fitted: Fitted, result: Congruence) -> Congruence:
        pairs = [sorted(find_names(pair, result.names, "gene")) for pair in self.refine]
        entries = work.entries([refinement_task(fitted, pair) for pair in pairs], "Refining pairs")
        for pair, entry in zip(pairs, entries, strict=True):
            if entry.error:
                result = replace(result, failures=(*result.failures, f"{entry.name}: {entry.error}"))
                continue
            concatenated, hetero = from_record(PairEstimates, entry.value, "a refined pair").estimates
            index = result.pair_index(*pair)
            factor = BayesFactor.between(hetero, Estimate(*result.separate[:, index].tolist()))
            result = result.with_pair(index, factor, hetero.se, concatenated)
        return result


def _check_gene_count(count: int) -> None:
    if not 2 <= count <= MAX_PAIRED_GENES:
        raise InputError(f"Pairwise tests take 2 to {MAX_PAIRED_GENES} genes, not {count}.")


def _with_concatenated(result: Congruence, fitted: Fitted, entries: Sequence[Entry | None]) -> Congruence:
    """A block that failed, or a pair that has only a bound, stays without a value."""
    values, failures = np.full((2, len(result.clashes)), np.nan), []
    for number, entry in enumerate(entries):
        if entry and entry.error:
            failures.append(f"CONCATENATED for the pairs from {entry.name} on: {entry.error}")
        elif entry:
            estimates = from_record(PairEstimates, entry.value, "a block of pairs").estimates
            for index, each in enumerate(estimates, number * block_size(fitted)):
                values[:, index] = np.nan if each.bound else (each.log_ml, each.se)
    return replace(result, concatenated=values, failures=tuple(failures))


def compare_pairs(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    models: str | Sequence[str] | None = None,
    se: float | None = None,
    threshold: float = 0.0,
    outgroup: str | Sequence[str] | None = None,
    refine: Sequence[str | Sequence[str]] = (),
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
    scheduler: Any = None,
) -> Congruence:
    """Test every pair of genes, find the outliers, and divide the genes into groups that share a topology.

    Args:
        gene_set: From 2 to 2000 genes, of 4 to 64 taxa.
        models: HETERO and SEPARATE cost about as much as the genes alone, and are always computed.
            CONCATENATED needs an integral for each pair, and by default is computed only up to 8 taxa.
        se: By default each log Bayes factor reaches 0.1 (0.5 above 8 taxa) or 5% of its size.
        refine: Pairs of gene names. Above 8 taxa a pair's value comes from its two fits, and may be only a
            bound. These pairs get chains of their own, for HETERO and CONCATENATED.
        model, priors, threshold, outgroup, seed, jobs, out, scheduler: As for `compare`.

    Returns:
        Each pair's Bayes factors, the groups, the outliers and the verdict on all the genes.
    """
    gene_set = gene_set.select()
    pairs = [[gene_set.names[gene] for gene in find_names(pair, gene_set.names, "gene")] for pair in refine]
    return PairsStudy(
        gene_set,
        Analysis.of(gene_set.alphabets, model, priors, se),
        resumed_seed(seed, out),
        None if models is None else parse_models(models),
        checked_threshold(threshold),
        outgroup_clade(outgroup, gene_set.taxa),
        tuple(map(tuple, pairs)),  # type: ignore[arg-type]
    ).run(jobs=jobs, out=out, scheduler=scheduler)
