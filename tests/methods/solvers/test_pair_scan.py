from itertools import combinations

import numpy as np
import pytest

from gxgbench.exceptions import NotApplicable
from gxgbench_methods.solvers.pair_scan import MAX_GENES, PairScan, convert_to_terms
from tests.methods.problems import make_design, simulate_problem


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("scale", [1.0, 1e-60, 1e60])
def test_scan_finds_top_pairs_across_blocks(standardize, scale):
    X, y = simulate_problem("gaussian", n=30, p=140)
    X[:, 135] = 1.0
    X[:, 7] = X[:, 8] = np.arange(30) % 2  # The product of these two genes is constant after centering.
    design = make_design(X, y, "gaussian")
    terms = list(combinations(range(140), 2))
    columns = design.build_columns(terms) if standardize else design.build_products(terms)
    expected = np.abs(columns @ (y - y.mean())) / 30
    pairs, scores = PairScan(design.genes, standardize).find_top_pairs(scale * y, 300)
    np.testing.assert_allclose(scores / scale, np.sort(expected)[::-1][:300], rtol=1e-4)
    expected_by_term = dict(zip(terms, expected, strict=True))
    np.testing.assert_allclose([expected_by_term[j, k] for j, k in pairs], scores / scale, rtol=1e-4)


@pytest.mark.parametrize(("max_count", "min_score"), [(10, 0.0), (100, 0.2)])
def test_merge_ranks_main_effects_and_pairs_together(max_count, min_score):
    X, y = simulate_problem("gaussian")
    design = make_design(X, y, "gaussian")
    terms = [*combinations(range(12), 1), *combinations(range(12), 2)]
    scores = np.abs(design.build_columns(terms) @ y) / 100
    expected = [terms[index] for index in np.argsort(-scores)[:max_count] if scores[index] > min_score]
    top_terms = PairScan(design.genes).merge_with_main_effects(y, scores[:12], max_count, min_score)
    assert convert_to_terms(top_terms.indices) == expected


def test_scan_rejects_too_many_genes():
    with pytest.raises(NotApplicable, match="at most 30,000 genes"):
        PairScan(np.zeros((MAX_GENES + 1, 3)))
