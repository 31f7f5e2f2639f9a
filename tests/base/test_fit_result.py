import numpy as np

from gxgbench import Fit
from gxgbench.base.fit_result import build_terms_table, rank_by_path_entry

PATH = [{}, {(0,): 0.1}, {(0,): 0.2, (1,): 0.5, (0, 1): -0.9}]


def test_rank_by_path_entry_breaks_ties_by_effect_size():
    assert rank_by_path_entry(PATH) == [(0,), (0, 1), (1,)]


def test_model_truncation_prefers_terms_of_previous_model():
    fit = Fit([], rank_by_path_entry(PATH), PATH)
    assert fit.model(2) == [(0,), (0, 1)]
    assert len(fit.model(10)) == fit.largest_size == 3


def test_terms_table_appends_unranked_selected_terms():
    fit = Fit(selected=[(0, 1)], ranking=[(1,)], effects={(0, 1): 2.0})
    np.testing.assert_equal(
        build_terms_table(fit, ["HLA-A*02", "B"]),
        {
            "term": ["B", '"HLA-A*02"*B'],
            "rank": [1, 2],
            "selected": [False, True],
            "score": [np.nan, 2.0],
            "effect": [np.nan, 2.0],
        },
    )
