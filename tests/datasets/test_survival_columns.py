import numpy as np
import pytest

from gxgbench import InputError, read_data

IS_EVENT = np.arange(30) % 3 == 0
TIMES = 100.0 + 13 * np.arange(30)


@pytest.fixture
def clinical(study):
    """The layout of the GDC, in which a death has a follow-up time that is not its survival time."""
    return study.assign(
        vital_status=np.where(IS_EVENT, "Dead", "Alive"),
        days_to_death=np.where(IS_EVENT, TIMES, np.nan),
        days_to_last_follow_up=np.where(IS_EVENT, np.resize([10, 2000], 30), TIMES),
    )


def test_censoring_flag_requires_case_option(study):
    study["censored"] = (~IS_EVENT).astype(int)
    with pytest.raises(InputError, match="case='0'"):
        read_data(study, time="BRCA1", event="censored")
    assert read_data(study, time="BRCA1", event="censored", case=0).y["event"].tolist() == IS_EVENT.tolist()


@pytest.mark.parametrize("placeholder", [np.nan, -9, 9999, 0])
def test_time_absent_for_censored_rows_is_rejected(placeholder, clinical):
    clinical = clinical.fillna({"days_to_death": placeholder})
    with pytest.raises(InputError, match=r"time=\['days_to_death', 'days_to_last_follow_up'\]"):
        read_data(clinical, time="days_to_death", event="vital_status")
    data = read_data(clinical, time=["days_to_death", "days_to_last_follow_up"], event="vital_status")
    assert data.y["time"].tolist() == TIMES.tolist()


@pytest.mark.parametrize(
    "time", [["days_to_last_follow_up", "days_to_death"], "days_to_death,days_to_last_follow_up"]
)
def test_two_time_columns_combine_by_status(time, clinical):
    data = read_data(clinical, time=time, event="vital_status")
    assert data.y.tolist() == list(zip(IS_EVENT, TIMES, strict=True))


def test_event_time_column_is_inferred_from_missing_values(clinical):
    clinical = clinical.rename(columns={"days_to_death": "t1", "days_to_last_follow_up": "t2"})
    assert read_data(clinical, time=["t2", "t1"], event="vital_status").y["time"].tolist() == TIMES.tolist()


def test_option_allows_status_dependent_exclusion(clinical):
    data = read_data(clinical, time="days_to_death", event="vital_status", drop_missing_times=True)
    assert len(data.y) == 10
    assert "depends on the outcome" in str(data)


def test_time_missing_independently_of_status_is_excluded(study):
    table = study.assign(status=IS_EVENT, time=np.where(np.arange(30) < 6, np.nan, TIMES))
    assert read_data(table, time="time", event="status").y["time"].tolist() == TIMES[6:].tolist()
