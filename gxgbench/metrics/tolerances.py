"""The mean losses that the accuracy gate allows for the bundled metrics by default."""

COUNT_TOLERANCE = 0.25
"""For counts, ranks and indicators."""

SELECTION_TOLERANCE = 0.02
"""For proportions of terms."""

PREDICTION_TOLERANCE = 0.01
"""For proportions of test samples or of their pairs, and for correlations."""
