"""Check that with a permuted outcome no method beats `empty` on held-out samples, despite screening.

Each replicate is a new permutation and one split of it, prepared by the code behind `gxgbench compare`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import gxgbench
from gxgbench.analysis.real_data_scenario import RealData
from gxgbench.analysis.saved_dataset import save_dataset
from gxgbench_methods.screening import compute_score_statistics

METRIC_SIGNS = {"mse": -1, "rank_corr": 1, "auc": 1, "deviance": -1, "harrell_c": 1, "cstat": 1}
"""The factor that makes a higher score better."""
DEFAULT_METHODS = ("mainlasso", "aplasso", "iform", "ptensor")
READ_KEYWORDS = ("outcome", "time", "event", "genes")
SIMULATED_SHAPE = (120, 2001)
TEST_FRACTION = 0.25
SIGNIFICANCE_LEVEL = 0.05


class PermutedOutcome(RealData):
    def draw(self, rng: np.random.Generator) -> gxgbench.Data:
        return self.draw_split(rng.permutation(self.data.load_array("y")), rng)


def compute_gains_over_empty(results: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for metric, sign in METRIC_SIGNS.items():
        scores = results.pivot(index="replicate", columns="method", values=metric)
        baseline_scores = scores["empty"].fillna(0)  # a constant prediction has no rank correlation
        for method in scores.columns.drop("empty"):
            gains = (sign * (scores[method] - baseline_scores)).dropna()
            if len(gains) > 1:
                p_value = stats.ttest_1samp(gains, 0, alternative="greater").pvalue if gains.any() else 1.0
                rows.append((metric, method, len(gains), gains.mean(), gains.sem(), p_value))
    return pd.DataFrame(rows, columns=["score", "method", "n", "gain", "standard error", "p"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", help="A table. The default is 2,000 simulated genes.")
    for keyword in READ_KEYWORDS:
        parser.add_argument(f"--{keyword}")
    parser.add_argument("-m", dest="methods", action="append")
    parser.add_argument("--screen", type=int, default=30)
    parser.add_argument("-r", dest="permutations", type=int, default=100)
    parser.add_argument("--quick", action="store_true", help="Use 10 permutations.")
    arguments = parser.parse_args()
    if arguments.data:
        dataset = gxgbench.read_data(
            arguments.data, **{name: getattr(arguments, name) for name in READ_KEYWORDS}
        )
    else:
        dataset = gxgbench.read_data(
            pd.DataFrame(np.random.default_rng(0).normal(size=SIMULATED_SHAPE)), outcome=0
        )
    with tempfile.TemporaryDirectory() as data_directory, tempfile.TemporaryDirectory() as output_directory:
        scenario = PermutedOutcome(
            data=save_dataset(dataset, Path(data_directory)),
            genes=len(dataset.names),
            test_fraction=TEST_FRACTION,
            screen=arguments.screen,
            screen_function=compute_score_statistics,
        )
        results = gxgbench.run(
            scenarios=[scenario],
            methods=["empty", *(arguments.methods or DEFAULT_METHODS)],
            replicates=10 if arguments.quick else arguments.permutations,
            output=output_directory,
            jobs=1,
        )
    gains = compute_gains_over_empty(results)
    print(results["status"].value_counts().to_dict())
    print(gains.to_markdown(index=False, floatfmt=".3g"))
    has_significant_gain = gains["p"].min() < SIGNIFICANCE_LEVEL / len(gains)
    subject = "A method" if has_significant_gain else "No method"
    print(f"{subject} beats empty (one-sided t tests, Bonferroni at {SIGNIFICANCE_LEVEL}).")
    sys.exit(int(has_significant_gain))


if __name__ == "__main__":
    main()
