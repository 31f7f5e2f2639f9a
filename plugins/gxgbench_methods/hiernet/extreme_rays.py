"""The hierarchical lasso as an ordinary lasso on the extreme rays of its constraint cone.

The constraints `sum_k |theta_jk| <= beta+_j + beta-_j` form a cone on which the penalty is linear. Every
point of the cone is a sum of its extreme rays, each a product together with the main effects that bound it:

    x_j    x_j +- z_jj (square)    x_j +- z_jk / 2 (weak)    x_j +- x_k +- z_jk (strong)

The penalty weight of a ray is the sum of its absolute multipliers. A ray is stored as the integer tuple
`(j, k, multiplier of x_k, twice the multiplier of z_jk)`, which the lasso solver treats as a term.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from gxgbench.base.terms import Term
from gxgbench_methods.base.design import Design
from gxgbench_methods.base.lasso_path import LassoSolver
from gxgbench_methods.base.path_step import PathStep, PenalizedPathStep
from gxgbench_methods.solvers.pair_scan import PairScan, compute_score_weights

_RAY_FIELD_COUNT = 4
_STRONG_RAY_WEIGHT = 3  # The penalty weight of a strong ray, which is twice that of a weak ray.

# The last two fields of each kind of ray.
_MAIN_MULTIPLIERS = [(0, 0)]
_SQUARE_MULTIPLIERS = [(0, 2), (0, -2)]
_WEAK_MULTIPLIERS = [(0, 1), (0, -1)]
_STRONG_MULTIPLIERS = [(1, 2), (1, -2), (-1, 2), (-1, -2)]


def _unpack_rays(rays: Sequence[Term] | np.ndarray) -> tuple[np.ndarray, ...]:
    """Return j, k, the multiplier of x_k and the multiplier of z_jk, for each of `rays`."""
    j, k, main_multipliers, doubled_multipliers = np.array(rays, np.int64).reshape(-1, _RAY_FIELD_COUNT).T
    return j, k, main_multipliers, doubled_multipliers / 2


def _compute_ray_weights(rays: Sequence[Term] | np.ndarray) -> np.ndarray:
    """Return the penalty weight of each of `rays`."""
    _, _, main_multipliers, product_multipliers = _unpack_rays(rays)
    return 1 + np.abs(main_multipliers) + np.abs(product_multipliers)


def _build_rays(
    pairs: np.ndarray, product_slopes: np.ndarray, multipliers: Sequence[tuple[int, int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Combine each of `pairs` with each of `multipliers`, and repeat its entry of `product_slopes`."""
    rays = np.hstack((pairs.repeat(len(multipliers), axis=0), np.tile(multipliers, (len(pairs), 1))))
    return rays, product_slopes.repeat(len(multipliers))


class RayDesign(Design):
    """A design whose terms are rays. As in the R package, the SDs of genes have the divisor n - 1."""

    @property
    def gene_scale(self) -> float:
        """The factor that converts a gene standardized with the divisor n to the divisor n - 1."""
        return math.sqrt(1 - 1 / self.n)

    def build_columns(self, terms: Sequence[Term], X: np.ndarray | None = None) -> np.ndarray:
        """Return the centered training columns of the rays `terms`. Rays never predict, so `X` is unused."""
        j, k, main_multipliers, product_multipliers = _unpack_rays(terms)
        x_j, x_k = self.gene_scale * self.genes[j], self.gene_scale * self.genes[k]
        columns = x_j + x_k * (main_multipliers[:, None] + product_multipliers[:, None] * x_j)
        return columns - columns.mean(axis=1, keepdims=True)

    def expand_rays(self, step: PathStep) -> PathStep:
        """Convert `step`, whose terms are rays, to the same model in main effects and interactions."""
        effects: defaultdict[Term, float] = defaultdict(float)
        for ray, coefficient in zip(step.terms, step.coefficients.tolist(), strict=True):
            j, k, main_multiplier, doubled_multiplier = ray
            effects[j,] += coefficient * self.gene_scale
            if main_multiplier:
                effects[k,] += main_multiplier * coefficient * self.gene_scale
            if doubled_multiplier:
                effects[min(j, k), max(j, k)] += doubled_multiplier / 2 * coefficient * self.gene_scale**2
        terms = list(effects)
        coefficients = self.build_products(terms).std(axis=1) * list(effects.values())
        penalty = step.setting * _compute_ray_weights(step.terms) @ np.abs(step.coefficients)
        return PenalizedPathStep(
            step.setting, terms, coefficients, step.base_coefficients, step.converged, penalty=penalty
        )


class RaySolver(LassoSolver):
    """The lasso on the rays of all main effects, all pairs and, if `has_squares` is set, all squares."""

    def __init__(self, design: RayDesign, tol: float, is_strong: bool, has_squares: bool) -> None:
        super().__init__(design, tol)
        self.lambda_scale = 1 / design.n
        self._genes = design.gene_scale * design.genes
        self._is_strong = is_strong
        self._has_squares = has_squares
        self._scan = _RayScan(self._genes, is_strong)

    def compute_penalty_weights(self, terms: Sequence[Term]) -> np.ndarray:
        return _compute_ray_weights(terms)

    def find_top_terms(self, residual: np.ndarray, max_count: int) -> tuple[list[Term], np.ndarray]:
        score_weights = compute_score_weights(residual)
        main_slopes = self._genes @ score_weights
        top_genes = np.argsort(-np.abs(main_slopes), kind="stable")[:max_count]
        min_score = float(abs(main_slopes[top_genes[-1]])) if len(top_genes) == max_count else 0.0
        pairs, _ = self._scan.find_top_pairs(residual, max_count, min_score)
        rays, product_slopes = self._list_candidate_rays(top_genes, pairs, score_weights)
        j, k, main_multipliers, product_multipliers = _unpack_rays(rays)
        slopes = main_slopes[j] + main_multipliers * main_slopes[k] + product_multipliers * product_slopes
        scores = np.abs(slopes) / _compute_ray_weights(rays)
        top_indices = np.argsort(-scores, kind="stable")[:max_count]
        return list(map(tuple, rays[top_indices].tolist())), scores[top_indices]

    def _list_candidate_rays(
        self, gene_indices: np.ndarray, pairs: np.ndarray, score_weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the rays of the main effects `gene_indices`, of `pairs` and of any squares.

        Also return the slope of each ray's product, which is its inner product with `score_weights`.
        """
        genes = self._genes
        diagonal_pairs = np.arange(len(genes)).repeat(2).reshape(-1, 2)
        ray_sets = [_build_rays(diagonal_pairs[gene_indices], np.zeros(len(gene_indices)), _MAIN_MULTIPLIERS)]
        pair_slopes = np.einsum("ji,ji->j", genes[pairs[:, 0]] * score_weights, genes[pairs[:, 1]])
        if self._is_strong:
            ray_sets.append(_build_rays(pairs, pair_slopes, _STRONG_MULTIPLIERS))
        else:
            ordered_pairs = np.vstack((pairs, pairs[:, ::-1]))
            ray_sets.append(_build_rays(ordered_pairs, np.tile(pair_slopes, 2), _WEAK_MULTIPLIERS))
        if self._has_squares:
            ray_sets.append(_build_rays(diagonal_pairs, genes**2 @ score_weights, _SQUARE_MULTIPLIERS))
        rays, product_slopes = zip(*ray_sets, strict=True)
        return np.vstack(rays), np.concatenate(product_slopes)


class _RayScan(PairScan):
    """Scores each pair of `genes` by the highest score among its four rays."""

    def __init__(self, genes: np.ndarray, is_strong: bool) -> None:
        super().__init__(genes, standardize=False)
        self._is_strong = is_strong

    def iterate_score_blocks(self, residual: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        main_scores = np.abs(self._genes @ compute_score_weights(residual).astype(np.float32))
        for start, scores in super().iterate_score_blocks(residual):
            row_scores, column_scores = main_scores[start : start + len(scores), None], main_scores[start:]
            np.abs(scores, out=scores)
            if self._is_strong:
                scores += row_scores + column_scores
            else:
                scores += np.maximum(2 * row_scores, 2 * column_scores)
            scores /= _STRONG_RAY_WEIGHT
            yield start, scores
