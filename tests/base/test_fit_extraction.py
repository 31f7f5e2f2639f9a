from types import SimpleNamespace

import numpy as np
import pytest

from gxgbench.base.fit_extraction import InvalidFitError, extract_fit, validate_predictions


def test_extract_fit_normalizes_terms_and_details():
    method = SimpleNamespace(
        selected_=[np.array([2, 0])], ranking_=[[2, 0]], details_={"lambdas": np.array([0.5])}
    )
    fit = extract_fit(method, 3)
    assert fit.selected == fit.ranking == [(0, 2)]
    assert fit.details == {"lambdas": [0.5]}


@pytest.mark.parametrize(("selected_count", "expected_length"), [(1, 2), (4, 4)])
def test_ranking_is_truncated_to_max_size_or_selection(selected_count, expected_length):
    ranking = [(column,) for column in range(6)]
    method = SimpleNamespace(selected_=ranking[:selected_count], ranking_=ranking)
    assert extract_fit(method, 6, max_size=2).ranking == ranking[:expected_length]


def test_path_ends_at_first_model_of_max_size():
    path = [{(column,): 1.0 for column in range(size)} for size in (0, 1, 3, 5)]
    assert extract_fit(SimpleNamespace(selected_=[], path_=path), 5, max_size=2).path == path[:3]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"ranking_": []}, "did not set selected_"),
        ({"selected_": []}, "neither ranking_ nor path_"),
        ({"selected_": [1], "ranking_": []}, "selected_ contains 1, but a term is a tuple"),
        ({"selected_": [], "ranking_": [(0, 3)]}, r"\(0, 3\), but the columns are 0\.\.2"),
        ({"selected_": [(0, 2)], "ranking_": []}, "includes a covariate"),
        ({"selected_": [], "ranking_": [(0,), (0, 1), (1, 0)]}, r"\(0, 1\) more than once"),
        ({"selected_": [], "path_": [[(0,)]]}, "path_ has a list where a mapping"),
        ({"selected_": [], "path_": [{(0,): np.nan}]}, "NaN or infinite"),
        ({"selected_": [], "ranking_": [], "details_": {"genes": {1}}}, "details_ contains a set"),
    ],
)
def test_extract_fit_rejects_contract_violation(attributes, message):
    with pytest.raises(InvalidFitError, match=message):
        extract_fit(SimpleNamespace(**attributes), 3, covariates=[2])


def test_validate_predictions_flattens_column_vector():
    assert validate_predictions([[0.2], [1]], 2, "binomial").tolist() == [0.2, 1]


@pytest.mark.parametrize(
    ("predictions", "family", "message"),
    [
        ([1, 2, 3], "gaussian", r"shape \(3,\) for 2 samples"),
        ([1, np.inf], "cox", "NaN or infinity for 1 of 2"),
        ([0.5, 2], "binomial", "expected probabilities"),
        ([-1, 2], "poisson", "expected non-negative"),
    ],
)
def test_validate_predictions_rejects_invalid_values(predictions, family, message):
    with pytest.raises(InvalidFitError, match=message):
        validate_predictions(predictions, 2, family)
