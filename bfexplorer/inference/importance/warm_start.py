"""Start one topology's proposal from another's.

Topologies that compete differ by an edge that is short or saturated, so their posteriors are alike. What
the pilots found on one, a far tail or a second mode, need not be found again on the others.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bfexplorer.inference.importance.adaptation import MAX_COMPONENTS
from bfexplorer.inference.importance.proposals import StudentMixture
from bfexplorer.inference.importance.sampling import Proposal

_LENT_WEIGHT = 0.75


def blended(own: Proposal, lent: Proposal, order: NDArray[np.intp]) -> Proposal:
    """Both proposals' components together. `order` gives, for each of own's edges, its place among lent's."""
    blend = partial(_blended, order=order)
    return replace(
        own,
        shared=blend(own.shared, lent.shared) if own.shared and lent.shared else None,
        own=tuple(map(blend, own.own, lent.own)),
        inner_draws=lent.inner_draws,
    )


def _blended(own: StudentMixture, lent: StudentMixture, order: NDArray[np.intp]) -> StudentMixture:
    # The last edge takes what the others leave, so reordering edges is an affine map of the coordinates.
    size, free = own.means.shape[1], len(order) - 1
    matrix, shift = np.eye(size), np.zeros(size)
    matrix[:free, :free] = np.vstack([np.eye(free), -np.ones(free)])[order[:-1]]
    shift[:free] = order[:-1] == free
    roots = matrix @ np.linalg.inv(lent.whiteners.astype(float))
    # QR gives the covariance's Cholesky factor without squaring the condition number.
    factors = np.linalg.qr(roots.mT).R.mT
    whiteners = np.tril(np.linalg.inv(factors * np.sign(factors.diagonal(axis1=1, axis2=2))[:, None]))

    weights = np.append((1 - _LENT_WEIGHT) * own.weights, _LENT_WEIGHT * lent.weights)
    keep = np.argsort(-weights)[:MAX_COMPONENTS]
    return own._replace(
        weights=weights[keep] / weights[keep].sum(),
        means=np.vstack([own.means, lent.means @ matrix.T + shift])[keep].astype(own.means.dtype),
        whiteners=np.vstack([own.whiteners, whiteners])[keep].astype(own.means.dtype),
    )
