"""Run the R packages logicFS and LogicReg on the study's data sets, where it differs from the paper."""

import math
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from gxgbench import Data, Method
from gxgbench.base.terms import Term
from gxgbench.r.plugin import adapter, r_method
from gxgbench_methods import LogicFS, MCLogic
from reports.reproduction import draw_data, format_estimate, format_proportion, write_table
from reports.schwender2008.reproduce import README, STUDY, get_true_triple

PEER_PATH = Path(__file__).parents[2] / "benchmarks/logic_peer.R"
CHAIN_SAMPLE_COUNT = 632
ANNEALING_ITERATIONS = 50_000
CHAIN_ITERATIONS = 500_000

type Measurements = dict[str, float | bool]


def draw_simulation(simulation: int, replicate: int) -> Data:
    """Simulation 1 repeats the methods on one data set, and Simulation 2 draws a new one for each run."""
    return draw_data(f"schwender{simulation}", STUDY.seed, 0 if simulation == 1 else replicate)


def measure_importances(method: Method, true_terms: set[Term], triple: Term) -> Measurements:
    """Summarize the importances of `method` by set of SNPs, each at its most important implicant."""
    importances = method.importances_
    inner_pair_count = sum(importances.get(pair, 0) > 0 for pair in combinations(triple, 2))
    return {
        "true sets found": len(true_terms & set(importances)),
        "true sets rank first": set(list(importances)[: len(true_terms)]) == true_terms,
        "importance of the triple": importances.get(triple, 0),
        "pairs inside it with a positive importance": inner_pair_count,
        "distinct sets in one run": len(importances),
    }


def compare_logicfs(simulation: int, replicate: int, **params: int) -> list[Measurements]:
    """Return the measurements of `LogicFS`, then those of the R package at the same temperatures."""
    data = draw_simulation(simulation, replicate)
    params |= {"n_iter": ANNEALING_ITERATIONS, "random_state": replicate}
    method = LogicFS(n_jobs=1, **params).fit(data.X, data.y)
    start, end = map(math.log10, method.temperatures_)
    peer = adapter("logicFS")(start=start, end=end, **params).fit(data.X, data.y)
    return [measure_importances(fit, set(data.truth.terms), get_true_triple(data)) for fit in (method, peer)]


def compare_mclogic(simulation: int, replicate: int, **params: int) -> list[Measurements]:
    """Return the measurements of `MCLogic`, then those of LogicReg on the same samples."""
    data = draw_simulation(simulation, replicate)
    params |= {"n_iter": CHAIN_ITERATIONS, "random_state": replicate}
    sample_indices = np.random.default_rng(replicate).permutation(len(data.y))[:CHAIN_SAMPLE_COUNT]
    X, y = data.X[sample_indices], data.y[sample_indices]
    method = MCLogic(holdout=0, **params).fit(X, y)
    peer = r_method(PEER_PATH)(chain=True, **params).fit(X, y)
    triple = get_true_triple(data)
    has_visited_triple = any(set(triple) <= set(tree) for model in method.visits_ for tree in model)
    return [
        {"the triple's SNPs ever share a tree": value}
        for value in (has_visited_triple, triple in peer.ranking_)
    ]


def build_table_rows() -> Iterator[list[str]]:
    for label, compare_methods, simulation, run_count, params in (
        ("1, logicFS, 1 tree", compare_logicfs, 1, 4, {"n_bootstrap": 100, "n_trees": 1, "max_leaves": 20}),
        ("1, MC, 3 trees", compare_mclogic, 1, 6, {"n_trees": 3, "max_leaves": 20}),
        ("2, logicFS, 1 tree", compare_logicfs, 2, 20, {"n_bootstrap": 50, "n_trees": 1, "max_leaves": 6}),
        ("2, logicFS, 2 trees", compare_logicfs, 2, 10, {"n_bootstrap": 50, "n_trees": 2, "max_leaves": 8}),
        ("2, MC, 2 trees", compare_mclogic, 2, 20, {"n_trees": 2, "max_leaves": 8}),
    ):
        runs = Parallel(-1)(delayed(compare_methods)(simulation, run, **params) for run in range(run_count))
        leading_cells = [label, str(run_count)]
        for quantity, first_value in runs[0][0].items():
            format_values = format_proportion if isinstance(first_value, bool) else format_estimate
            cells = [format_values([run[quantity] for run in side]) for side in zip(*runs, strict=True)]
            yield [*leading_cells, quantity, *cells]
            leading_cells = ["", ""]


if __name__ == "__main__":
    write_table(README, "R", ("simulation and method", "runs", "", "ours", "R"), build_table_rows())
