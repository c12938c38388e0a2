"""Fitting each gene once: the first step of every study of genes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bfexplorer.checks import changed_fields
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.data.names import counted, listing
from bfexplorer.errors import InputError
from bfexplorer.execution.shelf import Entry
from bfexplorer.execution.study import Task, Work, key_of
from bfexplorer.inference.estimates import MIN_SE, share_of_error
from bfexplorer.inference.fits import FitRecord, GeneFit, listed_fit, own_rows, sampled_fit
from bfexplorer.models.substitution import models_for
from bfexplorer.records import from_record
from bfexplorer.studies.analysis import Analysis
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

_LIGHT_WORK = 300  # genes times the cube of their free taxa: about as long as starting workers takes


@dataclass(frozen=True)
class Trouble:
    """A gene that failed, and was left out; or whose chains had not converged, and was kept."""

    gene: str
    reason: str
    left_out: bool


def trouble_notes(troubles: Sequence[Trouble]) -> list[str]:
    notes = []
    for left_out, what in ((True, "failed, and had to be left out"), (False, "had not fully converged")):
        if some := [each for each in troubles if each.left_out == left_out]:
            names = listing((each.gene for each in some), 5)
            notes.append(f"{counted(len(some), 'gene')} {what}: {names}. For the first: {some[0].reason}")
    return notes


@dataclass(frozen=True, eq=False)
class Fitted:
    """The genes that were fitted, and the settings. `key` stands for all of it in the keys of later work."""

    gene_set: GeneSet
    fits: tuple[GeneFit, ...]
    analysis: Analysis
    seed: int
    troubles: tuple[Trouble, ...] = ()

    @property
    def key(self) -> str:
        genes = [(fit.gene.name, fit.key, fit.rows) for fit in self.fits]
        return key_of("genes", self.gene_set.taxa, genes, self.analysis.se)

    @property
    def sampled(self) -> bool:
        return len(self.gene_set.taxa) > MAX_LISTED_TAXA


def data_key(kind: str, gene: Gene, analysis: Analysis, seed: int, *more: object) -> str:
    """Only priors that differ from the defaults count, so that a new field of `Priors` outdates nothing."""
    model = str(models_for(analysis.model).of(gene.alphabet))
    states = gene.states.tobytes()
    return key_of(kind, states, gene.states.shape, model, changed_fields(analysis.priors), seed, *more)


def seed_of(key: str) -> int:
    return int(key[-12:], 16)


def cost_of(gene: Gene) -> float:
    """Roughly, in no unit."""
    return (gene.variable_sites + 100.0) * max(int(gene.present.sum()), 1) ** 2


def is_light(tasks: int, taxa: int) -> bool:
    return tasks * (taxa - 3) ** 3 <= _LIGHT_WORK


def fit_genes(work: Work, gene_set: GeneSet, analysis: Analysis, seed: int, *, integrate: bool) -> Fitted:
    """Fit the genes that the shelf lacks.

    Args:
        integrate: Whether marginal likelihoods are needed. Up to 8 taxa they come with the posterior.
    """
    plans = [_plan(gene, gene_set, analysis, seed, integrate) for gene in gene_set.genes]
    entries = work.entries(
        [task for task, _ in plans], "Fitting genes", light=is_light(len(plans), len(gene_set.taxa))
    )
    return _fitted(gene_set, analysis, seed, plans, entries)


def fitted_so_far(work: Work, gene_set: GeneSet, analysis: Analysis, seed: int) -> Fitted | None:
    """The genes whose posteriors are on the shelf, if they are two or more."""
    plans = [_plan(gene, gene_set, analysis, seed, False) for gene in gene_set.genes]
    entries = [work.shelf.find(task.key) for task, _ in plans]
    enough = sum(bool(entry and entry.value) for entry in entries) > 1
    return _fitted(gene_set, analysis, seed, plans, entries) if enough else None


def _plan(
    gene: Gene, gene_set: GeneSet, analysis: Analysis, seed: int, integrate: bool
) -> tuple[Task, tuple[int, ...]]:
    """A gene's task, and the taxa whose rows it fits."""
    taxa, model = gene_set.taxa, models_for(analysis.model).of(gene.alphabet)
    precision = analysis.precision(len(taxa))
    # The importance engine goes on from a fit if it must. Chains cannot, so they allow for many genes.
    se = max(
        precision.se * share_of_error(precision, len(gene_set.genes) * (len(taxa) > MAX_LISTED_TAXA)), MIN_SE
    )
    cost = cost_of(gene)
    if len(taxa) <= MAX_LISTED_TAXA:
        key = data_key("table", gene, analysis, seed, se)
        return Task(key, gene.name, partial(listed_fit, gene, model, analysis.priors, seed, se), cost), tuple(
            range(len(taxa))
        )
    own, rows = own_rows(gene, taxa)
    key = data_key("sample", own, analysis, seed)
    function = partial(sampled_fit, own, model, analysis.priors, seed_of(key), se if integrate else None)
    return Task(key + f" to {se!r};" * integrate, gene.name, function, cost), rows


def _fitted(
    gene_set: GeneSet,
    analysis: Analysis,
    seed: int,
    plans: list[tuple[Task, tuple[int, ...]]],
    entries: Iterable[Entry | None],
) -> Fitted:
    fits, troubles = [], []
    for gene, (task, rows), entry in zip(gene_set.genes, plans, entries, strict=True):
        if entry and entry.error:
            troubles.append(Trouble(gene.name, entry.error, left_out=True))
        elif entry:
            record = from_record(FitRecord, entry.value, f"the saved fit of {gene.name}")
            fits.append(GeneFit(gene, record, rows, task.key))
            troubles += [Trouble(gene.name, record.problem, left_out=False)] * bool(record.problem)
    if not fits:
        raise InputError(" ".join(trouble_notes(troubles)))
    kept = replace(gene_set, genes=tuple(fit.gene for fit in fits))
    return Fitted(kept, tuple(fits), analysis, seed, tuple(troubles))
