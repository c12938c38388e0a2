"""What is integrated: one gene, or several that share edge proportions, under a model and priors."""

import math
import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bfexplorer.data.genes import Gene
from bfexplorer.inference.importance.density import LOG_LENGTH_RANGE, Density, Rescaled
from bfexplorer.likelihood.pruning import EDGES, EXCHANGEABILITIES, FREQUENCIES, INVARIANT, SCALE, SHAPE
from bfexplorer.likelihood.subtrees import Indices, join_order
from bfexplorer.likelihood.workspace import lay_out
from bfexplorer.models import blocks
from bfexplorer.models.alphabets import MISSING, Alphabet
from bfexplorer.models.priors import Priors, log_dirichlet_constant
from bfexplorer.models.substitution import GeneModels, SubstitutionParameters, gamma_rate_table
from bfexplorer.trees.pruned_length import log_length_density, log_pruned_density
from bfexplorer.trees.splits import EdgeLengths, Topology, edge_clades
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

Clades = TypeVar("Clades", int, NDArray[np.intp])

# Rounding adds about 1e-7 to each site's log likelihood in single precision, which is twice as fast.
_SINGLE_PRECISION_SITES = 20_000
_LONG_TREE_VARIABLE_SHARE = 0.2
_CHANGES_PER_EDGE = 15  # with fewer the prior shapes the posterior, and cube roots suit the prior
_MOST_UNSCALED_TAXA = 64  # past this, a site's likelihood could underflow even in double precision

# The blocks of proportions in the order of their coordinates: their first row, and their `Density.kinds`.
_PROPORTIONS = {
    blocks.INVARIANT: (INVARIANT, 1),
    blocks.EXCHANGEABILITIES: (EXCHANGEABILITIES, 2),
    blocks.KAPPA: (EXCHANGEABILITIES, 2),
    blocks.FREQUENCIES: (FREQUENCIES, 3),
}


@dataclass(frozen=True, eq=False)
class Patterns:
    """A gene reduced to its distinct columns."""

    states: NDArray[np.uint8]
    counts: NDArray[np.float64]
    present: int  # a bit for each taxon that has data
    alphabet: Alphabet = Alphabet.DNA

    @classmethod
    def of(cls, gene: Gene) -> "Patterns":
        states, counts, _ = gene.patterns()
        present = sum(1 << int(taxon) for taxon in np.flatnonzero(gene.present))
        return cls(states, counts.astype(float), present, gene.alphabet)

    @cached_property
    def sites(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def comparable_sites(self) -> float:
        """Those where at least two taxa have data; or one, if there is none."""
        return max(float(self.counts @ ((self.states != MISSING).sum(axis=0) > 1)), 1.0)

    @cached_property
    def variable_share(self) -> float:
        """Among the comparable sites."""
        return float(self.counts @ (self.alphabet.shared_letters(self.states) == 0) / self.comparable_sites)

    @cached_property
    def letter_counts(self) -> NDArray[np.float64]:
        """How many sites have each letter, on average over the taxa."""
        return np.array(
            [(self.states == state).mean(axis=0) @ self.counts for state in self.alphabet.letter_states]
        )

    @cached_property
    def letter_bits(self) -> NDArray[np.uint32]:
        """Taxa by patterns: a bit for the letter, or zero where it is ambiguous or missing."""
        allowed = self.alphabet.allowed
        return np.where(np.bitwise_count(allowed) == 1, allowed, 0)[self.states]


@dataclass(frozen=True, eq=False)
class Paths:
    """A topology as the taxa with data see it.

    Without a taxon, its own edge has no effect and the two beside it count only as a sum. Such paths are
    integrated as single edges, which is exactly what treating the taxon as all `?` gives, without ridges.

    Attributes:
        clades: What each path separates, among the taxa with data.
        sizes: How many edges each path has.
        edge_rows: For the kernel: a path's whole length goes on its first edge.
    """

    clades: tuple[int, ...]
    sizes: tuple[int, ...]
    edge_rows: Indices


def seen_part(clades: Clades, present: int) -> Clades:
    """The side of a split without the first taxon that has data, among those that have; else 0."""
    first = present & -present
    return (clades & present) ^ (present * ((clades & first) // first))


@lru_cache(maxsize=32768)
def paths_of(topology: Topology, taxon_count: int, present: int) -> Paths:
    edges = edge_clades(topology, taxon_count)
    seen = [seen_part(clade, present) for clade in edges]
    clades, sizes = zip(*sorted(Counter(clade for clade in seen if clade).items()), strict=True)
    edge_rows = np.full(len(edges), -1, np.int32)
    edge_rows[[seen.index(clade) for clade in clades]] = EDGES + np.arange(len(clades))
    return Paths(clades, sizes, edge_rows)


class Integrand:
    """The posterior of some genes on any topology. Several genes share it as CONCATENATED does.

    Args:
        power: That of another integrand whose coordinates this one must share. By default the data choose.
    """

    def __init__(self, genes: Sequence[Patterns], model: GeneModels, priors: Priors, power: int = 0) -> None:
        self.genes, self.priors = genes, priors
        self.models = [model.of(gene.alphabet) for gene in genes]
        used = {block for each in self.models for block in each.blocks}
        self._gamma = blocks.SHAPE in used
        self._proportions = {block: _concentrations(block, priors) for block in _PROPORTIONS if block in used}
        self.taxon_count = len(genes[0].states)
        self.present = reduce(operator.or_, (gene.present for gene in genes))
        while self.present.bit_count() < 2:  # the likelihood ignores the tree, but one path must remain
            self.present |= self.present + 1
        sites = np.array([gene.sites for gene in genes])
        self.sites = float(sites.sum())
        small = sites.max() <= _SINGLE_PRECISION_SITES and self.taxon_count <= MAX_LISTED_TAXA
        self.dtype = np.float32 if small else np.float64
        self.variable_shares = np.array([gene.variable_share for gene in genes])
        # With a concentration under one, the mode of a square root could be at zero.
        concentrations = [priors.edge_concentration, *chain(*self._proportions.values())]
        self.long_tree = bool(self.variable_shares.max() > _LONG_TREE_VARIABLE_SHARE)
        changes = sum(gene.variable_share * gene.comparable_sites for gene in genes)
        informed = changes >= _CHANGES_PER_EDGE * (2 * self.taxon_count - 3)
        self.power = power or (2 if self.long_tree and informed and min(concentrations) >= 1 else 3)
        self.site_shares = sites / self.sites
        pattern_starts = np.cumsum([0, *(len(gene.counts) for gene in genes)])
        self._data = (
            np.concatenate([gene.states.ravel() for gene in genes]),
            np.concatenate([gene.counts for gene in genes]),
            pattern_starts,
            self.site_shares,
            # On a short tree, kinds of parameter are nearly independent; a few sites only make them seem not.
            np.minimum(self.variable_shares / _LONG_TREE_VARIABLE_SHARE, 1.0) ** 2,
            gamma_rate_table(self.models[0].categories),
            self._rescaled(pattern_starts),
        )
        self._priors: dict[tuple[int, ...], tuple] = {}

    def _rescaled(self, pattern_starts: NDArray[np.intp]) -> Rescaled | None:
        if self.taxon_count <= _MOST_UNSCALED_TAXA and all(
            gene.alphabet is Alphabet.DNA for gene in self.genes
        ):
            return None
        patterns = [(gene.states, gene.counts) for gene in self.genes]
        return Rescaled(pattern_starts, lay_out(patterns, self.models, self.dtype))

    def paths(self, topology: Topology) -> Paths:
        return paths_of(topology, self.taxon_count, self.present)

    def density(self, topology: Topology) -> Density:
        paths = self.paths(topology)
        if paths.sizes not in self._priors:
            self._priors[paths.sizes] = self._prior(paths.sizes)
        joins = join_order(topology, self.taxon_count)
        return Density(joins, paths.edge_rows, *self._data, *self._priors[paths.sizes])

    def _prior(self, path_sizes: tuple[int, ...]) -> tuple:
        """The fields of Density that describe the prior."""
        priors, count = self.priors, len(self.genes)
        edges = 2 * self.taxon_count - 3
        shape, rate, per_edge = priors.gamma_dirichlet(edges)
        path_prior = per_edge * np.array(path_sizes)
        concentrations = np.concatenate([np.zeros(EDGES), path_prior])

        log_constant = 0.0
        kinds = [0] * (len(path_sizes) - (count == 1))
        kinds += [1] * (1 + self._gamma)
        simplices = [0 if at < len(path_sizes) - 1 else -1 for at in range(len(kinds))]
        for block, values in self._proportions.items():
            row, kind = _PROPORTIONS[block]
            concentrations[row : row + len(values)] = values
            log_constant += log_dirichlet_constant(values) + (len(values) - 1) * math.log(self.power)
            simplices += [len(kinds)] * (len(values) - 1)
            kinds += [kind] * (len(values) - 1)
        if self._gamma:
            concentrations[SHAPE] = 1.0
            log_constant += math.log(3 * priors.shape_rate)

        # One gene has no multiplier; any value is exact, and tree length's shape shows the curvature best.
        per_gene = concentrations[SCALE] = priors.multiplier_concentration if count > 1 else shape
        log_shared = log_dirichlet_constant(path_prior.tolist()) + (len(path_prior) - 1) * math.log(
            self.power
        )
        log_shared += log_dirichlet_constant([per_gene] * count) + per_gene * np.log(self.site_shares).sum()
        unseen = per_edge * (edges - sum(path_sizes))
        tie = max(count * per_gene - shape, 3.0) if count > 1 else 0.0
        log_shared += tie * math.log(tie) - math.lgamma(tie) if tie else 0.0
        length_prior = _length_prior(shape, rate, path_prior.sum(), unseen, count * per_gene - tie)
        shared = len(path_sizes) if count > 1 else 0
        log_constant += float(log_shared) / count
        layout = self.power, tie, shared, 1 / count, np.array(kinds, np.int32), np.array(simplices, np.int32)
        return concentrations, priors.shape_rate, length_prior, log_constant, *layout

    def _coordinates(self, proportions: NDArray) -> NDArray:
        roots = proportions ** (1 / self.power)
        return roots[:-1] / roots.sum()

    def first_guess(self, topology: Topology) -> NDArray:
        """A start for the search for the mode, genes by coordinates."""
        lengths = np.array([1.5 * gene.variable_share + 1 / gene.sites for gene in self.genes])
        shared = list(self._coordinates(np.array(self.paths(topology).sizes)))
        shared += [math.asinh(math.cbrt(lengths @ self.site_shares))] * (len(lengths) > 1)
        rows = []
        for gene, model, length in zip(self.genes, self.models, lengths, strict=True):
            row = [*shared, math.asinh(math.cbrt(length))]
            row += [min(1.0, self.priors.shape_rate ** (-1 / 3))] * self._gamma
            for block, values in self._proportions.items():
                observed = (
                    gene.letter_counts if block == blocks.FREQUENCIES and block in model.blocks else 0.0
                )
                row.extend(self._coordinates(np.add(values, observed)))
            rows.append(row)
        return np.array(rows, self.dtype)

    def moved(self, points: NDArray, source: Topology, destination: Topology) -> NDArray:
        """A start on one topology from the mode on another: a new edge begins shorter than the old."""
        old, new = self.paths(source).clades, self.paths(destination).clades
        roots = points[0, : len(old) - 1].tolist()
        known = dict(zip(old, [*roots, 1 - sum(roots)], strict=True))
        fresh = 0.7 * min((root for clade, root in known.items() if clade not in new), default=1.0)
        roots = [known.get(clade, fresh) for clade in new]
        start = points.copy()
        start[:, : len(new) - 1] = np.divide(roots[:-1], sum(roots))
        return start

    def edge_lengths(self, topology: Topology, point: NDArray) -> EdgeLengths:
        """One gene's tree. The edges of a path get equal parts, and those that no data bear on are zero."""
        paths = self.paths(topology)
        roots = point[: len(paths.clades) - 1].astype(float)
        raised = np.append(roots, 1 - roots.sum()) ** self.power
        lengths = raised / raised.sum() * math.sinh(point[len(roots)]) ** 3 / paths.sizes
        of_path = dict(zip(paths.clades, lengths.tolist(), strict=True))
        edges = edge_clades(topology, self.taxon_count)
        return {clade: of_path.get(seen_part(clade, self.present), 0.0) for clade in edges}

    def parameters(self, gene: int, column: NDArray) -> SubstitutionParameters:
        """One gene's values, from a column of the parameter array that `decode` gives."""
        model, patterns, values = self.models[gene], self.genes[gene], column.astype(float)
        frequencies = values[FREQUENCIES:SCALE] / values[FREQUENCIES:SCALE].sum()
        found = {
            blocks.EXCHANGEABILITIES: tuple(values[EXCHANGEABILITIES:FREQUENCIES].tolist()),
            blocks.KAPPA: values[EXCHANGEABILITIES + 1] / values[EXCHANGEABILITIES],
            blocks.FREQUENCIES: tuple(frequencies.tolist()),
            blocks.SHAPE: values[SHAPE],
            blocks.INVARIANT: values[INVARIANT],
        }
        fixed = model.fixed_parameters(patterns.states, patterns.counts)
        return fixed.with_values({block: found[block] for block in model.blocks})


def _concentrations(block: blocks.Block, priors: Priors) -> tuple[float, ...]:
    """In the order of the rows, where a transversion comes before a transition."""
    prior = block.prior(priors)
    assert isinstance(prior, blocks.Dirichlet)
    return prior.concentrations[::-1] if block == blocks.KAPPA else prior.concentrations


@lru_cache(maxsize=256)
def _length_prior(shape: float, rate: float, seen: float, unseen: float, power: float) -> NDArray[np.float64]:
    """The log density of the paths' total length L, over L ** (power - 1), as a table for `interpolate`.

    The whole tree's length is Gamma(shape, rate), and the paths' share of it Beta(seen, unseen).
    """
    log_lengths, knots = (np.linspace(*LOG_LENGTH_RANGE, count) for count in (16384, 1024))
    table = log_length_density(log_lengths, shape, rate) - power * log_lengths
    if unseen:  # the shortest lengths in the table need the smallest shares
        pruned = log_pruned_density(knots, shape, rate, seen, unseen, reach=45)
        table += np.interp(log_lengths, knots, pruned - log_length_density(knots, shape, rate))
    return table[:, None]
