"""Newton's method for the regression of an outcome on a few trees, in place and without allocation.

The search fits one regression per proposal, so these kernels cannot use the solvers of
`gxgbench_methods.solvers`, which allocate.
"""

import math

from gxgbench_methods.logic.partial_likelihood import linearize_grouped_cox, linearize_ungrouped_cox
from gxgbench_methods.logic.regression_state import (
    BETA,
    ETA,
    ETA_SENSITIVITY,
    FIRST_RISK_SET_MEAN,
    NEWTON_STEP,
    OUTCOME_SUM,
    RESIDUAL,
    SAMPLE_COUNT,
    WARM_START,
    WEIGHT,
    WHITENED_GRADIENT,
    RegressionState,
)
from gxgbench_methods.logic.trees import copy_array
from gxgbench_methods.solvers.likelihoods import BINOMIAL, COX, GAUSSIAN, POISSON
from gxgbench_methods.utils.jit import jit_internal, jit_internal_inline

# The tolerance on the Newton decrement. It also keeps the coefficients finite under separation.
_DEVIANCE_TOLERANCE = 1e-4
_MAX_ITERATIONS = 60
_MAX_ETA_CHANGE = 6.0
_MAX_WARM_START_TREE_COEFFICIENT = 4.0
_MAX_WARM_START_BASE_COEFFICIENT = 1e3
_RELATIVE_PIVOT_TOLERANCE = 1e-10
_CONTINUITY_CORRECTION = 0.5


@jit_internal
def minimize_deviance(state: RegressionState, unit_count: int, cutoff: float, ridge: float) -> float:
    """Fit `state` on its first `unit_count` units, and return the minimum deviance.

    `ridge` penalizes the squared coefficients of the trees. The result is infinity as soon as a lower bound
    on the minimum exceeds `cutoff`.
    """
    beta = state.coefficient_vectors[BETA]
    step = state.coefficient_vectors[NEWTON_STEP]
    warm_start = state.coefficient_vectors[WARM_START]
    use_warm_start = state.family == COX or (not state.is_grouped and state.family != GAUSSIAN)
    for j in range(len(beta)):
        use_warm_start &= abs(warm_start[j]) <= (
            _MAX_WARM_START_TREE_COEFFICIENT if j >= state.base_count else _MAX_WARM_START_BASE_COEFFICIENT
        )
    for j in range(len(beta)):
        beta[j] = warm_start[j] if use_warm_start else 0.0
    is_initial_step = not use_warm_start and state.family != COX
    previous_deviance = math.inf
    for _ in range(_MAX_ITERATIONS):
        if is_initial_step:
            _initialize_weights(state, unit_count)
            deviance = math.inf
        else:
            deviance = linearize_likelihood(state, unit_count)
            for j in range(state.base_count, len(beta)):
                deviance += ridge * beta[j] * beta[j]
            if not deviance <= previous_deviance + _DEVIANCE_TOLERANCE:  # NaN also halves the step.
                for j in range(len(beta)):
                    step[j] *= 0.5
                    beta[j] -= step[j]
                continue
        previous_deviance = deviance
        decrement = _solve_newton_step(state, unit_count, ridge)
        eta_change_bound = 0.0
        for j in range(len(beta)):
            eta_change_bound += abs(step[j]) * state.coefficient_vectors[ETA_SENSITIVITY, j]
        # A step that changes no eta by more than 1 yields a feasible point of the dual problem, which
        # makes `deviance - 2 * decrement` a lower bound on the minimum.
        if not is_initial_step and eta_change_bound <= 1 and deviance - 2 * decrement > cutoff:
            return math.inf
        damping = 1.0 if is_initial_step else min(1.0, _MAX_ETA_CHANGE / eta_change_bound)
        for j in range(len(beta)):
            step[j] *= damping
            beta[j] += step[j]
        if state.family == GAUSSIAN:
            return state.outcome_sum_of_squares - decrement
        if not is_initial_step and decrement < _DEVIANCE_TOLERANCE:
            copy_array(beta, warm_start)
            return deviance - decrement
        is_initial_step = False
    return previous_deviance


@jit_internal_inline
def _initialize_weights(state: RegressionState, unit_count: int) -> None:
    """Set up weighted least squares on the link-transformed outcomes of the first `unit_count` units.

    Its solution is close to the optimum of `state`, and equals it for the Gaussian family.
    """
    vectors = state.unit_vectors
    for i in range(unit_count):
        sample_count = vectors[SAMPLE_COUNT, i]
        outcome_sum = vectors[OUTCOME_SUM, i]
        if state.family == GAUSSIAN:
            weight = sample_count
            residual = outcome_sum
        elif state.family == BINOMIAL:
            case_count = outcome_sum + _CONTINUITY_CORRECTION
            control_count = sample_count - outcome_sum + _CONTINUITY_CORRECTION
            weight = case_count * control_count / (sample_count + 2 * _CONTINUITY_CORRECTION)
            residual = weight * math.log(case_count / control_count)
        else:
            weight = outcome_sum + _CONTINUITY_CORRECTION
            residual = weight * math.log(weight / sample_count)
        vectors[WEIGHT, i] = weight
        vectors[RESIDUAL, i] = residual


@jit_internal_inline
def linearize_likelihood(state: RegressionState, unit_count: int) -> float:
    """Return the deviance of `state` at its `BETA`, which for Poisson omits a constant.

    Also sets `ETA`, `WEIGHT` and `RESIDUAL` of the first `unit_count` units.
    """
    vectors = state.unit_vectors
    beta = state.coefficient_vectors[BETA]
    eta = vectors[ETA]
    for i in range(unit_count):
        eta[i] = 0.0
    for j in range(len(beta)):
        column = state.design[j]
        coefficient = beta[j]
        for i in range(unit_count):
            eta[i] += coefficient * column[i]
    if state.family == COX:
        if state.is_grouped:
            return linearize_grouped_cox(state, unit_count)
        return linearize_ungrouped_cox(state, unit_count)
    loss = state.outcome_sum_of_squares / 2 if state.family == GAUSSIAN else 0.0
    for i in range(unit_count):
        sample_count = vectors[SAMPLE_COUNT, i]
        outcome_sum = vectors[OUTCOME_SUM, i]
        if state.family == BINOMIAL:
            odds = math.exp(-abs(eta[i]))
            max_probability = 1 / (1 + odds)
            cumulant = max(eta[i], 0.0) - math.log(max_probability)
            mean = max_probability if eta[i] > 0 else odds * max_probability
            variance = odds * max_probability * max_probability
        elif state.family == POISSON:
            cumulant = mean = variance = math.exp(eta[i])
        else:
            cumulant = eta[i] * eta[i] / 2
            mean = eta[i]
            variance = 1.0
        loss += sample_count * cumulant - outcome_sum * eta[i]
        vectors[WEIGHT, i] = sample_count * variance
        vectors[RESIDUAL, i] = outcome_sum - sample_count * mean
    return 2 * loss


@jit_internal_inline
def _solve_newton_step(state: RegressionState, unit_count: int, ridge: float) -> float:
    """Set `NEWTON_STEP` of `state` from its first `unit_count` units, under the penalty `ridge`.

    Returns the Newton decrement, which is the predicted decrease in deviance. The step of an aliased
    coefficient is zero.
    """
    vectors = state.unit_vectors
    factor = state.cholesky_factor
    beta = state.coefficient_vectors[BETA]
    whitened_gradient = state.coefficient_vectors[WHITENED_GRADIENT]
    step = state.coefficient_vectors[NEWTON_STEP]
    weight = vectors[WEIGHT]
    residual = vectors[RESIDUAL]
    decrement = 0.0
    for j in range(len(beta)):  # Row j of the Cholesky factorization and of the forward substitution.
        column = state.design[j]
        penalty = ridge if j >= state.base_count else 0.0
        gradient = -penalty * beta[j]
        for i in range(unit_count):
            gradient += residual[i] * column[i]
        for k in range(j + 1):
            other_column = state.design[k]
            curvature = 0.0
            for i in range(unit_count):
                curvature += weight[i] * column[i] * other_column[i]
            min_pivot = _RELATIVE_PIVOT_TOLERANCE * (1 + curvature)
            for event in range(len(state.risk_set_ends)):
                curvature -= vectors[FIRST_RISK_SET_MEAN + j, event] * vectors[FIRST_RISK_SET_MEAN + k, event]
            for previous in range(k):
                curvature -= factor[j, previous] * factor[k, previous]
            if k < j:
                factor[j, k] = curvature * factor[k, k]
                gradient -= factor[j, k] * whitened_gradient[k]
            else:
                factor[j, j] = 1 / math.sqrt(curvature + penalty) if curvature + penalty > min_pivot else 0.0
        whitened_gradient[j] = gradient * factor[j, j]
        decrement += whitened_gradient[j] * whitened_gradient[j]
    for j in range(len(beta) - 1, -1, -1):  # Back substitution.
        remainder = whitened_gradient[j]
        for k in range(j + 1, len(beta)):
            remainder -= factor[k, j] * step[k]
        step[j] = remainder * factor[j, j]
    return decrement
