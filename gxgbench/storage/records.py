"""The records of the result store. The fields of `Cell` and `TaskRow` are its columns, in order."""

import json
from collections.abc import Collection
from typing import NamedTuple

FAILURE_STATUSES = ("error", "crashed", "timeout")

type Inputs = Collection[tuple[str, str]]
"""The name and fingerprint of each input that a scenario or a method has read."""


class Cell(NamedTuple):
    """One method on one scenario."""

    scenario: str
    method: str
    scenario_identity: str
    method_identity: str
    data_signature: str
    """The key of the scenario's data. Cells with the same key are paired by replicate."""
    signature: str
    """The key of the cell's tasks."""
    replicates: int
    """The number of replicates requested."""
    design: str
    """A JSON object with the names, parameters, seeds and code digests."""

    @property
    def requested_scenario(self) -> str:
        """The scenario's label in its study, before the store made it distinct."""
        return json.loads(self.design).get("scenario_label", self.scenario)

    @property
    def requested_method(self) -> str:
        """The method's label in its study, before the store made it distinct."""
        return json.loads(self.design).get("method_label", self.method)

    def get_data_request(self) -> tuple[str, int, bool]:
        """Return what determines the data, apart from the scenario's code and inputs."""
        design = json.loads(self.design)
        return self.scenario_identity, design["seed"], design["fixed_data"]

    def get_method_request(self) -> tuple[str, str, int, int]:
        """Return what determines the fits, apart from the data and the method's inputs."""
        design = json.loads(self.design)
        return self.method_identity, design["method_code"], design["method_seed"], design["stored_size"]


class TaskRow(NamedTuple):
    """The status and scores of one replicate of a cell."""

    signature: str
    replicate: int
    status: str
    seconds: float | None = None
    scores: str = "{}"
    """A JSON object that maps each metric to its score."""
    undefined: str = "{}"
    """A JSON object that maps each metric without a score to the reason."""
    metric_set: str = ""
    converged: bool | None = None
    largest_size: int | None = None
    tuning: str = ""
    curve: bytes | None = None
    """The true main effects and interactions at each model size from 1 to 100, as 100 x 2 unsigned bytes."""
    reason: str = ""
    notes: str = ""
    traceback: str = ""
    repeat: str = ""
    run: str = ""


class TaskResult(NamedTuple):
    """Everything that is stored for one task. `fit` and `target` are serialized."""

    row: TaskRow
    data_signature: str = ""
    fit: bytes | None = None
    target: bytes | None = None
    scenario_inputs: Inputs = ()
    method_inputs: Inputs = ()
