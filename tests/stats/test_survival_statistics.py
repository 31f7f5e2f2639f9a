import json

import numpy as np
import pandas as pd
import pytest

from gxgbench import survival
from gxgbench.stats.survival import (
    compute_harrell_c,
    compute_integrated_auc,
    compute_time_dependent_auc,
    compute_uno_c,
)


def load_reference(reference_directory, has_ties):
    """Return the training outcomes, test outcomes and risks, and the outputs of the R packages for them."""
    directory = reference_directory / "survival_metrics"
    suffix = "_tied" if has_ties else ""
    train = pd.read_csv(directory / "train.csv")
    test = pd.read_csv(directory / "test.csv")
    expected = json.loads((directory / "expected.json").read_text())["tied" if has_ties else "untied"]
    y_train = survival(train["status"], train[f"time{suffix}"])
    y = survival(test["status"], test[f"time{suffix}"])
    return y_train, y, test[f"lp{suffix}"].to_numpy(), expected


def evaluate_kaplan_meier(times, events, time):
    """Evaluate the product-limit estimator for `times` and `events` at `time`, from its definition."""
    event_times = np.unique(times[events & (times <= time)])
    return np.prod([1 - np.sum(events & (times == t)) / np.sum(times >= t) for t in event_times])


def compute_pairwise_concordance(y_train, y, risks, pairs, weight_exponent):
    """Average the concordance of the (case, control) index `pairs`, with inverse censoring weights."""
    probabilities = [evaluate_kaplan_meier(y_train["time"], ~y_train["event"], time) for time in y["time"]]
    pairs = [(i, j) for i, j in pairs if y["event"][i] and probabilities[i] > 0]
    concordances = [0.5 if risks[i] == risks[j] else float(risks[i] > risks[j]) for i, j in pairs]
    return np.average(concordances, weights=[probabilities[i] ** -weight_exponent for i, _ in pairs])


def compute_brute_force_integrated_auc(y_train, y, risks, times):
    aucs = []
    for time in times:
        pairs = [(i, j) for i in np.flatnonzero(y["time"] <= time) for j in np.flatnonzero(y["time"] > time)]
        aucs.append(compute_pairwise_concordance(y_train, y, risks, pairs, weight_exponent=1))
    probabilities = [1, *(evaluate_kaplan_meier(y["time"], y["event"], time) for time in times)]
    return np.average(aucs, weights=-np.diff(probabilities))


def test_statistics_match_r_packages_without_ties(reference_directory):
    y_train, y, risks, expected = load_reference(reference_directory, has_ties=False)
    times = np.array(expected["times"])
    actual = {
        "auc": compute_time_dependent_auc(y_train, y, risks, times),
        "iauc": compute_integrated_auc(y_train, y, risks, times),
        "uno_c_tau": compute_uno_c(y_train, y, risks, expected["tau"]),
        "uno_c": compute_uno_c(y_train, y, risks),
        "harrell_c": compute_harrell_c(y, risks),
    }
    for name, value in actual.items():
        np.testing.assert_allclose(value, expected[name], rtol=0, atol=1e-10, err_msg=name)


def test_harrell_c_matches_r_package_with_ties(reference_directory):
    _, y, risks, expected = load_reference(reference_directory, has_ties=True)
    assert compute_harrell_c(y, risks) == pytest.approx(expected["harrell_c"], abs=1e-10)


def test_weighted_statistics_match_brute_force_with_ties(reference_directory):
    """survAUC is no reference here: it counts a tied time repeatedly, and tied risks as discordant."""
    y_train, y, risks, reference = load_reference(reference_directory, has_ties=True)
    times = np.array(reference["times"])
    expected_auc = compute_brute_force_integrated_auc(y_train, y, risks, times)
    assert compute_integrated_auc(y_train, y, risks, times) == pytest.approx(expected_auc, abs=1e-10)
    pairs = np.argwhere((y["time"][:, None] < y["time"]) & (y["time"][:, None] < reference["tau"]))
    expected_c = compute_pairwise_concordance(y_train, y, risks, pairs, weight_exponent=2)
    assert compute_uno_c(y_train, y, risks, reference["tau"]) == pytest.approx(expected_c, abs=1e-10)


def test_integrated_auc_excludes_final_event_time_without_controls():
    y = survival([1, 0, 1, 0, 1, 1], [1, 2, 3, 4, 5, 6])
    assert compute_integrated_auc(y, y, -y["time"]) == pytest.approx(1)
    risks = np.array([3.0, 5.0, 1.0, 4.0, 2.0, 0.0])
    expected = compute_brute_force_integrated_auc(y, y, risks, times=[1, 3, 5])
    assert compute_integrated_auc(y, y, risks) == pytest.approx(expected)
