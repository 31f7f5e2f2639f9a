import itertools
from pathlib import Path

import pandas as pd
import pytest

import gxgbench
from gxgbench.reporting.ranking import select_ranked_methods
from tests.reporting.synthetic_results import write_synthetic_store

SCAN_SCORES = {"average_precision_int": 0.6, "f1_int": 0.5, "power_int": 0.5, "fp_int": 2, "tp30_main": 0}
ADDITIVE_SCORES = dict.fromkeys(SCAN_SCORES, 0) | {"tp30_main": 9, "f1": 0.9, "mse": 1}


def write_report(scores_by_cell, **options):
    """Report on 8 equal replicates of each of `scores_by_cell`. Return the ranking and the Markdown text."""
    cells = {key: [scores] * 8 for key, scores in scores_by_cell.items()}
    directory = write_synthetic_store(Path("store"), cells)
    ranking = gxgbench.report(directory, "md", table="ranking", **options)
    return ranking.set_index("method"), (directory / "report.md").read_text().replace("\\", "")


@pytest.fixture
def mixed_scores():
    """One scenario with true interactions and three without, in which only `scan` makes errors."""
    scores = {("s", "additive"): ADDITIVE_SCORES, ("s", "scan"): SCAN_SCORES | {"mse": 2}}
    for name in ("null1", "null2", "null3"):
        scores[name, "additive"] = {"fp_int": 0, "mse": 1}
        scores[name, "scan"] = {"fp_int": 1, "mse": 2}
    return scores


def test_overall_ranking_uses_only_recovery_of_interactions(mixed_scores):
    ranking, text = write_report(mixed_scores)
    assert list(ranking.index) == ["scan", "additive"]
    assert list(ranking.scenarios) == [1, 1]
    assert ranking.filter(like="wins").loc["scan"].to_dict() == {
        "wins": 1,
        "wins_Interactions": 1,
        "wins_Selection": 1,
        "wins_Specificity": 0,
        "wins_Mains": 0,
        "wins_Prediction": 0,
    }
    assert "Interactions (average_precision_int) and Selection (f1_int), in 1 of the 4 scenarios" in text
    assert "It does not include Specificity, Mains and Prediction." in text
    assert "fp_int in 3 shared scenarios without a true interaction" in text


def test_requested_score_replaces_overall_criteria(mixed_scores):
    ranking, text = write_report(mixed_scores, scores="mse")
    assert ranking.wins.to_dict() == {"additive": 1, "scan": 0}
    assert "based on mse, in 4 of the 4 scenarios" in text


def test_study_without_true_interactions_is_ranked_on_specificity():
    ranking, text = write_report({("s", "a"): {"fp_int": 1, "mse": 1}, ("s", "b"): {"fp_int": 0, "mse": 2}})
    assert ranking.wins.to_dict() == {"b": 1, "a": 0}
    assert "based on Specificity (fp_int)." in text


def test_ranking_on_prediction_is_labeled():
    _, text = write_report({("s", "a"): {"mse": 1}, ("s", "b"): {"mse": 2}})
    assert "based on Prediction (mse). It is not a ranking on interactions" in text


def test_method_with_few_scenarios_is_unranked_and_changes_no_win_rate():
    scores = {(name, "a"): {"f1_int": 0.5} for name in "stu"} | {
        (name, "b"): {"f1_int": 0.2} for name in "stu"
    }
    scores |= {("s", "partial"): {"f1_int": 0.9}, ("t", "partial"): "skipped"}
    ranking, text = write_report(scores)
    assert list(ranking.index) == ["a", "b", "partial"]
    assert list(ranking["rank"]) == [1, 2, pd.NA]
    assert list(ranking.wins) == [1, 0, 1]
    assert list(ranking.scenarios) == [3, 3, 1]
    assert list(ranking.best) == [True, False, False]
    assert "The best method overall is a:" in text
    assert "Too few scenarios are shared to rank partial (1 scenario)." in text


def test_every_criterion_uses_only_shared_scenarios():
    scores = {}
    for name in "st":
        for method, value in {"a": 0.5, "b": 0.3, "c": 0.1}.items():
            scores[name, method] = {"f1_int": value, "tp30_main": value}
    scores |= {("u", "a"): {"f1_int": 0.1, "tp30_main": 0}, ("u", "b"): {"f1_int": 0.9, "tp30_main": 1}}
    ranking, text = write_report(scores)
    assert ranking.wins.to_dict() == ranking.wins_Mains.to_dict() == {"a": 1, "b": 0.5, "c": 0}
    assert set(ranking.scenarios) == {2}
    assert "Excluded because a ranked method has no score: u." in text


def test_failed_scenario_remains_shared():
    scores = {("s", "a"): {"f1_int": 0.9}, ("t", "a"): "error"}
    ranking, _ = write_report(scores | {(name, "b"): {"f1_int": 0.1} for name in "st"})
    assert ranking.wins.to_dict() == {"a": 0.5, "b": 0.5}
    assert list(ranking["rank"]) == [1, 1]


@pytest.mark.parametrize(
    ("scenarios_by_method", "expected_methods", "expected_scenarios"),
    [
        ({"a": "1234", "b": "1234", "c": "123"}, "abc", "123"),
        ({"a": "1234", "b": "1234", "c": "12"}, "ab", "1234"),
        ({"a": "1234", "b": "1234", "c": "1", "d": "1", "e": "1"}, "ab", "1234"),
        ({"a": "12", "b": "12", "c": "34", "d": "34", "e": "34"}, "cde", "34"),
        ({"a": "12", "b": "12", "c": "34", "d": "34"}, "ab", "12"),
        ({"a": "123456", "b": "1", "c": "1"}, "abc", "1"),
        ({}, "", ""),
    ],
)
def test_ranked_methods_do_not_depend_on_order(scenarios_by_method, expected_methods, expected_scenarios):
    for methods in itertools.permutations(scenarios_by_method):
        selection = select_ranked_methods({method: set(scenarios_by_method[method]) for method in methods})
        assert selection == (set(expected_methods), set(expected_scenarios))
