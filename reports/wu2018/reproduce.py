"""Run Wu et al.'s simulations under two tuning rules, and rewrite the README's table."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

import gxgbench
from gxgbench.study.config import Study, load_study
from reports.reproduction import compare_with_published, format_estimate, write_table

README = Path(__file__).with_name("README.md")
STUDY = load_study("wu2018")
PARAMS_BY_RULE = {"ebic": {}, "bic": {"tuning": "bic", "refit": False}}
CASE_1 = "wu:case=1,p=500"
CASE_2 = "wu:case=2,p=1000"
OTHER_PATTERNS = ("bipartite", "ring", "random")
OTHER_PATTERN_REPLICATES = 40
PUBLISHED_VALUES = {  # in the order of STUDY.methods
    (CASE_2, "tp30_int"): (2.3, 4.1, 6.7, 2.1, 9.7),
    (CASE_2, "fp_int"): (129.4, 2.4, 2.3, 1.5, 3.5),
    (CASE_1, "mse"): (23.12, 10.69, 6.24, 10.59, 2.54),
    (CASE_1, "rank_corr"): (0.67, 0.79, 0.86, 0.81, 0.90),
}


def set_method_params(study: Study, params: dict) -> Study:
    """Return `study` with `params` set on every method, under the methods' plain names."""

    def build_entries(names: list[str]) -> list[dict]:
        return [{"name": name, "label": name, **params} for name in names]

    scenarios = [
        entry | {"methods": build_entries(entry["methods"])}
        if isinstance(entry, dict) and "methods" in entry
        else entry
        for entry in study.scenarios
    ]
    return load_study(study, methods=build_entries(study.methods), scenarios=scenarios)


def run_each_rule(study: Study, output_directory: Path) -> list[pd.DataFrame]:
    tables = [
        gxgbench.run(set_method_params(study, params), output=output_directory / rule, progress=True)
        for rule, params in PARAMS_BY_RULE.items()
    ]
    if any((table.status != "ok").any() for table in tables):
        raise SystemExit(f"A task failed: see results.csv under {output_directory}.")
    return tables


def build_comparison_rows(tables: list[pd.DataFrame]) -> Iterator[list[str]]:
    for (scenario, metric), published_values in PUBLISHED_VALUES.items():
        for method, published_value in zip(STUDY.methods, published_values, strict=True):
            row = [f"Case {'I' if scenario == CASE_1 else 'II'}, `{metric}`", method, f"{published_value}"]
            for table in tables:
                scores = table.loc[(table.scenario == scenario) & (table.method == method), metric]
                row += [format_estimate(scores), compare_with_published(scores, published_value)]
            yield row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("results/wu2018"), help="The output directory."
    )
    parser.add_argument(
        "-r", "--replicates", type=int, default=80, help="The replicates of the 33 scenarios."
    )
    arguments = parser.parse_args()

    pattern_scenarios = [
        {"name": "wu", "case": 2, "p": 1000, "pattern": pattern, "replicates": OTHER_PATTERN_REPLICATES}
        for pattern in OTHER_PATTERNS
    ]
    tables = run_each_rule(
        load_study(STUDY, scenarios=[CASE_1, CASE_2, *pattern_scenarios]), arguments.output
    )
    header = ("score", "method", "paper", "EBIC on refits", "verdict", "BIC, no refit", "verdict")
    write_table(README, "published", header, build_comparison_rows(tables))
    run_each_rule(load_study(STUDY, replicates=arguments.replicates), arguments.output)


if __name__ == "__main__":
    main()
