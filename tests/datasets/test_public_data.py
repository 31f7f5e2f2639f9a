"""Public data sets, read from their original files. The expected counts are those that their sources give."""

import pandas as pd
import pytest

from gxgbench import read_data

LUAD_FILE = "tcga_luad/luad.csv.gz"
COHORT_OPTIONS = {"where": ["race.demographic=white", "tcga_tissue=primary"], "one_per": "tcga_patient"}


@pytest.mark.parametrize(
    ("name", "options", "shape", "outcome"),
    [
        (
            LUAD_FILE,
            {"time": "month", "event": "status", "genes": "SLC25A13:FXYD1", **COHORT_OPTIONS},
            (386, 142),
            "144 events",
        ),
        (
            "tcga_hnsc/hnsc.csv.gz",
            {"time": "Y.OS_MONTHS", "event": "Y.OS_STATUS", "genes": "G.*"},
            (484, 2000),
            "204 events",
        ),
        ("tcga_skcm/skcm.csv.gz", {"outcome": "logBreslow", "drop": "age:gender"}, (291, 284), "gaussian"),
        ("riboflavin/riboflavin.csv.gz", {"outcome": "y"}, (71, 4088), "gaussian"),
        ("asthma/asthma.csv.gz", {"outcome": "casecontrol", "drop": "age:smoke"}, (1578, 51), "340 cases"),
        ("logic/data_logicfs.csv.gz", {"outcome": "cl"}, (400, 15), "200 cases"),
        ("logic/logreg_testdat.csv.gz", {"outcome": 1}, (500, 20), "gaussian"),
    ],
)
def test_public_data_has_documented_size_and_outcome(name, options, shape, outcome, external_data_directory):
    data = read_data(external_data_directory / name, **options)
    assert data.X.shape == shape
    assert outcome in str(data)


def test_xena_phenotypes_join_without_leaking_outcome_columns(external_data_directory):
    phenotypes = external_data_directory / "xena_luad/LUAD_clinicalMatrix.gz"
    xena = read_data(external_data_directory / LUAD_FILE, phenotypes=phenotypes, time="_OS", event="_OS_IND")
    embedded = read_data(external_data_directory / LUAD_FILE, time="day", event="status")
    assert (xena.y["event"] == embedded.y["event"]).sum() == 572
    assert (xena.y["time"] == embedded.y["time"]).sum() == 569
    leaking_names = {"day", "month", "status", "days_to_death.demographic", "year_of_death.demographic"}
    assert leaking_names.isdisjoint(xena.names)


def test_bed_and_vcf_of_lactase_region_agree(external_data_directory):
    bed, vcf = (read_data(external_data_directory / "1000g_lct" / name) for name in ("LCT.bed", "LCT.vcf.gz"))
    assert bed.X.shape == (503, 607)
    pd.testing.assert_frame_equal(bed.to_frame(), vcf.to_frame())
    assert (bed.alleles, bed.positions) == (vcf.alleles, vcf.positions)


def test_yeast_cross_gives_haploid_markers_with_loci(external_data_directory):
    directory = external_data_directory / "yeast"
    phenotypes = directory / "BYxRM_PhenoData.txt.gz"
    data = read_data(directory / "BYxRM_GenoData.txt.gz", phenotypes=phenotypes, outcome="Maltose")
    assert len(data.snps) == len(data.positions) == 11_623
    assert len(set(data.chromosomes.values())) == 16
    assert set(data.alleles.values()) == {"B", "R"}


def test_hapmap_position_file_covers_every_snp(external_data_directory):
    directory = external_data_directory / "hapmap"
    data = read_data(directory / "genotypes.csv.gz", positions=directory / "positions.csv.gz")
    assert set(data.positions) == set(data.names)
    assert (data.chromosomes["rs11260616"], data.positions["rs11260616"]) == ("chr1", 1794167)
