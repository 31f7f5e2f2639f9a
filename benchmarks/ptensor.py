"""Time PTensor against one fit of the authors' R function, and Cox PTensor against glmnet's Cox path."""

import timing  # isort: skip

import argparse
import os
from pathlib import Path

import numpy as np

from gxgbench import Data
from gxgbench.r.plugin import adapter, r_method
from gxgbench_methods import PTensor
from gxgbench_scenarios import Wu

# The settings of the authors' example.
RANK = 5
LAMBDA = 0.4
THRESHOLD = 0.01


def compute_test_mse(predictions: np.ndarray, data: Data) -> float:
    return float(np.mean((predictions - data.y_test) ** 2))


def measure_fits(data: Data, seed: int) -> list[tuple[float, float]]:
    """Return the seconds and test MSE of the authors' fit, of the same penalized fit and of a tuned fit."""
    peer = r_method(Path(__file__).with_name("ptensor_peer.R"))(rank=RANK, penalty=LAMBDA, random_state=seed)
    peer.fit(data.X, data.y)
    single_fit = PTensor(ranks=RANK, lambdas=LAMBDA, n_starts=1, thresholds=THRESHOLD / LAMBDA)
    single_fit_seconds = timing.measure_median_time(lambda: single_fit.fit(data.X, data.y))
    tuned_fit = PTensor()
    tuned_fit_seconds = timing.measure_median_time(lambda: tuned_fit.fit(data.X, data.y), repeat_count=1)
    return [
        (peer.details_["seconds"], compute_test_mse(peer.predict(data.X_test), data)),
        (single_fit_seconds, compute_test_mse(single_fit.predict_path(data.X_test)[0], data)),
        (tuned_fit_seconds, compute_test_mse(tuned_fit.predict(data.X_test), data)),
    ]


def compare_gaussian_fits(gene_count: int, replicates: int) -> list[timing.Comparison]:
    scenario = Wu(case=1, p=gene_count)
    measurements = [
        measure_fits(scenario.draw(np.random.default_rng(seed)), seed) for seed in range(replicates)
    ]
    (peer_seconds, peer_mse), *means = np.mean(measurements, axis=0)
    return [
        timing.Comparison(
            f"{task}, p = {gene_count}",
            "one fit of the authors' function",
            peer_seconds,
            seconds,
            f"test MSE {mse:.2f} against {peer_mse:.2f}, means of {replicates} data sets",
        )
        for task, (seconds, mse) in zip(("one fit", "tuned"), means, strict=True)
    ]


def compare_cox_fit(gene_count: int) -> timing.Comparison:
    data = Wu(case=1, p=gene_count, family="cox").draw(np.random.default_rng(0))
    peer = adapter("glmnet")(family="cox", nfolds=0).fit(data.X, data.y)
    method = PTensor()
    seconds = timing.measure_median_time(lambda: method.fit(data.X, data.y))
    note = f"test Harrell's C {method.score(data.X_test, data.y_test):.2f}"
    return timing.Comparison(
        f"tuned Cox, p = {gene_count}", "glmnet's Cox path", peer.details_["seconds"], seconds, note
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "authors_file", type=Path, help="PTensor_function.R from github.com/shuanggema/PTensor."
    )
    parser.add_argument(
        "--quick", action="store_true", help="Use 200 genes and 2 data sets, not 1,000 and 8."
    )
    arguments = parser.parse_args()
    if not arguments.authors_file.is_file():
        parser.error(f"{arguments.authors_file} is not a file.")
    os.environ["PTENSOR_FILE"] = str(arguments.authors_file.resolve())
    gene_count = 200 if arguments.quick else 1000
    replicates = 2 if arguments.quick else 8
    timing.print_comparisons([*compare_gaussian_fits(gene_count, replicates), compare_cox_fit(gene_count)])


if __name__ == "__main__":
    main()
