"""Data drawn from the bundled scenarios, for the tests of the exhaustive search methods."""

from tests.support.scenarios import draw_data


def count_replicates_with_selection(method, scenario, replicate_count):
    """Count the replicates of `scenario`, out of `replicate_count`, in which `method` selects any term."""
    data_sets = (draw_data(scenario, seed) for seed in range(replicate_count))
    return sum(bool(method.fit(data.X, data.y).selected_) for data in data_sets)
