"""A look for posterior mass far from the mode, which importance sampling would miss without any sign.

A long tree with a small gamma shape can fit as well as a short one: the fastest sites saturate and a slower
category does their work. That makes a long curved tail, or a second mode. The survey profiles the
posterior along tree length and along the shape, and returns normal components that cover what it finds.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.importance.density import Density
from bfexplorer.inference.importance.modes import find_mode
from bfexplorer.inference.importance.target import Target

_NEGLIGIBLE = 8.0  # log units below the mode's mass
_HOPELESS = 150.0  # no valley between two rival modes has been seen this deep
_LENGTH_STEPS = (1.22, 1 / 1.22)  # in cube roots, so each step nearly doubles or halves
_SHAPE_STEPS = (1.2, 1 / 1.2)
_SHAPE_RANGE = np.cbrt([0.02, 10])
_FIRM = 30.0  # a profile's window is this many times narrower than its steps


class Component(NamedTuple):
    """A normal approximation to part of one gene's posterior; its mass is relative to the mode's."""

    mean: NDArray
    whitener: NDArray
    log_mass: float


class Profile:
    """One gene's surroundings, with the other genes and the edge proportions that it shares held still.

    Give it the `untied` density, since holding the typical length too would hide the tail of long trees.
    """

    def __init__(
        self, target: Target, density: Density, gene: int, others: float, mode: NDArray, whitener: NDArray
    ) -> None:
        self._target, self._patterns = target, target.genes[gene]
        self._density = density._replace(
            pattern_starts=density.pattern_starts[gene : gene + 2],
            site_shares=density.site_shares[gene : gene + 1],
            couplings=density.couplings[gene : gene + 1],
        )
        self._others = np.array([others])
        self._mode, self._whitener = mode, whitener
        self._found = [Component(mode, whitener, 0.0)]
        self.multimodal = False
        self._length_row = int((density.kinds == 0).sum())
        shared = whitener[: density.shared].astype(float)
        self._held = _FIRM**2 * shared.T @ shared

    def components(self, *, cross_valleys: bool) -> list[Component]:
        """What the normal approximation at the mode leaves uncovered."""
        model, patterns = self._target.model, self._patterns
        # Without invariant sites, a tree that saturates the fastest category would show more variable sites.
        mismatch = 1 - np.square((patterns.base_counts + 1) / (patterns.base_counts.sum() + 4)).sum()
        most_variable = patterns.variable_share + 3 / patterns.comparable_sites
        if most_variable < 0.5 * mismatch / model.categories and not model.invariant:
            return []
        self._log_mass = find_mode(self._density, self._mode[None], self._held, self._others, math.inf)[2]
        shape, rate, _ = self._target.priors.gamma_dirichlet(2 * self._target.taxon_count - 3)
        longest = (shape + 4 * math.sqrt(shape) + 3) / (rate * self._density.site_shares[0])
        lengths = np.arcsinh(np.cbrt([1.5 * patterns.variable_share + 1 / patterns.sites, longest]))
        for step in _LENGTH_STEPS:
            self._walk(self._length_row, step, lengths, _HOPELESS if cross_valleys else _NEGLIGIBLE)
        for step in _SHAPE_STEPS if model.gamma else ():
            self._walk(self._length_row + 1, step, _SHAPE_RANGE, _NEGLIGIBLE)
        return self._found[1:]

    def _walk(self, row: int, step: float, limits: NDArray, depth: float) -> None:
        """Scale one coordinate step by step, and let the rest find their best values each time."""
        along = np.zeros_like(self._held)
        along[row, row] = 1.0
        point, log_mass, lowest = self._mode, 0.0, 0.0
        while log_mass > -depth:
            start = point.copy()
            start[row] = math.asinh(math.sinh(point[row]) * step)
            if start[row] > limits[1] if step > 1 else start[row] < limits[0]:
                return
            spacing, before = abs(float(start[row] - point[row])), log_mass
            profile = self._fit(start, along * (_FIRM / spacing) ** 2, tolerance=0.5)
            point, log_mass = profile.mean, profile.log_mass + math.log(_FIRM / math.sqrt(2 * math.pi))
            # A rise may hide a narrow mode between two steps.
            if log_mass > before or self._adds(profile._replace(log_mass=log_mass + 0.5)):
                component = self._fit(point, along * (1.5 / spacing) ** 2, tolerance=0.2)
                if self._adds(component):
                    self._found.append(component)
                    self.multimodal |= lowest < -_NEGLIGIBLE
            lowest = min(lowest, log_mass)

    def _adds(self, new: Component) -> bool:
        """Whether it matters, and a proposal built on the known components would draw it too seldom."""
        return new.log_mass > -_NEGLIGIBLE and not any(_covers(known, new) for known in self._found)

    def _fit(self, start: NDArray, window: NDArray, tolerance: float) -> Component:
        means, whiteners, log_mass = find_mode(
            self._density, start[None], self._held + window, self._others, tolerance
        )
        shared = self._density.shared
        whiteners[0, :shared] = self._whitener[:shared]
        if shared:
            mean_length = self._density.site_shares[0] * math.sinh(means[0, shared]) ** 3 + self._others[0]
            means[0, shared - 1] = math.asinh(math.cbrt(mean_length))
        return Component(means[0], whiteners[0], log_mass - self._log_mass)


def _covers(known: Component, new: Component) -> bool:
    white = known.whitener @ (new.mean - known.mean)
    return new.log_mass < known.log_mass - float(white @ white) / 2 + 1.5
