from itertools import combinations

import numpy as np
import pydantic
import pytest
from scipy import stats

import gxgbench
from gxgbench_scenarios import Hierarchy
from tests.support.scenarios import compute_genetic_values, draw_data


def count_true_parents(term, true_terms):
    return sum(parent in true_terms for parent in combinations(term, len(term) - 1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "main_effect_count", "parents_per_pair", "parents_per_triple"),
    [("strong", 5, 2, 3), ("weak", 5, 1, 1), ("anti", 5, 0, 0), ("pure", 0, 0, 0)],
)
def test_kind_determines_number_of_true_parents(
    kind, main_effect_count, parents_per_pair, parents_per_triple, seed
):
    terms = draw_data(Hierarchy(p=30, kind=kind, pairs=4, triples=2), seed).truth.terms
    main_effects, pairs, triples = ([term for term in terms if len(term) == order] for order in (1, 2, 3))
    assert (len(main_effects), len(triples)) == (main_effect_count, 2)
    if kind == "strong":
        assert len(pairs) >= 4
    else:
        assert len(pairs) == 4
    assert {count_true_parents(pair, terms) for pair in pairs} == {parents_per_pair}
    assert {count_true_parents(triple, terms) for triple in triples} == {parents_per_triple}


@pytest.mark.parametrize(
    ("parameters", "expected"), [({}, 0.7), ({"heritability": 0.2}, 0.2), ({"snr": 3}, 0.75)]
)
def test_sample_heritability_matches_parameter(parameters, expected):
    data = draw_data(Hierarchy(n=40_000, p=20, genes="snp", maf=0.2, triples=1, **parameters))
    correlation = np.corrcoef(compute_genetic_values(data, 0.4), data.y)[0, 1]
    assert correlation**2 == pytest.approx(expected, abs=0.015)


def test_pure_interactions_have_no_marginal_effect():
    data = draw_data(Hierarchy(n=40_000, p=6, kind="pure", genes="snp", maf=0.2, correlation="none"))
    assert np.abs(stats.pearsonr(data.X, data.y[:, None]).statistic).max() < 0.025


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"pairs": 11}, "pairs=11 exceeds the 10 pairs"),
        ({"kind": "weak", "pairs": 0, "triples": 1}, "triples=1 needs pairs >= 1"),
        ({"kind": "pure", "mains": 3}, "mains=3 has no effect"),
        ({"kind": "anti", "p": 10}, "need 11 genes"),
    ],
)
def test_impossible_term_counts_are_rejected(parameters, message):
    with pytest.raises((pydantic.ValidationError, gxgbench.InputError), match=message):
        Hierarchy(**parameters).check_inputs()
