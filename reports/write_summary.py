"""Write a study's summary.csv from the output directories of its runs. Nothing is refitted."""

import argparse
from pathlib import Path

import pandas as pd

import gxgbench

KEY_COLUMNS = ["run", "scenario", "method"]
FLOAT_FORMAT = "%.4g"


def pivot_scores(summary: pd.DataFrame) -> pd.DataFrame:
    """Convert `summary`, which has one row for each score, into one row for each run, scenario and method.

    A metric gives the columns `NAME` and `NAME_se`, and `NAME_n` if some of its scores are missing.
    """
    summary = summary.dropna(subset="mean").set_index(KEY_COLUMNS)
    table = summary.groupby(KEY_COLUMNS, sort=False)[["n"]].max()
    for metric, scores in summary.groupby("score", sort=False):
        table[metric] = scores["mean"]
        table[f"{metric}_se"] = scores["se"]
        if (scores["n"] != table["n"].reindex(scores.index)).any():
            table[f"{metric}_n"] = scores["n"]
    return table.reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "directories", nargs="+", type=Path, help="Output directories. Their names label the runs."
    )
    parser.add_argument("-o", "--output", type=Path, required=True, help="The CSV file to write.")
    arguments = parser.parse_args()
    summary = pd.concat(
        gxgbench.report(directory, ()).assign(run=directory.name) for directory in arguments.directories
    )
    # Timings are reported in docs/speed.md only. A fit to all samples has no standard error.
    table = pivot_scores(summary[(summary["score"] != "seconds") & (summary["n"] > 1)])
    table.to_csv(arguments.output, index=False, float_format=FLOAT_FORMAT)


if __name__ == "__main__":
    main()
