"""Calling the kernel from Python: in short turns that can be stopped, on whichever thread is free."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import special

from bfexplorer.inference.mcmc.chain import Chain, State, Workspace, new_workspace
from bfexplorer.inference.mcmc.reference import Reference
from bfexplorer.inference.mcmc.sweep import Draws, Moves, Sweeps, advance, empty_draws
from bfexplorer.inference.mcmc.target import Floats, Target
from bfexplorer.progress import checkpoint

_WORK_PER_TURN = 5_000_000  # about a tenth of a second


class Crossing(NamedTuple):
    """Log (posterior / reference) at each step of a run down and a run up, in order of rising power."""

    down: Floats
    up: Floats
    proposed: State  # where the run up ended
    state: State  # that if it was accepted, and otherwise where the run down began


def usual_powers(steps: int) -> Floats:
    """From 0 to 1, closest together at both ends, where the density changes fastest."""
    return special.betaincinv(0.6, 0.6, np.linspace(0, 1, steps + 1))


class Runner:
    """Runs sweeps on one target. Turns depend on its size and not on the clock, so results repeat exactly."""

    def __init__(self, target: Target, moves: Moves | None = None) -> None:
        self.target, self.moves = target, moves or Moves()
        self.turn = 1 << max(0, (_WORK_PER_TURN // target.work).bit_length() - 1)  # sweeps; a power of two
        self._no_draws = empty_draws(target, 0)
        self._idle: list[Workspace] = []

    def release(self) -> None:
        """Free the working memory until it is next needed."""
        self._idle.clear()

    def run(
        self,
        state: State,
        reference: Reference,
        betas: Floats,
        rng: Generator,
        *,
        redraws: int = 0,
        draws: Draws | None = None,
        moves: Moves | None = None,
    ) -> Floats:
        """Move `state` by one sweep at each power, and return the log ratios that `Sweeps` describes.

        With `draws` to fill, all the sweeps are one turn.
        """
        try:
            work = self._idle.pop()
        except IndexError:
            work = new_workspace(self.target, state)
        chain, log_ratios = Chain(state, self.target.prior, reference, work), np.zeros(len(betas) + 1)
        turn = self.turn if draws is None else len(betas)
        for start in range(0, max(len(betas), 1), turn):
            checkpoint()
            powers = betas[start : start + turn]
            fresh, filled = max(redraws - start, 0), draws or self._no_draws
            advance(Sweeps(chain, moves or self.moves, fresh, powers, log_ratios[start:], filled), rng)
        self._idle.append(work)
        return log_ratios

    def cross(self, state: State, reference: Reference, betas: Floats, rng: Generator) -> Crossing:
        """A tempered transition (Neal 1996): anneal down to the reference, draw afresh, and anneal back up.

        It is slow, but reaches any peak that the reference covers, however its parameters differ.
        """
        proposed, inner = state.copy(), betas[1:-1]
        down = self.run(proposed, reference, inner[::-1].copy(), rng)[::-1]
        up = self.run(proposed, reference, inner, rng, redraws=1)
        accepted = -rng.standard_exponential() < (up - down) @ np.diff(betas)
        return Crossing(down, up, proposed, proposed if accepted else state)
