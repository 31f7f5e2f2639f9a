"""The estimate of the memory that drawing one replicate needs.

The factors are peak allocations measured with `tracemalloc`, rounded up. They cover the costliest
combination of parameters.
"""

_BYTES_PER_VALUE = 40
_BYTES_PER_SAMPLE = 100
_BYTES_PER_GENE = 6000  # Most of this is the cost of a pandas column, if `simulate` builds tables.
_BYTES_PER_TERM = 1000


def estimate_draw_memory(sample_count: int, gene_count: int, term_count: int = 0) -> int:
    """Return the peak bytes of a draw of `sample_count` by `gene_count` values with `term_count` terms."""
    return (
        sample_count * gene_count * _BYTES_PER_VALUE
        + sample_count * _BYTES_PER_SAMPLE
        + gene_count * _BYTES_PER_GENE
        + term_count * _BYTES_PER_TERM
    )
