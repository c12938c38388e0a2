import numba
import numpy as np
import pytest

from bfexplorer.compiled.lanes import WIDTH, cos, exp, expm1, load, log, sqrt, store


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("ours", "exact", "points", "floor"),
    [
        (exp, np.exp, np.linspace(-79, 79, 4000), 0),
        (expm1, np.expm1, -np.geomspace(1e-12, 70, 4000), 0),
        (log, np.log, np.geomspace(1e-36, 1e30, 4000), 0),
        (sqrt, np.sqrt, np.geomspace(1e-30, 1e30, 4000), 0),
        (cos, np.cos, np.linspace(-np.pi, np.pi, 4000), 1),
    ],
)
def test_functions_are_accurate_to_a_few_rounding_errors(ours, exact, points, floor, dtype):
    @numba.njit
    def apply(values):
        results = np.empty_like(values)
        for start in range(0, len(values), WIDTH):
            store(results, start, ours(load(values, start)))
        return results

    values = points.astype(dtype)
    tolerance = 8 * np.finfo(dtype).eps
    np.testing.assert_allclose(apply(values), exact(values.astype(float)), tolerance, floor * tolerance)
