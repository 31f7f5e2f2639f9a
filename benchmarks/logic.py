"""Time logicFS and MC logic regression against the R packages logicFS and LogicReg, on one core.

The data are Simulation 2 of Schwender and Ickstadt, with 1,000 samples and 50 SNPs. Both sides get the same
iterations, temperatures and limit of 8 leaves. gxgbench's times include the greedy search after each
annealing run, the importances and the selection.
"""

import timing  # isort: skip

import argparse
import math
from pathlib import Path

import numpy as np
from scipy import stats

from gxgbench import Data
from gxgbench.r.plugin import adapter, r_method
from gxgbench_methods import LogicFS, LogicRegression, MCLogic
from gxgbench_scenarios import Schwender2

PEER_PATH = Path(__file__).with_name("logic_peer.R")
MAX_LEAVES = 8
ANNEALING_ITERATIONS = 50_000
HOLDOUT_SAMPLE_COUNT = 582  # what MCLogic holds out by default when its chain is to see 1,000 samples
DUMMIES_PER_SNP = 2


def format_mean(values: list[float]) -> str:
    return f"{np.mean(values):.1f} +- {stats.sem(values):.1f}"


def compare_logicfs(data: Data, tree_count: int, bootstrap_count: int, seed_count: int) -> timing.Comparison:
    params = {"n_trees": tree_count, "n_iter": ANNEALING_ITERATIONS, "max_leaves": MAX_LEAVES}
    method = LogicFS(n_bootstrap=bootstrap_count, n_jobs=1, **params)
    seconds = timing.measure_median_time(lambda: method.fit(data.X, data.y))
    schedule = dict(zip(("start", "end"), map(math.log10, method.temperatures_), strict=True))
    peer = adapter("logicFS")(n_bootstrap=bootstrap_count, **params, **schedule).fit(data.X, data.y)

    # The two sides draw different bootstrap samples, so their searches are compared on all samples.
    scores = []
    peer_scores = []
    for seed in range(seed_count):
        scores.append(LogicRegression(size="max", random_state=seed, **params).fit(data.X, data.y).score_)
        peer_search = r_method(PEER_PATH)(random_state=seed, **params, **schedule)
        peer_scores.append(peer_search.fit(data.X, data.y).details_["score"])
    note = (
        f"{'errors' if tree_count == 1 else 'deviance'} {format_mean(scores)}, "
        f"peer {format_mean(peer_scores)}; "
        f"out-of-bag error {method.oob_error_:.3f}, peer {peer.details_['oob_error']:.3f}"
    )
    task = f"logicFS, {tree_count} tree(s), {bootstrap_count} bootstrap samples"
    return timing.Comparison(task, "logicFS", peer.details_["seconds"], seconds, note)


def compare_mclogic(data: Data, iteration_count: int) -> timing.Comparison:
    """The peer holds out no samples, so MCLogic gets those in addition to the 1,000 that both chains see."""
    X = np.vstack([data.X, data.X_test])
    y = np.concatenate([data.y, data.y_test])
    method = MCLogic(n_trees=3, max_leaves=MAX_LEAVES, n_iter=iteration_count)
    seconds = timing.measure_median_time(lambda: [method.fit(X, y), *map(method.frequencies, (1, 2, 3))])
    peer = r_method(PEER_PATH)(chain=True, n_trees=3, n_iter=iteration_count).fit(data.X, data.y)

    causal_snps = np.concatenate(data.truth.terms)
    frequencies = method.set_params(holdout=0).fit(data.X, data.y).frequencies(1)
    mean_frequency = np.mean([frequencies.get(f"x{column}", 0) for column in causal_snps])
    peer_frequencies = np.reshape(peer.details_["frequencies"], (-1, DUMMIES_PER_SNP)).sum(axis=1).clip(max=1)
    note = f"models with a true SNP {mean_frequency:.3f}, peer {peer_frequencies[causal_snps].mean():.3f}"
    task = f"MC logic regression, 3 trees, {iteration_count:,} iterations"
    return timing.Comparison(task, "LogicReg", peer.details_["seconds"], seconds, note)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="Use fewer bootstrap samples, seeds and iterations."
    )
    is_quick = parser.parse_args().quick
    bootstrap_count = 5 if is_quick else 40
    seed_count = 3 if is_quick else 20
    data = Schwender2(n_test=HOLDOUT_SAMPLE_COUNT).draw(np.random.default_rng(1))
    comparisons = [compare_logicfs(data, tree_count, bootstrap_count, seed_count) for tree_count in (1, 3)]
    timing.print_comparisons([*comparisons, compare_mclogic(data, 100_000 if is_quick else 500_000)])


if __name__ == "__main__":
    main()
