"""Marshall, Simon & Buckley 2006: does ignoring rate differences among partitions inflate tree length?"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from bfexplorer.checks import checked_choices, checked_number
from bfexplorer.data.genes import Gene, GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder
from bfexplorer.execution.pool import worker_count
from bfexplorer.inference.estimates import Precision
from bfexplorer.inference.mcmc.diagnostics import NotConverged
from bfexplorer.inference.mcmc.marginal import Marginal
from bfexplorer.inference.mcmc.mixture import MixtureSampler
from bfexplorer.inference.mcmc.sampler import MAX_SWEEPS, Sampler, load_kernels
from bfexplorer.inference.mcmc.target import Target, parse_link
from bfexplorer.models.alphabets import Alphabet
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import FIXED, TREATMENTS
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.progress import part_of_the_work
from bfexplorer.studies.tree_length.posterior import (
    ESS,
    ESS_LIMITS,
    check_chain_folder,
    converged,
    resumed_seed,
)
from bfexplorer.studies.tree_length.result import MIXTURES, Treated, TreeLengths

UNPARTITIONED = "unpartitioned"  # all sites as one partition
RANDOM = "random"  # sites dealt at random into partitions of the same sizes, at fixed rates
CONTROLS = (UNPARTITIONED, RANDOM)
ALL_TREATMENTS = (*TREATMENTS, *CONTROLS, *MIXTURES)

SE = 0.5


def parse_treatments(names: str | Sequence[str]) -> tuple[str, ...]:
    """Treatments and controls, or one string of them with commas, in the standard order."""
    return checked_choices("treatment", names, ALL_TREATMENTS)


@dataclass(frozen=True)
class PartitionedAnalysis:
    """What every treatment has in common, checked."""

    model: str = "GTR+G"
    priors: Priors = Priors()
    link: tuple[str, ...] = ()
    ess: float = ESS

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", str(models_for(self.model)))
        object.__setattr__(self, "link", parse_link(self.link))
        object.__setattr__(self, "ess", checked_number("The ESS to reach", self.ess, *ESS_LIMITS))

    @classmethod
    def of(
        cls, model: str | GeneModels, priors: Priors, link: str | Sequence[str], ess: float = ESS
    ) -> "PartitionedAnalysis":
        return cls(str(model), priors, parse_link(link), ess)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"link": list(self.link)}

    def sampler(self, gene_set: GeneSet, treatment: str, seed: int, jobs: int | None) -> Sampler:
        genes, model = gene_set.genes, models_for(self.model, gene_set.alphabets)
        running: dict[str, Any] = {
            "seed": (seed, ALL_TREATMENTS.index(treatment)),
            "threads": worker_count(jobs),
        }
        if matrices := MIXTURES.get(treatment):
            if gene_set.alphabets != {Alphabet.DNA}:
                raise InputError(
                    "The mixtures of matrices are for DNA. For protein, use a model such as LG+C10+G."
                )
            pooled = Gene("all", np.hstack([gene.states for gene in genes]))
            return MixtureSampler(
                pooled, model.of(Alphabet.DNA), self.priors, self.link, matrices=matrices, **running
            )
        if len(genes) < 2 and treatment != UNPARTITIONED:
            raise InputError(
                "Treatments differ only when there are several partitions, and these data have one. "
                "Split them by codon position (--by codon), or give a partition file."
            )
        if treatment in CONTROLS:
            alphabet, *others = gene_set.alphabets
            if others:
                raise InputError("The controls pool all sites, so they cannot mix DNA and protein.")
            sites = np.hstack([gene.states for gene in genes])
            if treatment == UNPARTITIONED:
                genes = (Gene("all", sites, alphabet=alphabet),)
            else:
                shuffled = np.random.default_rng(seed).permutation(sites, axis=1)
                parts = np.split(shuffled, np.cumsum([gene.sites for gene in genes[:-1]]), axis=1)
                genes = tuple(
                    Gene(f"random{number}", part, alphabet=alphabet) for number, part in enumerate(parts, 1)
                )
        kind = FIXED if treatment in CONTROLS else treatment
        return Sampler(Target(genes, model, self.priors, kind, self.link), **running, scouting=True)


def treat(
    gene_set: GeneSet,
    analysis: PartitionedAnalysis,
    treatments: Sequence[str],
    *,
    se: float | None,
    seed: int,
    jobs: int | None = 1,
    max_sweeps: int = MAX_SWEEPS,
    out: Folder | None = None,
) -> Iterator[TreeLengths]:
    """The result so far: after each treatment, and then, if `se` is given, after each marginal likelihood."""
    se = None if se is None or len(set(treatments) - MIXTURES.keys()) < 2 else Precision(se).se
    samplers = {name: analysis.sampler(gene_set, name, seed, jobs) for name in treatments}
    result = TreeLengths(gene_set.taxa, analysis.to_dict(), seed, gene_set.simulated)
    if out is not None:
        for name in treatments:
            check_chain_folder(Path(out, name))
    load_kernels()
    share = (1.0 if se is None else 0.75) / len(samplers)
    for done, (name, sampler) in enumerate(samplers.items()):
        try:
            with part_of_the_work(done * share, (done + 1) * share, f"Sampling {name}"):
                folder = None if out is None or name in MIXTURES else Path(out, name)
                treated = Treated.of(converged(sampler, gene_set, analysis.ess, max_sweeps, folder))
            if name in MIXTURES:  # its draws hold only the matrices' mean, which is no parameter
                treated = replace(treated, parameters=())
            result = replace(result, treatments={**result.treatments, name: treated})
        except NotConverged as error:
            result = replace(result, unconverged={**result.unconverged, name: str(error)})
        yield result
    if se is None:
        return
    for done, (name, treated) in enumerate(result.treatments.items()):
        if name in MIXTURES:
            continue
        marginal = Marginal(samplers[name], analysis.ess)
        with (
            part_of_the_work(0.75 + done * share / 3, 0.75 + (done + 1) * share / 3, f"Integrating {name}"),
            threadpool_limits(1),
        ):
            marginal.refine(se)
        result = replace(
            result, treatments={**result.treatments, name: replace(treated, evidence=marginal.estimate)}
        )
        yield result


def tree_lengths(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    treatments: str | Sequence[str] = TREATMENTS,
    link: str | Sequence[str] = (),
    bayes_factors: bool = True,
    se: float | None = None,
    ess: float = ESS,
    max_sweeps: int = MAX_SWEEPS,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
) -> TreeLengths:
    """Posterior tree length under each treatment of the partitions' rates. Each gene is a partition.

    Args:
        gene_set: Two partitions or more, of 4 to 64 taxa.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On trees and parameters.
        treatments: From "fixed", "multipliers" and "unlinked", and the controls "unpartitioned" and "random".
            "mixture" and "mixture3" ignore partitions, and give each site two or three DNA rate matrices.
            They have no marginal likelihood, and their chains are not saved.
        link: The substitution parameters that partitions, or matrices, share: "frequencies", say, or "all".
        bayes_factors: Also find each treatment's marginal likelihood.
        se: The Monte Carlo error of each of those; 0.5 by default.
        ess: The effective sample size that every parameter reaches.
        max_sweeps: A treatment that has not converged after this many for each chain gets no result.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: Each treatment's chains and files go in a folder in this one. The same call resumes there.

    Returns:
        Each treatment's posterior, the log Bayes factors, and why any treatment is `unconverged`.
    """
    analysis = PartitionedAnalysis.of(models_for(model, gene_set.alphabets), priors, link, ess)
    chosen = parse_treatments(treatments)
    seed = resumed_seed(seed, [] if out is None else [Path(out, name) for name in ALL_TREATMENTS])
    se = (SE if se is None else se) if bayes_factors else None
    *_, result = treat(
        gene_set, analysis, chosen, se=se, seed=seed, jobs=jobs, max_sweeps=max_sweeps, out=out
    )
    return result
