import csv
import html
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import gxgbench
from gxgbench.rendering.plot_style import assign_line_styles
from gxgbench.reporting.score_arrays import collect_results
from gxgbench.reporting.sections.parameter_sweeps import find_sweeps
from gxgbench.results.loader import open_results
from tests.reporting.synthetic_results import write_synthetic_store

HTML_NAME = "<script>alert(1)</script>"
LATEX_NAME = r"[$x^2$] 50% & \input{x} #_~"
FORMULA_NAME = "=1+1|*a*`b`"
METHOD_NAMES = [HTML_NAME, LATEX_NAME, FORMULA_NAME]

# The report's content security policy forbids scripts, so a parent page inspects it in a frame.
INSPECTION_PAGE = """<iframe src="report.html" width="1280" onload="
    const page = this.contentDocument;
    const images = [...page.images];
    document.title = [page.scripts.length, images.length, images.filter(image => image.naturalWidth).length,
        page.documentElement.scrollWidth <= 1280, page.querySelector('h1').textContent].join()
"></iframe>"""

SIZE_METRIC_PLUGIN = """
import gxgbench

@gxgbench.hookimpl
def register_metrics():
    return {"../size": gxgbench.Metric(lambda fit, truth, outcomes: len(fit.selected), "lower")}
"""


class TruthSelector(gxgbench.Method):
    uses_truth = True

    def __init__(self, truth=()):
        self.truth = truth

    def fit(self, X, y):
        self.ranking_ = list(self.truth)
        self.selected_ = list(self.truth)
        return self


def build_task(true_count, **fields):
    """Build a successful task with `true_count` true interactions, and the row `fields`."""
    curve = bytes([1, true_count] * 100)
    return {"tp30_int": true_count, "mse": 9.5 - true_count, "curve": curve, "tuning": "BIC", **fields}


def build_error_tasks(mse, replicate_count):
    return [{"mse": mse + replicate / 7} for replicate in range(replicate_count)]


@pytest.fixture(scope="module")
def report_directory(tmp_path_factory):
    """A directory with a report in every format, on methods whose names contain markup."""
    cells = {}
    for n in (50, 100, 200):
        scenario = f"wu:n={n}"
        cells[scenario, HTML_NAME] = [build_task(7 + i % 2) for i in range(8)]
        cells[scenario, LATEX_NAME] = [*(build_task(i % 3, converged=False) for i in range(6)), "error", None]
        cells[scenario, FORMULA_NAME] = [build_task(1 + i % 2, largest_size=12) for i in range(8)]
        cells[scenario, "unsupported"] = ["skipped"] * 8
        cells[scenario, "bound"] = [build_task(9)] * 8
    directory = write_synthetic_store(tmp_path_factory.mktemp("report"), cells, title=HTML_NAME)
    gxgbench.report(directory=directory, format=("html", "md", "latex", "csv"))
    return directory


@pytest.mark.parametrize(
    "expected_text",
    [
        f"The best method overall is {HTML_NAME}",
        "partial, with 3 pending tasks",
        "3 tasks failed",
        "18 fits did not converge",
        "<strong>7.50 (0.19)</strong>",
        "1.00 (0.37)‡ [6]",
        "1.50 (0.19)†",
        "6 (1 error, 1 pending)",
        "Synthetic status: skipped.",
        "<td>BIC</td>",
        "gxgbench run study.toml",
    ],
)
def test_markdown_report_contains_findings_and_warnings(report_directory, expected_text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    assert expected_text in html.unescape(parser.render((report_directory / "report.md").read_text()))


def test_linked_figures_contain_method_names_and_colors(report_directory):
    links = re.findall(r"\]\((figures/.*?)\)", (report_directory / "report.md").read_text())
    assert {re.split("[-.]", link)[0] for link in links} == {
        f"figures/{kind}" for kind in ("differences", "size", "distribution", "sweep", "time")
    }
    expected_color = assign_line_styles(METHOD_NAMES)[FORMULA_NAME].color.lower()
    for link in links:
        path = report_directory / link
        assert set(METHOD_NAMES) <= set(ElementTree.parse(path).getroot().itertext())
        assert expected_color in path.read_text()
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


def test_csv_files_contain_no_formula(report_directory):
    values = [
        value
        for path in report_directory.rglob("*.csv")
        for row in csv.reader(path.read_text().splitlines())
        for value in row
    ]
    assert f"'{FORMULA_NAME}" in values
    assert not any(value.startswith("=") for value in values)


@pytest.mark.skipif(
    not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="requires pdflatex and pdftotext"
)
def test_latex_report_compiles_with_literal_names(report_directory):
    options = {"cwd": report_directory, "check": True, "capture_output": True}
    subprocess.run(["pdflatex", "-halt-on-error", "report.tex"], **options)
    text = subprocess.run(["pdftotext", "report.pdf", "-"], text=True, **options).stdout
    assert HTML_NAME in text
    assert "50% & \\input{x}" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="requires Chromium")
def test_html_report_is_self_contained_in_browser(report_directory, tmp_path):
    page = (report_directory / "report.html").read_text()
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    (tmp_path / "report.html").write_text(page)
    (tmp_path / "inspection.html").write_text(INSPECTION_PAGE)
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--allow-file-access-from-files",
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "inspection.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    figure_count = len(list(report_directory.glob("figures/*.svg")))
    assert f"<title>0,{figure_count},{figure_count},true,{HTML_NAME}</title>" in html.unescape(dom)


@pytest.mark.parametrize(
    "cells",
    [
        {("s", "a"): [None]},
        {("s", "a"): ["error"], ("s", "b"): ["skipped"]},
        {("s", "a"): [build_task(1)]},
        {("s", "a"): [build_task(1)], ("s", "b"): [build_task(2)]},
        {("s", "bound"): [build_task(1)] * 2, ("s", "null"): [build_task(0, largest_size=0)] * 2},
        {
            ("s", "a"): [build_task(1), None],
            ("s", "b"): [None, build_task(2)],
            ("t", "c"): ["error"],
            ("t", "a"): [build_task(0)],
        },
        {
            ("s", "a"): [build_task(1)] * 2,
            ("s", "b"): [build_task(1)] * 2,
            ("t", "a"): [None],
            ("t", "b"): [{}] * 2,
        },
    ],
)
def test_report_names_no_best_method_for_minimal_results(tmp_path, cells):
    gxgbench.report(write_synthetic_store(tmp_path, cells), ("md", "csv"))
    text = (tmp_path / "report.md").read_text()
    assert "The best method overall" not in text
    assert not re.search(r"\bnan\b", text)


@pytest.mark.parametrize(("null_mse", "has_finding"), [(2, True), (4, False)])
def test_findings_state_when_no_method_outperforms_null_model(tmp_path, null_mse, has_finding):
    mse_by_method = {"a": 2, "b": 3, "null": null_mse}
    cells = {("s", method): build_error_tasks(mse, 9) for method, mse in mse_by_method.items()}
    gxgbench.report(write_synthetic_store(tmp_path, cells), "md")
    finding = "No method predicts significantly better than the null model."
    assert (finding in (tmp_path / "report.md").read_text()) == has_finding


def test_ranking_excludes_plugin_that_uses_truth(tmp_path):
    methods = [TruthSelector, "iform", "mainlasso"]
    results = gxgbench.run(scenarios="wu:p=20", methods=methods, replicates=2, jobs=1, output=tmp_path)
    assert list(results.tp_int[results.method == "TruthSelector"]) == [10, 10]
    assert set(gxgbench.report(tmp_path, (), table="ranking").method) == {"iform", "mainlasso"}


def test_report_states_that_hierbayes_is_unpublished(tmp_path):
    gxgbench.run(scenarios="noise:n=30,p=5", methods="hierbayes", replicates=1, jobs=1, output=tmp_path)
    gxgbench.report(tmp_path, "html")
    assert "own method, not from the literature" in (tmp_path / "report.html").read_text()


def test_sweeps_fix_all_other_parameters(tmp_path):
    cells = {(f"wu:case={case},n={n}", "a"): [build_task(1)] for case in (1, 2) for n in (300, 50, 100)}
    with open_results(write_synthetic_store(tmp_path, cells)) as results:
        sweeps = find_sweeps(collect_results(results))
    assert list(sweeps) == ["n"]
    assert list(sweeps["n"]["wu:case=2"].items()) == [(n, f"wu:case=2,n={n}") for n in (50, 100, 300)]


def test_html_report_is_deterministic(report_directory, tmp_path):
    gxgbench.report(report_directory, "html", output=tmp_path)
    assert (tmp_path / "report.html").read_bytes() == (report_directory / "report.html").read_bytes()


def test_command_rejects_directory_without_results(invoke_cli, tmp_path):
    result = invoke_cli("report", tmp_path)
    assert result.exit_code == 2
    assert "no stored results" in result.output


def test_command_suggests_closest_metric_name(invoke_cli, report_directory):
    result = invoke_cli("report", report_directory, "--score", "mes")
    assert result.exit_code == 2
    assert "Did you mean 'mse'" in result.output


@pytest.mark.parametrize(("format_name", "file_name"), [("md", "report.md"), ("csv", "ranking.csv")])
def test_command_does_not_overwrite_user_file(invoke_cli, report_directory, tmp_path, format_name, file_name):
    (tmp_path / file_name).write_text("user content")
    result = invoke_cli("report", report_directory, "--format", format_name, "-o", tmp_path)
    assert result.exit_code == 2
    assert "would be lost" in result.output
    assert (tmp_path / file_name).read_text() == "user content"
    assert [path.name for path in tmp_path.iterdir()] == [file_name]


def test_report_scores_stored_fits_with_new_metric_and_size(tmp_path):
    gxgbench.run(scenarios="wu:p=20", methods=["oracle", "empty"], replicates=2, jobs=1, output=tmp_path)
    plugin_path = tmp_path / "size_metric.py"
    plugin_path.write_text(SIZE_METRIC_PLUGIN)
    summary = gxgbench.report(tmp_path, "md", plugins=[plugin_path], scores="../size", sizes=[25])
    means = summary.set_index(["method", "score"])["mean"]
    assert (means["oracle", "../size"], means["empty", "../size"], means["oracle", "tp25_int"]) == (25, 0, 10)
    assert "../size" in (tmp_path / "report.md").read_text()
