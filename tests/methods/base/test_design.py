import numpy as np
import pytest

from tests.methods.problems import make_design, simulate_problem


@pytest.mark.parametrize("center", [True, False])
def test_gene_with_large_offset_is_not_constant(center):
    X, y = simulate_problem("gaussian", p=3)
    expected = make_design(X, y, "gaussian").build_columns([(0,)])
    columns = make_design(X + 1e12, y, "gaussian", center=center).build_columns([(0,)])
    np.testing.assert_allclose(columns, expected, atol=1e-3)


def test_covariate_with_large_offset_is_not_constant():
    X, y = simulate_problem("gaussian", p=3)
    expected = make_design(X, y, "gaussian", covariates=[1]).base_columns
    np.testing.assert_allclose(
        make_design(X + 1e12, y, "gaussian", covariates=[1]).base_columns, expected, atol=1e-3
    )


@pytest.mark.parametrize("offset", [0.0, 7.0, 1e3, 1e12])
def test_constant_product_gives_zero_column(offset):
    _, y = simulate_problem("gaussian", n=1000)
    balanced_gene = np.tile([0.1, 0.3], 500)
    X = offset + np.column_stack((balanced_gene, 3.7 * balanced_gene))
    columns = make_design(X, y, "gaussian").build_columns([(0,), (0, 0), (0, 1)])
    np.testing.assert_allclose(columns.std(axis=1), [1, 0, 0], rtol=1e-9, atol=0)
