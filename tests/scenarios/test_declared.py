import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench.base.terms import parse_term
from gxgbench_scenarios import Declared
from tests.support.scenarios import draw_data


@pytest.fixture
def allele_file(tmp_path):
    """A table whose column names contain asterisks."""
    names = ["HLA-A*02:01", "HLA-B*07", "A", "B", "C", "A*B", "D", "D*E", "E*F", "F", "y"]
    path = tmp_path / "alleles.csv"
    pd.DataFrame(np.random.default_rng(0).normal(size=(40, 11)), columns=names).to_csv(path, index=False)
    return path


def test_truth_follows_shuffled_columns(expression_file):
    scenario = Declared(file=expression_file, outcome="y", truth=["B*A", "C"])
    replicates = [draw_data(scenario, seed) for seed in range(5)]
    assert len({data.truth.terms for data in replicates}) > 1
    for data in replicates:
        pair, (main_effect,) = data.truth.terms
        assert (data.names[main_effect], len(data.y), len(data.y_test)) == ("C", 80, 20)
        np.testing.assert_allclose((data.X_test[:, pair] - 50).prod(axis=1), data.y_test)


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ('"HLA-A*02:01"*C', ["C", "HLA-A*02:01"]),
        ("HLA-A*02:01", ["HLA-A*02:01"]),
        ("HLA-A*02:01 * HLA-B*07", ["HLA-A*02:01", "HLA-B*07"]),
        ("A * B", ["A", "B"]),
        ('"A*B"', ["A*B"]),
        ('D*"E*F"', ["D", "E*F"]),
    ],
)
def test_truth_resolves_names_with_asterisks(allele_file, text, expected_names):
    data = draw_data(Declared(file=allele_file, outcome="y", truth=text))
    [term] = data.truth.terms
    assert sorted(data.names[column] for column in term) == expected_names


def test_group_keeps_related_samples_on_one_side_of_split(expression_file):
    table = pd.read_csv(expression_file)
    table.assign(family_id=table.index // 2, C=table.index // 2 + 0.5).to_csv(expression_file, index=False)
    data = draw_data(Declared(file=expression_file, outcome="y", truth="A*B", group="family_id"))
    column = data.names.index("C")
    assert len(data.X_test) == 20
    assert set(data.X[:, column]).isdisjoint(data.X_test[:, column])


def test_ambiguous_term_is_rejected_with_quoted_alternatives(allele_file):
    with pytest.raises(gxgbench.InputError, match=r'ambiguous. Write D\*"E\*F" or "D\*E"\*F'):
        Declared(file=allele_file, outcome="y", truth="D*E*F").check_inputs()


def test_quoted_names_survive_spec_parser_and_truth_table(allele_file):
    spec = f"""declared:file={allele_file},outcome=y,truth=[D*"E*F","D*E"*F,'"A*B"']"""
    terms = gxgbench.simulate(spec)["truth"]["term"]
    assert [sorted(parse_term(text)) for text in terms] == [["D", "E*F"], ["D*E", "F"], ["A*B"]]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"outcome": "y", "truth": "A*b"}, "Did you mean 'B'"),
        ({"outcome": "y", "truth": '"A*B'}, "must end with a double quote"),
        ({"truth": "A*B"}, "needs outcome"),
    ],
)
def test_check_inputs_rejects_invalid_truth_or_outcome(expression_file, parameters, message):
    with pytest.raises(gxgbench.InputError, match=message):
        Declared(file=expression_file, **parameters).check_inputs()
