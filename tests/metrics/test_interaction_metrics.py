import itertools
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score

from gxgbench import Fit, Truth
from gxgbench.metrics import register_metrics
from gxgbench.metrics.interactions import METRICS, compute_power_curve

INTERACTIONS = [*itertools.combinations_with_replacement(range(4), 2), (0, 1, 2)]
TERMS = st.lists(st.sampled_from([(0,), (1,), (2,), *INTERACTIONS]), unique=True)
TRUE_TERMS = TERMS.filter(lambda terms: any(term in INTERACTIONS for term in terms))


def filter_interaction_scores(values):
    return {name: value for name, value in values.items() if name in METRICS}


def test_scores_match_manual_calculation(bundled_scorer):
    # The ranked interactions are true, false, true, true, true, false, true.
    ranking = [(0,), (0, 1), (9,), (8, 9), (2, 2), (1, 2, 3), (4, 5), (7, 9), (1,), (5, 6)]
    truth = Truth([(0,), (1,), (0, 1), (2, 2), (1, 2, 3), (4, 5), (5, 6), (6, 7)])
    scores, _ = bundled_scorer(Fit(ranking[:5], ranking), truth)
    assert filter_interaction_scores(scores) == pytest.approx(
        {
            "power_int": 2 / 6,
            "fdr_int": 1 / 3,
            "f1_int": 4 / 9,
            "average_precision_int": (1 + 2 / 3 + 3 / 4 + 4 / 5 + 5 / 7) / 6,
            "power_int_fdr5": 1 / 6,
            "power_int_fdr25": 4 / 6,
            "power_int_fdr50": 5 / 6,
        }
    )


@pytest.mark.parametrize(("selected", "expected_fdr"), [([(0,), (0, 1)], 1), ([(0,)], 0)])
def test_only_fdr_is_defined_without_true_interaction(bundled_scorer, selected, expected_fdr):
    scores, reasons = bundled_scorer(Fit(selected, selected), Truth([(0,)]))
    assert filter_interaction_scores(scores) == {"fdr_int": expected_fdr}
    assert filter_interaction_scores(reasons) == dict.fromkeys(
        METRICS.keys() - {"fdr_int"}, "there is no true interaction"
    )


def test_scores_are_absent_without_truth(bundled_scorer):
    scores, reasons = bundled_scorer(Fit([(0, 1)], [(0, 1)]))
    assert not filter_interaction_scores(scores | reasons)


def test_main_effects_alone_score_zero(bundled_scorer):
    scores, _ = bundled_scorer(Fit([(0,), (1,)], [(0,), (1,)]), Truth([(0,), (1,), (0, 1)]))
    assert filter_interaction_scores(scores) == dict.fromkeys(METRICS, 0)


@pytest.mark.parametrize(("main_count", "expected"), [(99, 1), (100, 0)])
def test_ranking_scores_use_first_hundred_terms(bundled_scorer, main_count, expected):
    ranking = [*((column,) for column in range(main_count)), (0, 1)]
    scores, _ = bundled_scorer(Fit([], ranking), Truth([(0, 1)]))
    assert scores["average_precision_int"] == scores["power_int_fdr5"] == expected


@given(TERMS, TERMS, TRUE_TERMS)
def test_scores_match_scikit_learn(bundled_scorer, selected, ranking, true_terms):
    scores, _ = bundled_scorer(Fit(selected, ranking), Truth(true_terms))
    labels = [term in true_terms for term in INTERACTIONS]
    predictions = [term in selected for term in INTERACTIONS]
    assert scores["power_int"] == pytest.approx(recall_score(labels, predictions))
    assert scores["fdr_int"] == pytest.approx(1 - precision_score(labels, predictions, zero_division=1))
    assert scores["f1_int"] == pytest.approx(f1_score(labels, predictions))
    ranked_labels = [term in true_terms for term in ranking if term in INTERACTIONS]
    expected = 0
    if any(ranked_labels):
        ranked_precision = average_precision_score(ranked_labels, range(len(ranked_labels), 0, -1))
        expected = ranked_precision * sum(ranked_labels) / sum(labels)
    assert scores["average_precision_int"] == pytest.approx(expected)


@given(TERMS, TRUE_TERMS)
def test_power_curve_matches_enumeration_of_cutoffs(ranking, true_terms):
    true_interactions = set(true_terms) & set(INTERACTIONS)
    selections = [set(ranking[:size]) & set(INTERACTIONS) for size in range(len(ranking) + 1)]
    expected = [
        max(
            len(selection & true_interactions) / len(true_interactions)
            for selection in selections
            if len(selection - true_interactions) <= Fraction(percent, 100) * len(selection)
        )
        for percent in range(101)
    ]
    assert compute_power_curve(Fit([], ranking), Truth(true_terms), range(101)) == expected


def test_interaction_metrics_are_not_terminal_columns():
    metrics = register_metrics(sizes=(30,))
    assert not any(metrics[name].headline for name in METRICS)
