import pydantic
import pytest
from scipy import stats

import gxgbench
from gxgbench_scenarios import Additive, Noise
from tests.support.scenarios import draw_data


def test_noise_outcome_is_independent_of_genes():
    data = draw_data(Noise(p=1000, correlation="none"))
    assert data.truth.terms == ()
    assert stats.kstest(stats.pearsonr(data.X, data.y[:, None]).pvalue, "uniform").pvalue > 0.001


def test_mixed_signs_are_equally_probable():
    effects = draw_data(Additive(p=300, mains=300, signs="mixed")).truth.effects
    assert {len(term) for term in effects} == {1}
    assert stats.binomtest(sum(effect > 0 for effect in effects.values()), 300).pvalue > 0.001


@pytest.mark.parametrize(
    ("scenario_class", "parameters", "message"),
    [
        (Additive, {"p": 4}, "need 5 genes"),
        (Additive, {"missing": 0.1}, "genes=snp"),
        (Noise, {"snr": 1}, "with effects"),
    ],
)
def test_impossible_parameters_are_rejected(scenario_class, parameters, message):
    with pytest.raises((pydantic.ValidationError, gxgbench.InputError), match=message):
        scenario_class(**parameters).check_inputs()
