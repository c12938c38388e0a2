"""Converged posterior samples of trees and parameters, for genes that share a topology."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from bfexplorer.checks import checked_count, checked_number
from bfexplorer.data.genes import GeneSet
from bfexplorer.errors import InputError
from bfexplorer.execution.plan import Folder, choose_seed
from bfexplorer.execution.pool import worker_count
from bfexplorer.inference.mcmc.diagnostics import Diagnostics, ess_and_rhat
from bfexplorer.inference.mcmc.files import consensus_file, parameter_file, tree_file
from bfexplorer.inference.mcmc.sampler import MAX_SWEEPS, Sampler, load_kernels
from bfexplorer.inference.mcmc.storage import saved_in, stored_seed
from bfexplorer.inference.mcmc.summaries import (
    Series,
    as_trees,
    gene_edges,
    mean_edges,
    parameter_series,
    topology_distribution,
)
from bfexplorer.inference.mcmc.sweep import Draws, join_draws
from bfexplorer.inference.mcmc.target import Floats, Target, parse_link
from bfexplorer.models.priors import Priors
from bfexplorer.models.sharing import MULTIPLIERS
from bfexplorer.models.substitution import GeneModels, models_for
from bfexplorer.outputs import check_outputs, save_files
from bfexplorer.results import Result
from bfexplorer.trees.consensus import Consensus, majority_rule
from bfexplorer.trees.distribution import TreeDistribution
from bfexplorer.trees.newick import to_newick

if TYPE_CHECKING:
    import pandas as pd

ESS = 200
ESS_LIMITS = (100, 2000)
MOST_SWEEPS = 10**9
CHAINS_FILE = "chains.npz"


@dataclass(frozen=True)
class Summary:
    """One quantity's posterior, with its central 95% interval."""

    mean: float
    sd: float
    low: float
    high: float
    ess: float
    rhat: float

    @classmethod
    def of(cls, series: Floats) -> "Summary":
        low, high = np.quantile(series, [0.025, 0.975]).tolist()
        return cls(float(series.mean()), float(series.std(ddof=1)), low, high, *ess_and_rhat(series))


@dataclass(frozen=True, repr=False, eq=False)
class Posterior(Result):
    """Each chain's draws after burn-in, `stride` sweeps apart. They have passed every diagnostic."""

    taxa: tuple[str, ...]
    target: Target
    chains: tuple[Draws, ...]
    stride: int
    diagnostics: Diagnostics
    seed: int
    simulated: bool = False

    @classmethod
    def of(cls, sampler: Sampler, diagnostics: Diagnostics, gene_set: GeneSet) -> "Posterior":
        chains, stride, seed = tuple(sampler.kept()), sampler.started().stride, sampler.seed[0]
        return cls(gene_set.taxa, sampler.target, chains, stride, diagnostics, seed, gene_set.simulated)

    @cached_property
    def draws(self) -> Draws:
        return join_draws(list(self.chains))

    @cached_property
    def trees(self) -> TreeDistribution:
        return topology_distribution(self.draws)

    @cached_property
    def series(self) -> list[Series]:
        """Every parameter's draws. The first is tree length: the mean over partitions, weighted by sites."""
        return parameter_series(self.target, self.chains)

    @cached_property
    def tree_length(self) -> Summary:
        return Summary.of(self.series[0].values)

    def consensus(self, gene: int | None = None) -> Consensus:
        """With the mean edge lengths of one gene, or else of all, weighted by sites."""
        shares = self.target.prior.site_shares if gene is None else np.eye(len(self.target.genes))[gene]
        lengths = np.zeros(self.draws.labels.shape[:2])
        for each in np.flatnonzero(shares).tolist():
            lengths += shares[each] * gene_edges(self.draws, each)
        return majority_rule(self.trees, mean_edges(self.draws, lengths))

    def files(self) -> dict[str, str]:
        """By name: each chain's .p and .t files, for Tracer and FigTree, and the consensus tree."""
        return dict(self._files())

    def summary(self) -> str:
        length, found = self.tree_length, self.diagnostics
        return (
            f"{'Simulated data. ' * self.simulated}Tree length is {length.mean:.3f} (sd {length.sd:.3f}). "
            f"{len(self.chains)} chains converged: the smallest ESS is {found.ess:.0f}, the largest R-hat "
            f"{found.rhat:.3f}, and the dissonance between them {found.dissonance:.2f}. "
            f"({self.target.model}, {self.target.treatment}, seed {self.seed}.)\n\n"
            f"Consensus: {self._consensus_newick()}"
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each parameter."""
        import pandas as pd

        return pd.DataFrame(self._rows)

    def to_dict(self) -> dict[str, Any]:
        target, found = self.target, asdict(self.diagnostics)
        return {
            "taxa": list(self.taxa),
            "genes": [gene.name for gene in target.genes],
            "tree_length": asdict(self.tree_length),
            "parameters": self._rows,
            "consensus": self._consensus_newick(),
            "information": self.trees.information,
            "diagnostics": {name: value for name, value in found.items() if name != "problem"},
            "draws": self.draws.size,
            "simulated": self.simulated,
            "settings": {
                "model": str(target.model),
                "priors": asdict(target.priors),
                "treatment": target.treatment,
                "link": list(target.link),
            },
            "seed": self.seed,
        }

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        return [
            {
                "parameter": each.name,
                "partition": each.partition(self.target),
                **asdict(Summary.of(each.values)),
            }
            for each in self.series
        ]

    def _consensus_newick(self) -> str:
        tree = self.consensus()
        return to_newick(tree.edges, self.taxa, support=tree.support)

    def _files(self) -> Iterator[tuple[str, str]]:
        genes = range(self.target.edge_sets if self.target.edge_sets > 1 else 0)
        for run, draws in enumerate(self.chains):
            columns = {"LnL": draws.log_likelihoods} | {each.column: each.values[run] for each in self.series}
            yield f"run{run + 1}.p", parameter_file(columns, self.stride)
            for gene in genes:
                trees = as_trees(draws, gene_edges(draws, gene))
                yield f"tree{gene + 1}.run{run + 1}.t", tree_file(trees, self.taxa, self.stride)
            if not genes:
                lengths = np.exp(draws.log_proportions[:, 0]) * self.series[0].values[run, :, None]
                yield f"run{run + 1}.t", tree_file(as_trees(draws, lengths), self.taxa, self.stride)
        named = {"consensus": self.consensus()} | {f"tree{gene + 1}": self.consensus(gene) for gene in genes}
        yield "consensus.tre", consensus_file(named, self.taxa)


def resumed_seed(seed: int | None, folders: Sequence[Folder]) -> int:
    """`seed`, checked. Without one: that of the chains in any of the folders, or else a new one."""
    for folder in folders:
        seed = stored_seed(Path(folder, CHAINS_FILE)) if seed is None else seed
    return choose_seed(seed)


def check_chain_folder(out: Folder) -> None:
    """A run rewrites its own .p, .t and consensus files as it is extended, but never another's."""
    check_outputs([], folders=[out])
    files = [*Path(out).glob("*run?.[pt]"), *Path(out).glob("consensus.tre")]
    if files and not Path(out, CHAINS_FILE).exists():
        raise InputError(f"{out} already has another run's files. Choose another folder.")
    check_outputs(files, overwrite=True)


def converged(
    sampler: Sampler, gene_set: GeneSet, ess: float, max_sweeps: int, out: Folder | None
) -> Posterior:
    """Run the chains until they agree. `out` keeps them as they go, and then gets the files."""
    ess = checked_number("The ESS to reach", ess, *ESS_LIMITS)
    max_sweeps = checked_count("The limit on sweeps", max_sweeps, 1, MOST_SWEEPS)
    path = None if out is None else Path(out, CHAINS_FILE)
    if out is not None:
        check_chain_folder(out)
    load_kernels()
    with threadpool_limits(1), saved_in(path, sampler) if path else nullcontext():
        posterior = Posterior.of(sampler, sampler.converge(ess, max_sweeps=max_sweeps), gene_set)
    if out is not None:
        save_files(posterior.files(), Path(out), overwrite=True)
    return posterior


def sample_posterior(
    gene_set: GeneSet,
    *,
    model: str | GeneModels | None = None,
    priors: Priors = Priors(),
    treatment: str = MULTIPLIERS,
    link: str | Sequence[str] = (),
    ess: float = ESS,
    max_sweeps: int = MAX_SWEEPS,
    seed: int | None = None,
    jobs: int | None = None,
    out: Folder | None = None,
) -> Posterior:
    """Sample trees and parameters by MCMC, for 4 to 64 taxa. Raises NotConverged rather than mislead.

    Args:
        gene_set: Genes that share a topology.
        model: The substitution model: by default GTR+G for DNA, and LG+G for protein.
        priors: On trees and parameters.
        treatment: How genes' edge lengths differ: "multipliers", "unlinked", or "fixed" (not at all).
        link: The substitution parameters that genes share, such as "frequencies", or "all".
        ess: The effective sample size that every parameter reaches.
        max_sweeps: Give up after this many for each chain. A sweep tries every edge and parameter.
        seed: Fixes the result, whatever `jobs` is.
        jobs: The cores to use; all by default.
        out: A folder for the files. The same call resumes there, and a larger `ess` extends the run.

    Returns:
        The draws after burn-in, with `tree_length`, `trees`, `consensus()` and `files()`.
    """
    target = Target(
        gene_set.genes, models_for(model, gene_set.alphabets), priors, treatment, parse_link(link)
    )
    seed = resumed_seed(seed, [] if out is None else [out])
    return converged(
        Sampler(target, seed=(seed,), threads=worker_count(jobs), scouting=True),
        gene_set,
        ess,
        max_sweeps,
        out,
    )
