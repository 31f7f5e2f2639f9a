"""Time APLasso's path against glmnet's on the explicit matrix of all products, at the same 100 lambdas."""

import timing  # isort: skip

import argparse

import numpy as np

from gxgbench import Method
from gxgbench.r.plugin import adapter
from gxgbench_methods import APLasso
from gxgbench_methods.base.path_step import PathStep
from gxgbench_methods.solvers.likelihoods import compute_saturated_loss
from gxgbench_scenarios import Wu

OBJECTIVE_TOLERANCE = 1e-9


def compute_objective_differences(method: APLasso, peer: Method) -> np.ndarray:
    """Return the objective of `method` minus that of `peer` at each lambda, relative to the null deviance."""
    design = method.design_

    def compute_objective(step: PathStep) -> float:
        return step.compute_loss(design) + design.n * step.setting * np.abs(step.coefficients).sum()

    differences = []
    for step, peer_model in zip(method.steps_, peer.path_, strict=False):  # glmnet may end its path early
        # Every column is centered, so the optimal Gaussian intercept is the same for both.
        peer_step = PathStep(
            step.setting,
            list(peer_model),
            np.array(list(peer_model.values()), dtype=float),
            step.base_coefficients,
        )
        differences.append(compute_objective(step) - compute_objective(peer_step))
    return np.array(differences) / (design.null_fit.loss - compute_saturated_loss(design.outcome))


def compare_with_glmnet(family: str, gene_count: int) -> timing.Comparison:
    data = Wu(case=1, p=gene_count, family=family).draw(np.random.default_rng(0))
    peer = adapter("glmnet")(family=family, nfolds=0).fit(data.X, data.y)
    method = APLasso(family=family, lambdas=peer.details_["lambdas"])
    seconds = timing.measure_median_time(lambda: method.fit(data.X, data.y))
    differences = compute_objective_differences(method, peer)
    verdict = "as low or lower at all" if differences.max() <= OBJECTIVE_TOLERANCE else "HIGHER at some"
    note = f"{len(differences)} lambdas; objective {verdict} (at most {differences.max():.0e})"
    return timing.Comparison(
        f"{family} path, p = {gene_count}", "glmnet", peer.details_["seconds"], seconds, note
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Use 200 genes instead of 1,000.")
    gene_count = 200 if parser.parse_args().quick else 1000
    timing.print_comparisons([compare_with_glmnet(family, gene_count) for family in ("gaussian", "cox")])
    print("gxgbench's times include input validation and tuning, and glmnet's include building the matrix.")


if __name__ == "__main__":
    main()
