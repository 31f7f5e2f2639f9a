"""Time `epistasis` and `boost` against PLINK 1.9, and `mdr` against scikit-mdr, on one thread each.

    python benchmarks/pairwise.py [--quick] [--mdr-python VENV/bin/python]

PLINK's time is that of its process, which includes reading a 1 MB file. gxgbench's is that of `fit`.
"""

import timing  # isort: skip

import argparse
import math
from itertools import combinations

import numpy as np
from pairwise_peers import run_plink, run_scikit_mdr

from gxgbench_methods import MDR, Boost, Epistasis

SAMPLE_COUNT = 2000
COMPARED_PAIR_COUNT = 100


def compare_with_plink(
    task: str, method: Epistasis | Boost, X: np.ndarray, y: np.ndarray, flags: str
) -> timing.Comparison:
    is_slow = isinstance(method, Epistasis) and len(set(y)) == 2
    peer_seconds, peer_table = run_plink(X, y, flags, repeat_count=1 if is_slow else 3)
    seconds = timing.measure_median_time(lambda: method.fit(X, y))
    if isinstance(method, Boost):  # make PLINK report enough pairs to compare, and rank pairs as it does
        _, peer_table = run_plink(X, y, f"{flags} --epi1 1e-4")
        method = Boost(guard=False).fit(X, y)
    top_pairs = peer_table.nsmallest(COMPARED_PAIR_COUNT, "P")
    statistics = dict(zip(method.ranking_, method.tests_["statistic"], strict=True))
    relative_errors = [
        abs(statistics[first, second] / peer_statistic - 1)
        for first, second, peer_statistic in top_pairs[["SNP1", "SNP2", "STAT"]].to_numpy()
        if (first, second) in statistics
    ]
    note = (
        f"{len(relative_errors)} of its top {len(top_pairs)} pairs ranked; "
        f"statistics within {max(relative_errors, default=math.nan):.0e}"
    )
    return timing.Comparison(task, f"PLINK {flags}", peer_seconds, seconds, note)


def compare_with_scikit_mdr(
    task: str, python: str, X: np.ndarray, y: np.ndarray, order: int
) -> timing.Comparison:
    """`MDR` also scores all smaller terms and 39 permutations of the outcome, unlike the peer."""
    terms = list(combinations(range(X.shape[1]), order))
    peer_seconds, peer_scores = run_scikit_mdr(python, X, y, terms)
    method = MDR(order=order)
    seconds = timing.measure_median_time(lambda: method.fit(X, y))
    relative_errors = [
        abs(method.statistics_[term] / peer_score - 1)
        for term, peer_score in zip(terms, peer_scores, strict=True)
        if term in method.statistics_
    ]
    note = f"{len(relative_errors)} scores within {max(relative_errors, default=math.nan):.0e}"
    return timing.Comparison(task, "scikit-mdr", peer_seconds, seconds, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="Use 500 SNPs instead of 2,000.")
    parser.add_argument(
        "--mdr-python", help="An interpreter that has scikit-mdr. Without it, mdr is omitted."
    )
    arguments = parser.parse_args()
    snp_count = 500 if arguments.quick else 2000
    mdr_snp_counts = {2: 40, 3: 10} if arguments.quick else {2: 100, 3: 25}
    rng = np.random.default_rng(1)
    X = rng.binomial(2, rng.uniform(0.05, 0.5, snp_count), (SAMPLE_COUNT, snp_count)).astype(float)
    eta = 0.3 * (X[:, :2] - X[:, :2].mean(axis=0)).prod(axis=1) + 0.2 * X[:, 2]
    trait = eta + rng.normal(size=SAMPLE_COUNT)
    status = (eta > rng.logistic(size=SAMPLE_COUNT)).astype(float)
    outcomes = {"case-control": status, "quantitative": trait}

    comparisons = [
        compare_with_plink(f"epistasis, {name}", Epistasis(), X, y, "--epistasis")
        for name, y in outcomes.items()
    ]
    comparisons.append(compare_with_plink("boost", Boost(), X, status, "--fast-epistasis boost"))
    if arguments.mdr_python:
        comparisons += [
            compare_with_scikit_mdr(
                f"mdr, {name}, {order}-way, {count} SNPs", arguments.mdr_python, X[:, :count], y, order
            )
            for name, y in outcomes.items()
            for order, count in mdr_snp_counts.items()
        ]
    mdr_seconds = timing.measure_median_time(lambda: MDR(order=2).fit(X, status), repeat_count=1)
    print(f"{SAMPLE_COUNT} samples, {snp_count} SNPs; mdr, 2-way, on all of them: {mdr_seconds:.3g} s\n")
    timing.print_comparisons(comparisons)


if __name__ == "__main__":
    main()
