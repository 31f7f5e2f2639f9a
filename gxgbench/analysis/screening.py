"""Removal of weakly associated genes, decided on the training samples."""

from dataclasses import replace

import numpy as np

from gxgbench.base.scenario import Data
from gxgbench.base.screen import Screen


def screen_genes(data: Data, gene_count: int, screen: Screen) -> Data:
    """Return `data` with only its covariates and the `gene_count` genes that `screen` scores highest.

    The columns keep their order. `data` must have no missing values and no truth, whose terms would be
    renumbered.
    """
    covariates = np.array(data.covariates, dtype=np.intp)
    genes = np.setdiff1d(np.arange(data.X.shape[1]), covariates)
    if len(genes) <= gene_count:
        return data
    scores = np.asarray(screen(data.X, data.y, data.family, data.covariates))
    top_genes = genes[np.argsort(-scores[genes], kind="stable")[:gene_count]]
    columns = np.union1d(top_genes, covariates)
    note = f"Screened {len(genes):,} columns down to {gene_count:,} on the training rows."
    return replace(
        data,
        X=data.X[:, columns],
        X_test=None if data.X_test is None else data.X_test[:, columns],
        names=[data.names[column] for column in columns.tolist()],
        snps=np.flatnonzero(np.isin(columns, data.snps)).tolist(),
        factors=np.flatnonzero(np.isin(columns, data.factors)).tolist(),
        covariates=np.flatnonzero(np.isin(columns, covariates)).tolist(),
        notes=(*data.notes, note),
        screened_out=data.screened_out + len(genes) - gene_count,
    )
