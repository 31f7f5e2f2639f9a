"""Time every method, family, gene type and size, and every command, and print the tables in Markdown.

    python benchmarks/everything.py [PART ...] [-m METHOD]... [--size SIZE]... [--csv FILE]

The real genes come from the directory that GXGBENCH_DATA names, and are omitted if it is not set.
"""

import timing  # isort: skip  # noqa: F401

import argparse
import os
from pathlib import Path

import every_command
import every_method

from gxgbench_methods import register_methods

PARTS = ("methods", "commands", "cores", "wu2018")


def main() -> None:
    data_directory = Path(os.environ["GXGBENCH_DATA"]) if "GXGBENCH_DATA" in os.environ else None
    sizes = [*every_method.SIZES, *([every_method.REAL_GENES] if data_directory else [])]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="The tables to print. The default is all.")
    parser.add_argument("-m", "--method", action="append", choices=register_methods(), metavar="METHOD")
    parser.add_argument("--size", action="append", choices=sizes)
    parser.add_argument("-j", "--jobs", type=int, default=2, help="Concurrent fits, on one core each.")
    parser.add_argument("--timeout", type=float, default=120, help="The time limit of one fit in seconds.")
    parser.add_argument("--csv", type=Path, help="A file for the measurements of every fit.")
    arguments = parser.parse_args()
    parts = arguments.parts or PARTS

    if "methods" in parts:
        methods = arguments.method or list(register_methods())
        measurements = every_method.measure_methods(
            methods, arguments.size or sizes, data_directory, arguments.jobs, arguments.timeout
        )
        if arguments.csv:
            measurements.to_csv(arguments.csv, index=False, float_format="%.3g")
        table = every_method.summarize_measurements(measurements, arguments.timeout)
        print(table.to_markdown(disable_numparse=True), end="\n\n")
    if "commands" in parts:
        print(every_command.time_operations().to_markdown(floatfmt=".2f").replace("nan", "   "), end="\n\n")
    if "cores" in parts:
        table = every_command.time_second_worker(replicates=300, repeat_count=3)
        print(table.to_markdown(floatfmt=".2f"), end="\n\n")
    if "wu2018" in parts:
        print(every_command.project_wu_study_hours().rename("hours").to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
