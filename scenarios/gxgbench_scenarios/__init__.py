"""The bundled scenarios and studies. Each scenario is imported on first use, which keeps `list` fast."""

from pathlib import Path

import lazy_loader

import gxgbench

_MODULES_AND_CLASSES = {
    "wu": ("wu", "Wu"),
    "noise": ("null", "Noise"),
    "additive": ("null", "Additive"),
    "artifact": ("artifact", "Artifact"),
    "hierarchy": ("hierarchy", "Hierarchy"),
    "penetrance": ("penetrance", "Penetrance"),
    "plasmode": ("plasmode", "Plasmode"),
    "declared": ("declared", "Declared"),
    "schwender1": ("schwender", "Schwender1"),
    "schwender2": ("schwender", "Schwender2"),
}

# `__dir__` is not set, because pluggy reads every name in dir() and would import all of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@gxgbench.hookimpl
def register_scenarios() -> dict[str, str]:
    """Return the `module:Class` reference of each bundled scenario, by name."""
    return {
        name: f"{__name__}.{module_name}:{class_name}"
        for name, (module_name, class_name) in _MODULES_AND_CLASSES.items()
    }


@gxgbench.hookimpl
def register_studies() -> dict[str, Path]:
    """Return the path of each built-in study file, by name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / "studies").glob("*.toml"))}
