import bz2
import gzip
import io
import lzma
import zipfile

import psutil
import pytest

from gxgbench import InputError, read_data
from gxgbench.datasets.formats import text_file


def compress_zip(content, names=("data.csv",)):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zip": compress_zip}


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compressed_table_is_read_unless_truncated(suffix, study, tmp_path, assert_equals_study):
    path = tmp_path / f"cohort.v2.tsv{suffix}"
    content = COMPRESSORS[suffix](study.to_csv(index=False, sep="\t").encode())
    path.write_bytes(content)
    data = read_data(path, outcome="y")
    assert_equals_study(data)
    assert data.name == "cohort.v2"
    path.write_bytes(content[:-40])
    with pytest.raises(InputError, match="Cannot read"):
        read_data(path, outcome="y")


def test_zip_with_several_files_is_rejected(tmp_path):
    (tmp_path / "data.zip").write_bytes(compress_zip(b"a,b\n1,2\n", ["a.csv", "b.csv"]))
    with pytest.raises(InputError, match="contains 2 files"):
        read_data(tmp_path / "data.zip")


@pytest.mark.parametrize("format_suffix", [".csv", ".vcf"])
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_compression_ratio_limit_is_enforced(suffix, format_suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "RATIO_EXEMPT_BYTES", 10**5)
    path = tmp_path / f"data{format_suffix}{suffix}"
    path.write_bytes(COMPRESSORS[suffix](b"0,0\n" * 10**5))
    with pytest.raises(InputError, match="limit of 400 on the compression ratio"):
        read_data(path)


def test_line_length_limit_is_enforced(tmp_path):
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(b"0" * 10**7) * 14)
    with pytest.raises(InputError, match="a line that exceeds the limit of 128 MB"):
        read_data(tmp_path / "data.csv.gz")


def test_content_size_limit_is_enforced(write_file):
    with pytest.raises(InputError, match="exceeds the limit of 16 GB"):
        text_file.check_content_size(write_file(""), 17 * 10**9)


def test_table_larger_than_available_memory_is_rejected(study, write_file, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=4000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    with pytest.raises(InputError, match="GB of memory"):
        read_data(write_file(study.to_csv(index=False)))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encoding_requires_option(encoding, study, write_file):
    path = write_file(study.rename(columns={"TP53": "Größe"}).to_csv(index=False), encoding=encoding)
    with pytest.raises(InputError, match=f"encoding='{encoding}'"):
        read_data(path)
    assert "Größe" in read_data(path, encoding=encoding).names
