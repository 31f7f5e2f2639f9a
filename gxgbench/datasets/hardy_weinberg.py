"""The exact test of Hardy-Weinberg equilibrium (Wigginton, Cutler and Abecasis, 2005)."""

import numpy as np

_TIE_TOLERANCE = 1e-9


def compute_hwe_p_values(genotype_counts: np.ndarray) -> np.ndarray:
    """Compute the two-sided p-value of each column of `genotype_counts`, whose rows count 0, 1 and 2."""
    from scipy.special import gammaln

    distinct_counts, inverse = np.unique(genotype_counts, axis=1, return_inverse=True)
    log_factorials = gammaln(np.arange(genotype_counts.sum(axis=0).max(initial=0) + 1) + 1)
    p_values = np.empty(distinct_counts.shape[1])
    for index, (zero_count, one_count, two_count) in enumerate(distinct_counts.T):
        minor_allele_count = one_count + 2 * min(zero_count, two_count)
        heterozygote_counts = np.arange(minor_allele_count % 2, minor_allele_count + 1, 2)
        minor_homozygote_counts = (minor_allele_count - heterozygote_counts) // 2
        major_homozygote_counts = (
            zero_count + one_count + two_count - heterozygote_counts - minor_homozygote_counts
        )
        log_weights = (
            heterozygote_counts * np.log(2)
            - log_factorials[heterozygote_counts]
            - log_factorials[minor_homozygote_counts]
            - log_factorials[major_homozygote_counts]
        )
        weights = np.exp(log_weights - log_weights.max())
        is_as_extreme = log_weights <= log_weights[one_count // 2] + _TIE_TOLERANCE
        p_values[index] = weights[is_as_extreme].sum() / weights.sum()
    return p_values[inverse]
