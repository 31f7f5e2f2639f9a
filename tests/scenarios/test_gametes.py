"""Tests on the GAMETES example files, which are skipped without the external data directory."""

import re

import pandas as pd
import pytest

from gxgbench.base.terms import join_term_names
from gxgbench.datasets.imputation import impute_missing_values
from gxgbench_methods import MDR, Boost
from gxgbench_scenarios import Declared
from tests.support.scenarios import draw_data

TWO_WAY_BINARY_FILES = ["2-Way_20atts_0.4H", "2_Way_20atts_0.1H", "2_Way_1000atts", "missing_values"]


def build_gametes_scenario(path):
    """Return the scenario for the file at `path`, whose causal SNPs have names such as P1 or M0P0."""
    *snp_names, outcome_name = pd.read_csv(path, sep="\t", nrows=0).columns
    causal_names = [name for name in snp_names if re.fullmatch(r"(M\d+)?P\d+", name)]
    return Declared(file=path, outcome=outcome_name, truth=join_term_names(causal_names), test_fraction=0)


@pytest.mark.parametrize(
    ("estimator_class", "name_fragment"),
    [(Boost, fragment) for fragment in TWO_WAY_BINARY_FILES]
    + [(MDR, fragment) for fragment in [*TWO_WAY_BINARY_FILES, "3_Way", "continuous"]],
)
def test_true_interaction_is_selected_first(external_data_directory, estimator_class, name_fragment):
    [path] = external_data_directory.glob(f"gametes/*{name_fragment}*")
    data = impute_missing_values(draw_data(build_gametes_scenario(path)))
    assert estimator_class().fit(data.X, data.y).selected_[0] == data.truth.terms[0]
