import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data


@pytest.fixture
def endpoints():
    """Overall and disease-free survival with common censoring, and a strongly prognostic gene."""
    rng = np.random.default_rng(0)
    gene = rng.normal(8, 1, 300)
    death_times = rng.exponential(40 * np.exp(gene - 8))
    relapse_times = np.minimum(death_times, rng.exponential(15, 300))
    censoring_times = rng.uniform(10, 150, 300)
    return pd.DataFrame(
        {
            "time": np.minimum(death_times, censoring_times).round(1),
            "status": (death_times < censoring_times).astype(int),
            "gene": gene,
            "second_time": np.minimum(relapse_times, censoring_times).round(1),
            "second_status": (relapse_times < censoring_times).astype(int),
        }
    )


def test_copies_of_outcome_are_excluded_but_strong_gene_is_not():
    rng = np.random.default_rng(1)
    time = rng.exponential(500, 200)
    event = rng.random(200) < 0.6
    copies = {
        "months": np.round(time / 30, 1),
        "log_time": np.log(time),
        "relapse": np.where(rng.random(200) < 0.7, time, rng.exponential(500, 200)),
        "alive": np.where(np.arange(200) == 0, event, ~event).astype(int),
        "year_of_death": np.where(event, rng.integers(1990, 2020, 200), np.nan),
    }
    table = pd.DataFrame({"time": time, "event": event, "strong": time + rng.normal(0, 150, 200), **copies})
    data = read_data(table, time="time", event="event")
    assert data.names == ("strong",)
    assert all("nearly identical" in exclusion.reason for exclusion in data.left_out)
    assert read_data(table, time="time", event="event", keep="months").names == ("strong", "months")
    with pytest.raises(InputError, match="covariate 'months' is nearly identical to the outcome 'time'"):
        read_data(table, time="time", event="event", covariates="months")


def test_chance_correlation_in_few_rows_is_not_excluded():
    table = pd.DataFrame(np.random.default_rng(2).normal(size=(6, 3000))).add_prefix("g")
    assert len(read_data(table, outcome="g0").names) == 2999


@pytest.mark.parametrize("unit_ratio", [1, 30, 1 / 12])
def test_second_endpoint_is_excluded_by_its_values(unit_ratio, endpoints):
    endpoints["second_time"] *= unit_ratio
    assert read_data(endpoints, time="time", event="status").names == ("gene",)
    assert read_data(endpoints, time="second_time", event="second_status").names == ("gene",)
    assert read_data(endpoints, time="time", event="status", keep="second_time").names == (
        "gene",
        "second_time",
    )


@pytest.mark.parametrize(
    "name",
    [
        "DFS_MONTHS",
        "PFS",
        "rfs.time",
        "t.dmfs",
        "DSS_STATUS",
        "EFS days",
        "days_to_recurrence",
        "relapse",
        "futime",
        "DiseaseFreeSurvival",
        "follow-up months",
        "Y.OS_MONTHS",
        "time to progression",
    ],
)
def test_second_endpoint_is_excluded_by_its_name(name, study):
    assert read_data(study.rename(columns={"BRCA1": name}), outcome="y").names == ("TP53", "rs1")


@pytest.mark.parametrize(
    "name", ["EFS", "TTR", "BCR", "OS9", "DEAD_at", "survivin", "ER_status", "pack_years", "days_to_birth"]
)
def test_similar_name_is_retained(name, study):
    assert name in read_data(study.rename(columns={"BRCA1": name}), outcome="y").names


def test_prognostic_genes_on_time_scale_are_retained(endpoints):
    rng = np.random.default_rng(1)
    genes = np.exp(endpoints[["gene"]].to_numpy() + rng.normal(0, 0.3, (300, 200)) - np.linspace(0, 10, 200))
    table = endpoints[["time", "status"]].join(pd.DataFrame(genes).add_prefix("g"))
    assert len(read_data(table, time="time", event="status").names) == 200
