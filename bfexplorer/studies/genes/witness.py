"""One gene as a witness to the branches of a tree."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene
from bfexplorer.inference.estimates import GeneTrees
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.substitution import models_for
from bfexplorer.progress import checkpoint
from bfexplorer.studies.analysis import Analysis
from bfexplorer.trees.clade_table import supported_clades
from bfexplorer.trees.quartets import Branch, quartet_support
from bfexplorer.trees.splits import Topology, members, renumbered, resolved, restricted, restricted_edges
from bfexplorer.trees.topologies import MIN_TAXA

if TYPE_CHECKING:
    from bfexplorer.inference.importance.fits import Fits


class Witness:
    """It remembers its answers. Its taxa are those that the gene has."""

    def __init__(self, gene: Gene, trees: GeneTrees, analysis: Analysis) -> None:
        self.gene, self.trees, self.analysis = gene, trees, analysis
        self.present = trees.posterior.present
        self._support: dict[Branch, NDArray] = {}

    def support(self, branches: Sequence[Branch]) -> NDArray[np.float64]:
        """Branches by resolutions; NaN where the gene cannot decide."""
        if new := [branch for branch in branches if branch not in self._support]:
            checkpoint()
            self._support.update(zip(new, quartet_support(self.trees.posterior, new), strict=True))
        return np.array([self._support[branch] for branch in branches]).reshape(-1, 3)

    @cached_property
    def firm_clades(self) -> Topology:
        return supported_clades(self.trees.posterior) if self.trees.enough_taxa else ()

    def relative_length(self, clade: int) -> float:
        """An edge's length over the mean of the gene's others, so that fast and slow genes compare."""
        own = self.trees.tree.get(clade, 0.0)
        return own * (len(self.trees.tree) - 1) / max(self._tree_length - own, 1e-12)

    def best_tree(self, having: Sequence[int] = (), failing_that: Sequence[int] = ()) -> Topology:
        """A tree with some given clades, and otherwise the most probable of the gene's own that fit."""
        probabilities = self.trees.posterior.clade_probabilities
        own = sorted((c for c, p in probabilities.items() if p > 0.01), key=lambda c: -probabilities[c])
        return resolved([*having, *own, *failing_that], self.present)

    def log_likelihood(self, topology: Topology) -> float:
        """At the posterior mode on a binary tree, pruned to this gene's taxa.

        Sampled trees cannot tell a posterior of 0.001 from one of 1e-30. This can.
        """
        own = sorted(renumbered(clade, self.present) for clade in restricted(topology, self.present))
        return self._modes.log_likelihood(tuple(own))

    def without(self, taxa: int) -> "Witness":
        """The gene without these sequences. Its trees are pruned, not sampled again."""
        left, states = self.present & ~taxa, self.gene.states.copy()
        states[members(taxa & self.present)] = MISSING
        trees = GeneTrees(
            self.gene.name, self.trees.posterior.on(left), restricted_edges(self.trees.tree, left)
        )
        return Witness(replace(self.gene, states=states), trees, self.analysis)

    @cached_property
    def _tree_length(self) -> float:
        return sum(self.trees.tree.values())

    @cached_property
    def _modes(self) -> "Fits":
        from bfexplorer.inference.importance.fits import Fits  # loads the kernels
        from bfexplorer.inference.importance.target import Patterns

        own = replace(self.gene, states=self.gene.states[members(self.present)])
        return Fits(Patterns.of(own), models_for(self.analysis.model).of(own.alphabet), self.analysis.priors)


def without(witnesses: Sequence[Witness], removed: Mapping[int, int]) -> list[Witness]:
    """`removed` has, for some genes, the taxa to take out. A gene left with under four goes altogether."""
    return [
        witness.without(removed[gene]) if gene in removed else witness
        for gene, witness in enumerate(witnesses)
        if gene not in removed or (witness.present & ~removed[gene]).bit_count() >= MIN_TAXA
    ]


def support_table(witnesses: Sequence[Witness], branches: Sequence[Branch]) -> NDArray[np.float64]:
    """Genes by branches by resolutions."""
    return np.array([witness.support(branches) for witness in witnesses]).reshape(
        len(witnesses), len(branches), 3
    )
