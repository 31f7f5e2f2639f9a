"""The verdicts on synthetic runs."""

import numpy as np
import pytest
from scipy import stats

from gxgbench import Metric
from gxgbench.gate.measurement import add_seed_variation
from gxgbench.gate.runner import STOCHASTIC_SEED_COUNT
from gxgbench.gate.thresholds import parse_tolerances
from tests.gate.records import (
    CELL_KEY,
    MEAN_SQUARED_ERRORS,
    REPLICATE_COUNT,
    TRUE_POSITIVE_COUNTS,
    compare_runs,
    create_baseline,
)


def list_changes(baseline, current):
    """Return the metric and the kind of every verdict on `current` that is not `ok`."""
    return [
        (verdict.metric, verdict.kind) for verdict in compare_runs(baseline, current) if verdict.kind != "ok"
    ]


def mark_stochastic(baseline, other_seed_runs):
    add_seed_variation(baseline.get_cell(CELL_KEY), [run.get_cell(CELL_KEY) for run in other_seed_runs])


def create_run_with_missing_scores(missing_count):
    if missing_count == REPLICATE_COUNT:
        return create_baseline()
    return create_baseline(
        mse=[None if i < missing_count else mse for i, mse in enumerate(MEAN_SQUARED_ERRORS)]
    )


def test_loss_follows_metric_direction():
    original = create_baseline(tp_int=TRUE_POSITIVE_COUNTS, mse=MEAN_SQUARED_ERRORS)
    increased = create_baseline(tp_int=np.add(TRUE_POSITIVE_COUNTS, 1), mse=np.add(MEAN_SQUARED_ERRORS, 1))
    assert list_changes(original, increased) == [("tp_int", "improved"), ("mse", "regression")]
    assert list_changes(increased, original) == [("tp_int", "regression"), ("mse", "improved")]


@pytest.mark.parametrize(("first_count", "expected"), [(0.0, [("tp_int", "regression")]), (2.0, [])])
def test_deterministic_method_fails_on_large_loss_in_one_replicate(first_count, expected):
    current = create_baseline(tp_int=[first_count, *TRUE_POSITIVE_COUNTS[1:]])
    assert list_changes(create_baseline(tp_int=TRUE_POSITIVE_COUNTS), current) == expected


@pytest.mark.parametrize(
    ("tolerance", "expected_kind"),
    [("11%", "ok"), ("9%", "regression"), ("0.16", "ok"), ("0.14", "regression")],
)
@pytest.mark.parametrize("source", ["baseline", "metric"])
def test_tolerance_is_absolute_or_percentage(source, tolerance, expected_kind):
    baseline = create_baseline(mse=MEAN_SQUARED_ERRORS)
    metric = Metric(lambda *_: 0.0, "lower", tolerance=tolerance if source == "metric" else 100)
    if source == "baseline":
        baseline.tolerances = parse_tolerances([f"mse={tolerance}"])
    current = create_baseline(mse=np.multiply(MEAN_SQUARED_ERRORS, 1.1))
    [verdict] = compare_runs(baseline, current, {"mse": metric.get_metadata()})
    assert verdict.kind == expected_kind


def test_integer_proportion_has_smaller_detectable_loss_than_count():
    baseline = create_baseline(tp_int=[1.0] * REPLICATE_COUNT)
    mark_stochastic(baseline, [baseline] * (STOCHASTIC_SEED_COUNT - 1))

    def get_detectable_loss(is_proportion):
        metric = Metric(lambda *_: 0.0, "higher", tolerance=0.02, proportion=is_proportion)
        return compare_runs(baseline, baseline, {"tp_int": metric.get_metadata()})[0].detectable_loss

    assert get_detectable_loss(is_proportion=True) == 0.021
    assert get_detectable_loss(is_proportion=False) > 0.1


def test_rounding_error_passes_with_zero_tolerance():
    scores = np.full(REPLICATE_COUNT, 1.0000049999)
    baseline = create_baseline(mse=scores)
    baseline.tolerances = {"mse": "0"}
    assert list_changes(baseline, create_baseline(checksum_scale=1 + 1e-9, mse=scores * (1 + 1e-9))) == []


def test_changed_data_fail_scenario_instead_of_method():
    current = create_baseline(checksum_scale=1.001, tp_int=[0] * REPLICATE_COUNT)
    [verdict] = compare_runs(create_baseline(tp_int=TRUE_POSITIVE_COUNTS), current)
    assert (verdict.kind, verdict.method) == ("data changed", "")
    assert not verdict.passed


@pytest.mark.parametrize("status", ["error", "crashed", "timeout", "skipped"])
def test_unscored_replicate_fails_unless_baseline_has_it(status):
    current = create_baseline(unscored_statuses={0: status}, tp_int=[None, *TRUE_POSITIVE_COUNTS[1:]])
    assert list_changes(create_baseline(tp_int=TRUE_POSITIVE_COUNTS), current) == [("", "new failure")]
    assert all(verdict.passed for verdict in compare_runs(current, current))


def test_renamed_method_is_missing_and_new():
    current = create_baseline(method="renamed", tp_int=TRUE_POSITIVE_COUNTS)
    assert list_changes(create_baseline(tp_int=TRUE_POSITIVE_COUNTS), current) == [
        ("", "missing"),
        ("", "new"),
    ]


def test_missing_score_fails_unless_it_depends_on_seed():
    baseline = create_run_with_missing_scores(0)
    partly_missing = create_run_with_missing_scores(1)
    all_missing = create_run_with_missing_scores(REPLICATE_COUNT)
    assert list_changes(baseline, partly_missing) == [("mse", "emptied")]
    assert list_changes(baseline, all_missing) == [("mse", "emptied")]
    mark_stochastic(baseline, [partly_missing])
    assert list_changes(baseline, partly_missing) == []
    assert list_changes(baseline, all_missing) == [("mse", "emptied")]


@pytest.mark.parametrize(
    ("baseline_missing_count", "current_missing_count", "expected"),
    [(0, 1, []), (0, 4, [("mse", "emptied")]), (9, 10, []), (3, 10, [("mse", "emptied")])],
)
def test_stochastic_method_fails_on_significant_excess_of_missing_scores(
    baseline_missing_count, current_missing_count, expected
):
    baseline = create_run_with_missing_scores(baseline_missing_count)
    mark_stochastic(baseline, [baseline] * (STOCHASTIC_SEED_COUNT - 1))
    assert list_changes(baseline, create_run_with_missing_scores(current_missing_count)) == expected


@pytest.mark.parametrize("distribution", ["standard_normal", "standard_exponential"])
def test_stochastic_comparison_has_nominal_level_and_power(distribution):
    draw_noise = getattr(np.random.default_rng(1), distribution)

    def draw_run(loss=0.0):
        return create_baseline(mse=MEAN_SQUARED_ERRORS + draw_noise(REPLICATE_COUNT) + loss)

    trial_count = 600
    false_positive_count = 0
    true_positive_count = 0
    for _ in range(trial_count):
        baseline, *other_seed_runs = (draw_run() for _ in range(STOCHASTIC_SEED_COUNT))
        mark_stochastic(baseline, other_seed_runs)
        false_positive_count += compare_runs(baseline, draw_run())[0].kind == "regression"
        detectable_loss = compare_runs(baseline, baseline)[0].detectable_loss
        true_positive_count += compare_runs(baseline, draw_run(detectable_loss))[0].kind == "regression"
    assert stats.binomtest(false_positive_count, trial_count, 0.01, "greater").pvalue > 0.05
    assert true_positive_count >= 0.95 * trial_count
