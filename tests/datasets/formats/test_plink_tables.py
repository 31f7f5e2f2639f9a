import numpy as np
import pytest

from gxgbench import InputError, read_data


@pytest.fixture
def write_phenotypes(genotypes, write_file):
    def write_phenotypes(header, line_format, name="set.pheno"):
        """Write the samples in reverse order. `line_format` receives the `id` and its `value`, id + 0.5."""
        lines = [line_format.format(id=text, value=int(text) + 0.5) for text in genotypes.index[::-1]]
        return write_file("\n".join(filter(None, [header, *lines])) + "\n", name)

    return write_phenotypes


@pytest.mark.parametrize(
    ("header", "line_format", "outcome"),
    [
        ("FID IID bmi", "0 {id} {value}", "bmi"),
        ("#FID\tIID\tbmi", "0\t{id}\t{value}", "bmi"),
        ("FID IID\tbmi", "0 {id}\t{value}", "bmi"),
        ("#IID\tbmi", "{id}\t{value}", "bmi"),
        ("IID bmi", "{id} {value}", "bmi"),
        ("", "0 {id} {value}", 3),
        ("", "0\t{id}\tsiteA\t{value}", 4),
        ("", "{id} {value}", 2),
        ("", "{id} {value} siteA", 2),
        ("", '"0"\t"{id}"\t"{value}"', 3),
        ("", "0\t{id}\t\t{value}", 4),
        ("", "0,{id},{value}", 3),
    ],
)
def test_phenotype_layouts_give_same_outcome(header, line_format, outcome, write_bed, write_phenotypes):
    data = read_data(
        write_bed(), phenotypes=write_phenotypes(header, line_format, "any.txt"), outcome=outcome
    )
    assert len(data.y) == 40
    assert data.y.tolist() == [int(text) + 0.5 for text in data.ids]


@pytest.mark.parametrize(
    ("header", "line_format"),
    [("", "0 {id} {value} -{value}"), ("#IID\tPC1\tPC2", "{id}\t{value}\t-{value}")],
)
def test_eigenvec_columns_are_named_as_components(header, line_format, write_bed, write_phenotypes):
    components = write_phenotypes(header, line_format, "set.eigenvec")
    data = read_data(write_bed(), phenotypes=components, covariates="PC*")
    assert data.names[6:] == ("PC1", "PC2")
    assert data.X[0, 6:].tolist() == [5.5, -5.5]


def test_several_headerless_files_get_qualified_names(write_bed, write_phenotypes):
    phenotypes = [write_phenotypes("", "0 {id} {value}"), write_phenotypes("", "0 {id} -{value}", "set.cov")]
    with pytest.raises(InputError, match=r"Unknown column '3'.*set\.pheno:3"):
        read_data(write_bed(), phenotypes=phenotypes, outcome=3)
    data = read_data(
        write_bed(), phenotypes=phenotypes, outcome="set.pheno:3", covariates="set.cov:3", keep="set.cov:3"
    )
    assert (data.y[0], data.X[0, -1]) == (5.5, -5.5)


def test_missing_codes_follow_specification(genotypes, write_bed, write_file):
    rows = ["1 -9 1 0 NONE", "2 -12 0 1 a", "0 3 2 1 b", "2 7 2 0 b"] * 10
    rows[4] = "1 5 1 0 a"
    lines = [f"0 {text} {row}\n" for text, row in zip(genotypes.index, rows, strict=True)]
    path = write_file("FID IID PHENOTYPE change SEX smoker site\n" + "".join(lines), "set.cov")
    options = {"phenotypes": path, "outcome": "PHENOTYPE", "covariates": ["change", "SEX", "smoker", "site"]}
    data = read_data(write_bed(), **options, keep=["smoker", "site", "SEX"])
    assert data.y.tolist() == [0, 1, 1] * 10
    np.testing.assert_array_equal(data.X[:3, -4:-1], [[np.nan, 1, 0], [-12, np.nan, 1], [7, 2, 0]])
    assert np.isnan(data.X[0, -1])
    assert read_data(write_bed(), phenotypes=path, covariates="change", keep="change").X[0, -1] == -9


@pytest.mark.parametrize(("suffix", "delimiter"), [("_G", " "), ("_G(/A)", "\t")])
def test_raw_file_gives_variants_and_alleles(
    suffix, delimiter, genotypes, write_file, assert_equals_genotypes
):
    table = genotypes.add_suffix(suffix).astype("Int64").rename_axis("IID").reset_index()
    table = table.assign(FID=0, PAT=0, MAT=0, SEX=[0, 1] * 20, PHENOTYPE=[1, 2] * 20, rs0_HET=[0, 1] * 20)
    pedigree_names = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
    table = table[[*pedigree_names, *table.columns.drop(pedigree_names)]]
    data = read_data(
        write_file(table.to_csv(sep=delimiter, na_rep="NA", index=False), "set.raw"), outcome="PHENOTYPE"
    )
    assert_equals_genotypes(data)
    assert data.y.tolist() == [0, 1] * 20
