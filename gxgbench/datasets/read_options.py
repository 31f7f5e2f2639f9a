"""The keywords of `read_data`, which are also the data options of `fit` and `compare`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict

import pandas as pd
import pydantic

from gxgbench.base.outcomes import Family
from gxgbench.exceptions import InputError
from gxgbench.utils.option_names import format_option
from gxgbench.utils.validation import validate_model

ROW_FILTER = re.compile(r"\s*(?P<column>.+?)\s*(?P<operator>==|!=|<=|>=|=|<|>)\s*(?P<value>.+?)\s*")
_QC_PRESETS: dict[str, dict[str, float]] = {
    "genica": {"max_missing_genotypes": 5, "max_missing": 0.1, "min_carriers": 30, "min_homozygotes": 10}
}
_DELIMITERS_BY_NAME = {"tab": "\t", r"\t": "\t", "space": " "}


def _convert_to_tuple(value: Any) -> Any:
    return (value,) if isinstance(value, str | int | float | Path | pd.DataFrame) else value


def _parse_delimiter(text: str) -> str:
    delimiter = _DELIMITERS_BY_NAME.get(text, text)
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n':
        raise ValueError("expected 'tab', 'space' or one ASCII character other than a quote or a newline")
    return delimiter


type Source = Path | pd.DataFrame
type Coding = Literal["012", "123", "-101", "dosage", "none"]
Strings = Annotated[tuple[str, ...], pydantic.BeforeValidator(_convert_to_tuple)]
Probability = Annotated[float, pydantic.Field(ge=0, le=1)]


class ReadKeywords(TypedDict, total=False):
    """The keywords that describe a user's data.

    Parameters
    ----------
    outcome : str, optional
        The column of a measurement, a count or a status.
    time : str or list of str, optional
        The column of survival times, or the column of event times and the column of follow-up times.
    event : str, optional
        The column that states whether each time ended in an event.
    family : {"gaussian", "binomial", "poisson", "cox"}, optional
        The outcome family. The default is inferred from the values.
    case : str or list of str, optional
        The values of the status column that are cases or events.
    drop_missing_times : bool, default False
        Exclude the samples without a survival time even if that depends on their status.
    id : str, optional
        The column of sample ids. The default is inferred from the column names.
    phenotypes : str, Path, DataFrame or list, optional
        Tables of outcomes and covariates, joined by sample id.
    phenotype_id : str, optional
        The column of sample ids in `phenotypes`. The default is `id`, or is inferred.
    positions : str, Path or DataFrame, optional
        A table with the name, chromosome and base-pair position of each gene or SNP.
    where : str or list of str, optional
        Row filters such as ``"race=white"``, ``"site!=a,b"`` or ``"age>=50"``.
    one_per : str, optional
        Retain the first row for each value of this column.
    group : str, optional
        Rows with the same value in this column stay on the same side of each split.
    genes : str or list of str, optional
        The columns to use as genes: names, ranges ``"FIRST:LAST"`` or wildcards.
    drop : str or list of str, optional
        The columns to exclude, in the same forms.
    keep : str or list of str, optional
        The columns to use although an automatic rule would exclude them or treat some values as missing.
    covariates : str or list of str, optional
        The columns to adjust for without a penalty, in the same forms. A text column is a factor.
    factors : str or list of str, optional
        Numeric columns to adjust for as factors.
    rows : {"samples", "genes"}, optional
        What the rows of the data are. The default is inferred.
    coding : {"012", "123", "-101", "dosage", "none"}, optional
        How genotypes are written as numbers. The default is inferred.
    normalize : {"log-cpm", "none"}, optional
        The transform of read counts. The default is ``"log-cpm"`` for HTSeq, STAR and featureCounts output.
    na : str, float or list, optional
        Additional codes for a missing value, in any column.
    gene_na : str, float or list, optional
        Additional codes for a missing value, in genes and SNPs only.
    delimiter : str, optional
        The field delimiter of text tables: a character, ``"tab"`` or ``"space"``. The default is inferred.
    decimal : {".", ","}, optional
        The decimal mark. The default is inferred.
    encoding : str, default "utf-8-sig"
        The encoding of text files.
    sheet : str, optional
        The worksheet of the data. The default is the largest visible one.
    phenotype_sheet : str, optional
        The worksheet of `phenotypes`.
    qc : {"genica"}, optional
        A preset for the quality control thresholds.
    max_missing : float, default 0.5
        Exclude columns with a larger fraction of missing values.
    max_missing_genotypes : int, optional
        Exclude samples with more missing genotypes.
    min_maf : float, default 0
        Exclude SNPs with a lower minor allele frequency.
    min_carriers : int, default 0
        Exclude SNPs with fewer carriers of the minor allele.
    min_homozygotes : int, default 0
        Recode minor homozygotes as heterozygotes in SNPs that have fewer.
    min_hwe_p : float, default 0
        Exclude SNPs with a lower p-value in the exact test of Hardy-Weinberg equilibrium.
    hwe_samples : {"controls", "all"}, default "controls"
        The samples on which that test is computed when the outcome is binomial.
    """

    outcome: str | int | None
    time: str | int | Sequence[str] | None
    event: str | int | None
    family: Family | None
    case: str | float | Sequence[str | float] | None
    drop_missing_times: bool | None
    id: str | None
    phenotypes: str | Path | pd.DataFrame | Sequence[str | Path | pd.DataFrame] | None
    phenotype_id: str | None
    positions: str | Path | pd.DataFrame | None
    where: str | Sequence[str] | None
    one_per: str | None
    group: str | None
    genes: str | Sequence[str] | None
    drop: str | Sequence[str] | None
    keep: str | Sequence[str] | None
    covariates: str | Sequence[str] | None
    factors: str | Sequence[str] | None
    rows: Literal["samples", "genes"] | None
    coding: Coding | None
    normalize: Literal["log-cpm", "none"] | None
    na: str | float | Sequence[str | float] | None
    gene_na: str | float | Sequence[str | float] | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    sheet: str | None
    phenotype_sheet: str | None
    qc: Literal["genica"] | None
    max_missing: float | None
    max_missing_genotypes: int | None
    min_maf: float | None
    min_carriers: int | None
    min_homozygotes: int | None
    min_hwe_p: float | None
    hwe_samples: Literal["controls", "all"] | None


class ReadOptions(pydantic.BaseModel):
    """The validated `ReadKeywords`, with their defaults."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", arbitrary_types_allowed=True, coerce_numbers_to_str=True
    )

    outcome: str | None = None
    time: Strings = ()
    event: str | None = None
    family: Family | None = None
    case: Strings = ()
    drop_missing_times: bool = False

    id: str | None = None
    phenotypes: Annotated[tuple[Source, ...], pydantic.BeforeValidator(_convert_to_tuple)] = ()
    phenotype_id: str | None = None
    positions: Source | None = None
    where: Strings = ()
    one_per: str | None = None
    group: str | None = None

    genes: Strings = ()
    drop: Strings = ()
    keep: Strings = ()
    covariates: Strings = ()
    factors: Strings = ()

    rows: Literal["samples", "genes"] | None = None
    coding: Coding | None = None
    normalize: Literal["log-cpm", "none"] | None = None
    na: Strings = ()
    gene_na: Strings = ()
    delimiter: Annotated[str, pydantic.AfterValidator(_parse_delimiter)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    phenotype_sheet: str | None = None

    qc: Literal["genica"] | None = None
    max_missing: Probability = 0.5
    max_missing_genotypes: pydantic.NonNegativeInt | None = None
    min_maf: Annotated[float, pydantic.Field(ge=0, le=0.5)] = 0
    min_carriers: pydantic.NonNegativeInt = 0
    min_homozygotes: pydantic.NonNegativeInt = 0
    min_hwe_p: Probability = 0
    hwe_samples: Literal["controls", "all"] = "controls"

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.outcome, *self.time, self.event) if name is not None]

    @property
    def covariate_columns(self) -> list[str]:
        return list(dict.fromkeys([*self.covariates, *self.factors]))

    @property
    def filter_columns(self) -> list[str]:
        return [match["column"] for condition in self.where if (match := ROW_FILTER.fullmatch(condition))]

    @property
    def value_columns(self) -> list[str]:
        """The columns, other than genes, whose values are used."""
        return list(dict.fromkeys([*self.outcome_columns, *self.covariate_columns, *self.filter_columns]))

    def resolve_column_case(self, column_names: Iterable[str]) -> Self:
        """Respell each column option as in `column_names`, if exactly one name differs only in case."""
        names = list(column_names)
        folded_names = list(map(str.casefold, names))
        exact_names = set(names)

        def resolve_name(name: str) -> str:
            if name in exact_names:
                return name
            candidates = set(compress(names, map(name.casefold().__eq__, folded_names)))
            if not candidates and ":" in name:  # The name may be a range of columns.
                return ":".join(map(resolve_name, name.split(":")))
            return min(candidates) if len(candidates) == 1 else name

        def resolve_condition(condition: str) -> str:
            match = ROW_FILTER.fullmatch(condition)
            return resolve_name(match["column"]) + condition[match.end("column") :] if match else condition

        updates: dict[str, Any] = {"where": tuple(map(resolve_condition, self.where))}
        for field in ("outcome", "event", "id", "phenotype_id", "one_per", "group"):
            updates[field] = getattr(self, field) and resolve_name(getattr(self, field))
        for field in ("time", "genes", "drop", "keep", "covariates", "factors"):
            updates[field] = tuple(map(resolve_name, getattr(self, field)))
        return self.model_copy(update=updates)

    def validate_roles(self) -> None:
        """Raise InputError if a column is named twice among the outcome's columns and the covariates."""
        role_counts = Counter([*self.outcome_columns, *self.covariate_columns])
        if repeated_names := [name for name, count in role_counts.items() if count > 1]:
            raise InputError(
                f"The column '{repeated_names[0]}' is given two roles among the outcome and the covariates."
            )


def parse_read_options(keywords: Mapping[str, Any]) -> ReadOptions:
    """Validate `keywords`. None selects a default, and a `qc` preset supplies the thresholds not given."""
    values = {
        key: value
        for key, value in keywords.items()
        if value is not None or key not in ReadOptions.model_fields
    }
    preset = _QC_PRESETS.get(str(values.get("qc")), {})
    options = validate_model(ReadOptions, preset | values, "The data", "option", format_option)
    survival_options = f"{format_option('time')} and {format_option('event')}"
    if bool(options.time) != (options.event is not None):
        raise InputError(f"A survival outcome needs both {survival_options}.")
    if options.outcome is not None and options.time:
        raise InputError(f"Pass either {format_option('outcome')}, or {survival_options}, but not both.")
    if options.family and (options.family == "cox") != bool(options.time):
        raise InputError(
            f"Invalid {format_option('family', options.family)}: the family cox requires {survival_options}, "
            f"and the other families require {format_option('outcome')}."
        )
    options.validate_roles()
    return options
