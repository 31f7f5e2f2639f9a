import inspect

import numpy as np
import pytest

from gxgbench import InputError, read_data
from gxgbench.cli.commands.fit import command
from gxgbench.datasets.read_options import ReadKeywords, ReadOptions


def test_keywords_match_options_signature_docstring_and_flags():
    names = list(ReadOptions.model_fields)
    assert list(ReadKeywords.__annotations__) == names
    assert list(inspect.signature(read_data).parameters) == ["data", *names]
    assert all(f"\n{name} : " in read_data.__doc__ for name in names)
    assert set(names) <= {parameter.name for parameter in command.params}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "yy"}, "Did you mean 'y'"),
        ({"outcome": "y", "family": "poisson"}, "is not a count"),
        ({"time": "BRCA1", "event": "rs1"}, "not a known status"),
        ({"time": "BRCA1"}, "both time= and event="),
        ({"outcome": "y", "family": "cox"}, "cox requires time="),
        ({"outcome": "y", "covariates": "y"}, "two roles"),
        ({"time": "y", "event": "Y"}, "'y' is given two roles"),
        ({"outcome": "y", "covariates": "id", "factors": "id"}, "too many"),
        ({"outcome": "y", "drop": "TP35"}, "Did you mean 'TP53'"),
        ({"outcome": "y", "covariates": "PC*"}, r"Unknown column 'PC\*'"),
        ({"outcome": "y", "id": "name"}, "Unknown column 'name'"),
        ({"outcome": "y", "drop": "*"}, "no columns left"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"outcom": "y"}, "Unknown option 'outcom'. Did you mean 'outcome'"),
        ({"outcom": None}, "Unknown option 'outcom'"),
    ],
)
def test_invalid_option_error_names_cause(options, message, study):
    with pytest.raises(InputError, match=message):
        read_data(study, **options)


def test_command_line_error_names_flags(study, write_file, invoke_cli):
    result = invoke_cli("fit", write_file(study.to_csv(index=False)), "--time", "BRCA1")
    assert result.exit_code == 2
    assert "both --time and --event" in result.output


def test_column_options_ignore_case(study, write_file):
    table = study.assign(Code=study["id"], Site=["01", "1", "02"] * 10, Age=np.arange(30) % 7)
    path = write_file(table.drop(columns="id").to_csv(index=False))
    expected = read_data(path, outcome="y", id="Code", factors="Site", where="Age>0", genes="TP53:BRCA1")
    actual = read_data(path, outcome="Y", id="code", factors="SITE", where="age>0", genes="tp53:brca1")
    assert (actual.names, actual.ids[0], len(actual.levels[2])) == (("TP53", "BRCA1", "Site"), "0010", 3)
    assert actual.format_summary() == expected.format_summary()
    np.testing.assert_array_equal(actual.X, expected.X)


def test_columns_that_differ_only_in_case_require_exact_name(study):
    table = study.rename(columns={"y": "dose", "BRCA1": "DOSE"})
    np.testing.assert_array_equal(read_data(table, outcome="DOSE").y, study["BRCA1"])
    with pytest.raises(InputError, match="Unknown column 'Dose'"):
        read_data(table, outcome="Dose")
