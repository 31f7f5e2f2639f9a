"""Time the reading and screening of a wide table against pandas.read_csv alone."""

import timing  # isort: skip

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gxgbench import Data, read_data
from gxgbench.analysis.screening import screen_genes
from gxgbench.datasets.imputation import impute_missing_values
from gxgbench_methods.screening import compute_score_statistics

CAUSAL_GENE = "gene7"
SCREENED_FRACTION = 0.05


def read_and_screen_table(path: Path, **read_keywords: object) -> Data:
    dataset = read_data(path, **read_keywords)
    data = impute_missing_values(Data(dataset.X, dataset.y, family=dataset.family, names=dataset.names))
    return screen_genes(data, round(SCREENED_FRACTION * len(data.names)), compute_score_statistics)


def compare_with_read_csv(
    task: str, path: Path, matrix: pd.DataFrame, **read_keywords: object
) -> timing.Comparison:
    read_table = partial(read_and_screen_table, path, **read_keywords)
    data = read_table()
    max_error = np.abs(data.X - matrix[list(data.names)].to_numpy()).max()
    note = f"largest error {max_error:.0e}; causal gene retained: {CAUSAL_GENE in data.names}"
    peer_seconds = timing.measure_median_time(partial(pd.read_csv, path))
    task = f"{len(matrix)} x {matrix.shape[1]:,}, {task}"
    return timing.Comparison(
        task, "pandas.read_csv", peer_seconds, timing.measure_median_time(read_table), note
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Use 100 x 2,000 instead of 400 x 20,000.")
    sample_count, gene_count = (100, 2000) if parser.parse_args().quick else (400, 20_000)
    rng = np.random.default_rng(0)
    matrix = pd.DataFrame(rng.normal(8, 2, (sample_count, gene_count)).round(4)).add_prefix("gene")
    matrix.index = pd.Index([f"sample{index}" for index in range(sample_count)], name="id")
    y = matrix[CAUSAL_GENE] + rng.normal(size=sample_count)
    times = np.exp(4 - y / 2) * rng.exponential(size=sample_count)
    phenotypes = pd.DataFrame({"time": times, "event": rng.random(sample_count) < 0.7})

    with tempfile.TemporaryDirectory() as directory:
        samples_path = Path(directory, "samples_in_rows.csv")
        pd.concat([y.rename("y"), matrix], axis=1).to_csv(samples_path)
        genes_path = Path(directory, "genes_in_rows.csv")
        matrix.T.rename_axis("gene").to_csv(genes_path)
        survival_keywords = {"phenotypes": phenotypes, "time": "time", "event": "event"}
        timing.print_comparisons(
            [
                compare_with_read_csv("samples in rows, Gaussian", samples_path, matrix, outcome="y"),
                compare_with_read_csv("genes in rows, joined, Cox", genes_path, matrix, **survival_keywords),
            ]
        )


if __name__ == "__main__":
    main()
