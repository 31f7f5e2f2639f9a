"""The Monte Carlo standard error of a mean."""


def compute_standard_error(variance: float, count: int, split_overlap: float = 0.0) -> float:
    """Compute the standard error of the mean of `count` replicates with sample variance `variance`.

    `split_overlap` is the ratio of test samples to training samples if the replicates are splits of one
    data set (Nadeau and Bengio, 2003), and 0 if they are independent. The arguments may also be arrays.
    """
    return (variance * (1 / count + split_overlap)) ** 0.5
