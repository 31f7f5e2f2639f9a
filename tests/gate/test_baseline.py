"""Reading and writing the baseline file."""

import json
import os
from pathlib import Path

import pytest

from gxgbench import InputError
from gxgbench.gate.baseline import read_baseline, write_baseline
from tests.gate.records import MEAN_SQUARED_ERRORS, TRUE_POSITIVE_COUNTS, create_baseline

BASELINE_PATH = Path("baseline.json")


def get_cell_content(content):
    return content["scenarios"]["toy"]["methods"]["method"]


def test_baseline_round_trips_with_one_line_per_metric():
    baseline = create_baseline(
        unscored_statuses={0: "error"}, tp_int=[None, *TRUE_POSITIVE_COUNTS[1:]], mse=MEAN_SQUARED_ERRORS
    )
    write_baseline(baseline, BASELINE_PATH)
    lines = [line.strip() for line in BASELINE_PATH.read_text().splitlines()]
    assert '"tp_int": {"mean": 3, "values": [null, 3, 3, 3, 3, 3, 3, 3, 3, 3]},' in lines
    assert read_baseline(BASELINE_PATH) == baseline


@pytest.mark.parametrize(
    ("corrupt_content", "expected_message"),
    [
        (lambda content: content.update(version=2), "format version 2"),
        (lambda content: content.update(scenarios={}), "no score"),
        (lambda content: content.update(directions={}), "'mse' has no direction"),
        (lambda content: content.update(tolerances={"mse": "-1"}), "Invalid tolerance='-1'"),
        (lambda content: content.update(seed="text"), "invalid at seed: expected a valid integer"),
        (
            lambda content: get_cell_content(content).update(replicates=3),
            "toy / methods / method: 'mse' has 10 values, but 'replicates' is 3",
        ),
        (lambda content: get_cell_content(content).update(random=True), "'seeds' is below 2"),
        (lambda content: get_cell_content(content).update(seeds=0), "at .* / method / seeds"),
        (lambda content: content.clear(), "not a gxgbench baseline: its key 'format'"),
    ],
)
def test_invalid_baseline_is_rejected_with_its_cause(corrupt_content, expected_message):
    write_baseline(create_baseline(mse=MEAN_SQUARED_ERRORS), BASELINE_PATH)
    content = json.loads(BASELINE_PATH.read_text())
    corrupt_content(content)
    BASELINE_PATH.write_text(json.dumps(content))
    with pytest.raises(InputError, match=expected_message):
        read_baseline(BASELINE_PATH)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"{\n<<<<<<< HEAD\n", "not valid JSON.*line 2"),
        (b"\xff\xfe", "not valid JSON in UTF-8"),
        (b"[" * 33 + b"]" * 33, "^'baseline.json' exceeds the nesting limit of 32 levels.$"),
    ],
)
def test_unparsable_baseline_is_rejected_with_its_cause(content, expected_message):
    BASELINE_PATH.write_bytes(content)
    with pytest.raises(InputError, match=expected_message):
        read_baseline(BASELINE_PATH)


def test_oversized_baseline_is_rejected():
    BASELINE_PATH.touch()
    os.truncate(BASELINE_PATH, 256_000_001)
    with pytest.raises(InputError, match="size limit of 256 MB"):
        read_baseline(BASELINE_PATH)
