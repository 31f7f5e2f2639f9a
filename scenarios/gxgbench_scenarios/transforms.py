"""Transforms of simulated data: proxies, hidden causal columns, genotyping errors, shuffling, splitting."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import batched, chain

import numpy as np

from gxgbench.base.scenario import Data, Truth
from gxgbench.base.terms import Implicant, Term
from gxgbench.exceptions import InputError
from gxgbench.utils.text import format_count

_R2_TOLERANCE = 1e-9  # Without it, rounding would exclude an exact copy at r2=1.
_CORRELATION_BLOCK_SIZE = 64


def compute_column_means(X: np.ndarray) -> np.ndarray:
    """Return the mean of the observed values in each column of `X`, or 0 if all are missing."""
    return np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0), 1)


def normalize_columns(X: np.ndarray) -> np.ndarray:
    """Return `X` with columns of mean 0 and norm 1, whose inner products are correlations.

    Missing values and constant columns become 0.
    """
    centered_X = np.where(np.isnan(X), 0, X - compute_column_means(X))
    is_variable = np.fmax.reduce(X) > np.fmin.reduce(X)
    return centered_X / np.where(is_variable, np.linalg.norm(centered_X, axis=0), np.inf)


def add_proxies(data: Data, min_r2: float) -> Data:
    """Return `data` with the proxies of each causal column, in order of decreasing correlation.

    A proxy is a column, neither causal nor a covariate, whose squared correlation is at least `min_r2`.
    """
    truth = data.truth or Truth()
    causal_columns = sorted(set(chain(*truth.terms)))
    excluded_columns = np.array([*causal_columns, *data.covariates], dtype=int)
    proxies = {}
    for column, r2_values in _iterate_squared_correlations(data.X, causal_columns):
        r2_values[excluded_columns] = 0
        proxy_columns = np.flatnonzero(r2_values >= min_r2 - _R2_TOLERANCE)
        if proxy_columns.size:
            order = np.argsort(-r2_values[proxy_columns], kind="stable")
            proxies[column] = tuple(proxy_columns[order].tolist())
    return replace(data, truth=replace(truth, proxies=proxies))


def _iterate_squared_correlations(X: np.ndarray, columns: list[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each of `columns` with its squared correlations with all columns of `X`."""
    normalized_X = normalize_columns(X)
    # A block with no more columns than `X` has rows needs no more memory than `X`.
    for block in batched(columns, min(_CORRELATION_BLOCK_SIZE, len(X)), strict=False):
        yield from zip(block, (normalized_X[:, list(block)].T @ normalized_X) ** 2, strict=True)


def hide_causal_columns(data: Data, keep_proxies: bool) -> Data:
    """Return `data` without its causal columns and, unless `keep_proxies`, without their proxies.

    In the truth, each causal column is replaced with its most correlated unused proxy. A term is removed
    if any of its columns has no such proxy.
    """
    truth = data.truth or Truth()
    hidden_columns = set(chain(*truth.terms))
    replacements: dict[int, int] = {}
    if keep_proxies:
        for column, proxies in truth.proxies.items():
            if unused_proxies := [proxy for proxy in proxies if proxy not in replacements.values()]:
                replacements[column] = unused_proxies[0]
    else:
        hidden_columns.update(*truth.proxies.values())
    terms = [
        tuple(replacements[column] for column in term)
        for term in truth.terms
        if replacements.keys() >= set(term)
    ]
    remaining_proxies = {
        replacement: [proxy for proxy in truth.proxies[column] if proxy != replacement]
        for column, replacement in replacements.items()
    }
    remaining_columns = np.setdiff1d(np.arange(data.X.shape[1]), list(hidden_columns))
    if not remaining_columns.size:
        mode = "causal" if keep_proxies else "proxies"
        raise InputError(f"hide={mode} removes all {len(hidden_columns)} genes. Increase p.")
    note = (
        f"Removed {format_count(len(hidden_columns), 'gene')}; proxies represent {len(terms)} of "
        f"{format_count(len(truth.terms), 'true term')}."
    )
    data = replace(data, truth=Truth(terms, proxies=remaining_proxies), notes=(*data.notes, note))
    return _select_columns(data, remaining_columns)


def add_genotyping_errors(
    data: Data, rng: np.random.Generator, error_rate: float, missing_rate: float
) -> Data:
    """Return `data` with genotypes miscalled at `error_rate` and missing at `missing_rate`.

    A miscalled genotype becomes either of the other two with equal probability.
    """
    if not data.snps:
        raise InputError(
            f"missing={missing_rate} and genotyping_error={error_rate} apply to genotypes, but the data have "
            "no SNP columns. Set both to 0."
        )
    genotypes = data.X[:, data.snps]
    is_miscalled = rng.random(genotypes.shape) < error_rate
    genotypes[is_miscalled] = (genotypes[is_miscalled] + rng.integers(1, 3, is_miscalled.sum())) % 3
    genotypes[rng.random(genotypes.shape) < missing_rate] = np.nan
    X = data.X.copy()
    X[:, data.snps] = genotypes
    return replace(data, X=X)


def shuffle_columns(data: Data, rng: np.random.Generator, reset_names: bool = False) -> Data:
    """Return `data` with its columns in random order.

    With `reset_names`, they are named x0, x1, ... in the new order, so that no name reveals the truth.
    """
    data = _select_columns(data, rng.permutation(data.X.shape[1]))
    return replace(data, names=()) if reset_names else data


def split_samples(data: Data, training_size: int) -> Data:
    """Return `data` with its first `training_size` samples for training, and any others for testing."""
    if training_size == len(data.y):
        return data
    X, X_test = np.split(data.X, [training_size])
    y, y_test = np.split(data.y, [training_size])
    return replace(data, X=X, y=y, X_test=X_test, y_test=y_test)


def _select_columns(data: Data, columns: np.ndarray) -> Data:
    """Return `data` restricted to `columns`, in that order, with every column index updated."""
    new_indices = {column: index for index, column in enumerate(columns.tolist())}

    def reindex_columns(indices: Iterable[int]) -> Term:
        return tuple(sorted(new_indices[index] for index in indices if index in new_indices))

    def reindex_implicant(implicant: Implicant) -> Implicant:
        return tuple(
            sorted(condition._replace(column=new_indices[condition.column]) for condition in implicant)
        )

    def select_entries[T](entries: Sequence[T]) -> list[T]:
        return [entries[column] for column in new_indices] if entries else []

    truth = data.truth or Truth()
    return replace(
        data,
        X=data.X.take(columns, axis=1),
        truth=Truth(
            terms=[reindex_columns(term) for term in truth.terms],
            effects={reindex_columns(term): effect for term, effect in truth.effects.items()},
            implicants=[reindex_implicant(implicant) for implicant in truth.implicants],
            proxies={
                new_indices[column]: reindex_columns(proxies)
                for column, proxies in truth.proxies.items()
                if proxies
            },
        ),
        names=select_entries(data.names),
        chromosomes=select_entries(data.chromosomes),
        positions=select_entries(data.positions),
        snps=reindex_columns(data.snps),
        factors=reindex_columns(data.factors),
        covariates=reindex_columns(data.covariates),
    )
