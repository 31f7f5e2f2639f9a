import gzip

import numpy as np
import pgenlib
import pytest

from gxgbench import InputError, read_data

POSITIONS = {f"rs{index}": 100 * (index + 1) for index in range(6)}


@pytest.fixture
def write_ped(genotypes, format_calls, write_file):
    def write_ped(calls=("A A", "G A", "G G"), missing_call="0 0", delimiter=" ", map_format="7 {} 0 {}\n"):
        write_file("".join(map_format.format(*item) for item in POSITIONS.items()), "set.map")
        lines = [
            delimiter.join(["F1", sample_id, "0", "0", "1", str(1 + row % 2), *sample_calls]) + "\n"
            for row, (sample_id, *sample_calls) in enumerate(
                format_calls(genotypes, calls, missing_call).itertuples()
            )
        ]
        return write_file("".join(lines), "set.ped")

    return write_ped


@pytest.fixture
def write_pgen(genotypes, write_file):
    def write_pgen(counts=genotypes, sample_header="#IID\tSEX\tldl", sample_format="{}\tF\t{}.5"):
        lines = [sample_format.format(sample_id, row) for row, sample_id in enumerate(counts.index)]
        write_file("\n".join([sample_header, *lines]) + "\n", "set.psam")
        lines = [f"7\t{position}\t{name}\tA\tG\tPASS\tNOTE=a b\n" for name, position in POSITIONS.items()]
        write_file("##source=test\n#CHROM\tPOS\tID\tREF\tALT\tFILTER\tINFO\n" + "".join(lines), "set.pvar")
        with pgenlib.PgenWriter(b"set.pgen", 40, 6, nonref_flags=False, dosage_present=True) as writer:
            writer.append_dosages_batch(np.ascontiguousarray(counts.fillna(-9).to_numpy().T))
        return "set.pgen"

    return write_pgen


@pytest.mark.parametrize("is_swapped", [np.array([True, False] * 3), np.array([False, True] * 3)])
def test_bed_counts_minor_allele_in_either_order(is_swapped, genotypes, write_bed, assert_equals_genotypes):
    counts = genotypes.where(np.tile(~is_swapped, (40, 1)), 2 - genotypes)
    write_bed(counts, allele_1=np.where(is_swapped, "A", "G"), allele_2=np.where(is_swapped, "G", "A"))
    for path in ("set", "set.bed", "set.fam"):
        data = read_data(path)
        assert_equals_genotypes(data)
        assert data.name == "set"


def test_bed_retains_known_loci(write_bed):
    data = read_data(write_bed(chromosome=["0", "1", "1", "2", "X", "X"], bp_position=[0, 5, -7, 9, 11, 0]))
    assert data.chromosomes == {"rs1": "1", "rs3": "2", "rs4": "X", "rs5": "X"}
    assert data.positions == {"rs1": 5, "rs3": 9, "rs4": 11}
    assert "rs2" not in data.names


def test_mismatched_bed_fileset_is_rejected(write_bed, write_file):
    write_bed()
    write_file("1 rs0 0 1 A G\n", "set.bim")
    with pytest.raises(InputError, match="same fileset"):
        read_data("set.bed")
    write_file("", "set.bim").unlink()
    with pytest.raises(InputError, match=r"set\.bim does not exist"):
        read_data("set.bed")


@pytest.mark.parametrize("options", [{}, {"case": 2}, {"where": "PHENOTYPE!=0"}])
@pytest.mark.parametrize("missing_code", ["0", "-9", "NA"])
def test_fam_status_codes_are_missing(missing_code, options, write_bed):
    data = read_data(write_bed(pheno=["1", "2", "2", missing_code] * 10), outcome="PHENOTYPE", **options)
    assert data.y.tolist() == [0, 1, 1] * 10


def test_fam_zero_is_value_in_quantitative_phenotype(write_bed):
    data = read_data(write_bed(pheno=["0", "2", "1.5", "-9"] * 10), outcome="PHENOTYPE")
    assert data.y.tolist() == [0, 2, 1.5] * 10


def test_fam_unknown_sex_is_missing(write_bed):
    data = read_data(write_bed(sex=[1, 2, 0, 2] * 10), covariates="SEX")
    np.testing.assert_array_equal(data.X[:4, -1], [1, 2, np.nan, 2])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"delimiter": "\t"},
        {"calls": ("AA", "AG", "GG"), "missing_call": "00"},
        {"missing_call": "A 0", "map_format": "7\t{}\t{}\n"},
    ],
)
def test_ped_gives_genotypes_outcome_and_loci(options, write_ped, assert_equals_genotypes):
    data = read_data(write_ped(**options), outcome="PHENOTYPE")
    assert_equals_genotypes(data)
    assert data.y.tolist() == [0, 1] * 20
    assert (data.positions, data.chromosomes) == (POSITIONS, dict.fromkeys(POSITIONS, "7"))


def test_ped_is_found_by_prefix_and_when_compressed(write_ped, assert_equals_genotypes):
    path = write_ped()
    assert_equals_genotypes(read_data("set"))
    path.with_name("set.ped.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()
    assert_equals_genotypes(read_data("set.ped.gz"))


def test_ped_excludes_third_allele_and_rejects_short_line(write_ped, write_file, get_exclusions):
    text = write_ped().read_text()
    assert "two alleles" in get_exclusions(read_data(write_file(text[:-2] + "T\n", "set.ped")))["rs5"]
    with pytest.raises(InputError, match="line 40: 17 fields, but the 6 variants"):
        read_data(write_file(text[:-2], "set.ped"))


@pytest.mark.parametrize(
    ("header", "line_format", "outcome"),
    [
        ("#IID\tSEX\tldl", "{}\tF\t{}.5", "ldl"),
        ("#FID IID PAT MAT SEX PHENO1", "0 {} 0 0 2 {}.5", "PHENO1"),
        ("", "0 {} 0 0 2 {}.5", "PHENOTYPE"),
    ],
)
def test_pgen_gives_genotypes_outcome_and_loci(
    header, line_format, outcome, write_pgen, assert_equals_genotypes
):
    data = read_data(write_pgen(sample_header=header, sample_format=line_format), outcome=outcome)
    assert_equals_genotypes(data)
    assert data.y.tolist() == [row + 0.5 for row in range(40)]
    assert data.positions == POSITIONS


def test_pgen_gives_dosages_or_hard_calls(genotypes, write_pgen):
    dosages = genotypes.copy()
    dosages.iloc[0, 1] = 0.75
    data = read_data(write_pgen(dosages))
    np.testing.assert_array_equal(data.X, dosages)
    assert (data.dosages, data.snps) == ((1,), (0, 2, 3, 4, 5))
    dosages.iloc[0, 1] = np.nan
    np.testing.assert_array_equal(read_data("set.pgen", coding="012").X, dosages)


def test_pgen_excludes_failed_filter_and_rejects_mismatched_samples(write_pgen, tmp_path, get_exclusions):
    write_pgen()
    variant_file = tmp_path / "set.pvar"
    variant_file.write_text(variant_file.read_text().replace("rs2\tA\tG\tPASS", "rs2\tA\tG\tLowQual"))
    assert get_exclusions(read_data("set"))["rs2"] == "failed FILTER"
    (tmp_path / "set.psam").write_text("#IID\na\nb\n")
    with pytest.raises(InputError, match="same fileset"):
        read_data("set")


def test_psam_is_usable_as_phenotype_file(genotypes, write_pgen):
    write_pgen()
    data = read_data(genotypes[::-1].rename_axis("id"), phenotypes="set.psam", outcome="ldl")
    assert data.y.tolist() == [row + 0.5 for row in reversed(range(40))]
