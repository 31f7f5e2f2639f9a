from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gxgbench import Condition, Data, Fit, Outcomes, Truth, survival
from gxgbench.base.fit_result import rank_by_path_entry
from gxgbench.base.scoring_target import ScoringTarget
from gxgbench.storage.serialization import (
    decode_fit,
    decode_target,
    encode_fit,
    encode_target,
    is_same_target,
)

TERMS = st.lists(st.integers(0, 6), min_size=1, max_size=2).map(lambda columns: tuple(sorted(columns)))
PATHS = st.lists(st.dictionaries(TERMS, st.floats(-5, 5), max_size=10), min_size=1, max_size=6)


@given(PATHS)
def test_fit_round_trip_is_exact(path):
    implicants = {(Condition(0, 1, 2), Condition(3, -np.inf, 0.25)): 3.5}
    fit = Fit(
        list(path[0]),
        rank_by_path_entry(path),
        path,
        path[0],
        path[-1],
        implicants,
        None,
        False,
        "BIC",
        {"a": [1]},
    )
    assert decode_fit(encode_fit(fit)) == fit


def test_target_round_trip_is_exact():
    truth = Truth([(0, 1)], {(0, 1): 0.1}, [(Condition(0, 0, 0),)], {1: [2, 3]})
    y = survival([1, 0], [0.1, 2.5])
    target = decode_target(
        encode_target(ScoringTarget(truth, Outcomes("cox", None, y), ["a", "b"], ["note"], [1.5], [2.5]))
    )
    assert target.truth == truth
    assert target.outcomes.y is None
    np.testing.assert_array_equal(target.outcomes.y_train, y)
    assert (target.names, target.notes, target.checksum, target.scaled_checksum) == (
        ["a", "b"],
        ["note"],
        [1.5],
        [2.5],
    )


@given(st.integers(0, 39), st.integers(0, 29), st.sampled_from([0.0, 1e12]))
def test_checksum_detects_one_changed_genotype_beside_large_offset(row, column, offset):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 3, (40, 30)), offset + rng.normal(size=40)])
    data = Data(X, rng.normal(size=40))
    changed_X = X.copy()
    changed_X[row, column] = (X[row, column] + 1) % 3
    original, changed = (
        encode_target(ScoringTarget.from_data(item)) for item in (data, replace(data, X=changed_X))
    )
    assert not is_same_target(original, changed)
