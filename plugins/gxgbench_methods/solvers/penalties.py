"""The lasso, MCP and SCAD penalties. Kernels identify a penalty by its index in `PENALTIES`."""

from typing import Literal, get_args

from gxgbench_methods.utils.jit import jit_kernel

Penalty = Literal["lasso", "mcp", "scad"]

PENALTIES: tuple[Penalty, ...] = get_args(Penalty)
LASSO, MCP, SCAD = range(len(PENALTIES))
MCP_CONCAVITY = 3.0
SCAD_CONCAVITY = 3.7


@jit_kernel
def compute_penalty_slope(penalty_code: int, lam: float, magnitude: float) -> float:
    """Return the derivative of the penalty `penalty_code` with strength `lam` at `|beta| = magnitude`."""
    slope = lam
    if penalty_code == MCP:
        slope = lam - magnitude / MCP_CONCAVITY
    elif penalty_code == SCAD and magnitude > lam:
        slope = (SCAD_CONCAVITY * lam - magnitude) / (SCAD_CONCAVITY - 1.0)
    return slope if slope > 0 else 0.0


@jit_kernel
def compute_penalty_value(penalty_code: int, lam: float, magnitude: float) -> float:
    """Return the value of the penalty `penalty_code` with strength `lam` at `|beta| = magnitude`."""
    if penalty_code == LASSO:
        return lam * magnitude
    linear_length = 0.0
    if penalty_code == SCAD:
        linear_length = magnitude if magnitude < lam else lam
    plateau_start = lam * (MCP_CONCAVITY if penalty_code == MCP else SCAD_CONCAVITY)
    quadratic_length = (magnitude if magnitude < plateau_start else plateau_start) - linear_length
    final_slope = compute_penalty_slope(penalty_code, lam, magnitude)
    return lam * linear_length + 0.5 * quadratic_length * (lam + final_slope)
