import numpy as np
import pandas as pd
import pytest

import gxgbench
from gxgbench.rendering.document import Figure, Table, Text
from gxgbench.reporting.comparison import Comparison
from gxgbench.reporting.outline import build_document
from gxgbench.results.loader import open_results

METHODS = ["iform", "twostage"]


@pytest.fixture(scope="module")
def report_contents(tmp_path_factory):
    """The scenario labels and the sections by title of a report on two data sets in one output directory."""
    directory = tmp_path_factory.mktemp("real_data")
    rng = np.random.default_rng(0)
    for name, gene_count in (("north", 4), ("south", 5)):
        frame = pd.DataFrame(rng.normal(size=(80, gene_count))).add_prefix(f"{name}_gene")
        first, second = frame.to_numpy().T[:2]
        frame["y"] = first + second + 2 * first * second + 0.1 * rng.normal(size=len(frame))
        path = directory / f"{name}.csv"
        frame.to_csv(path, index=False)
        options = {"outcome": "y", "methods": METHODS, "output": directory / "output", "jobs": 1}
        gxgbench.compare(path, splits=2, **options)
        gxgbench.fit(path, **options)
    with open_results(directory / "output") as results:
        document = build_document(results, Comparison(results))
        labels = {cell.scenario for cell in results.cells}
    return labels, {section.title: section.blocks for section in document.sections}


@pytest.mark.parametrize("title", ["Selected terms", "Interaction network", "Stability"])
def test_real_data_captions_name_their_scenario(report_contents, title):
    _, sections = report_contents
    blocks = [block for block in sections[title] if isinstance(block, Table | Figure)]
    data_sets = []
    for block in blocks:
        [data_set] = [name for name in ("north", "south") if f" on {name}" in block.caption]
        assert data_set in block.name
        data_sets.append(data_set)
    assert set(data_sets) == {"north", "south"}


def test_data_summaries_name_their_scenarios(report_contents):
    labels, sections = report_contents
    named_labels = []
    for heading, summary in zip(sections["Data"][::2], sections["Data"][1::2], strict=True):
        assert isinstance(heading, Text)
        for label in heading.text.removeprefix("Data of ").removesuffix(":").split("; "):
            assert f"{label.split()[0]}.csv" in " ".join(summary.items)
            named_labels.append(label)
    assert sorted(named_labels) == sorted(labels)


def test_aggregate_blocks_name_their_real_data_scenarios(report_contents):
    _, sections = report_contents
    assert sections["Findings"][-1].note.endswith("Real data: north; south.")
    assert sections["Time"][0].caption.endswith("Real data: north; south.")


def test_real_data_sets_form_no_sweep(report_contents):
    _, sections = report_contents
    assert "Sweeps" not in sections
