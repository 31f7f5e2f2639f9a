import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data

METADATA = """!Series_title|"A series"

!Sample_title|"t1"|"t2"|"t3"|"t4"
!Sample_geo_accession|"GSM1"|"GSM2"|"GSM3"|"GSM4"
!Sample_characteristics_ch1|"age: 40"|"disease state: case"|"age: 52"|"age: 47"
!Sample_characteristics_ch1|"disease state: control"|""|"disease state: case"|"disease state: control"
!series_matrix_table_begin
"ID_REF"|"GSM1"|"GSM2"|"GSM3"|"GSM4"
""".replace("|", "\t")
VALUES = '"1_at"\t1.5\t2.5\tnull\t0.5\n"2_at"\t7.5\t6.5\t9.5\t8.5\n'
END_LINE = "!series_matrix_table_end\n"


def test_characteristics_give_phenotypes_despite_shifted_cells(write_file):
    path = write_file(METADATA + VALUES + END_LINE, "GSE1_series_matrix.txt")
    data = read_data(path, outcome="disease state", covariates="age")
    assert (data.names, data.ids) == (("1_at", "2_at", "age"), ("GSM1", "GSM2", "GSM3", "GSM4"))
    assert data.y.tolist() == [0, 1, 1, 0]
    np.testing.assert_array_equal(
        data.X.T, [[1.5, 2.5, np.nan, 0.5], [7.5, 6.5, 9.5, 8.5], [40, np.nan, 52, 47]]
    )


def test_phenotype_file_overrides_characteristics(write_file):
    phenotypes = pd.DataFrame({"sample": ["GSM4", "GSM3", "GSM2", "GSM1"], "age": [4.5, 3.5, 2.5, 1.5]})
    data = read_data(write_file(METADATA + VALUES + END_LINE), phenotypes=phenotypes, outcome="age")
    assert data.y.tolist() == [1.5, 2.5, 3.5, 4.5]


def test_series_without_values_is_usable_as_phenotype_file(write_file):
    path = write_file(METADATA + END_LINE, "GSE1_series_matrix.txt")
    with pytest.raises(InputError, match="phenotypes='GSE1_series_matrix"):
        read_data(path)
    matrix = write_file("gene,t2,t1,t4,t3\nA,0.5,1.5,4.5,2.5\nB,1.5,0.5,0.1,0.2\n")
    assert read_data(matrix, phenotypes=path, outcome="disease state").y.tolist() == [1, 0, 0, 1]


def test_truncated_series_is_rejected(write_file):
    with pytest.raises(InputError, match="truncated"):
        read_data(write_file(METADATA + VALUES))
