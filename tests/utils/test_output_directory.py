from pathlib import Path

import pytest

from gxgbench import InputError
from gxgbench.utils.output_directory import OutputDirectory


def test_generated_file_is_replaced_and_removed():
    directory = OutputDirectory("out")
    directory.write_text("tables/a.csv", "first")
    assert directory.write_text("tables/a.csv", "second").read_text() == "second"
    directory.remove_file("tables/a.csv")
    assert list(Path("out/tables").iterdir()) == []


@pytest.mark.parametrize("history", ["reserved", "written", "removed", "listed by release 0.1.0"])
def test_user_file_under_generated_name_survives(history):
    directory = OutputDirectory("out")
    directory.reserve_files("a.csv")
    if history == "listed by release 0.1.0":
        Path("out/.gxgbench-files").write_text("a.csv\n")
        directory.write_text("b.csv", "generated")
    elif history != "reserved":
        directory.write_text("a.csv", "generated")
    if history == "removed":
        directory.remove_file("a.csv")
    Path("out/a.csv").write_text("user data")
    directory.remove_file("a.csv")
    with pytest.raises(InputError, match="would be lost"):
        directory.write_text("a.csv", "generated again")
    assert Path("out/a.csv").read_text() == "user data"


def test_csv_text_cannot_act_as_formula():
    path = OutputDirectory("out").write_rows(
        "a.csv", ["=name", "value"], [["@cell", -1.0], ["gene", float("nan")]]
    )
    assert path.read_text() == "'=name,value\n'@cell,-1.0\ngene,\n"


def test_file_listed_by_release_0_1_0_is_archived_before_replacement():
    Path(".gxgbench-files").write_text("results.csv\n")
    Path("results.csv").write_text("possibly edited")
    OutputDirectory(".").write_text("results.csv", "generated")
    assert Path("earlier/release-0.1.0/results.csv").read_text() == "possibly edited"
