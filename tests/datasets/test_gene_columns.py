import numpy as np
import pytest

from gxgbench import InputError, read_data


def test_genes_are_selected_by_name_range_or_wildcard(study):
    assert read_data(study, genes="TP53:BRCA1").names == ("TP53", "BRCA1")
    assert read_data(study, genes=["rs*", "y"]).names == ("y", "rs1")


def test_exact_name_takes_precedence_over_wildcard_and_range(study):
    table = study.rename(columns={"TP53": "HLA-A*02:01", "BRCA1": "HLA-A*102:01", "rs1": "6:500"})
    assert read_data(table, outcome="y", genes="HLA-A*02:01").names == ("HLA-A*02:01",)
    assert read_data(table, outcome="y", drop="HLA-A*02:01").names == ("HLA-A*102:01", "6:500")
    assert read_data(table, outcome="y", genes="HLA-A*102:01:6:500").names == ("HLA-A*102:01", "6:500")


def test_gene_with_large_offset_is_retained(study, write_file):
    study["BRCA1"] = 1e12 + np.sin(np.arange(30)).round(2)
    data = read_data(write_file(study.to_csv(index=False)), outcome="y")
    np.testing.assert_allclose(data.X[:, 1] - 1e12, np.sin(np.arange(30)), atol=0.006)


def test_every_exclusion_is_reported(study, get_exclusions):
    study.loc[5, "y"] = np.nan
    extra_columns = {
        "note": ["a", "b"] * 15,
        "fixed": 1.5,
        "n": range(1, 31),
        "sparse": [0.5, 1.5] + [None] * 28,
    }
    data = read_data(study.assign(**extra_columns), outcome="y")
    assert set(get_exclusions(data)) == {"0038", *extra_columns}
    assert all(name in str(data) for name in get_exclusions(data))
    assert "1 missing value will be imputed" in str(data)


def test_duplicate_names_are_numbered_for_genes_and_rejected_for_outcome(study):
    data = read_data(study.rename(columns={"BRCA1": "TP53"}), outcome="y")
    assert data.names[:2] == ("TP53", "TP53#2")
    assert "Duplicate gene names" in str(data)
    with pytest.raises(InputError, match="several columns named 'y'"):
        read_data(study.rename(columns={"BRCA1": "y"}), outcome="y")


def test_column_of_malformed_numbers_is_rejected(study):
    with pytest.raises(InputError, match="column 'TP53'"):
        read_data(study.assign(TP53=[f"({row}.5)" for row in range(30)]))


def test_keep_encodes_text_column_as_indicators(study):
    table = study.assign(smoker=["no", "yes", "no"] * 10, site=["b", "a", "b", None, "c"] * 6)
    frame = read_data(table, outcome="y", keep=["smoker", "site"]).to_frame()
    assert list(frame) == ["TP53", "BRCA1", "rs1", "smoker", "site=a", "site=c"]
    np.testing.assert_array_equal(
        frame.iloc[:5, 3:].T, [[0, 1, 0, 0, 1], [0, 1, 0, np.nan, 0], [0, 0, 0, np.nan, 1]]
    )


def test_keep_of_unused_phenotype_column_is_rejected(study):
    with pytest.raises(InputError, match="covariates='TP53'"):
        read_data(study.drop(columns="TP53"), phenotypes=study[["id", "TP53"]], keep="TP53")
