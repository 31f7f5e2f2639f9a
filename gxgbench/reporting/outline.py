"""The selection and order of the sections of a report."""

from gxgbench.base.metric import MAINS_CRITERION, SELECTION_CRITERION
from gxgbench.rendering.document import Block, Document, Section, Text
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.sections import difference_tables, score_figures, score_tables
from gxgbench.reporting.sections.findings import build_findings, build_warnings
from gxgbench.reporting.sections.parameter_sweeps import build_sweep_figures
from gxgbench.reporting.sections.precision_recall import build_precision_recall_blocks
from gxgbench.reporting.sections.provenance import build_design_section
from gxgbench.reporting.sections.ranking_tables import build_ranking_tables
from gxgbench.reporting.sections.task_statuses import build_tasks_section
from gxgbench.results.view import Results
from gxgbench.utils.text import format_count

_DEFAULT_TITLE = "Comparison of methods"
_MIN_HEAD_TO_HEAD_SCENARIOS = 4
_MIN_HEAD_TO_HEAD_METHODS = 3
_UNPLOTTED_CRITERIA = (SELECTION_CRITERION, MAINS_CRITERION)
"""The criteria that have distribution and sweep figures only if they are first, to keep reports short."""


def build_document(results: Results, comparison: Comparison) -> Document:
    """Build the report on `results` from the statistics in `comparison`. Empty sections are omitted."""
    study = comparison.study
    real_data_sections = _build_real_data_sections(results, comparison)
    if comparison.criteria or not real_data_sections:
        leading_sections = _build_comparison_sections(results, comparison)
    else:
        leading_sections = [Section("Warnings", build_warnings(study))]
    sections = [
        *leading_sections,
        *real_data_sections,
        build_tasks_section(study),
        build_design_section(study, comparison.runs),
    ]
    title = next((run["title"] for run in reversed(comparison.runs) if run["title"]), _DEFAULT_TITLE)
    counts = [
        format_count(len(study.methods), "method"),
        format_count(len(study.scenarios), "scenario"),
        format_count(sum(cell.counts.status_counts.total() for cell in study.cells), "task"),
    ]
    return Document(title, ", ".join(counts), [section for section in sections if section.blocks])


def _build_real_data_sections(results: Results, comparison: Comparison) -> list[Section]:
    """Build the sections on the real data sets in `results`, if `comparison` has any."""
    scenarios = [scenario for scenario in comparison.study.scenarios.values() if scenario.is_real_data]
    if not scenarios:
        return []
    # This module imports scipy.optimize and scipy.sparse, which reports on simulations do not need.
    from gxgbench.reporting.sections.real_data import build_real_data_sections

    return build_real_data_sections(results, scenarios, comparison.line_styles)


def _build_comparison_sections(results: Results, comparison: Comparison) -> list[Section]:
    """Build the sections that present the scores and tests of `comparison`, and the fits of `results`."""
    plotted_criteria = comparison.criteria[:1] + [
        criterion for criterion in comparison.criteria[1:] if criterion.name not in _UNPLOTTED_CRITERIA
    ]
    findings = Section("Findings", build_findings(comparison) + build_warnings(comparison.study))
    differences = Section("Paired differences")
    distributions = Section("Distributions")
    time = Section("Time")
    findings.blocks.extend(build_ranking_tables(comparison))
    if not comparison.ranking.ranked_rows.empty:
        time.blocks.append(score_figures.build_time_figure(comparison))
    if any(cell.counts.fit_count > 1 for cell in comparison.study.cells):
        differences.blocks = _build_difference_blocks(comparison)
        distributions.blocks = [
            score_figures.build_distribution_figure(comparison, criterion) for criterion in plotted_criteria
        ]
    return [
        findings,
        Section("Scores", list(score_tables.build_score_tables(comparison))),
        Section("Power at equal error", build_precision_recall_blocks(results, comparison)),
        differences,
        Section("Model size", list(score_figures.build_curve_figures(comparison))),
        distributions,
        Section("Sweeps", list(build_sweep_figures(comparison, plotted_criteria))),
        time,
    ]


def _build_difference_blocks(comparison: Comparison) -> list[Block]:
    """Build the tables of the paired differences in `comparison`, and a figure for the first criterion."""
    criteria = [
        criterion for criterion in comparison.criteria if comparison.get_differences_from_best(criterion)
    ]
    if not criteria:
        return []
    introduction = (
        "All methods receive the same data, so differences are paired by replicate. "
        "The best method of a scenario is the one with the best mean."
    )
    if any(scenario.split_overlap for scenario in comparison.study.scenarios.values()):
        introduction += (
            " The splits of one data set overlap, so standard errors and intervals are widened (Nadeau and "
            "Bengio, 2003), and a small difference is not significant with any number of splits."
        )
    blocks: list[Block] = [Text(introduction), score_figures.build_difference_figure(comparison, criteria[0])]
    for criterion in criteria:
        blocks.append(difference_tables.build_difference_table(comparison, criterion))
        if (
            len(criterion.metric_by_scenario) >= _MIN_HEAD_TO_HEAD_SCENARIOS
            and len(comparison.ranking.table) >= _MIN_HEAD_TO_HEAD_METHODS
        ):
            blocks.append(difference_tables.build_head_to_head_table(comparison, criterion))
    return blocks
