import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from gxgbench import draw_test_mask, survival


@given(st.integers(8, 200), st.floats(0.1, 0.9), st.integers(0, 1000))
def test_split_holds_out_each_status_in_proportion(sample_count, fraction, seed):
    rng = np.random.default_rng(seed)
    status = rng.random(sample_count) < 0.3
    for y in (status.astype(float), survival(status, rng.random(sample_count))):
        test_mask = draw_test_mask(y, np.arange(sample_count), fraction, rng)
        for stratum in (status, ~status, status | ~status):
            assert abs(test_mask[stratum].sum() - fraction * stratum.sum()) < 1 + 1e-9


def test_split_keeps_groups_together_with_uniform_probability():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(21), np.resize([1, 2, 3], 21))
    y = rng.normal(size=42)
    test_masks = np.array([draw_test_mask(y, groups, 0.25, rng) for _ in range(1000)])
    assert all(set(groups[test_mask]).isdisjoint(groups[~test_mask]) for test_mask in test_masks)
    np.testing.assert_allclose(test_masks.mean(axis=0), 0.25, atol=0.06)
