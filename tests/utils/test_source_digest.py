import pytest

from gxgbench.utils.source_digest import compute_source_digest
from tests.support.distributions import install_distribution

INNER_SOURCE = "def get_value():\n    import engine\n    return 1\n"


@pytest.fixture
def site_directory(tmp_path, monkeypatch):
    directory = tmp_path / "site-packages"
    sources = {
        "wrapper/__init__.py": "from . import inner",
        "wrapper/inner.py": INNER_SOURCE,
        "wrapper/unused.py": "",
    }
    install_distribution(directory, "wrapper", "1", sources)
    install_distribution(directory, "engine", "1", {"engine.py": ""})
    monkeypatch.syspath_prepend(directory)
    return directory


@pytest.mark.parametrize(
    ("file_name", "source", "changes_digest"),
    [
        ("unused.py", "x = 1", False),
        ("inner.py", f'"""A docstring."""\n# A comment.\n\n{INNER_SOURCE}', False),
        ("inner.py", INNER_SOURCE.replace(":\n", ':\n    """A docstring."""\n'), False),
        ("inner.py", INNER_SOURCE.replace("1", "2"), True),
    ],
)
def test_digest_covers_only_imported_code(site_directory, file_name, source, changes_digest):
    original_digest = compute_source_digest("wrapper")
    (site_directory / "wrapper" / file_name).write_text(source)
    assert (compute_source_digest("wrapper") != original_digest) == changes_digest


def test_digest_covers_library_versions_on_request(site_directory):
    digests = compute_source_digest("wrapper"), compute_source_digest("wrapper", include_versions=False)
    install_distribution(site_directory, "engine", "2", {})
    assert compute_source_digest("wrapper") != digests[0]
    assert compute_source_digest("wrapper", include_versions=False) == digests[1]
