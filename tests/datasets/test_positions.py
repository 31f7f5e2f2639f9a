import pytest

from gxgbench import InputError, read_data


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("positions.csv", "snp,chromosome,position\nrs4,X,900\nrs0,2,150\nother,3,5\nrs1,NA,NA\n"),
        ("positions.tsv", "#CHROM\tPOS\tID\tREF\nX\t900\trs4\tA\n2\t150\trs0\tC\n"),
        ("positions.txt", "CHR SNP BP\nX rs4 900\n2 rs0 150\n"),
        ("positions.map", "X rs4 0 900\n2 rs0 0 150\n"),
    ],
)
def test_position_file_annotates_listed_columns(name, text, genotypes, write_file):
    data = read_data(genotypes, positions=write_file(text, name))
    assert (data.chromosomes, data.positions) == ({"rs0": "2", "rs4": "X"}, {"rs0": 150, "rs4": 900})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("snp,chromosome,position\nother,1,5\n", "No name in"),
        ("snp,chromosome,position\nrs0,1,5\nrs0,1,6\n", "2 positions for 'rs0'"),
        ("snp,chromosome,position\nrs0,1,5.5\n", "not a base-pair position"),
        ("snp,locus\nrs0,1q\n", "needs a column of names"),
    ],
)
def test_invalid_position_file_is_rejected(text, message, genotypes, write_file):
    with pytest.raises(InputError, match=message):
        read_data(genotypes, positions=write_file(text))


def test_snp_names_give_loci(genotypes):
    names = ["1:500", "chrX:70:A:G", "27915_chr01_27915_T_C", "chrVII_12", "rs5_100", "G1"]
    data = read_data(genotypes.set_axis(names, axis=1))
    assert list(data.chromosomes.values()) == ["1", "chrX", "chr01", "chrVII"]
    assert list(data.positions.values()) == [500, 70, 27915, 12]


def test_annotation_columns_give_loci(genotypes, write_file):
    table = genotypes.T.rename_axis("marker").assign(chr=3, pos=range(10, 70, 10))
    data = read_data(write_file(table.reset_index().set_index("chr").to_csv()))
    assert (data.chromosomes["rs1"], data.positions["rs1"], len(data.X)) == ("3", 20, 40)
