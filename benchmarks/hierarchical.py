"""Time the hierarchical lassos and the survival methods against their peers, on Wu et al.'s Case I.

    python benchmarks/hierarchical.py [PART ...] [--adelie PYTHON] [--quick]

This needs R with glinternet, hierNet and glmnet. PYTHON is an interpreter that has adelie; without it, that
part is omitted. In the parts `weak` and `strong`, R takes minutes. The peers use their default tolerances.
"""

import timing  # isort: skip

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gxgbench import Data, Method
from gxgbench.r.plugin import adapter
from gxgbench_methods import Glinternet, HierLasso, HierNet, PTensor, Sprinter
from gxgbench_scenarios import Wu

MAX_MEMORY_MB = 500
OBJECTIVE_TOLERANCE = 1e-7  # R's hierNet objective includes a ridge term of relative size 1e-8
LAMBDA_RATIO = 0.01
PATH_LENGTH = 50
HIERNET_PATH_LENGTH = 20


class CheckedComparison(NamedTuple):
    comparison: timing.Comparison
    is_valid: bool
    """Whether the fit converged, reached the peer's objective and stayed below `MAX_MEMORY_MB`."""


def draw_data(gene_count: int, family: str = "gaussian") -> Data:
    return Wu(case=1, p=gene_count, family=family).draw(np.random.default_rng(2018))


def fit_r_package(package: str, data: Data, **params: object) -> dict:
    return adapter(package)(nfolds=0, **params).fit(data.X, data.y).details_


def measure_fit(method: Method, data: Data) -> tuple[float, float, Method]:
    seconds = timing.measure_median_time(lambda: method.fit(data.X, data.y))
    return seconds, timing.get_peak_memory_mb(), method


def compare_with_peer(
    task: str, method: Method, data: Data, peer: str, peer_details: dict, objective_scale: float | None = None
) -> CheckedComparison:
    """Time `method` in a new process. `objective_scale` converts the peer's objective values to its scale."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, memory_mb, method = pool.submit(measure_fit, method, data).result()
    notes = [f"{memory_mb:.0f} MB"]
    is_valid = memory_mb < MAX_MEMORY_MB and method.converged_
    if objective_scale is not None:
        differences = method.objectives_ / (objective_scale * np.array(peer_details["objective"])) - 1
        notes.append(
            f"relative excess over the peer's objective {differences.min():.0e} to {differences.max():.0e}"
        )
        is_valid &= differences.max() < OBJECTIVE_TOLERANCE
    if not method.converged_:
        notes.append("not converged")
    task = f"{task}, p = {data.X.shape[1]}"
    return CheckedComparison(
        timing.Comparison(task, peer, peer_details["seconds"], seconds, "; ".join(notes)), is_valid
    )


def compare_glinternet(gene_count: int) -> Iterator[CheckedComparison]:
    data = draw_data(gene_count)
    details = fit_r_package("glinternet", data)
    method = Glinternet(lambdas=details["lambdas"])
    yield compare_with_peer("glinternet, 50 lambdas", method, data, "R glinternet", details, len(data.X))


def compare_adelie(gene_count: int, python: str) -> Iterator[CheckedComparison]:
    data = draw_data(gene_count)
    max_lambda = Glinternet(n_lambdas=1).fit(data.X, data.y).settings_[0]
    lambdas = max_lambda * np.geomspace(1, LAMBDA_RATIO, PATH_LENGTH)
    with tempfile.TemporaryDirectory() as directory:
        problem_path = Path(directory, "problem.npz")
        np.savez(problem_path, X=data.X, y=data.y, lambdas=lambdas)
        script_path = Path(__file__).with_name("hierarchical_adelie.py")
        details = json.loads(subprocess.check_output([python, script_path, problem_path]))
    yield compare_with_peer(
        "glinternet, 50 lambdas", Glinternet(lambdas=lambdas), data, "adelie", details, len(data.X)
    )


def compare_weak_hiernet(gene_count: int) -> Iterator[CheckedComparison]:
    data = draw_data(gene_count // 2)
    details = fit_r_package("hierNet", data)
    method = HierNet(lambdas=details["lambdas"])
    yield compare_with_peer("weak hierNet, 20 lambdas", method, data, "R hierNet", details, objective_scale=1)


def compare_strong_hiernet(gene_count: int) -> Iterator[CheckedComparison]:
    data = draw_data(gene_count)
    max_lambda = np.abs((data.y - data.y.mean()) @ data.X / data.X.std(axis=0, ddof=1)).max()
    second_lambda = max_lambda * np.geomspace(1, LAMBDA_RATIO, HIERNET_PATH_LENGTH)[1]
    details = fit_r_package("hierNet", data, lambdas=float(second_lambda))
    method = HierNet(hierarchy="strong", lambdas=max_lambda * np.geomspace(1, LAMBDA_RATIO, PATH_LENGTH))
    peer = "R hierNet, weak, only the second lambda of its path"
    yield compare_with_peer("strong hierNet, 50 lambdas", method, data, peer, details)


def compare_survival_methods(gene_count: int) -> Iterator[CheckedComparison]:
    data = draw_data(gene_count, "cox")
    details = fit_r_package("glmnet", data, family="cox")
    for method in (HierLasso(), Sprinter(), PTensor()):
        yield compare_with_peer(
            f"tuned Cox {type(method).__name__}", method, data, "glmnet's Cox path", details
        )


def main() -> None:
    parts = {
        "glinternet": compare_glinternet,
        "weak": compare_weak_hiernet,
        "strong": compare_strong_hiernet,
        "survival": compare_survival_methods,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=[*parts, "adelie"], help="The default is all.")
    parser.add_argument("--adelie", metavar="PYTHON")
    parser.add_argument("--quick", action="store_true", help="Use 60 genes instead of 1,000.")
    arguments = parser.parse_args()
    if arguments.adelie:
        parts["adelie"] = partial(compare_adelie, python=arguments.adelie)
    elif "adelie" in arguments.parts:
        parser.error("The part adelie needs --adelie PYTHON.")
    gene_count = 60 if arguments.quick else 1000
    results = [result for name in arguments.parts or parts for result in parts[name](gene_count)]
    timing.print_comparisons([result.comparison for result in results])
    if not all(result.is_valid for result in results):
        sys.exit(f"A fit did not converge, had a higher objective than its peer, or used {MAX_MEMORY_MB} MB.")


if __name__ == "__main__":
    main()
