import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data


@pytest.mark.parametrize(
    ("calls", "missing_call"),
    [("012", "NA"), ("123", ""), ("012", "-9"), ("012", "9"), ("012", "99"), ("123", "-999")],
)
def test_numeric_codings_give_same_genotypes(calls, missing_call, genotypes, format_calls, write_file):
    data = read_data(write_file(format_calls(genotypes, calls, missing_call).to_csv(index=False)))
    np.testing.assert_array_equal(data.X, genotypes)
    assert data.snps == tuple(range(6))


@pytest.mark.parametrize(("calls", "cell"), [("012", "3"), ("012", "-1"), ("123", "0")])
def test_invalid_code_error_suggests_option_that_spares_outcome(calls, cell, genotypes, format_calls):
    table = (
        format_calls(genotypes, calls, None)
        .reset_index(drop=True)
        .assign(y=np.resize([int(cell), 0.5, 7], 40))
    )
    table.loc[7, "rs2"] = cell
    message = f"row 8, column 'rs2': '{cell}' is not a genotype {'/'.join(calls)}.*gene_na='{cell}'"
    with pytest.raises(InputError, match=message):
        read_data(table, outcome="y")
    data = read_data(table, outcome="y", gene_na=cell)
    genotypes.iloc[7, 2] = np.nan
    np.testing.assert_array_equal(data.X, genotypes)
    assert data.y.tolist() == table["y"].tolist()


def test_centered_coding_requires_option(genotypes):
    centered_genotypes = 1 - genotypes
    with pytest.raises(InputError, match="coding='-101'"):
        read_data(centered_genotypes)
    np.testing.assert_array_equal(read_data(centered_genotypes, coding="-101").X, 2 - genotypes)


def test_dosage_coding_enables_allele_frequency_filter(genotypes):
    table = genotypes.assign(rs1=genotypes["rs1"] * 0.9, rs2=genotypes["rs2"] * 0.01)
    data = read_data(table, coding="dosage", min_maf=0.05)
    assert (data.names[:3], data.dosages) == (("rs0", "rs1", "rs3"), (1,))


def test_low_read_counts_are_not_genotypes():
    counts = np.random.default_rng(1).poisson([0.3, 0.4, 50, 200, 9, 30], size=(40, 6))
    assert read_data(pd.DataFrame(counts).add_prefix("g")).snps == ()
