"""What Marshall's treatments of one data set give."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from bfexplorer.inference.estimates import BayesFactor, Bound, Estimate
from bfexplorer.inference.mcmc.summaries import TREE_LENGTH
from bfexplorer.inference.mcmc.target import Floats
from bfexplorer.models.sharing import FIXED, MULTIPLIERS, TREATMENTS, UNLINKED
from bfexplorer.results import Result
from bfexplorer.studies.tree_length.posterior import Posterior, Summary
from bfexplorer.trees.consensus import Consensus
from bfexplorer.trees.newick import to_newick

if TYPE_CHECKING:
    import pandas as pd

MIXTURES = {"mixture": 2, "mixture3": 3}  # no partitions: each site is a mixture of so many rate matrices
WATCHED = (TREE_LENGTH, "multiplier", "shape", "kappa", "invariant")  # the parameters that Marshall followed


@dataclass(frozen=True)
class Parameter:
    """One partition's posterior mean, and the central 95% interval."""

    name: str
    partition: str
    mean: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Treated:
    """One treatment's converged posterior. With unlinked edges, each partition has a tree of its own."""

    tree_length: Summary
    draws: Floats  # of tree length
    parameters: tuple[Parameter, ...]
    tree: Consensus
    partition_trees: Mapping[str, Consensus]
    evidence: Estimate | None = None

    @classmethod
    def of(cls, posterior: Posterior) -> "Treated":
        target = posterior.target
        parameters = tuple(
            Parameter(
                each.name,
                each.partition(target),
                float(each.values.mean()),
                *np.quantile(each.values, [0.025, 0.975]).tolist(),
            )
            for each in posterior.series[1:]
            if each.name in WATCHED
        )
        unlinked = target.genes if target.edge_sets > 1 else ()
        trees = {gene.name: posterior.consensus(index) for index, gene in enumerate(unlinked)}
        draws = posterior.series[0].values.ravel()
        return cls(posterior.tree_length, draws, parameters, posterior.consensus(), trees)

    def to_dict(self, taxa: tuple[str, ...]) -> dict[str, Any]:
        return {
            **asdict(self.tree_length),
            **(self.evidence.to_dict() if self.evidence else {}),
            "parameters": [asdict(each) for each in self.parameters],
            "consensus": to_newick(self.tree.edges, taxa, support=self.tree.support),
        }


@dataclass(frozen=True, repr=False)
class TreeLengths(Result):
    """A treatment whose chains did not converge has no figures: `unconverged` gives the reason instead."""

    taxa: tuple[str, ...]
    settings: Mapping[str, Any]
    seed: int
    simulated: bool
    treatments: Mapping[str, Treated] = field(default_factory=dict)
    unconverged: Mapping[str, str] = field(default_factory=dict)

    @property
    def log_bf(self) -> dict[tuple[str, str], BayesFactor]:
        """For each pair of treatments with marginal likelihoods, the first over the second."""
        pairs = combinations(self._evidence().items(), 2)
        factors = {(a, b): BayesFactor.between(above, below) for (a, above), (b, below) in pairs}
        return {pair: factor for pair, factor in factors.items() if factor.bound != Bound.UNKNOWN}

    def verdict(self) -> str:
        failures = [f"No result for {name}. {reason}" for name, reason in self.unconverged.items()]
        return " ".join(filter(None, [self._on_lengths(), self._on_evidence(), *failures]))

    def summary(self) -> str:
        details = f"({self.settings['model']}, seed {self.seed}.)"
        return f"{'Simulated data. ' * self.simulated}{self.verdict()} {details}"

    def to_frame(self) -> "pd.DataFrame":
        """Tree length under each treatment, and its log marginal likelihood."""
        import pandas as pd

        return pd.DataFrame(
            {
                "treatment": name,
                **asdict(each.tree_length),
                **(each.evidence.to_dict() if each.evidence else {}),
            }
            for name, each in self.treatments.items()
        )

    def parameters_frame(self) -> "pd.DataFrame":
        """Each partition's tree length, multiplier, shape, kappa and invariant proportion, if any."""
        import pandas as pd

        rows = [
            (name, *asdict(each).values())
            for name, found in self.treatments.items()
            for each in found.parameters
        ]
        return pd.DataFrame(rows, columns=["treatment", "parameter", "partition", "mean", "low", "high"])

    def tables(self) -> "list[pd.DataFrame]":
        parameters = self.parameters_frame()
        parameters = parameters[parameters["treatment"].isin(TREATMENTS)]  # controls have other partitions
        means = parameters.pivot_table("mean", ["parameter", "partition"], "treatment", sort=False)
        tables = [means.reset_index().rename_axis(columns=None), self.to_frame()]
        return [table for table in tables if len(table)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "taxa": list(self.taxa),
            "treatments": {name: each.to_dict(self.taxa) for name, each in self.treatments.items()},
            "log_bf": {f"{a}_over_{b}": asdict(factor) for (a, b), factor in self.log_bf.items()},
            "unconverged": dict(self.unconverged),
            "verdict": self.verdict(),
            "simulated": self.simulated,
            "settings": dict(self.settings),
            "seed": self.seed,
        }

    def _evidence(self) -> dict[str, Estimate]:
        return {name: each.evidence for name, each in self.treatments.items() if each.evidence}

    def _on_lengths(self) -> str:
        lengths = {name: each.tree_length for name, each in self.treatments.items()}
        rival = next((name for name in (MULTIPLIERS, UNLINKED) if name in lengths), None)
        said = {
            name: f"Tree length is {each.mean:.3g} under {name} (95%: {each.low:.3g} to {each.high:.3g})."
            for name, each in lengths.items()
        }
        if FIXED not in lengths or rival is None:
            return " ".join(said.values())
        return " ".join([self._on_fixed_rates(rival), *(said[name] for name in MIXTURES if name in said)])

    def _on_fixed_rates(self, rival: str) -> str:
        fixed, free = (self.treatments[name].tree_length for name in (FIXED, rival))
        other = "rate multipliers" if rival == MULTIPLIERS else "unlinked edges"
        figures = f"{fixed.mean:.3g} against {free.mean:.3g}"
        if abs(fixed.mean - free.mean) < max(fixed.sd, free.sd):
            return f"Fixed rates and {other} give tree lengths that the data cannot tell apart: {figures}."
        change = fixed.mean / free.mean - 1
        direction = "longer" if change > 0 else "shorter"
        return f"Fixed rates make the tree {abs(change):.0%} {direction} than {other} do: {figures}."

    def _on_evidence(self) -> str:
        evidence = self._evidence()
        if len(evidence) < 2:
            return ""
        best, second = sorted(evidence, key=lambda name: -evidence[name].log_ml)[:2]
        if any(evidence[name].bound for name in evidence.keys() - {best}):
            return "Some marginal likelihoods are only lower bounds, so the treatments cannot be ranked."
        factors = self.log_bf | {(b, a): factor.reversed() for (a, b), factor in self.log_bf.items()}
        margins = [f"{factors[best, name]} over {name}" for name in evidence if name != best]
        leader = f"{best} and {second} tie" if factors[best, second].tie else f"{best} wins"
        return f"By marginal likelihood {leader}: the log Bayes factor of {best} is {', '.join(margins)}."
