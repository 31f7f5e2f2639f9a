"""Constrained parameter types, and the decorator that generates a constructor from annotations.

Integer parameters use pydantic's `PositiveInt` and `NonNegativeInt`, which this module re-exports. The
float types are defined here because pydantic's accept infinity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, dataclass_transform

from pydantic import Field
from pydantic import NonNegativeInt as NonNegativeInt
from pydantic import PositiveInt as PositiveInt

PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False)]

OpenUnitInterval = Annotated[float, Field(gt=0, lt=1)]
"""A float in (0, 1)."""

LeftOpenUnitInterval = Annotated[float, Field(gt=0, le=1)]
"""A float in (0, 1]."""

RightOpenUnitInterval = Annotated[float, Field(ge=0, lt=1)]
"""A float in [0, 1)."""

RandomSeed = NonNegativeInt | None
"""The type of `random_state`. None seeds the generator from the operating system."""

Lambdas = Annotated[Sequence[PositiveFloat], Field(min_length=1)] | PositiveFloat | None
"""One penalty, a sequence of penalties, or None for the method's default grid."""


@dataclass_transform(kw_only_default=True, eq_default=False)
def generate_constructor[Class: type](estimator_class: Class) -> Class:
    """Generate a keyword-only constructor from the annotations of `estimator_class` and of its bases."""
    dataclass(kw_only=True, eq=False, repr=False)(estimator_class)
    return estimator_class
