import numpy as np
import pytest

from gxgbench_methods.utils.standardization import Standardizer, compute_moments


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("offset", [1e12, -1e12])
def test_standardization_of_rare_variant_is_invariant_to_large_offset(offset, order):
    genotypes = np.zeros((2, 20_000), order=order)
    genotypes[:, :3] = 1
    expected = (genotypes - genotypes.mean()) / genotypes.std()
    columns = genotypes + offset
    np.testing.assert_allclose(Standardizer(columns).transform_columns(columns), expected, rtol=1e-9)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("values", [[0.0, 0.0], [0.1, 0.1], [1e12 + 0.1, 1e12 + 0.1], [0.3, 0.1 + 0.2]])
def test_column_that_is_constant_up_to_rounding_has_infinite_sd(values, order):
    _, sds = compute_moments(np.array(np.tile(values, (2, 10_000)), order=order))
    assert np.isposinf(sds).all()
