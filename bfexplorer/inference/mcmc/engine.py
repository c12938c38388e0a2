"""Marginal likelihoods on up to 64 taxa, from the genes' fits and from chains of several."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.estimates import (
    BayesFactor,
    Estimate,
    Evidence,
    GeneEvidence,
    Precision,
    share_of_error,
)
from bfexplorer.inference.fits import GeneFit, own_rows, sampled_fit
from bfexplorer.inference.mcmc.marginal import Marginal
from bfexplorer.inference.mcmc.overlap import Overlaps
from bfexplorer.inference.mcmc.sampler import CHAINS, Sampler, load_kernels
from bfexplorer.inference.mcmc.summaries import as_trees, gene_coordinates, gene_edges
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.likelihood.partials_model import to_parameters
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, TREATMENTS, UNLINKED, Part, parse_models
from bfexplorer.models.substitution import GeneModels, SubstitutionParameters
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.threads import run_each
from bfexplorer.trees.clade_table import supported_clades
from bfexplorer.trees.splits import EdgeLengths, Topology, resolved

SHARED_ESS = 100

_LOOSEST_SE = 1.0
_ROUNDS = 4


class Known(NamedTuple):
    """A term that no more work will change."""

    estimate: Estimate


Term = Marginal | Known  # a model's log marginal likelihood is a sum of independent terms


class SampledEngine:
    """Ask from one thread at a time.

    Args:
        fits: Each gene's, with its estimate. Without them, the genes are fitted when first asked about.
        known: Parts whose marginal likelihoods are at hand, and so need no chains.
        overlapping: Whether a pair's HETERO may come from its two fits, where that is precise enough.
    """

    def __init__(
        self,
        gene_set: GeneSet,
        *,
        model: GeneModels,
        priors: Priors,
        seed: int,
        threads: int = 1,
        fits: Sequence[GeneFit] = (),
        known: Mapping[Part, Estimate] | None = None,
        overlapping: bool = True,
    ) -> None:
        self.gene_set, self.model, self.priors, self.threads = gene_set, model, priors, threads
        self._seed, self._fits, self._overlapping = seed, fits, overlapping
        self._known = {part: Known(estimate) for part, estimate in (known or {}).items()}

    def evidence(
        self, models: tuple[str, ...], precision: Precision, members: Sequence[int] | None = None
    ) -> Evidence:
        members, models = (
            range(len(self.gene_set.genes)) if members is None else members,
            parse_models(models),
        )
        parts = {model: model.parts(members) for model in models}
        for part in {
            part for each in parts.values() for part in each if len(part.genes) > 1
        } - self._known.keys():
            self._target(part)  # too large a one is refused now
        begun = 0.0 if self._fits else 0.4
        with part_of_the_work(0.0, begun):
            overlaps = Overlaps(self._fitted(precision), self.priors)
        alone = {gene: Known(overlaps.alone(gene, len(self.gene_set.taxa))) for gene in members}
        terms: dict[str, list[Term]] = {
            model: [term for part in parts[model] for term in self._terms(part, alone, overlaps, precision)]
            for model in models
        }
        joint = [term for each in terms.values() for term in each if isinstance(term, Marginal)]
        self._refine(dict.fromkeys(joint, _LOOSEST_SE), begun, 0.9)
        for done in range(_ROUNDS):
            self._refine(_goals(terms, precision), 1 - 0.1 / 4**done, 1 - 0.025 / 4**done)
        estimates = {model: _total(each) for model, each in terms.items()}
        return Evidence(
            models=estimates,
            log_bf={(a, b): _bayes_factor(terms[a], terms[b]) for a, b in combinations(models, 2)},
            genes=tuple(GeneEvidence.of(self._fits[gene].trees, alone[gene].estimate) for gene in members),
            shared_posteriors={
                model: term.posterior
                for model, (term, *others) in terms.items()
                if isinstance(term, Marginal) and not others and not term.problem
            },
            precise=not _shortfalls(terms, precision) and not any(each.bound for each in estimates.values()),
        )

    def concatenated(self, members: Sequence[int], error_for: Callable[[float], float]) -> Estimate:
        marginal = self._shared(*CONCATENATED.parts(members))
        marginal.refine(_LOOSEST_SE)
        marginal.refine(error_for(marginal.estimate.log_ml))
        return marginal.estimate

    def hetero_draws(self, count: int) -> list[list[tuple[EdgeLengths, SubstitutionParameters]]]:
        genes = self.gene_set.genes
        draws = self._shared(*HETERO.parts(range(len(genes)))).draws()
        draws = draws.select(np.resize(np.random.default_rng(self._seed).permutation(draws.size), count))
        by_gene = [
            zip(
                as_trees(draws, gene_edges(draws, index)),
                (
                    to_parameters(values, self.model.of(gene.alphabet), gene.states)
                    for values in gene_coordinates(draws, index)
                ),
                strict=True,
            )
            for index, gene in enumerate(genes)
        ]
        return [list(each) for each in zip(*by_gene, strict=True)]

    def _fitted(self, precision: Precision) -> Sequence[GeneFit]:
        genes, taxa = self.gene_set.genes, self.gene_set.taxa
        se = precision.se * share_of_error(precision, len(genes))

        def fit(index: int) -> GeneFit:
            checkpoint(index / len(genes), "Each gene alone")
            own, rows = own_rows(genes[index], taxa)
            with part_of_the_work(index / len(genes), (index + 1) / len(genes)):
                seed = hash((self._seed, index)) % 2**48
                record = sampled_fit(own, self.model.of(own.alphabet), self.priors, seed, se)
            return GeneFit(genes[index], record, rows, str(seed))

        self._fits = self._fits or run_each(fit, range(len(genes)), self.threads)
        return self._fits

    def _terms(
        self, part: Part, alone: dict[int, Known], overlaps: Overlaps, precision: Precision
    ) -> list[Term]:
        if len(part.genes) == 1:
            return [alone[part.genes[0]]]
        if part in self._known:
            return [self._known[part]]
        if len(part.genes) == 2 and part.edges == UNLINKED and self._overlapping:
            factor = overlaps.test(*part.genes).hetero_over_separate
            every_taxon = np.any([self.gene_set.genes[gene].present for gene in part.genes], axis=0).all()
            if every_taxon and not factor.bound and factor.se <= 0.6 * precision.se:
                return [*(alone[gene] for gene in part.genes), Known(Estimate(factor.log_bf, factor.se))]
        return [self._shared(part)]

    def _target(self, part: Part) -> Target:
        genes = tuple(self.gene_set.genes[gene] for gene in part.genes)
        return Target(genes, self.model, self.priors, part.edges)

    def _shared(self, part: Part) -> Marginal:
        load_kernels()
        seed = (self._seed, TREATMENTS.index(part.edges), len(part.genes), *part.genes)
        starts = self._starts(part.genes) if self._fits else []
        return Marginal(
            Sampler(self._target(part), seed=seed, threads=self.threads, starts=starts, scouting=True),
            SHARED_ESS,
        )

    def _starts(self, members: Sequence[int]) -> list[Topology]:
        """Some chains start on the trees of the genes that disagree most, so that no peak is missed."""
        posteriors = [self._fits[gene].trees.posterior for gene in members]
        firm = [set(supported_clades(each, 0.9)) for each in posteriors]
        chosen = [max(range(len(firm)), key=lambda gene: len(firm[gene]))]
        while len(chosen) < min(len(firm), CHAINS - 1):
            others = sorted(set(range(len(firm))) - set(chosen))
            chosen.append(max(others, key=lambda gene: min(len(firm[gene] - firm[each]) for each in chosen)))
        return [resolved(posteriors[gene].best, (1 << len(self.gene_set.taxa)) - 1) for gene in chosen]

    def _refine(self, goals: dict[Marginal, float], start: float, stop: float) -> None:
        for done, (marginal, se) in enumerate(goals.items()):
            span = start + (stop - start) * np.array([done, done + 1]) / len(goals)
            with part_of_the_work(span[0], span[1], "Sampling the genes together"):
                marginal.refine(se)


def _total(terms: Sequence[Term]) -> Estimate:
    return Estimate.total([term.estimate for term in terms])


def _only_in(first: Sequence[Term], second: Sequence[Term]) -> list[Term]:
    shared = set(map(id, second))
    return [term for term in first if id(term) not in shared]


def _bayes_factor(first: Sequence[Term], second: Sequence[Term]) -> BayesFactor:
    """Terms that both models hold cancel, errors and all."""
    return BayesFactor.between(_total(_only_in(first, second)), _total(_only_in(second, first)))


def _shortfalls(terms: dict[str, list[Term]], precision: Precision) -> list[tuple[list[Term], float]]:
    """The sums that are not yet precise enough, each with the error that it is allowed."""
    sums = [(terms[model], precision.se) for model in precision.held_to_se(tuple(terms)) if model in terms]
    for first, second in combinations(terms.values(), 2):
        allowed = precision.for_log_bf(_bayes_factor(first, second).log_bf)
        sums.append((_only_in(first, second) + _only_in(second, first), allowed))
    return [(parts, allowed) for parts, allowed in sums if _total(parts).se > allowed]


def _goals(terms: dict[str, list[Term]], precision: Precision) -> dict[Marginal, float]:
    """The error that each run of chains should reach. None is made far more precise than the known terms."""
    goals: dict[Marginal, float] = {}
    for parts, allowed in _shortfalls(terms, precision):
        marginals = [part for part in parts if isinstance(part, Marginal)]
        fixed = _total([part for part in parts if isinstance(part, Known)]).se
        for marginal in marginals:
            each = math.sqrt(max(allowed**2 - fixed**2, allowed**2 / 4) / len(marginals))
            goals[marginal] = min(each, goals.get(marginal, math.inf))
    return goals
