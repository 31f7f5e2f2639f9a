"""The members that every method inherits."""

import pytest

import gxgbench


class PathMethod(gxgbench.Method):
    def __init__(self, size: int | None = None):
        self.size = size

    def fit(self, X, y):
        self.path_ = y
        self.selected_ = []
        return self


def test_ranking_follows_entry_order_of_current_path():
    method = PathMethod()
    assert not hasattr(method, "ranking_")
    assert method.fit(None, [{(2,): 0.1}, {(0,): 0.2, (0, 2): -0.3}]).ranking_ == [(2,), (0, 2), (0,)]
    assert method.fit(None, [{(1,): 0.1}]).ranking_ == [(1,)]


def test_assigned_ranking_takes_precedence_over_path():
    method = PathMethod().fit(None, [{(2,): 0.1}])
    method.ranking_ = [(1,)]
    assert method.ranking_ == [(1,)]


def test_invalid_parameter_message_names_value_and_type():
    with pytest.raises(
        gxgbench.InputError, match="PathMethod: invalid size='many': expected a valid integer"
    ):
        PathMethod("many").check_params()
