import numpy as np
import pytest

from gxgbench import InputError, survival
from gxgbench.base.outcomes import infer_family, validate_outcome


@pytest.mark.parametrize(
    ("y", "expected"),
    [([0, 1, 1], "binomial"), ([0, 1, 2], "gaussian"), ([0.5, 1], "gaussian"), (survival([1], [2]), "cox")],
)
def test_infer_family_uses_dtype_and_values(y, expected):
    assert infer_family(y) == expected


@pytest.mark.parametrize(
    ("event", "time", "message"),
    [
        ([1, 2], [1, 1], r"event\[1\]=2: expected 0, 1, False or True"),
        ([1, 0], [np.inf, 1], r"time\[0\]=inf"),
        ([1, 0], [1, 2, 3], r"shape \(2,\) and time has the shape \(3,\)"),
    ],
)
def test_survival_rejects_invalid_values(event, time, message):
    with pytest.raises(InputError, match=message):
        survival(event, time)


@pytest.mark.parametrize(
    "y",
    [
        np.array([(True, 5.0), (False, 7.0)], dtype=[("status", bool), ("days", float)]),
        np.array([(5.0, 1), (7.0, 0)], dtype=[("time", float), ("event", int)]),
    ],
)
def test_validate_outcome_normalizes_survival_fields(y):
    np.testing.assert_array_equal(validate_outcome(y, "cox"), survival([1, 0], [5, 7]))


@pytest.mark.parametrize(
    ("y", "family", "message"),
    [
        ([1, 2], "gausian", "Did you mean 'gaussian'"),
        ([1, 2], "cox", "Use gxgbench.survival"),
        (survival([1], [2]), "gaussian", "needs family='cox'"),
        ([[1, 2]], "gaussian", r"shape \(1, 2\)"),
        ([1, np.nan], "gaussian", r"y\[1\]=nan"),
        ([0, 1, 2], "binomial", r"y\[2\]=2.0: expected 0 or 1"),
        ([3, -1], "poisson", r"y\[1\]=-1.0: expected a non-negative count"),
    ],
)
def test_validate_outcome_names_invalid_value(y, family, message):
    with pytest.raises(InputError, match=message):
        validate_outcome(y, family)
