"""The constrained types of scenario parameters."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

MIN_TRAINING_SIZE = 3
MAX_DIMENSION = 10**12
"""An upper bound on `n`, `n_test` and `p` that keeps arithmetic on them finite. Memory is a tighter limit."""
MAX_TERM_COUNT = 100_000
"""The largest number of true terms of one kind. Drawing more would take minutes for each replicate."""
_BOUND_COUNT = 2


def _convert_to_names(value: Any) -> tuple[str, ...]:
    """Return `value`, one name or a list of names, as a tuple of strings."""
    return tuple(map(str, value if isinstance(value, list | tuple) else [value]))


def _convert_none_to_string(value: object) -> object:
    """Return "none" if `value` is None, which is how the command line parses that word."""
    return "none" if value is None else value


def _validate_bounds(bounds: tuple[float, ...]) -> tuple[float, ...]:
    """Return `bounds` if they are two numbers in increasing order."""
    if len(bounds) != _BOUND_COUNT or bounds[0] > bounds[1]:
        raise ValueError("expected one frequency, or a range [lower,upper] with lower <= upper")
    return bounds


Dimension = Annotated[int, Field(le=MAX_DIMENSION)]
TrainingSize = Annotated[Dimension, Field(ge=MIN_TRAINING_SIZE)]
TestSize = Annotated[Dimension, Field(ge=0)]
GeneCount = Annotated[Dimension, Field(ge=1)]
TermCount = Annotated[int, Field(ge=0, le=MAX_TERM_COUNT)]
Proportion = Annotated[float, Field(gt=0, lt=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]
AlleleFrequency = Annotated[float, Field(gt=0, le=0.5)]
_FrequencyRange = Annotated[tuple[AlleleFrequency, ...], AfterValidator(_validate_bounds)]
# A discriminator selects one member of a union, so that an error message describes the right member.
FrequencyOrRange = Annotated[
    Annotated[AlleleFrequency, Tag("number")] | Annotated[_FrequencyRange, Tag("range")],
    Discriminator(lambda value: "range" if isinstance(value, list | tuple) else "number"),
]
Correlation = Annotated[
    Annotated[Literal["ar", "band", "none"], Tag("name")]
    | Annotated[float, Field(gt=-1, lt=1), Tag("number")],
    Discriminator(lambda value: "name" if isinstance(value, str) else "number"),
    BeforeValidator(_convert_none_to_string),
]
SquaredCorrelation = Annotated[float, Field(gt=0, le=1)]
Names = Annotated[tuple[str, ...], BeforeValidator(_convert_to_names)]
