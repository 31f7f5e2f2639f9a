"""The section on the design of a study: its methods, scenarios, commands and software versions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from gxgbench.rendering.document import Block, Bullets, Code, Section, Table, Text
from gxgbench.reporting.score_arrays import StudyResults
from gxgbench.reporting.sections.task_statuses import MAX_EXPANDED_SCENARIOS
from gxgbench.study.spec_parser import format_spec
from gxgbench.utils.text import format_list

_MAX_NOTES = 12
_MAX_LISTED_TUNING_RULES = 4


def build_design_section(study: StudyResults, runs: Sequence[Mapping[str, Any]]) -> Section:
    """Build the section on the design of `study` and on the provenance records `runs`, oldest first."""
    blocks: list[Block] = [_build_methods_table(study), _build_scenarios_table(study)]
    notes = _deduplicate_texts(
        f"{cell.scenario}: {note}" for cell in study.cells for note, _ in cell.note_counts.most_common(1)
    )
    if notes:
        blocks.append(Text("Notes on the data. The file results.csv has the notes of each replicate."))
        blocks.append(Bullets(notes[:_MAX_NOTES]))
    # A command that ran several times is listed at its last occurrence.
    if commands := _deduplicate_texts(run["command"] for run in reversed(runs) if run["command"]):
        blocks += [Text("To repeat the study:"), Code("\n".join(reversed(commands)))]
    if not all(run["command"] for run in runs):
        blocks.append(
            Text("A run was started from Python with arguments that have no command-line equivalent.")
        )
    blocks.append(_build_provenance_table(runs))
    return Section("Design and provenance", blocks)


def _deduplicate_texts(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _build_provenance_table(runs: Sequence[Mapping[str, Any]]) -> Table:
    """Build the table of the start times, machines and software versions of `runs`."""
    start_times = [run["started"] for run in runs]
    values_by_item = {
        "Started": [min(start_times), max(start_times)],
        "Machine": [f"{run['machine']}, jobs={run['jobs']}" for run in runs],
        "Software": [f"{name} {version}" for run in runs for name, version in run["versions"].items()],
        "Plugin files": [plugin for run in runs for plugin in run["plugins"]],
        "Timeout": [f"{run['timeout']:g} s" for run in runs if run["timeout"]],
    }
    rows = [
        [item, "; ".join(_deduplicate_texts(values))] for item, values in values_by_item.items() if values
    ]
    return Table("provenance", "Provenance", ["Item", "Value"], rows, text_column_count=2)


def _build_methods_table(study: StudyResults) -> Table:
    """Build the table of the methods of `study`, with their fit counts over all scenarios."""
    model_sizes = sorted({description["model_size"] for description in study.metrics.values()} - {None})
    rows = []
    for method in study.methods:
        cells = [cell for cell in study.cells if cell.method == method]
        specs = (format_spec(cell.design["method_name"], cell.design["method_params"]) for cell in cells)
        tuning_counts: Counter[str] = sum((cell.tuning_counts for cell in cells), Counter())
        tuning_rules = [rule for rule, _ in tuning_counts.most_common()]
        rows.append(
            [
                f"{method} (control)" if method in study.controls else method,
                "; ".join(_deduplicate_texts(specs)),
                cells[0].design["method_description"],
                format_list(tuning_rules, _MAX_LISTED_TUNING_RULES) or "not stated",
                str(sum(cell.counts.fit_count for cell in cells)),
                str(sum(cell.counts.unconverged_count for cell in cells)),
                *(str(sum(cell.counts.count_short_fits(size) for cell in cells)) for size in model_sizes),
            ]
        )
    text_columns = ["Method", "Specification", "Description", "Tuning rule"]
    count_columns = ["Fits", "Not converged", *(f"Fewer than {size} terms" for size in model_sizes)]
    return Table(
        "methods",
        "Methods, with their fits over all scenarios",
        text_columns + count_columns,
        rows,
        text_column_count=len(text_columns),
    )


def _build_scenarios_table(study: StudyResults) -> Table:
    """Build the table of the scenarios of `study`. Parameters with only one value are listed in the note."""
    distinct_values = defaultdict(set)
    for scenario in study.scenarios.values():
        for name, value in scenario.design["scenario_params"].items():
            distinct_values[name].add(value)
    shared_params = {}
    if len(study.scenarios) > 1:
        shared_params = {name: values.pop() for name, values in distinct_values.items() if len(values) == 1}
    rows = []
    for label, scenario in study.scenarios.items():
        design = scenario.design
        params = {
            name: value for name, value in design["scenario_params"].items() if name not in shared_params
        }
        method_seeds = _deduplicate_texts(str(cell.design["method_seed"]) for cell in scenario.cells.values())
        rows.append(
            [
                label,
                design["scenario_name"],
                _format_params(params),
                str(design["seed"]),
                ", ".join(method_seeds),
            ]
        )
    shared_text = _format_params(shared_params)
    return Table(
        "scenarios",
        "Scenarios",
        ["Scenario", "Generator", "Parameters", "Data seed", "Method seed"],
        rows,
        note=f"In all scenarios that have these parameters: {shared_text}." if shared_text else "",
        text_column_count=3,
        is_collapsed=len(rows) > MAX_EXPANDED_SCENARIOS,
    )


def _format_params(params: Mapping[str, Any]) -> str:
    """Format `params` as `name=value` pairs, omitting those that are None."""
    return ", ".join(f"{name}={value}" for name, value in params.items() if value is not None)
