import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data


@pytest.fixture
def counts():
    """Genes in rows, with a sequencing depth that varies tenfold and no differential expression."""
    rng = np.random.default_rng(0)
    means = np.outer(rng.uniform(50, 2000, 30), np.linspace(0.3, 3, 40))
    return (
        pd.DataFrame(rng.poisson(means))
        .rename(index="G{}".format, columns="S{}".format)
        .rename_axis("gene_id")
    )


def compute_log_cpm(counts):
    return np.log2(1e6 * counts / counts.sum() + 1).T


@pytest.mark.parametrize("counters", [["__no_feature", "__ambiguous"], ["N_unmapped", "N_multimapping"]])
@pytest.mark.parametrize("has_genes_in_rows", [True, False])
def test_counters_are_excluded_and_counts_normalized(
    counters, has_genes_in_rows, counts, write_file, get_exclusions
):
    table = pd.concat([counts, (1000 * counts[:2]).set_axis(counters)])
    data = read_data(write_file((table if has_genes_in_rows else table.T).to_csv(sep="\t")))
    assert set(get_exclusions(data)) == set(counters)
    np.testing.assert_allclose(data.X, compute_log_cpm(counts))


def test_featurecounts_output_joins_by_file_stem(counts, write_file):
    annotations = pd.DataFrame(
        {"Chr": "chr2;chr2", "Start": "150;900", "End": "300;990", "Strand": "+;+", "Length": 242},
        counts.index,
    )
    table = annotations.join(counts.rename(columns="bam/{}.sorted.bam".format)).rename_axis("Geneid")
    path = write_file('# Program:featureCounts v2.0; Command:"featureCounts" "-a"\n' + table.to_csv(sep="\t"))
    phenotypes = pd.DataFrame({"sample": counts.columns, "y": np.arange(40) + 0.5})[::-1]
    data = read_data(path, phenotypes=phenotypes, outcome="y")
    np.testing.assert_allclose(data.X, compute_log_cpm(counts))
    assert data.y.tolist() == [row + 0.5 for row in range(40)]
    assert (data.chromosomes["G0"], data.positions["G0"]) == ("chr2", 150)


def test_undeclared_counts_require_option(counts, write_file):
    path = write_file(counts.to_csv())
    with pytest.raises(InputError, match=r"look like raw read counts.*normalize='log-cpm'"):
        read_data(path)
    np.testing.assert_allclose(read_data(path, normalize="log-cpm").X, compute_log_cpm(counts))
    np.testing.assert_array_equal(read_data(path, normalize="none").X, counts.T)


def test_library_size_includes_unselected_genes(counts):
    data = read_data(counts.T, normalize="log-cpm", genes=["G3", "G4"])
    np.testing.assert_allclose(data.X, compute_log_cpm(counts)[["G3", "G4"]])


def test_low_count_gene_and_empty_library_are_excluded(counts, get_exclusions):
    counts.loc["rare"] = [0, 1] * 20
    counts["S0"] = 0
    assert set(get_exclusions(read_data(counts.T, normalize="log-cpm"))) == {"rare", "S0"}
    assert "rare" in read_data(counts.T, normalize="log-cpm", keep="rare").names


def test_independent_integer_measurements_are_not_normalized():
    table = pd.DataFrame(np.random.default_rng(0).poisson([40, 70, 120, 80, 170, 200], (60, 6))).add_prefix(
        "v"
    )
    np.testing.assert_array_equal(read_data(table).X, table)


def test_fractional_values_with_counters_require_option(counts, write_file):
    table = pd.concat([counts, counts[:1].set_axis(["__no_feature"])]).rename_axis("gene_id")
    text = table.map("{:,}".format).reset_index()[[*table, "gene_id"]].to_csv(sep="\t", index=False)
    path = write_file(text.replace(",", "."))
    with pytest.raises(InputError, match=r"not integers.*decimal=','"):
        read_data(path)
    np.testing.assert_allclose(read_data(path, decimal=",").X, compute_log_cpm(counts))
