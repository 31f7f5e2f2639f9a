import gzip
import sys

import pytest

from gxgbench import InputError, read_data


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("a.xlsx", "python_calamine"),
        ("a.parquet", "pyarrow.parquet"),
        ("a.vcf", "cyvcf2"),
        ("a.bed", "bed_reader"),
        ("a.pgen", "pgenlib"),
    ],
)
def test_missing_library_error_gives_install_command(name, module, write_file, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"pip install {module.partition('.')[0].replace('_', '-')}$"):
        read_data(write_file("", name))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.rda", r"R data file.*load\("),
        ("a.RData", r"R data file.*load\("),
        ("a.rds", "R data file.*readRDS"),
        ("a.h5ad", "HDF5"),
        ("a.tar.gz", "archive"),
        ("a.dat", "binary file"),
    ],
)
def test_binary_format_error_names_format(name, message, tmp_path):
    (tmp_path / name).write_bytes(gzip.compress(b"RDX3\nX\n\0\0\0\3"))
    with pytest.raises(InputError, match=message):
        read_data(tmp_path / name)


def test_nonexistent_file_is_rejected():
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_data("absent.csv")
