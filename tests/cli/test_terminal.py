"""The escaping and layout of terminal output."""

import pytest

from gxgbench.cli import terminal


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[31mred\x1b]0;title\x07", r"\x1b[31mred\x1b]0;title\x07"),
        ("a\rb\x08\x9b", r"a\rb\x08\x9b"),
        ("a\u202eb\udce9", r"a\u202eb\udce9"),
        ("TNF-β\tgène\nC:\\data", "TNF-β\tgène\nC:\\data"),
    ],
)
def test_print_text_escapes_only_control_characters(capsys, text, expected):
    terminal.print_text(text)
    terminal.print_text(text, err=True)
    assert tuple(capsys.readouterr()) == (f"{expected}\n", f"{expected}\n")


def test_heading_underlines_the_escaped_text():
    assert terminal.format_heading("a\nb") == "a\\nb\n===="


def test_table_aligns_escaped_cells_without_parsing_numbers():
    table = terminal.format_table(["term", "p"], [["\x1b[0m", "1.50"], ["a\nb", "1e5"]])
    assert table.splitlines() == ["term        p", "-------  ----", r"\x1b[0m  1.50", r"a\nb      1e5"]


def test_table_without_rows_has_a_header():
    assert terminal.format_table(["term", "p"], []).split()[:2] == ["term", "p"]


@pytest.mark.parametrize(
    ("width", "expected_headers"),
    [
        (80, ["m n a b c d"]),
        (35, ["m n a b", "m n c d"]),
        (5, ["m n a", "m n b", "m n c", "m n d"]),
    ],
)
def test_wide_table_is_split_and_repeats_label_columns(monkeypatch, width, expected_headers):
    monkeypatch.setenv("COLUMNS", str(width))
    tables = terminal.format_tables_within_width(list("mnabcd"), iter([["iform", 3, *["0.123456"] * 4]]), 2)
    assert [" ".join(table.splitlines()[0].split()) for table in tables] == expected_headers


def test_table_of_label_columns_is_not_split():
    assert terminal.format_tables_within_width(["m"], [["a"]]) == [terminal.format_table(["m"], [["a"]])]
