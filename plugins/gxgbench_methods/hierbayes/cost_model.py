"""A deterministic model of the sampler's running time, in nominal nanoseconds per chain.

The sampler's budget counts modeled cost instead of elapsed time, so that a seed fixes the result.
"""

import math
from typing import NamedTuple

# At effort=1, the budget is _BUDGET_FACTOR * (p + _BUDGET_GENE_OFFSET) * sqrt(n).
_BUDGET_FACTOR = 5e4
_BUDGET_GENE_OFFSET = 200

_PROPOSAL_OVERHEAD = 100  # The part of a proposal's cost that does not depend on the sample count.


class _CostsPerSample(NamedTuple):
    """The coefficients of polynomials in the model size: for a birth or death proposal, and for a refit."""

    proposal_constant: float
    proposal_linear: float
    refit_constant: float
    refit_linear: float
    refit_quadratic: float


# A Gaussian model is updated within the proposal. The other families need iterative refits instead.
_GAUSSIAN_COSTS = _CostsPerSample(
    proposal_constant=0.3, proposal_linear=0.02, refit_constant=5, refit_linear=1, refit_quadratic=0.05
)
_LAPLACE_COSTS = _CostsPerSample(
    proposal_constant=0.3, proposal_linear=0, refit_constant=80, refit_linear=5, refit_quadratic=0.05
)


def compute_budget(n: int, p: int, effort: float) -> float:
    """Compute the total cost that a chain may spend on `n` samples of `p` genes at the given `effort`."""
    return effort * _BUDGET_FACTOR * (p + _BUDGET_GENE_OFFSET) * math.sqrt(n)


def estimate_cost(
    n: int, model_size: float, is_gaussian: bool, proposal_count: int, refit_count: float
) -> float:
    """Estimate the cost of `proposal_count` birth or death proposals and `refit_count` refits.

    `model_size` is the mean number of columns in the model, and `n` is the sample count.
    """
    costs = _GAUSSIAN_COSTS if is_gaussian else _LAPLACE_COSTS
    proposal_cost = _PROPOSAL_OVERHEAD + n * (costs.proposal_constant + costs.proposal_linear * model_size)
    refit_cost = n * (
        costs.refit_constant + costs.refit_linear * model_size + costs.refit_quadratic * model_size**2
    )
    return proposal_count * proposal_cost + refit_count * refit_cost
