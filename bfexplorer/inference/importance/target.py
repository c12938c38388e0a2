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
from scipy.special import betaln, log_expit, logsumexp

from bfexplorer.data.genes import Gene
from bfexplorer.inference.importance.density import LOG_LENGTH_RANGE, Density
from bfexplorer.likelihood.pruning import EDGES, EXCHANGEABILITIES, FREQUENCIES, INVARIANT, SCALE, SHAPE
from bfexplorer.likelihood.subtrees import Indices, join_order
from bfexplorer.models.alphabets import MISSING
from bfexplorer.models.priors import Priors, log_dirichlet_constant
from bfexplorer.models.substitution import SubstitutionModel, gamma_rate_table
from bfexplorer.trees.splits import EdgeLengths, Topology, edge_clades
from bfexplorer.trees.topologies import MAX_LISTED_TAXA

Clades = TypeVar("Clades", int, NDArray[np.intp])

# Rounding adds about 1e-7 to each site's log likelihood in single precision, which is twice as fast.
_SINGLE_PRECISION_SITES = 20_000
_LONG_TREE_VARIABLE_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Patterns:
    """A gene reduced to its distinct columns."""

    states: NDArray[np.uint8]
    counts: NDArray[np.float64]
    present: int  # a bit for each taxon that has data

    @classmethod
    def of(cls, gene: Gene) -> "Patterns":
        states, counts, _ = gene.patterns()
        return cls(
            states, counts.astype(float), sum(1 << int(taxon) for taxon in np.flatnonzero(gene.present))
        )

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
        return float(self.counts @ (np.bitwise_and.reduce(self.states) == 0) / self.comparable_sites)

    @cached_property
    def base_counts(self) -> NDArray[np.float64]:
        return np.array([(self.states == 1 << base).mean(axis=0) @ self.counts for base in range(4)])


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


class Target:
    """The posterior of some genes on any topology. Several genes share it as CONCATENATED does."""

    def __init__(self, genes: Sequence[Patterns], model: SubstitutionModel, priors: Priors) -> None:
        self.genes, self.model, self.priors = genes, model, priors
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
        concentrations = [priors.edge_concentration, *chain(*_substitution_priors(model, priors).values())]
        self.long_tree = bool(self.variable_shares.max() > _LONG_TREE_VARIABLE_SHARE)
        self._power = 2 if self.long_tree and min(concentrations) >= 1 else 3
        self.site_shares = sites / self.sites
        self._data = (
            np.concatenate([gene.states.ravel() for gene in genes]),
            np.concatenate([gene.counts for gene in genes]),
            np.cumsum([0, *(len(gene.counts) for gene in genes)]),
            self.site_shares,
            # On a short tree, kinds of parameter are nearly independent; a few sites only make them seem not.
            np.minimum(self.variable_shares / _LONG_TREE_VARIABLE_SHARE, 1.0) ** 2,
            gamma_rate_table(model.categories),
        )
        self._priors: dict[tuple[int, ...], tuple] = {}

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
        model, priors, count = self.model, self.priors, len(self.genes)
        edges = 2 * self.taxon_count - 3
        shape, rate, per_edge = priors.gamma_dirichlet(edges)
        path_prior = per_edge * np.array(path_sizes)
        concentrations = np.concatenate([np.zeros(EDGES), path_prior])

        log_constant = 0.0
        kinds = [0] * (len(path_sizes) - (count == 1))
        kinds += [1] * (1 + model.gamma)
        simplices = [0 if at < len(path_sizes) - 1 else -1 for at in range(len(kinds))]
        for row, values in _substitution_priors(model, priors).items():
            concentrations[row : row + len(values)] = values
            log_constant += log_dirichlet_constant(values) + (len(values) - 1) * math.log(self._power)
            simplices += [len(kinds)] * (len(values) - 1)
            kinds += [{INVARIANT: 1, EXCHANGEABILITIES: 2, FREQUENCIES: 3}[row]] * (len(values) - 1)
        if model.gamma:
            concentrations[SHAPE] = 1.0
            log_constant += math.log(3 * priors.shape_rate)

        # One gene has no multiplier; any value is exact, and tree length's shape shows the curvature best.
        per_gene = concentrations[SCALE] = priors.multiplier_concentration if count > 1 else shape
        log_shared = log_dirichlet_constant(path_prior.tolist()) + (len(path_prior) - 1) * math.log(
            self._power
        )
        log_shared += log_dirichlet_constant([per_gene] * count) + per_gene * np.log(self.site_shares).sum()
        unseen = per_edge * (edges - sum(path_sizes))
        tie = max(count * per_gene - shape, 3.0) if count > 1 else 0.0
        log_shared += tie * math.log(tie) - math.lgamma(tie) if tie else 0.0
        length_prior = _length_prior(shape, rate, path_prior.sum(), unseen, count * per_gene - tie)
        shared = len(path_sizes) if count > 1 else 0
        log_constant += float(log_shared) / count
        layout = self._power, tie, shared, 1 / count, np.array(kinds, np.int32), np.array(simplices, np.int32)
        return concentrations, priors.shape_rate, length_prior, log_constant, *layout

    def _coordinates(self, proportions: NDArray) -> NDArray:
        roots = proportions ** (1 / self._power)
        return roots[:-1] / roots.sum()

    def first_guess(self, topology: Topology) -> NDArray:
        """A start for the search for the mode, genes by coordinates."""
        lengths = np.array([1.5 * gene.variable_share + 1 / gene.sites for gene in self.genes])
        shared = list(self._coordinates(np.array(self.paths(topology).sizes)))
        shared += [math.asinh(math.cbrt(lengths @ self.site_shares))] * (len(lengths) > 1)
        rows = []
        for gene, length in zip(self.genes, lengths, strict=True):
            row = [*shared, math.asinh(math.cbrt(length))]
            row += [min(1.0, self.priors.shape_rate ** (-1 / 3))] * self.model.gamma
            for start, values in _substitution_priors(self.model, self.priors).items():
                observed = gene.base_counts if start == FREQUENCIES else 0.0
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

    def matching_paths(self, source: Topology, destination: Topology) -> NDArray[np.intp]:
        """For each of the destination's paths, its place among the source's, or that of one it replaces."""
        old, new = self.paths(source).clades, self.paths(destination).clades
        replaced = (place for place, clade in enumerate(old) if clade not in new)
        return np.array([old.index(clade) if clade in old else next(replaced) for clade in new])

    def edge_lengths(self, topology: Topology, point: NDArray) -> EdgeLengths:
        """One gene's tree. The edges of a path get equal parts, and those that no data bear on are zero."""
        paths = self.paths(topology)
        roots = point[: len(paths.clades) - 1].astype(float)
        raised = np.append(roots, 1 - roots.sum()) ** self._power
        lengths = raised / raised.sum() * math.sinh(point[len(roots)]) ** 3 / paths.sizes
        of_path = dict(zip(paths.clades, lengths.tolist(), strict=True))
        edges = edge_clades(topology, self.taxon_count)
        return {clade: of_path.get(seen_part(clade, self.present), 0.0) for clade in edges}


def _substitution_priors(model: SubstitutionModel, priors: Priors) -> dict[int, tuple[float, ...]]:
    """The Dirichlet priors of the model's parameters, by their first row."""
    found = {INVARIANT: priors.invariant} if model.invariant else {}
    if model.family != "JC":
        found[EXCHANGEABILITIES] = priors.exchangeabilities if model.family == "GTR" else priors.kappa[::-1]
        found[FREQUENCIES] = priors.frequencies
    return found


@lru_cache(maxsize=256)
def _length_prior(shape: float, rate: float, seen: float, unseen: float, power: float) -> NDArray[np.float64]:
    """The log density of the paths' total length L, over L ** (power - 1), as a table for `interpolate`.

    The whole tree's length is Gamma(shape, rate), and the paths' share of it Beta(seen, unseen).
    """

    def log_density_of_log(log_length: NDArray) -> NDArray:
        return shape * (log_length + math.log(rate)) - rate * np.exp(log_length) - math.lgamma(shape)

    log_lengths = np.linspace(*LOG_LENGTH_RANGE, 16384)
    if not unseen:
        return (log_density_of_log(log_lengths) - power * log_lengths)[:, None]
    # The trapezoid rule in the logit of the share; the ratio to the whole tree's density is smooth.
    spacing = min(0.1, 0.5 / math.sqrt(max(shape, min(seen, unseen))))
    logits = np.arange(-45, 30, spacing)
    log_weights = (
        seen * log_expit(logits) + unseen * log_expit(-logits) - betaln(seen, unseen) + math.log(spacing)
    )
    knots = np.linspace(*LOG_LENGTH_RANGE, 1024)
    at_knots = logsumexp(log_weights + log_density_of_log(knots[:, None] - log_expit(logits)), axis=1)
    ratio = np.interp(log_lengths, knots, at_knots - log_density_of_log(knots))
    return (log_density_of_log(log_lengths) + ratio - power * log_lengths)[:, None]
