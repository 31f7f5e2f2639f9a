import matplotlib.figure

from gxgbench.rendering.document import Document, Figure, Section, Table, make_file_name
from gxgbench.rendering.writers import DocumentWriter
from gxgbench.utils.output_directory import OutputDirectory

ALL_FORMATS = ("html", "md", "latex", "csv")


def write_document(directory, labels, formats=ALL_FORMATS):
    """Write a document with one table and one empty figure for each of `labels`."""
    blocks = []
    for label in labels:
        blocks.append(Table(make_file_name(label), label, ["label"], [[label]]))
        blocks.append(Figure(make_file_name(label), label, matplotlib.figure.Figure))
    document = Document("Title", "", [Section("Section", blocks)])
    DocumentWriter(document, OutputDirectory(directory), formats).write_files()


def list_block_files(directory):
    paths = [*directory.glob("figures/*"), *directory.glob("tables/*")]
    return {path.name for path in paths}


def test_labels_with_equal_file_stems_get_distinct_files(tmp_path):
    labels = ["cohort, z", "Cohort (z)", "cohort z 2", "甲", "乙", "x" * 100 + "a", "x" * 100 + "b"]
    write_document(tmp_path, labels, ["csv"])
    contents = [path.read_text(encoding="utf-8") for path in tmp_path.glob("tables/*.csv")]
    assert sorted(text.splitlines()[1].strip('"') for text in contents) == sorted(labels)


def test_writer_removes_only_unmodified_stale_files(tmp_path):
    write_document(tmp_path, ["current", "stale", "modified"])
    (tmp_path / "figures/modified.svg").write_text("modified by the user")
    (tmp_path / "tables/user.csv").write_text("created by the user")
    write_document(tmp_path, ["current"])
    current_files = {"current.svg", "current.pdf", "current.tex", "current.csv"}
    assert list_block_files(tmp_path) == current_files | {"modified.svg", "user.csv"}


def test_writer_keeps_files_referenced_by_other_formats(tmp_path):
    write_document(tmp_path, ["first"])
    write_document(tmp_path, ["second"], ["html"])
    assert list_block_files(tmp_path) == {"first.svg", "first.pdf", "first.tex", "first.csv", "second.svg"}


def test_html_writer_removes_stale_figures(tmp_path):
    write_document(tmp_path, ["first"], ["html"])
    write_document(tmp_path, ["second"], ["html"])
    assert list_block_files(tmp_path) == {"second.svg"}
