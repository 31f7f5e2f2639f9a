"""Installation of minimal distributions, without pip."""

import importlib
import shutil


def install_distribution(site_directory, name, version, sources):
    """Write `sources`, a mapping of relative paths to texts, and replace the metadata of `name`."""
    for metadata_directory in site_directory.glob(f"{name}-*.dist-info"):
        shutil.rmtree(metadata_directory)
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    for relative_path, text in {**sources, f"{name}-{version}.dist-info/METADATA": metadata}.items():
        (site_directory / relative_path).parent.mkdir(parents=True, exist_ok=True)
        (site_directory / relative_path).write_text(text)
    importlib.invalidate_caches()
