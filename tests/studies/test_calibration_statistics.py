import numpy as np
import pytest
from scipy import optimize, special, stats

from bfexplorer.studies.calibration import statistics
from bfexplorer.studies.intervals import mean_interval, share_interval


def true_log_bf(rng, first_count, second_count, spread=2.0):
    """Exact log Bayes factors between two normal distributions whose means are `spread` sds apart."""
    mean = spread**2 / 2
    return rng.normal(mean, spread, first_count), rng.normal(-mean, spread, second_count)


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_the_cutoff_is_between_the_middle_two_values(count):
    first, second = true_log_bf(np.random.default_rng(count), count, count)
    cutoff = statistics.equal_error_cutoff(first, second)
    assert list(cutoff) == sorted([*first, *second])[count - 1 : count + 1]
    wrong_first, wrong_second = statistics.error_rates(first, second, sum(cutoff) / 2)
    assert wrong_first == wrong_second


def test_unequal_counts_do_not_move_the_cutoff():
    first, second = true_log_bf(np.random.default_rng(1), 50, 50)
    assert statistics.equal_error_cutoff(np.tile(first, 3), second) == statistics.equal_error_cutoff(
        first, second
    )


@pytest.mark.parametrize(("counts", "spread"), [((60, 60), 2), ((45, 80), 2), ((30, 30), 20)])
def test_the_exact_bootstrap_matches_resampling(counts, spread):
    rng = np.random.default_rng(2)
    samples = true_log_bf(rng, *counts, spread)
    lows, highs = np.transpose(
        [
            statistics.equal_error_cutoff(*(rng.choice(each, len(each)) for each in samples))
            for _ in range(6000)
        ]
    )
    low, high = statistics.bootstrap_interval(*samples)
    margin = 3 * np.sqrt(0.025 * 0.975 / 6000)
    assert np.mean(lows < low) - margin < 0.025 < np.mean(lows <= low) + margin
    assert np.mean(highs > high) - margin < 0.025 < np.mean(highs >= high) + margin


def test_the_bootstrap_interval_covers_the_true_cutoff():
    rng = np.random.default_rng(3)
    intervals = [statistics.bootstrap_interval(*true_log_bf(rng, 100, 100)) for _ in range(300)]
    assert 0.92 < np.mean([low < 0 < high for low, high in intervals]) < 0.995


def test_true_bayes_factors_are_reliable_even_with_unequal_counts():
    first, second = true_log_bf(np.random.default_rng(4), 30_000, 10_000)
    fit = statistics.logistic_fit(first, second)
    assert abs(fit.slope - 1) < 3 * fit.slope_se < 0.05
    assert abs(fit.intercept) < 3 * fit.intercept_se < 0.06
    bins = statistics.reliability(first, second)
    assert sum(each.data_sets for each in bins) == 40_000
    assert sum(not each.low <= each.expected <= each.high for each in bins) <= 2


def test_the_logistic_fit_is_the_maximum_and_exposes_wrong_bayes_factors():
    first, second = (2 * each + 1 for each in true_log_bf(np.random.default_rng(5), 3000, 3000))
    first[0], second[0] = 3000, -8000
    best = optimize.minimize(
        lambda b: (
            -special.log_expit(b[0] + b[1] * first).sum() - special.log_expit(-b[0] - b[1] * second).sum()
        ),
        [0, 1],
    )
    fit = statistics.logistic_fit(first, second)
    assert [fit.intercept, fit.slope] == pytest.approx(best.x, abs=1e-4)
    assert [fit.intercept, fit.slope] == pytest.approx([-0.5, 0.5], abs=0.1)
    assert statistics.logistic_fit(np.array([1.0, 2.0]), np.array([-1.0, 0.0])) is None


@pytest.mark.parametrize(("count", "total"), [(0, 5), (3, 10), (7, 7)])
def test_intervals_match_scipy(count, total):
    wilson = stats.binomtest(count, total).proportion_ci(method="wilson")
    assert share_interval(count, total)[1:] == pytest.approx(wilson, abs=1e-6)
    values = np.random.default_rng(count).normal(size=total)
    assert mean_interval(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
