"""The scenario contract: typed parameters, and a method that draws data with a known truth."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pydantic

from gxgbench.base.outcomes import Family, validate_outcome
from gxgbench.base.terms import Implicant, Term
from gxgbench.exceptions import InputError


@dataclass
class Truth:
    """The terms that affect the outcome.

    Parameters
    ----------
    terms : sequence of tuple of int, default ()
        The true terms, as column indices. Each is sorted, and duplicates are removed.
    effects : mapping of term to float, optional
        The effect of each term on the linear predictor, if it has one.
    implicants : sequence of tuple of Condition, default ()
        The true implicants, if the truth is a Boolean expression.
    proxies : mapping of int to sequence of int, optional
        For a causal column, the highly correlated columns that the `_ld` metrics accept as equivalent.
    """

    terms: Sequence[Term] = ()
    effects: Mapping[Term, float] = field(default_factory=dict)
    implicants: Sequence[Implicant] = ()
    proxies: Mapping[int, Sequence[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.terms = tuple(dict.fromkeys(tuple(sorted(map(int, term))) for term in self.terms))


@dataclass
class Data:
    """One replicate of a scenario.

    Parameters
    ----------
    X : ndarray of shape (sample_count, column_count)
        The training samples. Genotypes are coded 0/1/2, the levels of a factor 0, 1, ..., and a missing
        value is NaN.
    y : ndarray of shape (sample_count,)
        Their outcomes. `gxgbench.survival` builds a Cox outcome.
    X_test, y_test : ndarray, optional
        The test samples and their outcomes. Without them, prediction metrics have no score.
    truth : Truth, optional
        The true terms. It is None for real data, whose truth is unknown.
    family : {"gaussian", "binomial", "poisson", "cox"}, default "gaussian"
        The family of the outcome.
    names : sequence of str, optional
        The column names, by default x0, x1, ...
    snps, factors : sequence of int, default ()
        The indices of the columns that hold genotypes, and of those that hold factors.
    covariates : sequence of int, default ()
        The indices of the columns to adjust for without a penalty. They appear in no term.
    notes : sequence of str, default ()
        Remarks on this replicate, which are stored with its results.
    screened_out : int, default 0
        The number of genes that were removed for their weak association with `y`. Methods count them as
        candidates.
    chromosomes : sequence of str or None, default ()
        The chromosome of each column, with None for a column that has none. It is empty without a map.
    positions : sequence of int or None, default ()
        The base-pair position of each column on its chromosome, in the same format.

    Raises
    ------
    InputError
        If the shapes are inconsistent, an outcome is invalid for `family`, or a true term is out of range.
    """

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray | None = None
    y_test: np.ndarray | None = None
    truth: Truth | None = None
    family: Family = "gaussian"
    names: Sequence[str] = ()
    snps: Sequence[int] = ()
    factors: Sequence[int] = ()
    covariates: Sequence[int] = ()
    notes: Sequence[str] = ()
    screened_out: int = 0
    chromosomes: Sequence[str | None] = ()
    positions: Sequence[int | None] = ()

    def __post_init__(self) -> None:
        self.X, self.y = _validate_samples(self.X, self.y, self.family, "training")
        column_count = self.X.shape[1]
        if (self.X_test is None) != (self.y_test is None):
            raise InputError("Only one of X_test and y_test is given. Pass both or neither.")
        if self.X_test is not None and self.y_test is not None:
            self.X_test, self.y_test = _validate_samples(self.X_test, self.y_test, self.family, "test")
            if self.X_test.shape[1] != column_count:
                raise InputError(f"X has {column_count} columns, but X_test has {self.X_test.shape[1]}.")
        self.names = tuple(self.names) or tuple(f"x{column}" for column in range(column_count))
        self.chromosomes = tuple(None if name is None else str(name) for name in self.chromosomes)
        self.positions = tuple(None if position is None else int(position) for position in self.positions)
        for attribute in "names", "chromosomes", "positions":
            entry_count = len(getattr(self, attribute))
            if entry_count not in (0, column_count):
                raise InputError(f"X has {column_count} columns, but {attribute} has {entry_count} entries.")
        self.snps = tuple(map(int, self.snps))
        self.factors = tuple(map(int, self.factors))
        self.covariates = tuple(map(int, self.covariates))
        for term in self.truth.terms if self.truth else ():
            if not term or term[0] < 0 or term[-1] >= column_count:
                raise InputError(
                    f"Invalid true term {term}: expected one or more column indices in 0..{column_count - 1}."
                )


def _validate_samples(X: np.ndarray, y: np.ndarray, family: str, role: str) -> tuple[np.ndarray, np.ndarray]:
    """Return `X` as contiguous floats and `y` validated for `family`. `role` is "training" or "test"."""
    X = np.ascontiguousarray(X, dtype=float)
    y = validate_outcome(y, family)
    if X.ndim != 2 or len(X) != len(y):
        raise InputError(
            f"The {role} data have X of shape {X.shape} and {len(y)} outcomes: expected a matrix with one "
            "row per outcome."
        )
    return X, y


class Scenario(pydantic.BaseModel):
    """The base class of scenarios.

    A subclass declares its parameters as typed fields with defaults, and implements `draw`. Instances are
    immutable pydantic models, so the parameters are validated and unknown ones are rejected.

    The seeds derive from the scenario's name and its non-default parameters. For a `pathlib.Path` field,
    the digest of the file's contents is used as the value.
    """

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, allow_inf_nan=False, defer_build=True
    )

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Data:
        """Draw one replicate.

        Parameters
        ----------
        rng : numpy.random.Generator
            The only source of randomness that the method may use.

        Returns
        -------
        Data
            The training data, with any test data and truth.
        """

    def check_inputs(self) -> None:
        """Validate the scenario's files and size. It is called once, before any task starts.

        Raises
        ------
        InputError
            If `draw` cannot succeed. The default implementation accepts everything.
        """

    @property
    def seed_name(self) -> str | None:
        """The string from which the seeds derive, or None for the name and the non-default parameters."""
        return None

    @property
    def split_overlap(self) -> float:
        """The number of test samples per training sample if replicates are splits of one data set, else 0.

        The variance of a mean over r replicates is `1 / r + split_overlap` times their sample variance.
        """
        return 0.0
