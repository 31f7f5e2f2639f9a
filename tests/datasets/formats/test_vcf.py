import bz2
import gzip

import cyvcf2
import numpy as np
import pytest

from gxgbench import InputError, read_data

HEADER = """##fileformat=VCFv{version}
##contig=<ID=1>
##FILTER=<ID=LowQual,Description="">
##FORMAT=<ID=GT,Number=1,Type=String,Description="">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="">
##FORMAT=<ID=GP,Number=G,Type=Float,Description="">
##FORMAT=<ID=FT,Number=1,Type=String,Description="">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT {samples}
"""
VALID_SITE = "1 5 valid A G . PASS . GT 0/0 0/1 1/1 0/0"


def format_vcf(sites, samples="a b c d", version="4.2"):
    return (HEADER.format(version=version, samples=samples) + "\n".join(sites) + "\n").replace(" ", "\t")


@pytest.fixture
def vcf_text(genotypes, format_calls):
    """The genotypes, with the minor allele G as REF at every second site."""
    sites = []
    for index, name in enumerate(genotypes):
        alleles, counts = ("G A", 2 - genotypes) if index % 2 else ("A G", genotypes)
        calls = format_calls(counts, ["0/0", "1|0", "1/1"], "./1")[name]
        sites.append(f"1 {index + 1} {name} {alleles} . . . GT {' '.join(calls)}")
    return format_vcf(sites, " ".join(genotypes.index))


@pytest.mark.parametrize(
    ("suffix", "compress"), [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)]
)
def test_vcf_counts_minor_allele_and_retains_loci(
    suffix, compress, vcf_text, tmp_path, assert_equals_genotypes
):
    (tmp_path / f"set.vcf{suffix}").write_bytes(compress(vcf_text.encode()))
    data = read_data(f"set.vcf{suffix}")
    assert_equals_genotypes(data)
    assert (data.chromosomes["rs2"], data.positions["rs2"]) == ("1", 3)


def test_bcf_is_read(vcf_text, write_file, assert_equals_genotypes):
    reader = cyvcf2.VCF(write_file(vcf_text, "set.vcf"))
    writer = cyvcf2.Writer("set.bcf", reader, mode="wb")
    for site in reader:
        writer.write_record(site)
    writer.close()
    assert_equals_genotypes(read_data("set.bcf"))


@pytest.mark.parametrize(
    ("site", "reason"),
    [
        ("A G,T . PASS . GT 0/0 0/1 1/2 0/0", "more than two alleles"),
        ("A G . LowQual . GT 0/0 0/1 1/1 0/0", "failed FILTER"),
        ("A G . PASS . GT 0/0 0/1 1/1 0/0/1/1", "ploidy above 2"),
        ("A G . PASS . GT 0/0 0/2 1/1 0/0", "allele that ALT does not list"),
        ("A G . PASS . DS 0 0.5 3.5 1", "outside 0 to 2"),
    ],
)
def test_unusable_site_is_excluded(site, reason, write_file, get_exclusions):
    data = read_data(write_file(format_vcf([VALID_SITE, f"1 9 invalid {site}"]), "set.vcf"))
    assert data.names == ("valid",)
    assert reason in get_exclusions(data)["invalid"]


@pytest.mark.parametrize(
    ("fields", "options", "expected"),
    [
        ("GT 0 1 . 0/0", {}, [0, 2, np.nan, 0]),
        ("GT |0|1 /0/0 |1 0/0", {}, [1, 0, 2, 0]),
        ("GT:FT 0/0:PASS 0/1:LowQual 0/1:. 0/0", {}, [0, np.nan, 1, 0]),
        ("DS 0.1 1.25 . 0", {}, [0.1, 1.25, np.nan, 0]),
        ("DS 1.9 0.75 . 2", {}, [0.1, 1.25, np.nan, 0]),
        ("GP 1,0,0 0.25,0.25,0.5 . 0.9,0.1,0", {}, [0, 1.25, np.nan, 0.1]),
        ("GT:DS 0/0:0.1 0/1:1.25 0/0:0.2 0/0:0", {}, [0, 1, 0, 0]),
        ("GT:DS 0/0:0.1 0/1:1.25 0/0:0.2 0/0:0", {"coding": "dosage"}, [0.1, 1.25, 0.2, 0]),
    ],
)
def test_genotype_fields_give_minor_allele_counts(fields, options, expected, write_file):
    path = write_file(format_vcf([VALID_SITE, f"1 9 . A G . . . {fields}"], version="4.4"), "set.vcf")
    data = read_data(path, **options)
    assert data.names == ("valid", "1:9")
    np.testing.assert_allclose(data.X[:, 1], expected, atol=1e-12)
    assert data.dosages == ((1,) if 1.25 in expected else ())


@pytest.mark.parametrize("corrupt_text", [lambda text: text[:-30], lambda text: text + "\n\n"])
def test_corrupt_vcf_is_rejected(corrupt_text, vcf_text, write_file):
    with pytest.raises(InputError, match="after the variant rs"):
        read_data(write_file(corrupt_text(vcf_text), "set.vcf"))


def test_vcf_without_usable_site_is_rejected(write_file):
    with pytest.raises(InputError, match=r"no usable variants: 1 excluded \(failed FILTER\)"):
        read_data(write_file(format_vcf([VALID_SITE.replace("PASS", "LowQual")]), "set.vcf"))
