import csv

import numpy as np
import pytest

from gxgbench import InputError, read_data


def format_csv(table, **options):
    return table.to_csv(index=False, **options)


def format_with_totals(table, label):
    return format_csv(table) + ",".join([label, *map(str, table.iloc[:, 1:].sum())]) + "\n"


FORMATTERS = {
    "commas": format_csv,
    "tabs": lambda table: format_csv(table, sep="\t"),
    "aligned columns": lambda table: table.to_string(index=False, na_rep="NA"),
    "semicolons and decimal commas": lambda table: format_csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: format_csv(table, decimal=","),
    "all fields quoted": lambda table: format_csv(table, quoting=csv.QUOTE_ALL),
    "BOM and CRLF": lambda table: "\ufeff" + format_csv(table, lineterminator="\r\n"),
    "CR": lambda table: format_csv(table, lineterminator="\r"),
    "title rows": lambda table: "Our study, spring\n\nVersion 2,,,,\n,,,,\n" + format_csv(table),
    "title with commas": lambda table: "Cohort A, visit B, site C, final\n" + format_csv(table),
    "comments": lambda table: (
        "#Id,Outcome,Gene,Gene,SNP\n#1,1,1,1,1\n" + format_csv(table) + "# end, of file\n"
    ),
    "commented header": lambda table: "# " + format_csv(table),
    "delimiter hint": lambda table: "sep=;\n" + format_csv(table, sep=";"),
    "labeled totals": lambda table: format_with_totals(table, "Total"),
    "unlabeled totals": lambda table: format_with_totals(table, ""),
    "footer": lambda table: format_csv(table) + ",,,,\nExported on Monday,,,,\nby the lab\n",
    "write.csv": lambda table: table.set_index("id").rename_axis(None).to_csv(na_rep="NA"),
    "write.table": lambda table: table.set_index("id").to_csv(sep=" ", index_label=False, na_rep="NA"),
    "row numbers": lambda table: table.to_csv(),
    "trailing delimiters": lambda table: format_csv(table).replace("\n", ",\n").replace("rs1,", "rs1"),
    "padded cells": lambda table: format_csv(table).replace(",", " , "),
    "Unicode minus": lambda table: format_csv(table).replace("-", "\N{MINUS SIGN}"),
    "thousands separators": lambda table: format_csv(
        table.assign(BRCA1=table["BRCA1"].map("{:,.2f}".format))
    ),
    "genes in rows": lambda table: table.set_index("id").T.rename_axis("gene").to_csv(),
}


@pytest.mark.parametrize("dialect", FORMATTERS)
def test_dialects_give_same_data(dialect, study, write_file, assert_equals_study):
    assert_equals_study(read_data(write_file(FORMATTERS[dialect](study)), outcome="y"))


@pytest.mark.parametrize(("name", "character"), [(":", ":"), ("tab", "\t"), (r"\t", "\t"), ("space", " ")])
def test_delimiter_option_splits_data_but_not_other_files(
    name, character, study, write_file, assert_equals_study
):
    path = write_file(format_csv(study.drop(columns="y"), sep=character, na_rep="NA"))
    phenotypes = write_file(format_csv(study[["id", "y"]]), "phenotypes.csv")
    assert_equals_study(read_data(path, delimiter=name, phenotypes=phenotypes, outcome="y"))


@pytest.mark.parametrize("cell", ["1.2.3", "about 3", "#DIV/0!", "inf", "1,5", "1,234"])
def test_invalid_cell_error_names_line_and_column(cell, study, write_file):
    study = study.astype({"BRCA1": object})
    study.loc[4, "BRCA1"] = cell
    path = write_file("A title\n" + format_csv(study))
    with pytest.raises(InputError, match=rf"data.csv, line 7 \(0031\), column 'BRCA1': '{cell}'"):
        read_data(path, outcome="y")
    assert np.isnan(read_data(path, outcome="y", na=cell).X[4, 1])


@pytest.mark.parametrize("code", [-999, 7, "lost"])
def test_declared_code_is_missing(code, study, write_file, assert_equals_study):
    assert_equals_study(read_data(write_file(format_csv(study, na_rep=str(code))), outcome="y", na=code))


def test_declared_code_does_not_clear_ids(study, write_file, assert_equals_study):
    assert_equals_study(read_data(write_file(format_csv(study, na_rep="3")), outcome="y", na=3))


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: text[: text.rindex(",")], "line 31: 4 cells, but the header has 5"),
        (lambda text: text.replace("0031,", "0031,,"), "line 6: 6 cells"),
        (lambda text: text.replace("0031,", '"0031,'), "line 6: a quotation mark"),
        (lambda text: text.partition("\n")[2], "starts with a row of numbers"),
        (lambda text: text.partition("\n")[0], "no rows"),
        (lambda text: "", "no table"),
    ],
)
def test_corrupt_file_is_rejected(corrupt_text, message, study, write_file):
    with pytest.raises(InputError, match=message):
        read_data(write_file(corrupt_text(format_csv(study))))


def test_ambiguous_decimal_mark_requires_option(write_file):
    path = write_file("id;a;b\nx;1,234;5\ny;2,500;7\nz;3,125;11\n")
    with pytest.raises(InputError, match="decimal=','"):
        read_data(path)
    assert read_data(path, decimal=",").X[0, 0] == 1.234
    assert read_data(path, decimal=".").X[0, 0] == 1234


@pytest.mark.parametrize("is_file", [True, False])
@pytest.mark.parametrize("levels", [("-", "+", "++"), ("-", "1+", "2+"), ("--", "+-", "++")])
def test_dash_is_level_only_in_column_with_plus(levels, is_file, study, write_file):
    table = study.assign(HER2=np.resize(levels, 30), TP53=study["TP53"].astype(object))
    table.loc[3, "TP53"] = "-"
    data = read_data(write_file(format_csv(table)) if is_file else table, outcome="y", covariates="HER2")
    assert [data.levels[3][int(code)] for code in data.X[:, 3]] == table["HER2"].tolist()
    np.testing.assert_array_equal(data.X[:, 0], study["TP53"])
