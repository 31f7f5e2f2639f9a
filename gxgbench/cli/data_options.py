"""The command-line options that `fit` and `compare` share. Their names are the keywords of `read_data`."""

from typing import Any

import click

from gxgbench.base.outcomes import FAMILIES
from gxgbench.cli.options import (
    Decorator,
    combine_decorators,
    execution_options,
    method_option,
    output_option,
    seed_option,
)


def _create_option(*names: str, help: str, **attributes: Any) -> Decorator:
    """Create an option whose value is a column name, unless `attributes` give a type or a metavar."""
    if "type" not in attributes:
        attributes.setdefault("metavar", "COLUMN")
    return click.option(*names, help=help, **attributes)


def _create_repeatable_option(*names: str, help: str, **attributes: Any) -> Decorator:
    return _create_option(*names, help=f"{help} Repeatable.", multiple=True, **attributes)


def _create_choice_option(name: str, *choices: str, help: str) -> Decorator:
    return click.option(name, type=click.Choice(choices), help=help)


def _create_count_option(name: str, help: str) -> Decorator:
    return click.option(name, type=click.IntRange(0), metavar="N", help=help)


data_options = combine_decorators(
    click.argument("data"),
    _create_option("--outcome", help="The outcome: a measurement, a count or a status."),
    _create_option(
        "--time", multiple=True, help="The survival time. Repeat it for separate event and follow-up columns."
    ),
    _create_option("--event", help="The status that shows whether the time ended in an event."),
    _create_choice_option("--family", *FAMILIES, help="The outcome family.  [default: inferred]"),
    _create_repeatable_option("--case", metavar="VALUE", help="A status that is a case or an event."),
    _create_option("--id", help="The sample ids.  [default: inferred]"),
    _create_repeatable_option(
        "--phenotypes", metavar="FILE", help="Outcomes and covariates, joined by sample id."
    ),
    _create_option("--phenotype-id", help="The sample ids in --phenotypes.  [default: --id, or inferred]"),
    _create_option(
        "--positions", metavar="FILE", help="The name, chromosome and position of each gene or SNP."
    ),
    _create_repeatable_option(
        "--covariate",
        "covariates",
        metavar="COLUMNS",
        help="Adjust for these without a penalty; text is a factor.",
    ),
    _create_repeatable_option(
        "--factor", "factors", metavar="COLUMNS", help="Adjust for these numbers as factors."
    ),
    _create_repeatable_option(
        "--genes", metavar="COLUMNS", help="Use only these: a name, FIRST:LAST, or 'G.*'."
    ),
    _create_repeatable_option("--drop", metavar="COLUMNS", help="Exclude these."),
    _create_repeatable_option(
        "--keep",
        metavar="COLUMNS",
        help="Exempt these from automatic exclusion and from missing value codes.",
    ),
    _create_repeatable_option(
        "--where", metavar="CONDITION", help="Retain rows such as race=white, 'site!=a,b' or 'age>=50'."
    ),
    _create_option("--one-per", help="Retain the first row for each value, such as each patient."),
    _create_option("--group", help="Assign rows with the same value to the same side of each split."),
    click.option(
        "--drop-missing-times",
        is_flag=True,
        default=None,
        help="Exclude rows without a time even if that depends on their status.",
    ),
    click.option(
        "--screen",
        type=click.IntRange(1),
        metavar="GENES",
        help="Retain this many genes, by marginal association in the training rows.",
    ),
    method_option,
    seed_option,
    output_option,
)
file_options = combine_decorators(
    _create_choice_option(
        "--rows", "samples", "genes", help="What the rows of DATA are.  [default: inferred]"
    ),
    _create_choice_option(
        "--coding",
        *("012", "123", "-101", "dosage", "none"),
        help="How genotypes are written as numbers.  [default: inferred]",
    ),
    _create_choice_option(
        "--normalize", "log-cpm", "none", help="The transform of read counts.  [default: inferred]"
    ),
    _create_repeatable_option(
        "--na", metavar="TEXT", help="Another code for a missing value, in any column."
    ),
    _create_repeatable_option("--gene-na", metavar="TEXT", help="Another such code, in genes and SNPs only."),
    _create_option(
        "--delimiter", metavar="CHARACTER", help="A character, 'tab' or 'space'.  [default: inferred]"
    ),
    _create_choice_option("--decimal", ".", ",", help="The decimal mark.  [default: inferred]"),
    _create_option("--encoding", metavar="NAME", help="The text encoding, such as cp1252.  [default: UTF-8]"),
    _create_option(
        "--sheet", metavar="NAME", help="The sheet of DATA.  [default: the largest visible sheet]"
    ),
    _create_option("--phenotype-sheet", metavar="NAME", help="The sheet of --phenotypes."),
    _create_choice_option("--qc", "genica", help="A preset for the next four thresholds."),
    _create_option(
        "--max-missing",
        type=float,
        metavar="FRACTION",
        help="Exclude columns with more missing values.  [default: 0.5]",
    ),
    _create_count_option("--max-missing-genotypes", help="Exclude samples with more missing genotypes."),
    _create_count_option("--min-carriers", help="Exclude SNPs with fewer carriers of the minor allele."),
    _create_count_option("--min-homozygotes", help="Recode fewer minor homozygotes as heterozygotes."),
    _create_option(
        "--min-maf", type=float, metavar="FRACTION", help="Exclude SNPs with a lower minor allele frequency."
    ),
    _create_option(
        "--min-hwe-p",
        "--hwe",
        type=float,
        metavar="P",
        help="Exclude SNPs with a lower Hardy-Weinberg p-value.",
    ),
    _create_choice_option(
        "--hwe-samples",
        "controls",
        "all",
        help="The samples of that test for a binomial outcome.  [default: controls]",
    ),
    execution_options,
)
