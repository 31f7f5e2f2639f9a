"""Reproduce the results in the vignettes of three R packages, and rewrite the README's tables."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import gxgbench
from gxgbench.base.fit_extraction import extract_fit
from gxgbench_methods import LogicFS, LogicRegression, Sprinter
from reports.reproduction import format_estimate, format_proportion, format_verdict, write_table

README = Path(__file__).with_name("README.md")
RUN_COUNT = 40
PUBLISHED_IMPORTANCES_AND_PROPORTIONS = {
    "SNP2 = 1 & SNP4 = 3": (29.90, 0.95),
    "SNP1 = 3": (17.85, 1.00),
    "SNP3 = 3 & SNP5 = 3 & SNP6 = 1": (11.00, 0.45),
}
PUBLISHED_OUT_OF_BAG_ERROR_PERCENT = 1.25
LEAF_COUNTS = range(1, 8)
PUBLISHED_RESIDUAL_SDS = {
    ("anneal", 1): (1.1500, 1.0481, 1.0457, 1.0421, 1.0421, 1.0421, 1.0401),
    ("anneal", 2): (None, 1.1168, 1.0333, 0.9885, 0.9823, 0.9792, 0.9778),
    ("greedy", 2): (1.1500, 1.0481, 1.0333, 0.9885, 0.9823, 0.9814, 0.9803),
}
SPRINTER_MODEL_SIZE = 11
SPRINTER_COVARIATES = [0, 1]


def compare_with_single_run(quantity: str, published_value: float, values: list[float]) -> list[str]:
    """Return a table row. A single published run agrees if it lies within the range of `values`."""
    verdict = format_verdict(min(values) <= published_value <= max(values), published_value < min(values))
    return [
        quantity,
        f"{published_value:g}",
        format_estimate(values),
        f"{min(values):.3g} to {max(values):.3g}",
        verdict,
    ]


def reproduce_logicfs(table: pd.DataFrame) -> Iterator[list[str]]:
    X, y = table.drop(columns="cl"), table.cl
    params = {
        "n_bootstrap": 20,
        "max_leaves": 10,
        "n_iter": 10_000,
        "start_temperature": 100,
        "end_temperature": 0.01,
    }
    fits = [LogicFS(**params, random_state=seed).fit(X, y) for seed in range(RUN_COUNT)]
    implicant_tables = [fit.implicants().set_index("implicant") for fit in fits]
    for implicant, published_values in PUBLISHED_IMPORTANCES_AND_PROPORTIONS.items():
        for column, published_value in zip(("importance", "proportion"), published_values, strict=True):
            values = [implicants[column][implicant] for implicants in implicant_tables]
            yield compare_with_single_run(f"{column} of {implicant}", published_value, values)
    error_percents = [100 * fit.oob_error_ for fit in fits]
    yield compare_with_single_run("out-of-bag error, %", PUBLISHED_OUT_OF_BAG_ERROR_PERCENT, error_percents)
    yield compare_with_single_run("training errors", 0, [np.sum(fit.predict(X).round() != y) for fit in fits])


def reproduce_logicreg(table: pd.DataFrame) -> Iterator[list[str]]:
    X, y = table.iloc[:, 1:], table.iloc[:, 0]

    def compute_residual_sd(**params: object) -> float:
        fit = LogicRegression(size="max", **params).fit(X, y)
        return np.sqrt(np.sum((fit.predict(X) - y) ** 2) / (len(y) - 1 - len(fit.trees())))

    for (search, tree_count), published_sds in PUBLISHED_RESIDUAL_SDS.items():
        yield [
            f"{search}, {tree_count} tree(s)",
            "LogicReg",
            *(f"{sd:.4f}" if sd else "" for sd in published_sds),
        ]
        sds = [
            compute_residual_sd(search=search, n_trees=tree_count, max_leaves=count) for count in LEAF_COUNTS
        ]
        yield ["", "ours", *(f"{sd:.4f}" for sd in sds)]


def reproduce_sprinter() -> Iterator[list[str]]:
    models = []
    for rng in np.random.default_rng(0).spawn(RUN_COUNT):
        X = rng.normal(size=(200, 500))
        eta = 0.9 * (X[:, 0] - X[:, 1]) + X[:, 2] * X[:, 3] - X[:, 4] * X[:, 5]
        event_times = rng.exponential(20 * np.exp(-eta))
        censoring_times = rng.exponential(20, len(X))
        y = gxgbench.survival(event_times <= censoring_times, np.minimum(event_times, censoring_times))
        method = Sprinter(covariates=SPRINTER_COVARIATES, n_pairs=10_000).fit(X, y)
        models.append(extract_fit(method, X.shape[1]).model(SPRINTER_MODEL_SIZE - len(SPRINTER_COVARIATES)))
    yield ["x3 x4 among 11 terms", "yes", format_proportion([(2, 3) in model for model in models])]
    yield ["x5 x6 among 11 terms", "no", format_proportion([(4, 5) in model for model in models])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directory", type=Path, help="It holds data_logicfs.csv.gz and logreg_testdat.csv.gz."
    )
    directory = parser.parse_args().directory
    header = ("", "vignette", "ours", "range of our runs", "verdict")
    write_table(README, "logicFS", header, reproduce_logicfs(pd.read_csv(directory / "data_logicfs.csv.gz")))
    header = ("search", "leaves", *map(str, LEAF_COUNTS))
    write_table(
        README, "LogicReg", header, reproduce_logicreg(pd.read_csv(directory / "logreg_testdat.csv.gz"))
    )
    write_table(README, "sprinter", ("", "vignette", "ours"), reproduce_sprinter())


if __name__ == "__main__":
    main()
