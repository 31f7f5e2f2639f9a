"""The bundled metrics, which are registered through the same hook as a plugin's metrics."""

from gxgbench.base.hooks import hookimpl
from gxgbench.base.metric import Metric


@hookimpl
def register_metrics(sizes: tuple[int, ...]) -> dict[str, Metric]:
    """Return the bundled metrics by name, with true-positive counts at each model size in `sizes`."""
    from gxgbench.metrics import implicants, interactions, prediction, selection, survival

    return (
        selection.build_metrics(sizes)
        | prediction.METRICS
        | survival.METRICS
        | implicants.METRICS
        | interactions.METRICS
    )
