"""Counts of a cell's tasks by status, convergence and model size."""

from collections import Counter

from gxgbench.storage.records import FAILURE_STATUSES, TaskRow


class CellCounts:
    """Accumulates the rows of one cell in constant memory."""

    def __init__(self) -> None:
        self.status_counts: Counter[str] = Counter()
        self.first_rows: dict[str, TaskRow] = {}
        """The first row with each status."""
        self.unconverged_count = 0
        self._largest_size_counts: Counter[int] = Counter()

    @property
    def fit_count(self) -> int:
        return self.status_counts["ok"]

    @property
    def failure_count(self) -> int:
        return sum(self.status_counts[status] for status in FAILURE_STATUSES)

    def add_row(self, row: TaskRow) -> None:
        self.status_counts[row.status] += 1
        self.first_rows.setdefault(row.status, row)
        if row.status == "ok":
            self._largest_size_counts[row.largest_size or 0] += 1
            self.unconverged_count += not row.converged

    def count_short_fits(self, size: int) -> int:
        """Return the number of fits whose largest model has fewer than `size` terms."""
        return sum(count for largest_size, count in self._largest_size_counts.items() if largest_size < size)
