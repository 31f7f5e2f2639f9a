"""The least-squares lasso kernel: an active-set method on a Cholesky factor that is updated in place.

Coordinate descent converges slowly when the number of active columns approaches the number of samples.
This method is exact, and from a warm start it costs little more than one factorization.
"""

import math

import numpy as np

from gxgbench_methods.utils.jit import jit_kernel

_RELATIVE_DAMPING = 1e-10  # A proximal term, which keeps collinear columns solvable and moves no optimum.
_ABSOLUTE_DAMPING = 1e-14  # The same for a column of zeros.
_MIN_RELATIVE_PIVOT = 1e-8  # A column with a smaller pivot is collinear with the active columns.
_MAX_ENTRIES_PER_ITERATION = 8
_MAX_ITERATIONS_PER_COLUMN = 10


@jit_kernel
def _compute_dot_product(left: np.ndarray, i: int, right: np.ndarray, j: int, length: int) -> float:
    """Return the dot product of the first `length` entries of row `i` of `left` and row `j` of `right`."""
    total = 0.0
    for k in range(length):
        total += left[i, k] * right[j, k]
    return total


@jit_kernel
def _append_factor_row(
    factor: np.ndarray, active_indices: np.ndarray, size: int, columns: np.ndarray, diagonal: float
) -> float:
    """Write row `size` of `factor` for the column `active_indices[size]`, and return its squared pivot.

    `diagonal` is that column's damped squared norm.
    """
    n = columns.shape[1]
    for a in range(size):
        product = _compute_dot_product(columns, active_indices[size], columns, active_indices[a], n)
        factor[size, a] = (product - _compute_dot_product(factor, size, factor, a, a)) / factor[a, a]
    pivot = diagonal - _compute_dot_product(factor, size, factor, size, size)
    min_pivot = 0.5 * _RELATIVE_DAMPING * diagonal
    pivot = pivot if pivot > min_pivot else min_pivot
    factor[size, size] = math.sqrt(pivot)
    return pivot


@jit_kernel
def _delete_factor_row(factor: np.ndarray, size: int, index: int, rotations: np.ndarray) -> None:
    """Update `factor`, of order `size`, for the deletion of row and column `index` from its matrix.

    `rotations` is work space for the cosines and sines of the Givens rotations.
    """
    for a in range(index, size - 1):
        for b in range(index):
            factor[a, b] = factor[a + 1, b]
        carry = factor[a + 1, index]
        for b in range(index, a):
            entry = factor[a + 1, b + 1]
            factor[a, b] = rotations[0, b] * carry + rotations[1, b] * entry
            carry = rotations[0, b] * entry - rotations[1, b] * carry
        entry = factor[a + 1, a + 1]
        factor[a, a] = math.sqrt(carry * carry + entry * entry)
        rotations[0, a], rotations[1, a] = carry / factor[a, a], entry / factor[a, a]


@jit_kernel
def _solve_cholesky(factor: np.ndarray, size: int, right_side: np.ndarray, solution: np.ndarray) -> None:
    """Solve `factor @ factor.T @ x = right_side`, of order `size`, and write x to row 0 of `solution`."""
    for a in range(size):
        # `a - a` is a zero of type int64. A literal 0 would compile a second version of the callee.
        solution[0, a] = (right_side[a] - _compute_dot_product(factor, a, solution, a - a, a)) / factor[a, a]
    for a in range(size - 1, -1, -1):
        value = solution[0, a] = solution[0, a] / factor[a, a]
        for b in range(a):
            solution[0, b] -= value * factor[a, b]


@jit_kernel
def solve_quadratic_lasso(
    columns: np.ndarray,
    gradient: np.ndarray,
    start: np.ndarray,
    penalties: np.ndarray,
    ridge: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Minimize `|d @ columns|^2 / 2 - gradient @ d + ridge @ d^2 / 2 + penalties @ |start + d|` over d.

    Return `start + d`. `columns` has the shape (columns, samples) and includes any weights; see
    `whiten_columns`. A column becomes active when its slope exceeds its penalty by more than `tolerance`.
    """
    column_count, n = columns.shape
    beta = np.empty(column_count)
    signs = np.empty(column_count)
    slopes = np.empty(column_count)
    violations = np.empty(column_count)
    damping = np.empty(column_count)
    right_side = np.empty(column_count)
    active_indices = np.empty(column_count, np.int64)
    capacity = n + _MAX_ENTRIES_PER_ITERATION
    for j in range(column_count):
        if start[j] != 0 or penalties[j] == 0 or ridge[j] > 0:
            capacity += 1
    capacity = column_count if column_count < capacity else capacity
    factor = np.empty((capacity, capacity))
    rotations = np.empty((2, capacity))
    step = np.empty((1, capacity))
    eta_change = np.empty((1, n))

    active_count = 0
    for j in range(column_count):
        beta[j] = start[j]
        signs[j] = 0.0
        squared_norm = _compute_dot_product(columns, j, columns, j, n)
        damping[j] = ridge[j] + _RELATIVE_DAMPING * squared_norm + _ABSOLUTE_DAMPING
        if start[j] != 0 or (penalties[j] == 0 and squared_norm > 0):
            active_indices[active_count] = j
            signs[j] = math.copysign(1.0, start[j])
            right_side[active_count] = gradient[j] - signs[j] * penalties[j]
            _append_factor_row(factor, active_indices, active_count, columns, squared_norm + damping[j])
            active_count += 1

    for _ in range(_MAX_ITERATIONS_PER_COLUMN * (column_count + 1)):
        # Step to the optimum for the current signs, and deactivate each column that reaches zero.
        while active_count > 0:
            _solve_cholesky(factor, active_count, right_side, step)
            step_length = 1.0
            blocking_index = active_count
            for a in range(active_count):
                j = active_indices[a]
                if penalties[j] > 0 and signs[j] * (beta[j] + step_length * step[0, a]) < 0:
                    step_length = -beta[j] / step[0, a]
                    blocking_index = a
            for a in range(active_count):
                beta[active_indices[a]] += step_length * step[0, a]
                right_side[a] *= 1.0 - step_length
            if blocking_index == active_count:
                break
            beta[active_indices[blocking_index]] = signs[active_indices[blocking_index]] = 0.0
            _delete_factor_row(factor, active_count, blocking_index, rotations)
            active_count -= 1
            for a in range(blocking_index, active_count):
                active_indices[a] = active_indices[a + 1]
                right_side[a] = right_side[a + 1]
        if active_count == column_count:
            break

        # Compute the KKT violation of each inactive column.
        for i in range(n):
            eta_change[0, i] = 0.0
        for j in range(column_count):
            change = beta[j] - start[j]
            if change != 0:
                for i in range(n):
                    eta_change[0, i] += change * columns[j, i]
        for j in range(column_count):
            violations[j] = 0.0
            if signs[j] == 0:
                slope_change = _compute_dot_product(columns, j, eta_change, j - j, n)
                slopes[j] = gradient[j] - slope_change + damping[j] * start[j]
                violations[j] = abs(slopes[j]) - penalties[j]

        # Activate the columns with the largest violations.
        previous_count = active_count
        for _ in range(_MAX_ENTRIES_PER_ITERATION):
            k = 0
            for j in range(column_count):
                k = j if violations[j] > violations[k] else k
            if violations[k] <= tolerance or active_count == capacity:
                break
            active_indices[active_count] = k
            diagonal = _compute_dot_product(columns, k, columns, k, n) + damping[k]
            pivot = _append_factor_row(factor, active_indices, active_count, columns, diagonal)
            # A collinear column may only enter first, or duplicate columns would split their effect.
            if pivot > _MIN_RELATIVE_PIVOT * diagonal or active_count == previous_count:
                signs[k] = math.copysign(1.0, slopes[k])
                right_side[active_count] = signs[k] * violations[k]
                active_count += 1
            violations[k] = 0.0
        if active_count == previous_count:
            break
    return beta
