import numpy as np
import pandas as pd
import pytest

from gxgbench import InputError, read_data

NUMBERS = np.arange(1, 41)
SHUFFLED_NUMBERS = np.random.default_rng(0).permutation(NUMBERS)
OUTCOME = NUMBERS + 0.5


@pytest.fixture
def phenotypes(study):
    return study[["y", "id"]].rename(columns={"id": "Sample ID"}).sample(frac=1, random_state=0)


def create_phenotypes(**id_columns):
    """Create a table with `OUTCOME` and `id_columns`, in another row order."""
    return pd.DataFrame({**id_columns, "y": OUTCOME}).sample(frac=1, random_state=1)


def test_join_ignores_row_order(study, phenotypes, write_file, assert_equals_study):
    outcomes = write_file(phenotypes.to_csv(index=False) + "0.5,3\n", "outcomes.csv")
    genes = study.drop(columns="y")
    for text in (genes.to_csv(index=False), genes.set_index("id").T.rename_axis("sample").to_csv(sep="\t")):
        assert_equals_study(read_data(write_file(text), phenotypes=outcomes, outcome="y"))


def test_unmatched_samples_are_listed(study, phenotypes, get_exclusions):
    data = read_data(study.drop(columns="y"), phenotypes=phenotypes[2:], outcome="y")
    assert len(data.y) == 28
    assert set(get_exclusions(data)) == set(phenotypes["Sample ID"][:2])


@pytest.mark.parametrize("has_index", [True, False])
def test_join_by_row_order_is_rejected(has_index, study, write_file):
    genes = write_file(study[["TP53", "BRCA1"]].to_csv(index=has_index))
    outcomes = write_file(study[["y"]].to_csv(index=has_index), "outcomes.csv")
    with pytest.raises(InputError, match="Name it with id="):
        read_data(genes, phenotypes=outcomes, outcome="y")


def test_error_shows_ids_if_none_match(study, phenotypes):
    with pytest.raises(InputError, match=r"No sample id .*\(S0003, S0010"):
        read_data(study.drop(columns="y").assign(id="S" + study["id"]), phenotypes=phenotypes, outcome="y")


def test_repeated_phenotype_rows_must_agree(study, phenotypes):
    genes = study.drop(columns="y")
    repeated_row = phenotypes[:1]
    assert "several rows" in str(
        read_data(genes, phenotypes=pd.concat([phenotypes, repeated_row]), outcome="y")
    )
    with pytest.raises(InputError, match="disagree"):
        read_data(genes, phenotypes=pd.concat([phenotypes, repeated_row.assign(y=9.5)]), outcome="y")


@pytest.mark.parametrize("has_genes_in_rows", [False, True])
def test_ids_match_ignoring_case(has_genes_in_rows):
    genes = pd.DataFrame(
        {"g": [0.5, 1.5, 4.5, 2.5], "h": [1.1, 0.2, 0.4, 3.5]}, index=["p1", "p2", "p3", "p4"]
    )
    clinical = pd.DataFrame({"sample": ["P4", "P3", "P2", "P1"], "y": [0.4, 0.3, 0.2, 0.1]})
    data = read_data(genes.T if has_genes_in_rows else genes, phenotypes=clinical, outcome="y")
    assert dict(zip(data.ids, data.y, strict=True)) == {"p1": 0.1, "p2": 0.2, "p3": 0.3, "p4": 0.4}


def test_ids_that_differ_only_in_case_are_distinct():
    genes = pd.DataFrame({"sample": ["a", "A", "b", "B", "c"], "g": [0.5, 1.5, 4.5, 2.5, 0.1]})
    clinical = pd.DataFrame({"sample": ["A", "a", "b", "C"], "y": [0.2, 0.1, 0.3, 0.5]})
    data = read_data(genes, phenotypes=clinical, outcome="y")
    assert dict(zip(data.ids, data.y, strict=True)) == {"a": 0.1, "A": 0.2, "b": 0.3, "c": 0.5}


@pytest.mark.parametrize(
    ("fid", "iid"),
    [
        (SHUFFLED_NUMBERS, NUMBERS),
        (NUMBERS, SHUFFLED_NUMBERS),
        (NUMBERS * 0, NUMBERS),
        (NUMBERS // 3, NUMBERS),
    ],
)
@pytest.mark.parametrize("layout", ["FID and IID", "IID and FID", "FID 0", "IID", "id", "FID_IID"])
def test_numbered_plink_ids_join_on_iid(layout, fid, iid, write_bed):
    id_columns = {
        "FID and IID": {"FID": fid, "IID": iid},
        "IID and FID": {"IID": iid, "FID": fid},
        "FID 0": {"FID": fid * 0, "IID": iid},
        "IID": {"IID": iid},
        "id": {"id": iid},
        "FID_IID": {"sample": [f"{family}_{sample}" for family, sample in zip(fid, iid, strict=True)]},
    }[layout]
    data = read_data(write_bed(fid=fid, iid=iid), phenotypes=create_phenotypes(**id_columns), outcome="y")
    assert data.y.tolist() == OUTCOME.tolist()
    assert data.ids == tuple(map(str, iid))


@pytest.mark.parametrize("options", [{}, {"id": "IID"}, {"one_per": "IID"}])
def test_iid_repeated_across_families_joins_on_both_ids(options, write_bed):
    fid, iid = np.divmod(NUMBERS, 4)
    path = write_bed(fid=fid + 1, iid=iid + 1)
    data = read_data(path, phenotypes=create_phenotypes(FID=fid + 1, IID=iid + 1), outcome="y", **options)
    assert data.y.tolist() == OUTCOME.tolist()
    assert data.ids[:2] == ("1_2", "1_3")
    with pytest.raises(InputError, match="Several families share an IID"):
        read_data(path, phenotypes=create_phenotypes(IID=NUMBERS), outcome="y", **options)


def test_mismatched_family_ids_require_option(write_bed):
    path = write_bed(fid=["A"] * 40, iid=NUMBERS)
    phenotypes = create_phenotypes(FID=NUMBERS, IID=NUMBERS)
    with pytest.raises(InputError, match="id='IID'"):
        read_data(path, phenotypes=phenotypes, outcome="y")
    assert read_data(path, phenotypes=phenotypes, outcome="y", id="IID").y.tolist() == OUTCOME.tolist()


@pytest.mark.parametrize("name", ["sample_id", "patient_id"])
def test_numeric_ids_join_on_same_name(name, genotypes):
    genes = genotypes.reset_index(drop=True).assign(sample_id=NUMBERS, patient_id=SHUFFLED_NUMBERS)
    data = read_data(genes, phenotypes=create_phenotypes(**{name.upper(): genes[name]}), outcome="y")
    assert data.y.tolist() == OUTCOME.tolist()


def test_ambiguous_numeric_ids_require_options(genotypes):
    genes = genotypes.reset_index(drop=True).assign(id=NUMBERS)
    phenotypes = create_phenotypes(patient=SHUFFLED_NUMBERS, sample=NUMBERS)
    with pytest.raises(InputError, match=r"ambiguous.*phenotype_id="):
        read_data(genes, phenotypes=phenotypes, outcome="y")
    assert (
        read_data(genes, phenotypes=phenotypes, outcome="y", phenotype_id="sample").y.tolist()
        == OUTCOME.tolist()
    )


def test_barcodes_join_samples_to_patients_and_give_tissue_and_groups():
    barcodes = [f"TCGA.A1.000{suffix}" for suffix in ("1.01A", "1.11A", "2.01A", "2.01B", "3.06A")]
    genes = pd.DataFrame({"barcode": barcodes, "g": [0.1, 0.9, 0.3, 0.8, 0.5]})
    patients = pd.DataFrame(
        {"patient": [f"TCGA-A1-000{number}" for number in (3, 2, 1)], "y": [3.5, 2.5, 1.5]}
    )
    data = read_data(genes, phenotypes=patients, outcome="y")
    assert data.y.tolist() == [1.5, 1.5, 2.5, 2.5, 3.5]
    assert data.groups.tolist() == [0, 0, 1, 1, 2]
    assert "3 primary, 1 normal and 1 metastatic" in str(data)
    assert read_data(genes, where="tcga_tissue=primary", one_per="tcga_patient").ids == (
        barcodes[0],
        barcodes[2],
    )
