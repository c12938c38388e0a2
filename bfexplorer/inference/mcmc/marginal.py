"""One target's marginal likelihood: its chains, and the bridge from them, refined on demand."""

import math
from dataclasses import replace
from functools import cached_property

from bfexplorer.inference.estimates import Estimate
from bfexplorer.inference.mcmc.bridge import Bridge
from bfexplorer.inference.mcmc.diagnostics import NotConverged
from bfexplorer.inference.mcmc.sampler import Sampler
from bfexplorer.inference.mcmc.summaries import topology_distribution
from bfexplorer.inference.mcmc.sweep import Draws, join_draws
from bfexplorer.progress import checkpoint, part_of_the_work
from bfexplorer.trees.distribution import TreeDistribution

MAX_SWEEPS = 20_000  # for each chain

_RESTARTS = 3
_UNCONVERGED_SPACING = 20


class Marginal:
    """If the chains do not converge, `problem` says why, and the estimate is a lower bound."""

    def __init__(self, sampler: Sampler, ess: float, *, max_sweeps: int | None = None) -> None:
        self.sampler, self._ess, self._max_sweeps = sampler, ess, max_sweeps or MAX_SWEEPS
        self.problem = ""
        self._bridge: Bridge | None = None
        self._reached = math.inf  # the smallest error asked for so far

    def converge(self) -> Bridge:
        if self._bridge is None:
            try:
                ess = self.sampler.converge(self._ess, max_sweeps=self._max_sweeps).ess
                spacing = (
                    sum(chain.size for chain in self.sampler.kept()) * self.sampler.started().stride / ess
                )
            except NotConverged as error:
                self.problem, spacing = str(error), _UNCONVERGED_SPACING
            self._bridge = Bridge(self.sampler, spacing)
        return self._bridge

    def refine(self, se: float) -> None:
        """Bring the error down to `se`, or as far as the cap on effort allows."""
        if se >= self._reached:
            return
        for restarts in range(_RESTARTS + 1):
            with part_of_the_work(0.0, 0.6):
                bridge = self.converge()
            with part_of_the_work(0.6, 1.0):
                bridge.refine(math.inf if self.problem else se)
            peak = bridge.missed_peak
            if peak is None or self.problem:
                break
            if restarts == _RESTARTS:
                self.problem = "Annealing keeps finding peaks that the chains missed."
                break
            position = self.sampler.started()
            self.sampler.position = replace(position, states=(peak, *position.states[1:]))
            self.sampler.run_round()
            self._bridge = None
            self.__dict__.pop("posterior", None)
        self._reached = se
        checkpoint(1.0)

    @property
    def estimate(self) -> Estimate:
        bridge = self.converge()
        return bridge.estimate if bridge.met and not self.problem else bridge.lower_bound

    def draws(self) -> Draws:
        self.converge()
        if self.problem:
            raise NotConverged(self.problem)
        return join_draws(self.sampler.kept())

    @cached_property
    def posterior(self) -> TreeDistribution:
        return topology_distribution(self.draws())
