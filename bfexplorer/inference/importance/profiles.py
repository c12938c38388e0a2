"""A look for posterior mass far from the mode, which importance sampling would miss without any sign.

A long tree with a small gamma shape can fit as well as a short one: the fastest sites saturate and a slower
category does their work. That makes a long curved tail, or a second mode. Profiles of the posterior along
each gene's tree length and shape find both, and give normal components that cover them.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.importance.density import Density, long_tailed, untied
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.proposals import StudentMixture
from bfexplorer.inference.importance.sampling import Proposal
from bfexplorer.inference.importance.target import Integrand

_NEGLIGIBLE = 8.0  # log units below the mode's mass: 0.03%
_DEEPEST_VALLEY = 150.0  # none between two rival modes has been seen this deep
_STEP = 1.22  # in cube roots, so each step nearly doubles or halves
_SHAPE_RANGE = np.cbrt([0.02, 10])
_FIRM = 30.0  # a window that holds a coordinate still is this many times narrower than its steps
_LEADING_SHARE = 0.25  # a gene with this share of the sites can pull the shared edges along with it
_STRAY = 1.5  # log units: mass that a component predicts to within this factor counts as covered
_OVERLAP = 1.5  # a component's standard deviation along the profile is at most one step over this
_DEGREES, _HEAVY_DEGREES = 6.0, 4.0  # of freedom, for the proposal's Student t coordinates
_LEAST_INNER_DRAWS = 4


class Component(NamedTuple):
    """A normal approximation to part of the posterior, by gene. Its mass is relative to the mode's."""

    means: NDArray
    whiteners: NDArray
    log_mass: float


class Landscape:
    """The highest mode that was found, and components for the mass around it.

    Attributes:
        mode: Genes by coordinates.
        log_laplace: The Laplace approximation there. It guides effort, and is never a result.
        heavy_tailed: Whether the profiles found mass that this approximation misses.
        multimodal: Whether some of that lies across a valley.
    """

    def __init__(self, target: Integrand, density: Density, start: NDArray) -> None:
        self.target, self.density, self.others = target, density, np.zeros(len(start))
        self.heavy_tailed = self.multimodal = False
        self._profiles: list[_Profile] = []
        self._climb(start)

    def profile(self, *, cross_valleys: bool) -> None:
        """Profile every gene whose tree may be saturated, and again from any higher mode that turns up."""
        genes = [gene for gene in range(len(self.mode)) if _may_saturate(self.target, gene)]
        for last_try in (False, False, True) if genes else ():
            loose = untied(self.density)
            self._profiles = [_Profile(self, loose, gene, cross_valleys) for gene in genes]
            self.multimodal |= any(each.multimodal for each in self._profiles)
            start = self.mode.copy()
            for each in self._profiles:
                best = max(each.found, key=lambda component: component.log_mass)
                if best.log_mass > 2:
                    start[each.genes, self.density.shared :] = best.means[:, self.density.shared :]
                    if len(best.means) > 1:
                        start = best.means.copy()
            if last_try or np.array_equal(start, self.mode):
                break
            self._climb(start)
        self.heavy_tailed = any(len(each.found) > 1 for each in self._profiles)

    def proposal(self) -> Proposal:
        """A mixture for each gene, and one for what they share, of the components that move it."""
        count, heavy, degrees = self.density.shared, long_tailed(self.density), _DEGREES
        if self.target.long_tree or self.heavy_tailed:  # the first draws must seek out bends in any direction
            heavy, degrees = self.density.kinds < 3, _HEAVY_DEGREES
        own = [[(mean, whitener, 0.0)] for mean, whitener in zip(self.mode, self.whiteners, strict=True)]
        shared = [(self.mode[0, :count], self.whiteners[0, :count, :count], 0.0)]
        for each in self._profiles:
            for means, whiteners, log_mass in each.found[1:]:
                for gene, mean, whitener in zip(each.genes, means, whiteners, strict=True):
                    if gene == each.gene or _moves(mean, own[gene][0], count):
                        own[gene].append((mean, whitener, log_mass))
                if count and _moves(means[0, :count], shared[0], 0):
                    shared.append((means[0, :count], whiteners[0, :count, :count], log_mass))

        def mixture(components: list[tuple[NDArray, NDArray, float]]) -> StudentMixture:
            means, whiteners, log_masses = map(np.array, zip(*components, strict=True))
            weights = np.exp(0.5 * (log_masses - log_masses.max()))  # the small ones are the least known
            return StudentMixture(weights / weights.sum(), means, whiteners, heavy, degrees)

        if not count:
            return Proposal(None, (mixture(own[0]),), self.others, 1)
        # The best number is about the sum of the genes' relative variances. Refits measure it.
        inner_draws = max(_LEAST_INNER_DRAWS * (1 + self.target.long_tree), len(own))
        return Proposal(mixture(shared), tuple(map(mixture, own)), self.others, inner_draws)

    def _climb(self, start: NDArray) -> None:
        self.mode, self.whiteners, self.log_laplace = find_mode(self.density, start, self.others, 0.02)


def _moves(mean: NDArray, mode: tuple[NDArray, NDArray, float], first: int) -> bool:
    """Whether some coordinate from `first` on is a standard deviation from where the mode expects it."""
    return bool(np.abs(mode[1][first:] @ (mean - mode[0])).max() > 1)


def _may_saturate(target: Integrand, gene: int) -> bool:
    """Without invariant sites, a tree that saturates the fastest category would show more variable sites."""
    model, patterns = target.models[gene], target.genes[gene]
    letters = patterns.letter_counts + 1
    mismatch = 1 - np.square(letters / letters.sum()).sum()
    most_variable = patterns.variable_share + 3 / patterns.comparable_sites
    return most_variable >= 0.5 * mismatch / model.categories or model.invariant


class _Profile:
    """Scale one gene's length or shape step by step, and let other coordinates find their best values.

    Saturation lengthens some edges more than others. So a leading gene takes the shared edges and the other
    genes with it. A minor gene could not, and is profiled by itself, which keeps the work linear in genes.

    Attributes:
        genes: Those that move.
        found: The mode, and then what it leaves uncovered.
    """

    def __init__(self, landscape: Landscape, loose: Density, gene: int, cross_valleys: bool) -> None:
        target, density, self.gene = landscape.target, landscape.density, gene
        self._alone = density.site_shares[gene] < _LEADING_SHARE
        self.genes = [gene] if self._alone else list(range(len(landscape.mode)))
        mode, whiteners = landscape.mode[self.genes], landscape.whiteners[self.genes]
        self._others, self._at = landscape.others[self.genes], self.genes.index(gene)
        self.found, self.multimodal = [Component(mode, whiteners, 0.0)], False
        self._density, self._held, self._log_mass = density, np.zeros(whiteners.shape), landscape.log_laplace
        if self._alone:  # holding the typical length too would hide the tail of long trees
            self._density = loose._replace(
                pattern_starts=density.pattern_starts[gene : gene + 2],
                site_shares=density.site_shares[gene : gene + 1],
                couplings=density.couplings[gene : gene + 1],
            )
            shared = whiteners[0, : density.shared].astype(float)
            self._held[0] = _FIRM**2 * shared.T @ shared
            self._log_mass = find_mode(self._density, mode, self._others, math.inf, self._held)[2]

        patterns, length = target.genes[gene], int((density.kinds == 0).sum())
        shape, rate, _ = target.priors.gamma_dirichlet(2 * target.taxon_count - 3)
        longest = (shape + 4 * math.sqrt(shape) + 3) / (rate * density.site_shares[gene])
        lengths = np.arcsinh(np.cbrt([1.5 * patterns.variable_share + 1 / patterns.sites, longest]))
        for step in (_STEP, 1 / _STEP):
            self._walk(length, step, lengths, _DEEPEST_VALLEY if cross_valleys else _NEGLIGIBLE)
        for step in (_STEP, 1 / _STEP) if target.models[gene].gamma else ():
            self._walk(length + 1, step, _SHAPE_RANGE, _NEGLIGIBLE)

    def _walk(self, coordinate: int, step: float, limits: NDArray, depth: float) -> None:
        along, at = np.zeros_like(self._held), (self._at, coordinate)
        along[(*at, coordinate)] = 1.0
        point, log_mass, lowest = self.found[0].means, 0.0, 0.0
        while log_mass > -depth:
            start = point.copy()
            start[at] = math.asinh(math.sinh(point[at]) * step)
            if start[at] > limits[1] if step > 1 else start[at] < limits[0]:
                return
            spacing, before = abs(float(start[at] - point[at])), log_mass
            profile = self._fit(start, along * (_FIRM / spacing) ** 2, tolerance=0.5)
            point, log_mass = profile.means, profile.log_mass + math.log(_FIRM / math.sqrt(2 * math.pi))
            # A rise may hide a narrow mode between two steps.
            if log_mass > before or self._adds(profile._replace(log_mass=log_mass + 0.5)):
                component = self._fit(point, along * (_OVERLAP / spacing) ** 2, tolerance=0.2)
                if self._adds(component):
                    self.found.append(component)
                    self.multimodal |= lowest < -_NEGLIGIBLE
            lowest = min(lowest, log_mass)

    def _adds(self, new: Component) -> bool:
        """Whether it matters, and a proposal built on the known components would draw it too seldom."""
        return new.log_mass > -_NEGLIGIBLE and not any(self._covers(known, new) for known in self.found)

    def _covers(self, known: Component, new: Component) -> bool:
        white = known.whiteners[self._at] @ (new.means[self._at] - known.means[self._at])
        return new.log_mass < known.log_mass - float(white @ white) / 2 + _STRAY

    def _fit(self, start: NDArray, window: NDArray, tolerance: float) -> Component:
        density, shared = self._density, self._density.shared
        means, whiteners, log_mass = find_mode(density, start, self._others, tolerance, self._held + window)
        if self._alone:
            whiteners[0, :shared] = self.found[0].whiteners[0, :shared]
            mean_length = density.site_shares[0] * math.sinh(means[0, shared]) ** 3 + self._others[0]
            means[0, shared - 1] = math.asinh(math.cbrt(mean_length))
        return Component(means, whiteners, log_mass - self._log_mass)
