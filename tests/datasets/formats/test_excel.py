import struct
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from gxgbench import InputError, read_data
from gxgbench.datasets.formats import text_file


def list_rows(table):
    return [list(table.columns), *table.astype(object).fillna({"TP53": "NA"}).to_numpy().tolist()]


def write_ods(path, rows):
    def format_cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content><table:table table:name="data">{body}</table:table>'
            "</office:document-content>",
        )


def write_xls(path, rows):
    """Write `rows` as BIFF8 records in a compound file with one allocation and one directory sector."""

    def pack_record(record_type, content=b""):
        return struct.pack("<HH", record_type, len(content)) + content

    def pack_substream(substream_type, records):
        start_record = pack_record(0x0809, struct.pack("<HH12x", 0x0600, substream_type))
        return start_record + records + pack_record(0x000A)

    def pack_globals(sheet_offset):
        return pack_substream(0x0005, pack_record(0x0085, struct.pack("<I2xBx4s", sheet_offset, 4, b"data")))

    def pack_cell(row, column, value):
        if isinstance(value, str):
            return pack_record(0x0204, struct.pack("<HH2xHx", row, column, len(value)) + value.encode())
        return pack_record(0x0203, struct.pack("<HH2xd", row, column, value))

    def pack_entry(name, entry_type, child, first_sector, size):
        encoded_name = f"{name}\0".encode("utf-16-le")
        fields = encoded_name, len(encoded_name), entry_type, -1, -1, child, first_sector, size
        return struct.pack("<64sHBxiii36xiQ", *fields)

    cells = b"".join(pack_cell(i, j, value) for i, row in enumerate(rows) for j, value in enumerate(row))
    stream = (pack_globals(len(pack_globals(0))) + pack_substream(0x0010, cells)).ljust(4096, b"\0")
    end_of_chain = -2
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9i", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end_of_chain, 0, end_of_chain, 0, 0
    )
    allocation_table = struct.pack("<10i", -3, end_of_chain, *range(3, 10), end_of_chain)
    directory = pack_entry("Root Entry", 5, 1, end_of_chain, 0) + pack_entry(
        "Workbook", 2, -1, 2, len(stream)
    )
    sectors = header.ljust(512, b"\xff"), allocation_table.ljust(512, b"\xff"), directory.ljust(512, b"\0")
    Path(path).write_bytes(b"".join(sectors) + stream)


@pytest.mark.parametrize(("name", "write_workbook"), [("book.ods", write_ods), ("book.xls", write_xls)])
def test_other_workbook_formats_are_read(name, write_workbook, study, assert_equals_study):
    write_workbook(name, list_rows(study))
    assert_equals_study(read_data(name, outcome="y"))


def test_largest_sheet_is_read_below_its_title(study, assert_equals_study):
    with pd.ExcelWriter("book.xlsx") as workbook:
        pd.DataFrame({"Read me": ["first"]}).to_excel(workbook, sheet_name="notes", index=False)
        study.to_excel(workbook, sheet_name="data", index=False, startrow=3, startcol=1)
        workbook.sheets["data"]["B1"] = "Our study"
    data = read_data("book.xlsx", outcome="y")
    assert_equals_study(data)
    assert "Read 'data', the largest visible sheet" in str(data)
    with pytest.raises(InputError, match="Did you mean 'data'"):
        read_data("book.xlsx", sheet="dta")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_hidden_sheet_is_read_only_by_name(state, study, assert_equals_study):
    with pd.ExcelWriter("book.xlsx") as workbook:
        study.to_excel(workbook, sheet_name="data", index=False)
        study.assign(extra=study["BRCA1"] * 2).to_excel(workbook, sheet_name="old", index=False)
        workbook.sheets["old"].sheet_state = state
    assert_equals_study(read_data("book.xlsx", outcome="y"))
    assert "extra" in read_data("book.xlsx", outcome="y", sheet="old").names


def test_phenotype_sheet_is_joined(study, assert_equals_study):
    with pd.ExcelWriter("book.xlsx") as workbook:
        study.drop(columns="y").to_excel(workbook, sheet_name="genes", index=False)
        study[["id", "y"]][::-1].to_excel(workbook, sheet_name="clinical", index=False)
    assert_equals_study(
        read_data("book.xlsx", phenotypes="book.xlsx", phenotype_sheet="clinical", outcome="y")
    )


def test_distant_cell_is_rejected_before_allocation(study):
    with pd.ExcelWriter("book.xlsx") as workbook:
        study.to_excel(workbook, sheet_name="data", index=False)
        workbook.sheets["data"]["XFD1048576"] = 1
    with pytest.raises(InputError, match=r"GB of memory.*stray cells"):
        read_data("book.xlsx")


def test_compression_ratio_limit_applies_to_workbooks(study, monkeypatch):
    monkeypatch.setattr(text_file, "RATIO_EXEMPT_BYTES", 10**6)
    study.to_excel("book.xlsx")
    with zipfile.ZipFile("book.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 10**7)
    with pytest.raises(InputError, match="compression ratio"):
        read_data("book.xlsx")
