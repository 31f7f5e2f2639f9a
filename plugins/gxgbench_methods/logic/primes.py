"""All prime implicants of a tree, computed from those of its subtrees without a truth table.

The primes of an AND are the products of its operands' primes, after absorption. Those of an OR are its
operands' primes and their consensus terms, taken one gene at a time (Tison's method). Operands that share no
gene need neither absorption nor consensus.
"""

import functools
from collections.abc import Iterable, Iterator

import numpy as np

from gxgbench.exceptions import InputError
from gxgbench_methods.logic.binarization import Binarizer, Cube, get_cube_genes
from gxgbench_methods.logic.trees import AND, get_nodes

type Primes = frozenset[Cube]

_TAUTOLOGY: Primes = frozenset([frozenset()])
_MAX_PRODUCTS = 200_000
_COEFFICIENT_DECIMALS = 9  # A coefficient that rounds to zero at this precision has no sign.


class PrimeFinder:
    """Computes prime implicants over the literals of `binarizer`.

    Results are cached by subtree, because successive trees of a chain share most of their subtrees.
    """

    def __init__(self, binarizer: Binarizer) -> None:
        self._binarizer = binarizer
        self._literal_cache: dict[int, Primes] = {}
        self._subtree_cache: dict[tuple[bool, Primes, Primes], Primes] = {}

    def find_primes(self, nodes: list[int], is_negated: bool = False) -> Primes:
        """Return the primes of the tree with the postfix `nodes`, or of its complement if `is_negated`.

        A constant tree has no primes.
        """
        stack: list[Primes] = []
        for node in nodes:
            if node >= 0:
                literal = node ^ is_negated
                if literal not in self._literal_cache:
                    self._literal_cache[literal] = frozenset(self._binarizer.expand_literal(literal))
                stack.append(self._literal_cache[literal])
                continue
            subtree = ((node == AND) != is_negated, stack.pop(), stack.pop())
            if subtree not in self._subtree_cache:
                self._subtree_cache[subtree] = self._combine_operands(*subtree)
            stack.append(self._subtree_cache[subtree])
        return stack[0] if stack and stack[0] != _TAUTOLOGY else frozenset()

    def _combine_operands(self, is_and: bool, left: Primes, right: Primes) -> Primes:
        """Return the primes of the conjunction (if `is_and`) or disjunction of `left` and `right`."""
        if _TAUTOLOGY in (left, right):
            if not is_and:
                return _TAUTOLOGY
            return right if left == _TAUTOLOGY else left
        shared_genes = get_cube_genes(frozenset().union(*left)) & get_cube_genes(frozenset().union(*right))
        shared_bins = [self._binarizer.encode_bins(gene) for gene in shared_genes]
        if is_and:
            product_count = len(left) * len(right)
            if product_count > _MAX_PRODUCTS:
                raise InputError(
                    f"A tree expands to {product_count:,} implicants, which exceeds the limit of "
                    f"{_MAX_PRODUCTS:,}. Decrease max_leaves."
                )
            products = frozenset([left_cube | right_cube for left_cube in left for right_cube in right])
            if not shared_genes:
                return products
            return _remove_absorbed_cubes(
                cube for cube in products if not any(gene_bins <= cube for gene_bins in shared_bins)
            )
        primes = _remove_absorbed_cubes(left | right) if shared_genes else left | right
        for gene_bins in shared_bins:
            while consensus_terms := set(self._generate_consensus_terms(primes, gene_bins)):
                primes = _remove_absorbed_cubes(primes | consensus_terms)
        return primes

    def _generate_consensus_terms(self, primes: Primes, gene_bins: frozenset[int]) -> Iterator[Cube]:
        """Yield the new implicants from pairs of `primes` whose ranges in `gene_bins` overlap or adjoin."""
        bin_ranges = [
            (cube, min(gene_bins - cube), max(gene_bins - cube))
            for cube in primes
            if not gene_bins.isdisjoint(cube)
        ]
        for first_cube, first_min, first_max in bin_ranges:
            for second_cube, second_min, second_max in bin_ranges:
                if first_min < second_min <= first_max + 1 and first_max < second_max:
                    cube = ((first_cube | second_cube) - gene_bins) | (first_cube & second_cube)
                    if self._is_satisfiable(cube) and not any(prime <= cube for prime in primes):
                        yield cube

    def _is_satisfiable(self, cube: Cube) -> bool:
        """Return whether `cube` allows at least one bin of every gene."""
        return not any(self._binarizer.encode_bins(gene) <= cube for gene in get_cube_genes(cube))


def find_oriented_primes(
    binarizer: Binarizer, models: np.ndarray, tree_coefficients: np.ndarray
) -> list[tuple[Primes, ...]]:
    """Return the primes of each tree of `models`, oriented toward a higher linear predictor.

    A tree whose entry in `tree_coefficients` is negative is complemented, and one whose entry is zero has
    no primes. `binarizer` defines the literals.
    """
    finder = PrimeFinder(binarizer)
    signs = np.sign(np.round(tree_coefficients, _COEFFICIENT_DECIMALS)).astype(int)

    @functools.cache
    def find_tree_primes(tree_bytes: bytes, sign: int) -> Primes:
        if sign == 0:
            return frozenset()
        return finder.find_primes(get_nodes(np.frombuffer(tree_bytes, models.dtype)), is_negated=sign < 0)

    return [
        tuple(map(find_tree_primes, map(np.ndarray.tobytes, model), model_signs, strict=True))
        for model, model_signs in zip(models, signs.tolist(), strict=True)
    ]


def _remove_absorbed_cubes(cubes: Iterable[Cube]) -> Primes:
    """Return the elements of `cubes` that imply no other element."""
    primes: list[Cube] = []
    for cube in sorted(cubes, key=len):
        if not any(map(cube.issuperset, primes)):
            primes.append(cube)
    return frozenset(primes)
