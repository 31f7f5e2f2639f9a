"""The backtracking line search of the Newton solvers that run in Python."""

from collections.abc import Callable

OBJECTIVE_TOLERANCE = 1e-12
"""The relative increase of an objective that a line search accepts as rounding error."""

_STEP_LENGTHS = tuple(0.5**exponent for exponent in range(40))


def backtrack_step[Iterate](
    evaluate_step: Callable[[float], tuple[float, Iterate]],
    start_objective: float,
    relative_tolerance: float = OBJECTIVE_TOLERANCE,
) -> Iterate | None:
    """Halve the step length, starting at 1, until the objective does not exceed `start_objective`.

    `evaluate_step(step_length)` returns the objective and the iterate at that step length. An increase of
    `relative_tolerance * abs(start_objective)` is accepted as rounding error, and NaN is never accepted.
    Return the first acceptable iterate, or None if no step length is acceptable.
    """
    max_objective = start_objective + relative_tolerance * abs(start_objective)
    for step_length in _STEP_LENGTHS:
        objective, iterate = evaluate_step(step_length)
        if objective <= max_objective:
            return iterate
    return None
