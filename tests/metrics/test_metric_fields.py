import json

import numpy as np
import pytest

from gxgbench import InputError, Metric
from gxgbench.metrics import register_metrics


def count_selected_terms(fit, truth, outcomes):
    return len(fit.selected)


def test_describe_returns_json_values():
    metric = Metric(count_selected_terms, "lower", "Size", tolerance=np.float32(0.5), criterion="Sparsity")
    assert json.loads(json.dumps(metric.get_metadata())) == {
        "direction": "lower",
        "description": "Size",
        "headline": True,
        "tolerance": 0.5,
        "proportion": False,
        "criterion": "Sparsity",
        "criterion_order": 100,
        "model_size": None,
    }


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("direction", "up"),
        ("tolerance", -1),
        ("tolerance", "nan"),
        ("tolerance", "two%"),
        ("tolerance", None),
        ("criterion", ""),
        ("criterion_order", "first"),
        ("model_size", 0),
    ],
)
def test_invalid_field_raises_error_with_name_and_value(field, value):
    with pytest.raises(InputError, match=f"Invalid {field}={value!r}"):
        Metric(count_selected_terms, **{"direction": "lower", field: value})


def test_bundled_metrics_declare_released_tolerances():
    metrics = register_metrics(sizes=(30,))
    expected = dict.fromkeys(metrics, (0.25, False))
    expected |= dict.fromkeys(["fdr", "f1", "average_precision"], (0.02, True))
    expected |= dict.fromkeys(["power_int", "fdr_int", "f1_int", "average_precision_int"], (0.02, True))
    expected |= dict.fromkeys(["power_int_fdr5", "power_int_fdr25", "power_int_fdr50"], (0.02, True))
    expected |= dict.fromkeys(["auc", "cstat", "harrell_c", "uno_c", "rank_corr", "error_rate"], (0.01, True))
    expected |= dict.fromkeys(["mse", "deviance", "implicant_importance"], ("2%", False))
    assert {name: (metric.tolerance, metric.proportion) for name, metric in metrics.items()} == expected
