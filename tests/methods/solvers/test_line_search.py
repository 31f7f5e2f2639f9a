import math

import pytest

from gxgbench_methods.solvers.line_search import backtrack_step


@pytest.mark.parametrize("rejected_objective", [2.0, math.inf, math.nan])
def test_line_search_returns_longest_acceptable_step(rejected_objective):
    assert backtrack_step(lambda length: (rejected_objective if length > 0.2 else 0.0, length), 1.0) == 0.125


@pytest.mark.parametrize(("objective", "expected"), [(1 + 1e-13, 1.0), (1 + 1e-11, None)])
def test_line_search_accepts_increase_only_within_tolerance(objective, expected):
    assert backtrack_step(lambda length: (objective, length), 1.0) == expected
