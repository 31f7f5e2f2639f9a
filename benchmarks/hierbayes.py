"""Time a complete HierBayes fit against glmnet's path on the explicit matrix of all products."""

import timing  # isort: skip

import argparse

import numpy as np

from gxgbench.r.plugin import adapter
from gxgbench_methods import HierBayes, Oracle
from gxgbench_scenarios import Wu

MODEL_SIZE = 30
CASES_AND_GENE_TYPES = ((1, "expression"), (2, "expression"), (1, "snp"))


def compare_with_glmnet(case: int, gene_type: str, gene_count: int) -> timing.Comparison:
    data = Wu(case=case, genes=gene_type, p=gene_count).draw(np.random.default_rng(0))
    peer = adapter("glmnet")(nfolds=0).fit(data.X, data.y)
    method = HierBayes()
    seconds = timing.measure_median_time(lambda: method.fit(data.X, data.y))
    oracle = Oracle(truth=data.truth.terms).fit(data.X, data.y)
    mse, oracle_mse = (np.mean((model.predict(data.X_test) - data.y_test) ** 2) for model in (method, oracle))
    true_terms = set(data.truth.terms)
    true_positive_count = len(true_terms & set(method.ranking_[:MODEL_SIZE]))
    peer_true_positive_count = max(len(true_terms & set(model)) for model in peer.path_)
    note = (
        f"of {len(true_terms)} true terms, {true_positive_count} are in the first {MODEL_SIZE} and at most "
        f"{peer_true_positive_count} on glmnet's path; test MSE {mse:.2f} (oracle {oracle_mse:.2f})"
    )
    task = f"case {case}, {gene_type}, p = {gene_count}"
    return timing.Comparison(task, "glmnet", peer.details_["seconds"], seconds, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Use 300 genes instead of 1,000.")
    gene_count = 300 if parser.parse_args().quick else 1000
    timing.print_comparisons([compare_with_glmnet(*setting, gene_count) for setting in CASES_AND_GENE_TYPES])
    print("glmnet's times include building the matrix, but no tuning.")


if __name__ == "__main__":
    main()
