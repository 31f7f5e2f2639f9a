import numpy as np
import pydantic
import pytest

import gxgbench
from gxgbench_scenarios import Penetrance, Wu
from gxgbench_scenarios.outcomes import Continuous
from gxgbench_scenarios.parts import Panel, Signal
from gxgbench_scenarios.tables import PenetranceTable
from tests.support.scenarios import draw_data


class UniformGenes:
    def draw(self, rng, sample_count):
        return Panel(rng.random((sample_count, 20)), means=0.5)


class MaximumTruth:
    def draw(self, rng, panel):
        return Signal(panel.X[:, :2].max(axis=1), gxgbench.Truth([(0, 1)]))


class UniformWu(Wu):
    def gene_model(self):
        return UniformGenes()


class UniformMaximum(UniformWu):
    def truth_model(self):
        return MaximumTruth()


class QuantitativeXor(Penetrance):
    def truth_model(self):
        return PenetranceTable("xor", 2, 0.5, 0.5, 0.5)

    def outcome_model(self):
        return Continuous(snr=1e6)


def test_subclass_replaces_gene_model():
    assert draw_data(UniformWu(family="cox")).X.min() > 0


def test_subclass_replaces_truth_model():
    data = draw_data(UniformMaximum(snr=1e6))
    assert np.corrcoef(data.X[:, data.truth.terms[0]].max(axis=1), data.y)[0, 1] > 0.999


def test_subclass_replaces_outcome_model():
    data = draw_data(QuantitativeXor())
    assert np.corrcoef(data.X[:, data.truth.terms[0]].sum(axis=1) % 2, data.y)[0, 1] > 0.999


def test_seed_determines_data():
    data = draw_data(Wu(p=20), seed=1)
    repeated_data = draw_data(Wu(p=20), seed=1)
    np.testing.assert_array_equal(repeated_data.X_test, data.X_test)
    np.testing.assert_array_equal(repeated_data.y, data.y)
    assert not np.array_equal(draw_data(Wu(p=20), seed=2).y, data.y)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"censoring": 0.5}, "censoring=0.5 has no effect: it applies only to family=cox"),
        ({"maf": 0.2}, "maf=0.2 has no effect: it applies only to genes=snp"),
        ({"ld": 0.9}, "ld=0.9 has no effect: it applies only to genes=snp"),
        ({"genes": "snp", "block_size": 5}, "block_size=5 has no effect: it applies only if ld is set"),
        ({"genes": "snp", "ld": 0.9, "correlation": 0.5}, "correlation=0.5 has no effect: ld=0.9"),
        ({"snr": 2, "heritability": 0.5}, "set only one of them"),
    ],
)
def test_parameter_without_effect_is_rejected(parameters, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        Wu(**parameters)


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("correlation=1", "invalid correlation=1: expected less than 1"),
        ("correlation=block", "expected 'ar', 'band' or 'none'"),
        ("maf=[0.4,0.1]", "with lower <= upper"),
        ("maf=[0.1]", r"a range \[lower,upper\]"),
        ("maf=[0.1,0.7]", "less than or equal to 0.5"),
    ],
)
def test_invalid_gene_parameter_is_rejected(parameter, message):
    with pytest.raises(gxgbench.InputError, match=message):
        gxgbench.simulate(f"wu:genes=snp,{parameter}")
