"""Mistaken heterotachy (Neupane et al. 2019, Figure 4): HETERO chains that stick on one gene's topology."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.checks import checked_count
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import choose_seed
from bfexplorer.inference.mcmc.sampler import Sampler, load_kernels
from bfexplorer.inference.mcmc.summaries import gene_edges, mean_edges, topology_distribution
from bfexplorer.inference.mcmc.target import Target
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import CONCATENATED, HETERO, SEPARATE, UNLINKED
from bfexplorer.models.substitution import SubstitutionModel, SubstitutionParameters, models_for
from bfexplorer.progress import part_of_the_work
from bfexplorer.results import Result
from bfexplorer.simulation.prior import draw_topology
from bfexplorer.simulation.sequences import TrueGene, evolve_genes
from bfexplorer.simulation.settings import MAX_SITES
from bfexplorer.studies.genes.combinability import Comparison, compare
from bfexplorer.trees.distribution import TreeDistribution, dissonance
from bfexplorer.trees.newick import to_newick
from bfexplorer.trees.splits import EdgeLengths, Topology, edge_clades
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

if TYPE_CHECKING:
    import pandas as pd

MAX_CHAINS, MAX_GENES = 100, 6

_SWEEPS = 300
_TIP, _INTERNAL = 0.03, 0.12


def simulate_conflict(sites: int = 1000, *, seed: int | None = None) -> GeneSet:
    """Two genes with the same edge lengths, so no heterotachy: one on (A,B),(C,D) and one on (A,C),(B,D).

    Args:
        sites: In each gene.
        seed: The same seed gives the same genes.

    Returns:
        The two genes, of four taxa.
    """
    sites = checked_count("The number of sites", sites, 1, MAX_SITES)
    tips = dict.fromkeys(edge_clades((), 4), _TIP)
    truth = [
        TrueGene(tips | {clade: _INTERNAL}, SubstitutionParameters(), sites) for clade in (0b1100, 0b1010)
    ]
    return evolve_genes(truth, categories=4, rng=np.random.default_rng(choose_seed(seed)))


@dataclass(frozen=True)
class LoneChain:
    """One chain's topologies, and each gene's mean edge lengths on its commonest. It may be stuck."""

    topologies: TreeDistribution
    trees: tuple[EdgeLengths, ...]


@dataclass(frozen=True, repr=False)
class StuckChains(Result):
    """Replicate HETERO chains, and beside them the exact answer: a sum over every topology."""

    chains: tuple[LoneChain, ...]
    exact: Comparison

    @property
    def dissonance(self) -> float:
        """Between the chains. They have one posterior, so it would be zero had they converged."""
        return dissonance([chain.topologies for chain in self.chains])

    @property
    def endings(self) -> dict[Topology, int]:
        """How many chains settled on each topology, the commonest first."""
        return dict(Counter(chain.topologies.best for chain in self.chains).most_common())

    def exact_probability(self, topology: Topology) -> float:
        return self.exact.evidence.shared_posteriors[HETERO].probabilities.get(topology, 0.0)

    def verdict(self) -> str:
        endings, factors = self.endings, self.exact.evidence.log_bf
        if len(endings) > 1 and self.dissonance > 0.1:
            chains = (
                f"The {len(self.chains)} HETERO chains settled on {len(endings)} different topologies, with "
                f"dissonance {self.dissonance:.2f} between them: they are stuck, and none is a result."
            )
        else:
            chains = f"The chains agree with each other, with dissonance {self.dissonance:.2f} between them."
            if all(self.exact_probability(topology) < 0.05 for topology in endings):
                chains += " Yet all are stuck on a topology that the exact posterior rejects."
        over_concatenated, over_separate = factors[CONCATENATED, HETERO].reversed(), factors[HETERO, SEPARATE]
        exact = (
            f"Summed over every topology, HETERO's log Bayes factor is {over_concatenated} "
            f"over CONCATENATED and {over_separate} over SEPARATE."
        )
        if over_concatenated.log_bf > 0 > over_separate.log_bf:
            exact += (
                " What looks like heterotachy is odd edge lengths standing in for conflicting topologies."
            )
        return f"{chains} {exact}"

    def summary(self) -> str:
        details = f"({self.exact.analysis.model}, seed {self.exact.seed}.)"
        return f"{'Simulated data. ' * self.exact.simulated}{self.verdict()} {details}"

    def to_frame(self) -> "pd.DataFrame":
        """One row for each topology that a chain settled on, or that is best."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def to_dict(self) -> dict[str, Any]:
        taxa, evidence = self.exact.taxa, self.exact.evidence
        return {
            "topologies": self._rows(),
            "chains": [[to_newick(tree, taxa) for tree in chain.trees] for chain in self.chains],
            "dissonance": self.dissonance,
            "models": {name: estimate.to_dict() for name, estimate in evidence.models.items()},
            "verdict": self.verdict(),
            "simulated": self.exact.simulated,
            "seed": self.exact.seed,
        }

    def _rows(self) -> list[dict[str, Any]]:
        evidence, endings = self.exact.evidence, self.endings
        return [
            {
                "topology": to_newick(topology, self.exact.taxa),
                "best_for": ", ".join(
                    gene.name for gene in evidence.genes if gene.posterior.best == topology
                ),
                "chains": endings.get(topology, 0),
                "exact_posterior": self.exact_probability(topology),
            }
            for topology in dict.fromkeys([*endings, evidence.shared_posteriors[HETERO].best])
        ]


def mistaken_heterotachy(
    gene_set: GeneSet,
    *,
    chains: int = 8,
    model: str | SubstitutionModel | None = None,
    priors: Priors = Priors(),
    seed: int | None = None,
    jobs: int | None = None,
) -> StuckChains:
    """Run HETERO chains from random topologies, each on its own and unchecked, as a hasty analysis would.

    Args:
        gene_set: 2 to 6 genes of up to 8 taxa, such as those of `simulate_conflict`.
        chains: How many to run.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On trees and parameters.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.

    Returns:
        Where each chain ended, with its edge lengths, beside the `exact` comparison.
    """
    taxa, genes = len(gene_set.taxa), len(gene_set.genes)
    if taxa > MAX_LISTED_TAXA or not 2 <= genes <= MAX_GENES:
        raise InputError(
            f"Choose 2 to {MAX_GENES} genes and at most {MAX_LISTED_TAXA} taxa, not {genes} and {taxa}: "
            "the exact answer lists every topology."
        )
    chains, seed = checked_count("The number of chains", chains, 2, MAX_CHAINS), choose_seed(seed)
    model = str(models_for(model, gene_set.alphabets))
    target, rng = (
        Target(gene_set.genes, models_for(model), priors, UNLINKED),
        np.random.default_rng(seed),
    )
    load_kernels()
    found = []
    for chain in range(chains):
        with part_of_the_work(0.7 * chain / chains, 0.7 * (chain + 1) / chains, f"Running chain {chain + 1}"):
            found.append(
                _run_alone(Sampler(target, seed=(seed, chain), chains=1, starts=[draw_topology(taxa, rng)]))
            )
    with part_of_the_work(0.7, 1.0):
        return StuckChains(tuple(found), compare(gene_set, model=model, priors=priors, seed=seed, jobs=jobs))


def _run_alone(sampler: Sampler) -> LoneChain:
    while sampler.started().sweeps < _SWEEPS:
        with part_of_the_work(0.0, 0.0):
            sampler.run_round()
    (draws,) = sampler.kept()
    topologies = topology_distribution(draws)
    means = [mean_edges(draws, gene_edges(draws, gene)) for gene in range(len(sampler.target.genes))]
    clades = edge_clades(topologies.best, sampler.target.taxa)
    return LoneChain(topologies, tuple({clade: lengths[clade] for clade in clades} for lengths in means))
