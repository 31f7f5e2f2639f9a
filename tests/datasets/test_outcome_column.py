import numpy as np
import pytest

from gxgbench import InputError, read_data

IS_CASE = np.arange(30) % 3 == 0


@pytest.mark.parametrize(
    "labels",
    [
        (0, 1),
        (1, 2),
        (-1, 1),
        (False, True),
        ("control", "Case"),
        ("Alive", "Dead"),
        ("0:LIVING", "1:DECEASED"),
        ("-", "+"),
    ],
)
def test_status_labels_give_same_outcome(labels, study, write_file):
    path = write_file(study.assign(status=np.array(labels)[IS_CASE.astype(int)]).to_csv(index=False))
    data = read_data(path, outcome="status")
    assert (data.family, data.y.tolist()) == ("binomial", IS_CASE.tolist())
    assert read_data(path, time="BRCA1", event="status").y["event"].tolist() == IS_CASE.tolist()


def test_unknown_labels_require_case_option(study):
    study["y"] = np.where(IS_CASE, "YRI", "CEU")
    with pytest.raises(InputError, match="a case with case="):
        read_data(study, outcome="y")
    assert read_data(study, outcome="y", case="YRI").y.tolist() == IS_CASE.tolist()


@pytest.mark.parametrize(
    ("labels", "case"),
    [(["Dead", "Alive", "Not Reported"], "Dead"), ([2, 1, -9], 2), ([1, 0, 9], None), ([1, 0, 99], 1)],
)
def test_unknown_status_is_not_control(labels, case, study):
    assert read_data(study.assign(y=labels * 10), outcome="y", case=case).y.tolist() == [1, 0] * 10


@pytest.mark.parametrize("values", [[0, 1, 2], [-3, 1, 2], range(15)])
def test_ambiguous_integers_require_family(values, study):
    study["y"] = np.resize(values, 30)
    with pytest.raises(InputError, match="family='gaussian'"):
        read_data(study, outcome="y")
    assert read_data(study, outcome="y", family="gaussian").y.tolist() == study["y"].tolist()


def test_malformed_numbers_are_not_statuses(study):
    with pytest.raises(InputError, match=r"'\(0.5\)' is not a number"):
        read_data(study.assign(y=[f"({row}.5)" for row in range(30)]), outcome="y")
