import numpy as np
import pytest

from gxgbench import Data, InputError, Truth


def test_truth_sorts_and_deduplicates_terms():
    assert Truth([(3, 1), [1, 3], np.array([2])]).terms == ((1, 3), (2,))


def test_data_converts_arrays_and_generates_names():
    data = Data([[0, 1], [2, 1]], [1, 2], snps=np.array([1]))
    assert (data.X.dtype, data.y.dtype) == (float, float)
    assert (data.names, data.snps) == (("x0", "x1"), (1,))


def test_data_converts_chromosomes_and_positions():
    data = Data([[0, 1], [2, 1]], [1, 2], chromosomes=[7, None], positions=[np.int64(120), None])
    assert (data.chromosomes, data.positions) == (("7", None), (120, None))
    assert type(data.positions[0]) is int


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.zeros(3)}, r"training data have X of shape \(4, 2\) and 3 outcomes"),
        ({"X_test": np.zeros((1, 2))}, "Only one of X_test and y_test"),
        ({"X_test": np.zeros((1, 3)), "y_test": np.zeros(1)}, "X has 2 columns, but X_test has 3"),
        ({"names": ["A"]}, "names has 1 entries"),
        ({"chromosomes": ["1"]}, "chromosomes has 1 entries"),
        ({"positions": [1, 2, 3]}, "positions has 3 entries"),
        ({"truth": Truth([(0, 2)])}, r"true term \(0, 2\)"),
        ({"truth": Truth([(-1,)])}, r"true term \(-1,\)"),
    ],
)
def test_data_rejects_inconsistent_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        Data(**{"X": np.zeros((4, 2)), "y": np.zeros(4)} | arguments)
