from fractions import Fraction
from itertools import product
from math import factorial

import numpy as np

from gxgbench.datasets.hardy_weinberg import compute_hwe_p_values


def compute_exact_p_value(counts):
    """Sum the probabilities of the tables with the same allele counts that are no more probable."""
    zero_count, one_count, two_count = counts
    tables = [
        (zero_count + shift, one_count - 2 * shift, two_count + shift)
        for shift in range(-min(zero_count, two_count), one_count // 2 + 1)
    ]
    weights = {(a, b, c): Fraction(2**b, factorial(a) * factorial(b) * factorial(c)) for a, b, c in tables}
    return float(
        sum(weight for weight in weights.values() if weight <= weights[counts]) / sum(weights.values())
    )


def test_p_values_equal_rational_enumeration():
    tables = [*product(range(9), repeat=3), (500, 100, 400), (1469, 138, 5)]
    expected = [compute_exact_p_value(table) for table in tables]
    np.testing.assert_allclose(compute_hwe_p_values(np.array(tables).T), expected, rtol=1e-9)
