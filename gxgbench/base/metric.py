"""The metric interface: a function of a stored fit, the truth and the outcomes, with its metadata."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from gxgbench.exceptions import InputError

if TYPE_CHECKING:
    import numpy as np

    from gxgbench.base.fit_result import Fit
    from gxgbench.base.scenario import Truth

DEFAULT_SIZES = (30, 50)
"""The model sizes at which true terms are counted by default."""

INTERACTIONS_CRITERION = "Interactions"
"""The criterion for the ranking of interactions. It enters the overall ranking."""

SELECTION_CRITERION = "Selection"
"""The criterion for the selection of interactions. It enters the overall ranking."""

SPECIFICITY_CRITERION = "Specificity"
"""The criterion for false interactions. It applies only to scenarios without a true interaction."""

MAINS_CRITERION = "Mains"

PREDICTION_CRITERION = "Prediction"
"""The criterion on which a report also compares each method with the null model."""


@dataclass(eq=False)
class Outcomes:
    """The outcomes of one replicate, as a metric receives them.

    Attributes
    ----------
    family : str
        The outcome family: "gaussian", "binomial", "poisson" or "cox".
    y : numpy.ndarray or None
        The outcomes of the test samples, or None if the replicate has no test samples.
    y_train : numpy.ndarray
        The outcomes of the training samples.
    """

    family: str
    y: np.ndarray | None
    y_train: np.ndarray


class Tolerance(NamedTuple):
    """An allowed mean loss: `amount` is a percentage of the baseline if `is_percentage`, else absolute."""

    amount: float
    is_percentage: bool


def parse_tolerance(tolerance: float | str) -> Tolerance:
    """Parse `tolerance`, a nonnegative number such as 0.5 or a percentage such as "5%"."""
    text = str(tolerance).strip()
    try:
        amount = float(text.removesuffix("%"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise InputError(
            f"Invalid tolerance={tolerance!r}: expected a finite number >= 0, such as 0.5, "
            "or a percentage, such as '5%'."
        )
    return Tolerance(amount, text.endswith("%"))


@dataclass(frozen=True)
class Metric:
    """The definition of a score, and how reports and the accuracy gate use it.

    Parameters
    ----------
    function : callable
        Called as ``function(fit, truth, outcomes)``. It returns a number, or raises
        `gxgbench.Undefined` with the reason why the score has no value.
    direction : {"higher", "lower"}
        The direction in which scores are better.
    description : str, default ""
        A short phrase for captions and axis labels.
    families : tuple of str, optional
        The outcome families to which the metric applies. By default it applies to all.
    needs : tuple of {"truth", "implicants", "proxies", "predictions"}, default ()
        The inputs that `function` requires. If one is absent, `function` is not called and the score
        is empty. "implicants" and "proxies" refer to those of the truth.
    headline : bool, default True
        Whether tables show the score by default.
    tolerance : float or str, default "2%"
        The mean loss that the accuracy gate allows by default: an absolute amount, or a percentage of
        the baseline's mean absolute score.
    proportion : bool, default False
        Whether the score is a proportion or a correlation. The accuracy gate treats any other score as
        a count if all its baseline values are integers.
    criterion : str, optional
        The criterion that the metric measures in reports: "Interactions", "Selection", "Specificity",
        "Mains", "Prediction" or a new name. Reports give win rates on every criterion, and base the
        overall ranking on the first two. By default the metric measures no criterion.
    criterion_order : int, default 100
        In each scenario, a criterion is measured by the available metric with the lowest
        `criterion_order`. Reports list the criteria of the overall ranking first, and otherwise use this
        order. Bundled metrics use 10 to 43.
    model_size : int, optional
        The size of the model that the metric evaluates, if it calls ``fit.model(model_size)``. Reports
        then count the fits whose largest model is smaller. A metric with a `model_size` measures its
        criterion only if that is the smallest size of the study.

    Raises
    ------
    InputError
        If `direction`, `tolerance`, `criterion`, `criterion_order` or `model_size` is invalid.
    """

    function: Callable[[Fit, Truth, Outcomes], float]
    direction: Literal["higher", "lower"]
    description: str = ""
    families: tuple[str, ...] | None = None
    needs: tuple[Literal["truth", "implicants", "proxies", "predictions"], ...] = ()
    headline: bool = True
    _: KW_ONLY
    tolerance: float | str = "2%"
    proportion: bool = False
    criterion: str | None = None
    criterion_order: int = 100
    model_size: int | None = None

    def __post_init__(self) -> None:
        if self.direction not in ("higher", "lower"):
            raise InputError(f"Invalid direction={self.direction!r}: expected 'higher' or 'lower'.")
        parse_tolerance(self.tolerance)
        if self.criterion is not None and not (isinstance(self.criterion, str) and self.criterion):
            raise InputError(f"Invalid criterion={self.criterion!r}: expected a nonempty string or None.")
        if not isinstance(self.criterion_order, int):
            raise InputError(f"Invalid criterion_order={self.criterion_order!r}: expected an integer.")
        if self.model_size is not None and not (isinstance(self.model_size, int) and self.model_size >= 1):
            raise InputError(f"Invalid model_size={self.model_size!r}: expected an integer >= 1 or None.")

    def get_metadata(self) -> dict[str, Any]:
        """Return the metadata that is stored with the scores.

        Returns
        -------
        dict
            The JSON values of `direction`, `description`, `headline`, `tolerance`, `proportion`,
            `criterion`, `criterion_order` and `model_size`.
        """
        return {
            "direction": self.direction,
            "description": self.description,
            "headline": self.headline,
            "tolerance": self.tolerance if isinstance(self.tolerance, str) else float(self.tolerance),
            "proportion": bool(self.proportion),
            "criterion": self.criterion,
            "criterion_order": self.criterion_order,
            "model_size": self.model_size,
        }
