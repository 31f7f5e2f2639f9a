import pytest

from gxgbench import Condition, Fit, Truth, Undefined
from gxgbench.metrics.implicants import METRICS

TRUE_A = (Condition(0, 2, 2),)
TRUE_B = (Condition(1, 0, 0), Condition(2, 1, 2))
SUPERSET_OF_A = (Condition(0, 1, 2),)


def compute_scores(importances, true_implicants=(TRUE_A, TRUE_B), names=tuple(METRICS)):
    fit = Fit([], [], implicants=importances)
    return [METRICS[name].function(fit, Truth(implicants=true_implicants), None) for name in names]


def test_implicant_scores_require_exact_genotypes():
    assert compute_scores({TRUE_B: 9.0, TRUE_A: 5.0, SUPERSET_OF_A: 1.0}) == [2, True, True, 1.5, 7]
    assert compute_scores({TRUE_B: 9.0, SUPERSET_OF_A: 6.0, TRUE_A: 5.0}) == [2, True, False, 2, 7]
    assert compute_scores({TRUE_B: 9.0, SUPERSET_OF_A: 6.0}) == [1, False, False, 1, 9]
    assert compute_scores({SUPERSET_OF_A: 6.0}, names=["implicants_found"]) == [0]


@pytest.mark.parametrize(
    ("importances", "true_implicants", "name", "reason"),
    [
        ({}, (TRUE_A,), "implicants_found", "gives no implicants"),
        ({TRUE_A: 1.0}, (), "implicants_all", "there is no true implicant"),
        ({SUPERSET_OF_A: 1.0}, (TRUE_A,), "implicant_rank", "no true implicant was found"),
    ],
)
def test_implicant_score_is_undefined_with_reason(importances, true_implicants, name, reason):
    with pytest.raises(Undefined, match=reason):
        compute_scores(importances, true_implicants, [name])
