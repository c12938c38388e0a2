import numpy as np
import pytest

from bfexplorer.trees.pruned_length import log_length_density, log_pruned_density


@pytest.mark.parametrize(("kept", "dropped"), [(5, 2), (2.5, 60), (120, 1), (4000, 1000)])
def test_exponential_edges_that_are_kept_sum_to_a_gamma(kept, dropped):
    log_lengths = np.log(kept / 10) + np.linspace(-3, 3, 7) / kept**0.5
    found = log_pruned_density(log_lengths, kept + dropped, 10, kept, dropped)
    np.testing.assert_allclose(found, log_length_density(log_lengths, kept, 10), atol=1e-4)
