import pytest
from hypothesis import given
from hypothesis import strategies as st

from gxgbench import Fit, Truth
from gxgbench.base.fit_result import rank_by_path_entry
from gxgbench.metrics.selection import compute_true_positive_curve

TERMS = st.lists(st.integers(0, 6), min_size=1, max_size=2).map(lambda columns: tuple(sorted(columns)))
PATHS = st.lists(st.dictionaries(TERMS, st.floats(-3, 3), max_size=12), min_size=1, max_size=6).filter(any)


def test_model_truncation_prefers_previous_terms_then_largest_effects():
    path = [{}, {(0,): 0.5, (9,): 0.1}, {(0,): 0.1, (1,): 0.2, (2,): -0.9, (1, 2): 0.3}]
    fit = Fit([], rank_by_path_entry(path), path)
    assert fit.model(1) == [(0,)]
    assert set(fit.model(2)) == {(0,), (9,)}
    assert set(fit.model(3)) == {(0,), (2,), (1, 2)}
    assert set(fit.model(30)) == set(path[-1])
    assert fit.largest_size == 4


@given(PATHS, st.lists(TERMS, max_size=8), st.booleans())
def test_true_positive_curve_counts_true_terms_at_each_size(path, true_terms, has_path):
    fit = Fit([], rank_by_path_entry(path), path if has_path else ())
    true_positives_by_size = [set(fit.model(size)) & set(true_terms) for size in range(1, 101)]
    expected = [
        [sum(len(term) == order for term in terms) for order in (1, 2)] for terms in true_positives_by_size
    ]
    assert compute_true_positive_curve(fit, Truth(true_terms)).tolist() == expected


def test_selection_scores_match_manual_calculation(bundled_scorer):
    fit = Fit(selected=[(0,), (5,), (0, 1), (2, 7)], ranking=[(0,), (5,), (0, 1), (2, 7), (1,)])
    scores, _ = bundled_scorer(fit, Truth([(0,), (1,), (0, 1), (2, 3)], proxies={3: [7]}))
    assert scores == pytest.approx(
        {"tp2_main": 1, "tp2_int": 0, "tp_main": 1, "tp_int": 1, "fp_main": 1, "fp_int": 1, "any_fp_int": 1}
        | {"tp_main_ld": 1, "tp_int_ld": 2, "fp_main_ld": 1, "fp_int_ld": 0, "fdr": 0.5, "f1": 0.5}
        | {"average_precision": (1 + 2 / 3 + 3 / 5) / 4, "hierarchy_violations": 2}
        | dict.fromkeys(["power_int", "fdr_int", "f1_int", "average_precision_int"], 0.5)
        | dict.fromkeys(["power_int_fdr5", "power_int_fdr25", "power_int_fdr50"], 0.5)
    )
