"""Marginal likelihoods of the three models on up to 64 taxa, from chains and annealing."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

import numpy as np

from bfexplorer.data.genes import GeneSet
from bfexplorer.inference.estimates import (
    BayesFactor,
    Bound,
    Estimate,
    Evidence,
    GeneEvidence,
    GeneSets,
    Precision,
    TopologyTests,
    bound_of_sum,
    opposite,
)
from bfexplorer.inference.mcmc.diagnostics import NotConverged
from bfexplorer.inference.mcmc.marginal import Marginal
from bfexplorer.inference.mcmc.overlap import Overlap, Visits, overlap
from bfexplorer.inference.mcmc.sampler import CHAINS, Sampler, load_kernels
from bfexplorer.inference.mcmc.summaries import as_trees, gene_coordinates, gene_edges, mean_edges
from bfexplorer.inference.mcmc.target import MULTIPLIERS, UNLINKED, Target
from bfexplorer.likelihood.partials_model import to_parameters
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, MODELS, SEPARATE
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.threads import run_each
from bfexplorer.trees.splits import EdgeLengths, edge_clades
from bfexplorer.trees.topologies import MIN_TAXA

GENE_ESS = 200  # a gene's draws serve every later question
SHARED_ESS = 100

_LOOSEST_SE = 1.0
_ROUNDS = 4

Term = Marginal | Overlap  # a model's log marginal likelihood is a sum of independent terms


class SampledEngine:
    """Keeps each gene's chains and estimate, so later questions cost less. Ask from one thread at a time."""

    def __init__(
        self, gene_set: GeneSet, *, model: SubstitutionModel, priors: Priors, seed: int, threads: int = 1
    ) -> None:
        self.gene_set, self.model, self.priors, self.threads = gene_set, model, priors, threads
        self._seed = seed
        self._alone: dict[int, Marginal] = {}
        self._summaries: dict[int, tuple[object, Visits, EdgeLengths]] = {}
        self._tested: dict[tuple[tuple[int, ...], Precision], tuple[BayesFactor, float]] = {}

    def evidence(
        self, models: tuple[str, ...], precision: Precision, members: Sequence[int] | None = None
    ) -> Evidence:
        members = range(len(self.gene_set.genes)) if members is None else members
        shared = [model for model in models if model != SEPARATE and len(members) > 1]
        targets = {model: self._target(model, members) for model in shared}  # too large a one is refused now
        load_kernels()
        alone = [self._gene(gene) for gene in members]
        terms: dict[str, list[Term]] = {model: [*alone] for model in (*models, SEPARATE)}
        first_share = 0.9 / (1 + len(shared))
        self._refine(dict.fromkeys(alone, _LOOSEST_SE), 0.0, first_share)
        for model, target in targets.items():
            cheap = self._overlap(members, precision) if model == HETERO else None
            terms[model] = [*alone, cheap] if cheap else [self._shared(model, target, members)]
        joint = [terms[model][0] for model in shared if len(terms[model]) == 1]
        self._refine(dict.fromkeys(_marginals(joint), _LOOSEST_SE), first_share, 0.9)

        for done in range(_ROUNDS):
            self._refine(_goals(terms, models, precision), 1 - 0.1 / 4**done, 1 - 0.025 / 4**done)
        factors = {(a, b): _bayes_factor(terms[a], terms[b]) for a, b in combinations(models, 2)}
        estimates = {model: _total(terms[model]) for model in models}
        sources = {model: terms[model][-1] for model in models if model != SEPARATE}
        return Evidence(
            models=estimates,
            log_bf=factors,
            genes=tuple(self._gene_evidence(gene) for gene in members),
            shared_posteriors={
                model: term.posterior for model, term in sources.items() if not getattr(term, "problem", "")
            },
            precise=not _goals(terms, models, precision)
            and not any(estimate.bound for estimate in estimates.values()),
        )

    def topology_tests(self, first: GeneSets, second: GeneSets, precision: Precision) -> TopologyTests:
        tests = TopologyTests.zeros(len(first))
        for index, (one, other) in enumerate(zip(first, second, strict=True)):
            checkpoint(index / len(first), "Testing topologies")
            joint, tests.joint_se[index] = self._sharing([*one, *other], precision)
            parts = [self._sharing(genes, precision)[0] for genes in (one, other)]
            tests.log_bf[index] = joint.log_bf - sum(part.log_bf for part in parts)
            tests.se[index] = math.hypot(joint.se, *(part.se for part in parts))
            tests.bound[index] = bound_of_sum([joint.bound, *(opposite(part.bound) for part in parts)])
        return tests

    def concatenated(self, members: Sequence[int], error_for: Callable[[float], float]) -> Estimate:
        target = self._target(CONCATENATED, members)
        load_kernels()
        marginal = self._shared(CONCATENATED, target, members)
        marginal.refine(_LOOSEST_SE)
        marginal.refine(error_for(marginal.estimate.log_ml))
        return marginal.estimate

    def hetero_draws(self, count: int) -> list[list[tuple[EdgeLengths, SubstitutionParameters]]]:
        members = range(len(self.gene_set.genes))
        draws = self._shared(HETERO, self._target(HETERO, members), members).draws()
        draws = draws.select(np.resize(np.random.default_rng(self._seed).permutation(draws.size), count))
        by_gene = [
            zip(
                as_trees(draws, gene_edges(draws, gene)),
                (to_parameters(values, self.model) for values in gene_coordinates(draws, gene)),
                strict=True,
            )
            for gene in members
        ]
        return [list(genes) for genes in zip(*by_gene, strict=True)]

    def _sharing(self, genes: Sequence[int], precision: Precision) -> tuple[BayesFactor, float]:
        """HETERO over SEPARATE for these genes, and HETERO's own error."""
        members = tuple(sorted(map(int, genes)))
        if len(members) == 1:
            return BayesFactor(0.0, 0.0), 0.0
        if (members, precision) not in self._tested:
            found = self.evidence((HETERO, SEPARATE), precision, members)
            self._tested[members, precision] = found.log_bf[HETERO, SEPARATE], found.models[HETERO].se
        return self._tested[members, precision]

    def _target(self, model: str, members: Sequence[int]) -> Target:
        genes = tuple(self.gene_set.genes[gene] for gene in members)
        return Target(genes, self.model, self.priors, MULTIPLIERS if model == CONCATENATED else UNLINKED)

    def _gene(self, gene: int) -> Marginal:
        if gene not in self._alone:
            seed = (self._seed, MODELS.index(SEPARATE), gene)
            sampler = Sampler(self._target(SEPARATE, [gene]), seed=seed, threads=self.threads, scouting=True)
            self._alone[gene] = Marginal(sampler, GENE_ESS, required=True)
        return self._alone[gene]

    def _shared(self, model: str, target: Target, members: Sequence[int]) -> Marginal:
        """Some chains start on the trees of the genes that disagree most, so that no peak is missed."""
        posteriors = [self._gene(gene).posterior for gene in members]
        firm = [{clade for clade, p in each.clade_probabilities.items() if p > 0.9} for each in posteriors]
        chosen = [max(range(len(firm)), key=lambda gene: len(firm[gene]))]
        while len(chosen) < min(len(firm), CHAINS - 1):
            others = sorted(set(range(len(firm))) - set(chosen))
            chosen.append(max(others, key=lambda gene: min(len(firm[gene] - firm[each]) for each in chosen)))
        starts = [posteriors[gene].best for gene in chosen]
        seed = (self._seed, MODELS.index(model), len(members), *members)
        return Marginal(
            Sampler(target, seed=seed, threads=self.threads, starts=starts, scouting=True), SHARED_ESS
        )

    def _summary(self, gene: int) -> tuple[Visits, EdgeLengths]:
        """A gene's visits and best tree, worked out again only if its chains have run on."""
        marginal = self._gene(gene)
        if gene not in self._summaries or self._summaries[gene][0] is not marginal.posterior:
            draws, posterior = marginal.draws(), marginal.posterior
            means = mean_edges(draws, gene_edges(draws, 0))
            tree = {clade: means[clade] for clade in edge_clades(posterior.best, posterior.taxon_count)}
            self._summaries[gene] = posterior, Visits.of(draws, CHAINS), tree
        return self._summaries[gene][1:]

    def _gene_evidence(self, gene: int) -> GeneEvidence:
        marginal, data = self._gene(gene), self.gene_set.genes[gene]
        tree, enough_taxa = self._summary(gene)[1], bool(data.present.sum() >= MIN_TAXA)
        return GeneEvidence(data.name, marginal.estimate, marginal.posterior, tree, enough_taxa)

    def _overlap(self, members: Sequence[int], precision: Precision) -> Overlap | None:
        found = overlap([self._summary(gene)[0] for gene in members], len(self.gene_set.taxa))
        return found if found and found.estimate.se <= 0.6 * precision.se else None

    def _refine(self, goals: dict[Marginal, float], start: float, stop: float) -> None:
        """One after another, each on its chains' threads; or several at once, if there are cores to spare."""
        marginals, together = list(goals), max(1, self.threads // CHAINS)
        work = np.cumsum([0, *(marginal.sampler.target.work for marginal in marginals)])
        for first in range(0, len(marginals), together):
            batch = marginals[first : first + together]
            span = start + (stop - start) * work[[first, first + len(batch)]] / work[-1]
            with part_of_the_work(span[0], span[1], _doing(batch[0].sampler.target)):
                run_each(lambda marginal: marginal.refine(goals[marginal]), batch, together)


def _doing(target: Target) -> str:
    if len(target.genes) == 1:
        return f"Sampling {target.genes[0].name}"
    return f"Sampling {(CONCATENATED if target.treatment == MULTIPLIERS else HETERO).upper()}"


def _marginals(terms: Iterable[Term]) -> list[Marginal]:
    return [term for term in terms if isinstance(term, Marginal)]


def _total(terms: Sequence[Term]) -> Estimate:
    return Estimate.total([term.estimate for term in terms])


def _only_in(first: Sequence[Term], second: Sequence[Term]) -> list[Term]:
    shared = set(map(id, second))
    return [term for term in first if id(term) not in shared]


def _bayes_factor(first: Sequence[Term], second: Sequence[Term]) -> BayesFactor:
    """Terms that both models hold cancel, errors and all."""
    factor = BayesFactor.between(_total(_only_in(first, second)), _total(_only_in(second, first)))
    if factor.bound == Bound.UNKNOWN:
        raise NotConverged(
            "Two of the models could only be bounded from below, so neither can be put above the other. "
            "Compare fewer models, genes or taxa, or try a simpler substitution model."
        )
    return factor


def _goals(
    terms: dict[str, list[Term]], models: tuple[str, ...], precision: Precision
) -> dict[Marginal, float]:
    """The error that each term should reach, for those in a sum that is not yet precise enough."""
    sums = [(terms[model], precision.se) for model in precision.held_to_se(models)]
    for a, b in combinations(models, 2):
        allowed = precision.for_log_bf(_bayes_factor(terms[a], terms[b]).log_bf)
        sums.append((_only_in(terms[a], terms[b]) + _only_in(terms[b], terms[a]), allowed))
    goals: dict[Marginal, float] = {}
    for parts, allowed in sums:
        if _total(parts).se > allowed:
            fixed = sum(part.estimate.se**2 for part in parts if isinstance(part, Overlap))
            for marginal in (marginals := _marginals(parts)):
                each = math.sqrt((allowed**2 - fixed) / len(marginals))
                goals[marginal] = min(each, goals.get(marginal, math.inf))
    return goals
