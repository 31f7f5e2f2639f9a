import numpy as np
import pytest

from gxgbench import Fit
from gxgbench.results import selected_terms
from gxgbench.results.selected_terms import NamedFit


def make_named_fit(*terms, names="ABCDEFGH"):
    """Return a fit that selects `terms`, whose letters are genes among the columns `names`."""
    selection = [tuple(map(names.index, term)) for term in terms]
    return NamedFit(Fit(selection, selection), list(names))


def test_overlap_matrix_counts_shared_main_effects_and_interactions():
    fits = {"first": make_named_fit("A", "B", "AB", "CD"), "second": make_named_fit("B", "CD", "AB", "EF")}
    assert selected_terms.build_overlap_matrix(fits).to_numpy().tolist() == [
        ["2 / 2", "1 / 2"],
        ["", "1 / 3"],
    ]


def test_clusters_are_connected_components():
    named_fit = make_named_fit("AB", "G", "HH", "CDE", "EF")
    assert selected_terms.find_clusters(named_fit.selected) == [["E", "C", "D", "F"], ["A", "B"]]
    edges = selected_terms.build_network_frame({"first": named_fit})
    assert edges["term"].tolist() == ["A*B", "C*D*E", "C*D*E", "C*D*E", "E*F"]
    assert edges["cluster"].tolist() == [2, 1, 1, 1, 1]


def test_frequencies_match_terms_by_name_after_screening():
    fits = {"first": [make_named_fit("C", "CD"), make_named_fit("CD", names="CDE")]}
    frequencies = selected_terms.build_frequencies_frame(fits).set_index("term")
    assert frequencies["frequency"].to_dict() == {"C*D": 1, "C": 0.5}


def test_stability_is_one_for_agreement_zero_for_chance_and_missing_without_selection():
    rng = np.random.default_rng(0)
    fits = {
        "identical": [make_named_fit("A", "B", "AB")] * 5,
        "random": [make_named_fit(*rng.choice(list("ABCDEFGH"), 3, replace=False)) for _ in range(400)],
        "overlapping": [make_named_fit("A", "B"), make_named_fit("A", "C")],
    }
    table = selected_terms.build_stability_frame(fits, gene_count=8).set_index("method")
    assert table.loc["identical"].tolist() == [5, 2, 1, 1, 1]
    assert table.loc["random", "stability_main"] == pytest.approx(0, abs=0.01)
    assert np.isnan(table.loc["random", "stability_int"])
    # For selections of equal size k among d candidates, it is Kuncheva's (shared - k^2/d) / (k - k^2/d).
    assert table.loc["overlapping", "stability_main"] == pytest.approx((1 - 4 / 8) / (2 - 4 / 8))
