"""Do these two sets of genes share a topology? Asked of many sets at once, on either engine."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bfexplorer.inference.engines import Engine
from bfexplorer.inference.estimates import BayesFactor, Precision, TopologyTests
from bfexplorer.inference.importance.batches import topology_tests
from bfexplorer.inference.importance.engine import ImportanceEngine
from bfexplorer.models.sharing import HETERO, SEPARATE
from bfexplorer.progress import checkpoint

GeneSets = Sequence[Sequence[int]] | NDArray[np.intp]


class Agreement:
    """Topology tests on one engine's genes, at one precision."""

    def __init__(self, engine: Engine, gene_count: int, precision: Precision) -> None:
        self._engine, self._gene_count, self._precision = engine, gene_count, precision
        self._known: dict[tuple[int, ...], tuple[BayesFactor, float]] = {}

    def test(self, first: GeneSets, second: GeneSets) -> TopologyTests:
        """Each set of `first` against the matching one of `second`, with which it has no gene in common."""
        engine = self._engine
        if isinstance(engine, ImportanceEngine) and len(first):
            rows = [alone.rows[0] for alone in engine.alone]
            return topology_tests(
                rows, self._matrix(first), self._matrix(second), self._precision, engine.threads
            )
        found = []
        for done, (one, other) in enumerate(zip(first, second, strict=True)):
            checkpoint(done / len(first), "Testing topologies")
            joint, joint_se = self._sharing([*one, *other])
            parts = [self._sharing(one)[0], self._sharing(other)[0]]
            bounds = {joint.bound, *(part.reversed().bound for part in parts)}
            log_bf = joint.log_bf - sum(part.log_bf for part in parts)
            se = math.hypot(joint.se, *(part.se for part in parts))
            found.append((log_bf, se, ("upper" in bounds) - ("lower" in bounds), joint_se))
        log_bfs, errors, bounds_found, joint_errors = np.array(found).reshape(-1, 4).T
        return TopologyTests(log_bfs, errors, bounds_found.astype(np.int8), joint_errors)

    def _sharing(self, genes: Sequence[int]) -> tuple[BayesFactor, float]:
        """HETERO over SEPARATE for these genes, and HETERO's own error."""
        members = tuple(sorted(map(int, genes)))
        if len(members) == 1:
            return BayesFactor(0.0, 0.0), 0.0
        if members not in self._known:
            evidence = self._engine.evidence((HETERO, SEPARATE), self._precision, members)
            self._known[members] = evidence.log_bf[HETERO, SEPARATE], evidence.models[HETERO].se
        return self._known[members]

    def _matrix(self, sets: GeneSets) -> sparse.csr_array:
        if isinstance(sets, np.ndarray):
            genes, ends = sets.ravel(), np.arange(len(sets) + 1) * sets.shape[1]
        else:
            genes, ends = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
        return sparse.csr_array((np.ones(len(genes)), genes, ends), (len(sets), self._gene_count))
