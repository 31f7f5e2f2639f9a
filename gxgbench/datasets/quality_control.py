"""Quality control: missing values, constant columns, rare alleles and Hardy-Weinberg equilibrium."""

import re
from dataclasses import replace

import numpy as np

from gxgbench.datasets.cohort import Cohort
from gxgbench.datasets.gene_columns import GeneMatrix
from gxgbench.datasets.hardy_weinberg import compute_hwe_p_values
from gxgbench.datasets.read_log import ReadLog
from gxgbench.datasets.read_options import ReadOptions
from gxgbench.utils.option_names import format_option
from gxgbench.utils.text import format_count

_GENOTYPES = (0, 1, 2)
_MIN_GENES_FOR_SAMPLE_FILTER = 3
_NON_AUTOSOME = re.compile(r"(chr)?(X|Y|M|MT|23|24|26)", re.IGNORECASE)  # The numbers are PLINK's codes.


def drop_incomplete_samples(genes: GeneMatrix, cohort: Cohort) -> GeneMatrix:
    """Exclude from `genes` and `cohort` the samples with no values, or with too many missing genotypes."""
    missing_mask = np.isnan(genes.X)
    is_retained = ~missing_mask.all(axis=1) | (len(genes.names) < _MIN_GENES_FOR_SAMPLE_FILTER)
    cohort.retain_rows(is_retained, "no value for any gene")
    max_count = cohort.options.max_missing_genotypes
    if max_count is not None:
        is_within_limit = missing_mask[is_retained][:, genes.annotations["is_snp"]].sum(axis=1) <= max_count
        cohort.retain_rows(is_within_limit, f"more than {format_count(max_count, 'missing genotype')}")
        is_retained[is_retained] = is_within_limit
    return genes if is_retained.all() else replace(genes, X=genes.X[is_retained])


def apply_column_filters(
    genes: GeneMatrix, is_control: np.ndarray | None, options: ReadOptions, log: ReadLog
) -> GeneMatrix:
    """Drop the `genes` that fail a threshold of `options`. `is_control` is given for a binomial outcome."""
    is_incomplete = np.isnan(genes.X).mean(axis=0) > options.max_missing
    genes = genes.drop_columns(is_incomplete, f"more than {100 * options.max_missing:g}% missing", log)
    genes = genes.drop_columns(~(np.fmax.reduce(genes.X) > np.fmin.reduce(genes.X)), "constant", log)
    if not genes.annotations["is_snp"].any():
        return genes
    if options.min_hwe_p:
        genes = _drop_hwe_failures(genes, is_control, options, log)

    counts = _count_genotypes(genes.X, genes.annotations["is_dosage"])
    allele_counts = (counts[1] + 2 * counts[2]).astype(float)
    allele_counts[genes.annotations["is_dosage"]] = np.nansum(
        genes.X[:, genes.annotations["is_dosage"]], axis=0
    )
    total_counts = np.maximum(2 * counts.sum(axis=0), 1)
    is_flipped = _count_minor_alleles(genes, allele_counts / total_counts, log)
    counts[:, is_flipped] = counts[::-1, is_flipped]

    is_snp = genes.annotations["is_snp"]
    homozygote_counts = np.minimum(counts[0], counts[2])
    is_rare = is_snp & (
        np.minimum(allele_counts, total_counts - allele_counts) / total_counts < options.min_maf
    )
    has_few_carriers = is_snp & ~is_rare & (counts[1] + homozygote_counts < options.min_carriers)
    is_merged = is_snp & ~genes.annotations["is_dosage"] & ~is_rare & ~has_few_carriers
    is_merged &= (homozygote_counts > 0) & (homozygote_counts < options.min_homozygotes)
    for column in np.flatnonzero(is_merged):
        values = genes.X[:, column]
        values[values == (0 if counts[2, column] > counts[0, column] else 2)] = 1
    if is_merged.any():
        log.add_note(
            f"Recoded the minor homozygotes as heterozygotes in {format_count(is_merged.sum(), 'SNP')} with "
            f"fewer than {options.min_homozygotes} of them."
        )
    genes = genes.drop_columns(is_rare, f"minor allele frequency below {options.min_maf:g}", log)
    reason = f"fewer than {format_count(options.min_carriers, 'carrier')}"
    return genes.drop_columns(has_few_carriers[~is_rare], reason, log)


def _count_genotypes(X: np.ndarray, is_dosage: np.ndarray) -> np.ndarray:
    """Count 0, 1 and 2 in each column of `X`. The columns in `is_dosage` are rounded first."""
    counts = np.array([np.equal(X, genotype).sum(axis=0) for genotype in _GENOTYPES])
    rounded_dosages = X[:, is_dosage].round()
    counts[:, is_dosage] = [np.equal(rounded_dosages, genotype).sum(axis=0) for genotype in _GENOTYPES]
    return counts


def _count_minor_alleles(genes: GeneMatrix, frequencies: np.ndarray, log: ReadLog) -> np.ndarray:
    """Recode in place each SNP that names both alleles to count the minor one, and return those recoded.

    `frequencies` are those of the counted alleles. At one half, the alphabetically later allele is counted.
    """
    counted_alleles = genes.annotations["counted_allele"].copy()
    other_alleles = genes.annotations["other_allele"].copy()
    has_alleles = other_alleles != ""
    is_major = (frequencies > 1 / 2) | ((frequencies == 1 / 2) & (counted_alleles < other_alleles))
    is_flipped = is_major & has_alleles
    genes.X[:, is_flipped] = 2 - genes.X[:, is_flipped]
    genes.annotations["counted_allele"][is_flipped] = other_alleles[is_flipped]
    genes.annotations["other_allele"][is_flipped] = counted_alleles[is_flipped]
    if has_alleles.any():
        log.add_note(f"Counted the minor allele of {format_count(has_alleles.sum(), 'SNP')}.")
    return is_flipped


def _drop_hwe_failures(
    genes: GeneMatrix, is_control: np.ndarray | None, options: ReadOptions, log: ReadLog
) -> GeneMatrix:
    X = genes.X
    if is_control is not None and options.hwe_samples == "controls":
        X = X[is_control]
        log.add_note(
            f"Tested Hardy-Weinberg equilibrium in the {format_count(len(X), 'control')} only, so this "
            "filter depends on the outcome of all rows, including test rows. "
            f"{format_option('hwe_samples', 'all')} makes it independent of the outcome."
        )
    is_snp = genes.annotations["is_snp"]
    is_tested = is_snp & [not _NON_AUTOSOME.fullmatch(name) for name in genes.annotations["chromosome"]]
    if untested_count := (is_snp & ~is_tested).sum():
        log.add_note(
            f"Did not test Hardy-Weinberg equilibrium in {format_count(untested_count, 'non-autosomal SNP')}."
        )
    p_values = np.ones(len(is_tested))
    p_values[is_tested] = compute_hwe_p_values(
        _count_genotypes(X, genes.annotations["is_dosage"])[:, is_tested]
    )
    reason = f"Hardy-Weinberg p-value below {options.min_hwe_p:g}"
    return genes.drop_columns(p_values < options.min_hwe_p, reason, log)
