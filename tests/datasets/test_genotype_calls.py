import numpy as np
import pytest

from gxgbench import InputError, read_data


@pytest.mark.parametrize(
    ("calls", "missing_call"),
    [
        (["AA", "GA", "GG"], "--"),
        (["TT", "CT", "CC"], "00"),
        (["A/A", "a/g", "G/G"], "N/N"),
        (["A A", "A G", "G G"], "0 0"),
        (["0|0", "0|1", "1|1"], "./."),
        (["AA", "Aa", "aa"], "NoCall"),
        (["AA", "AB", "BB"], "-9"),
        ("AHB", "-"),
        ("BHD", "U"),
        ("ARG", "N"),
        (["LL", "LC", "CC"], "NA"),
        (["Col", "het", "Ler"], ""),
    ],
)
def test_text_codings_give_same_genotypes(calls, missing_call, genotypes, format_calls, write_file):
    counts = genotypes.iloc[:, :5]
    table = format_calls(counts, calls, missing_call).assign(sex=["M", "F"] * 20)
    data = read_data(write_file(table.to_csv(index=False)))
    np.testing.assert_array_equal(data.X, counts)
    assert data.snps == (0, 1, 2, 3, 4)


@pytest.mark.parametrize("alleles", ["BR", "AB", "CT", ("AA", "BB"), ("BB", "RR"), ("BY", "RM")])
@pytest.mark.parametrize("has_markers_in_rows", [False, True])
def test_haploid_and_inbred_calls_are_homozygous(
    alleles, has_markers_in_rows, genotypes, format_calls, write_file
):
    counts = genotypes.replace(1, 0)
    table = format_calls(counts, [alleles[0], "", alleles[1]], "NA").rename(index="S{}".format)
    text = table.T.rename_axis("marker").to_csv(sep="\t") if has_markers_in_rows else table.to_csv()
    np.testing.assert_array_equal(read_data(write_file(text)).X, counts)


def test_backcross_calls_are_zero_and_one(genotypes, format_calls):
    counts = genotypes.clip(upper=1)
    np.testing.assert_array_equal(read_data(format_calls(counts, "AHB", None)).X, counts)


@pytest.mark.parametrize("labels", ["NYY", "FTT", ("no", "yes", "yes")])
def test_boolean_labels_are_not_genotypes(labels, genotypes, format_calls):
    table = format_calls(genotypes, labels, None).assign(g=np.sin(np.arange(40)))
    assert read_data(table).names == ("g",)


@pytest.mark.parametrize(
    ("calls", "cell", "message"),
    [
        (["AA", "AG", "GG"], "AT", "third allele"),
        (["AA", "AG", "GG"], "AGG", "not a genotype"),
        ("AHB", "D", "not a genotype"),
    ],
)
def test_invalid_call_error_names_cell(calls, cell, message, genotypes, format_calls):
    table = format_calls(genotypes, calls, None).reset_index(drop=True)
    table.loc[7, "rs2"] = cell
    with pytest.raises(InputError, match=f"row 8, column 'rs2': '{cell}' .*{message}"):
        read_data(table)
    assert np.isnan(read_data(table, gene_na=cell).X[7, 2])
