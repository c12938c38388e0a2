"""The posterior that a chain samples: genes on one topology, what else they share, and the prior.

A state has three parts besides its topology. There is one set of relative edge lengths, or one for each
gene. There is one rate that turns them into substitutions, or one for each gene. Substitution parameters
come in blocks: one for each gene, and a last one for those that are linked. Every density is with respect
to logs of lengths and log ratios of proportions, so moves that shift those need no Jacobian.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.compiled.references import subroutine
from bfexplorer.data.genes import Gene
from bfexplorer.errors import InputError
from bfexplorer.likelihood.partials_model import (
    EXCHANGEABILITIES,
    FREQUENCIES,
    INVARIANT,
    KAPPA,
    PARAMETERS,
    SHAPE,
    SPANS,
)
from bfexplorer.models.blocks import BLOCKS, Dirichlet
from bfexplorer.models.priors import Priors, log_dirichlet_constant
from bfexplorer.models.sharing import FIXED, MULTIPLIERS, TREATMENTS, UNLINKED
from bfexplorer.models.substitution import GeneModels, SubstitutionModel
from bfexplorer.trees.distribution import log_rooted_topologies
from bfexplorer.trees.splits import Topology, children, root_clade
from bfexplorer.trees.topologies import MAX_SAMPLED_TAXA, check_taxon_count

MAX_PARTIALS_BYTES = 2 * 10**9  # for each thread

Floats = NDArray[np.float64]


class Prior(NamedTuple):
    """A target's prior, as kernels read it."""

    free: NDArray[np.bool_]  # by block and coordinate
    site_shares: Floats  # by rate
    length_shape: float
    length_rate: float
    edge_concentration: float
    share_concentration: float
    shape_rate: float
    concentrations: Floats  # by coordinate, of its own proportion
    totals: Floats  # by coordinate, of all the proportions of its kind
    constant: float  # the log of every normalising constant


def parse_link(names: str | Iterable[str]) -> tuple[str, ...]:
    """Parameter names, or one string of them with commas, in the standard order. `all` names every one."""
    chosen = {name.strip().lower() for name in (names.split(",") if isinstance(names, str) else names)} - {""}
    if unknown := sorted(chosen - {*SPANS, "all"}):
        raise InputError(f"Cannot link {unknown[0]!r}. Choose from {', '.join(SPANS)} or all.")
    return tuple(name for name in SPANS if name in chosen or "all" in chosen)


@dataclass(frozen=True, eq=False)
class Target:
    """Genes that share a topology. Their substitution parameters are their own unless named in `link`.

    Attributes:
        within: Clades that every tree must have. The topologies that have them are equally likely.
        max_taxa: Above MAX_SAMPLED_TAXA chains run, but with no constraint and no marginal likelihood.
    """

    genes: tuple[Gene, ...]
    model: GeneModels
    priors: Priors
    treatment: str = MULTIPLIERS
    link: tuple[str, ...] = ()
    within: Topology = ()
    max_taxa: int = MAX_SAMPLED_TAXA

    def __post_init__(self) -> None:
        if self.treatment not in TREATMENTS:
            raise InputError(f"Unknown treatment {self.treatment!r}. Choose from {', '.join(TREATMENTS)}.")
        check_taxon_count(self.taxa, self.max_taxa)
        if (needed := self.work * 32) > MAX_PARTIALS_BYTES:
            raise InputError(
                f"Sampling these genes together needs {needed / 1e9:.0f} GB for each core, and the limit is "
                f"{MAX_PARTIALS_BYTES / 1e9:.0f} GB. Choose fewer genes, taxa or rate categories."
            )

    @property
    def taxa(self) -> int:
        return len(self.genes[0].states)

    @property
    def edges(self) -> int:
        return 2 * self.taxa - 3

    @property
    def edge_sets(self) -> int:
        return len(self.genes) if self.treatment == UNLINKED else 1

    @property
    def rates(self) -> int:
        return 1 if self.treatment == FIXED else len(self.genes)

    @property
    def dimensions(self) -> int:
        """The most coordinates in any block."""
        return int(self.prior.free.sum(axis=1).max())

    @cached_property
    def models(self) -> tuple[SubstitutionModel, ...]:
        """Each gene's own."""
        return tuple(self.model.of(gene.alphabet) for gene in self.genes)

    @cached_property
    def work(self) -> int:
        """Patterns times classes times letters times taxa, and some overhead: what a sweep costs."""
        return self.taxa * sum(
            (len(gene.patterns()[1]) + 32)
            * (model.components * model.categories + 1)
            * len(gene.alphabet.letters)
            // 4
            for gene, model in zip(self.genes, self.models, strict=True)
        )

    @cached_property
    def prior(self) -> Prior:
        priors, genes = self.priors, len(self.genes)
        sites = np.array([gene.sites for gene in self.genes] if self.rates > 1 else [1])
        shape, rate, concentration = priors.gamma_dirichlet(self.edges)
        edges = (
            shape * math.log(rate) - math.lgamma(shape) + log_dirichlet_constant([concentration] * self.edges)
        )
        nodes = children(self.within, root_clade(self.taxa)).values()
        constant = self.edge_sets * edges - sum(log_rooted_topologies(len(below)) for below in nodes)
        if self.treatment == MULTIPLIERS:
            constant += log_dirichlet_constant([priors.multiplier_concentration] * genes)

        free = np.zeros((genes + 1, PARAMETERS), bool)
        concentrations, totals = np.zeros((2, PARAMETERS))
        for block in BLOCKS:
            owners = [gene for gene, model in enumerate(self.models) if block in model.blocks]
            if len(owners) > 1 and block.name in self.link:
                owners = [genes]
            span, prior = SPANS[block.name], block.prior(priors)
            free[owners, span] = True
            constant += prior.log_constant * len(owners)
            if isinstance(prior, Dirichlet):
                concentrations[span], totals[span] = prior.concentrations[:-1], sum(prior.concentrations)
        return Prior(
            free=free,
            site_shares=sites / sites.sum(),
            length_shape=shape,
            length_rate=rate,
            edge_concentration=concentration,
            share_concentration=priors.multiplier_concentration,
            shape_rate=priors.shape_rate,
            concentrations=concentrations,
            totals=totals,
            constant=constant,
        )


@subroutine
def log_prior_of_block(prior: Prior, block: int, values: Floats) -> float:
    total = 0.0
    for start, stop in (
        (EXCHANGEABILITIES, KAPPA),
        (KAPPA, FREQUENCIES),
        (FREQUENCIES, SHAPE),
        (INVARIANT, PARAMETERS),
    ):
        if prior.free[block, start]:
            ratios = 1.0
            for index in range(start, stop):
                total += prior.concentrations[index] * values[index]
                ratios += math.exp(values[index])
            total -= prior.totals[start] * math.log(ratios)
    if prior.free[block, SHAPE]:
        total += values[SHAPE] - prior.shape_rate * math.exp(values[SHAPE])
    return total


@subroutine
def log_prior_of_edges(prior: Prior, log_lengths: Floats, log_total: float, log_rates: Floats) -> float:
    """The gamma-Dirichlet density (Rannala et al. 2012) of one set of edges, and that of its multipliers."""
    total = -len(log_lengths) * log_total
    for edge in range(len(log_lengths)):
        total += log_lengths[edge]
    total *= prior.edge_concentration
    log_length = log_total + log_rates[0]
    if len(log_rates) > 1:
        mean_rate = log_shares = 0.0
        for gene in range(len(log_rates)):
            mean_rate += prior.site_shares[gene] * math.exp(log_rates[gene])
            log_shares += math.log(prior.site_shares[gene]) + log_rates[gene]
        total += prior.share_concentration * (log_shares - len(log_rates) * math.log(mean_rate))
        log_length = log_total + math.log(mean_rate)
    return total + prior.length_shape * log_length - prior.length_rate * math.exp(log_length)
