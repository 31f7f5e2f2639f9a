"""Print every method's rank of the true interaction in the GAMETES example files, with shuffled columns.

    python benchmarks/gametes.py DIRECTORY [-m METHOD]... [-o DIR]

DIRECTORY holds the GAMETES_*.tsv.gz files of EpistasisLab's scikit-rebate and PMLB.
"""

import argparse
import gzip
import itertools
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd
from tabulate import tabulate

import gxgbench
from gxgbench.base.terms import Term
from gxgbench.results.loader import open_results
from gxgbench_methods import register_methods

CONTROLS = ("oracle", "empty")


def build_scenario_entry(path: Path) -> dict:
    """Return the scenario for `path`. Its last column is the outcome, and true SNPs match P1 or M0P0."""
    with gzip.open(path, "rt") as stream:
        *snps, outcome = stream.readline().split()
    truth = "*".join(name for name in snps if re.fullmatch(r"(M\d+)?P\d+", name))
    label = (
        re.sub(r"GAMETES_Epistasis_|_a_20s.*|_EDM.*", "", path.name).replace("_", " ").replace(" Way", "-Way")
    )
    return {
        "name": "declared",
        "file": path,
        "outcome": outcome,
        "truth": truth,
        "test_fraction": 0,
        "label": label,
    }


def format_ranks(true_term: Term, ranking: list[Term]) -> str:
    """Return the rank of `true_term` and the number of genes ranked until all its SNPs are."""
    genes = list(dict.fromkeys(itertools.chain(*ranking)))
    term_rank = ranking.index(true_term) + 1 if true_term in ranking else "-"
    gene_rank = max(map(genes.index, true_term)) + 1 if set(true_term) <= set(genes) else "-"
    return f"{term_rank} ({gene_rank})"


def build_rank_table(output_directory: Path) -> pd.DataFrame:
    columns: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with open_results(output_directory) as results:
        for cell in results.cells:
            if (fit := results.load_fit(cell, 0)) is None:
                columns[cell.scenario][cell.method] = next(results.iterate_rows(cell)).status
            else:
                [true_term] = results.load_target(cell, 0).truth.terms
                columns[cell.scenario][cell.method] = format_ranks(true_term, list(fit.ranking))
    return pd.DataFrame(columns).sort_index().sort_index(axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument(
        "-m", "--method", action="append", help="The default is all methods but the controls."
    )
    parser.add_argument("-o", "--output", type=Path, default=Path("results/gametes"))
    parser.add_argument("-j", "--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=120, help="The time limit of one fit in seconds.")
    arguments = parser.parse_args()
    if not (paths := sorted(arguments.directory.glob("GAMETES_*.tsv.gz"))):
        parser.error(f"{arguments.directory} holds no GAMETES_*.tsv.gz file.")

    gxgbench.run(
        scenarios=list(map(build_scenario_entry, paths)),
        methods=arguments.method or [name for name in register_methods() if name not in CONTROLS],
        replicates=1,
        timeout=arguments.timeout,
        jobs=arguments.jobs,
        output=arguments.output,
    )
    print(tabulate(build_rank_table(arguments.output), "keys", tablefmt="github"))
    print("\nEach cell is the rank of the true term and the number of genes ranked until all its SNPs are.")
    print("A dash means that the stored ranking does not contain it.")


if __name__ == "__main__":
    main()
