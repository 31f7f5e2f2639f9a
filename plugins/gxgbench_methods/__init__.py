"""The bundled methods. Each is imported on first use, so that listing them is fast."""

import lazy_loader

import gxgbench

_IMPORT_PATHS = {
    "aplasso": "aplasso:APLasso",
    "ptensor": "ptensor.estimator:PTensor",
    "iform": "iform.estimator:IFORM",
    "ifort": "iform.estimator:IFORT",
    "hiernet": "hiernet.estimator:HierNet",
    "glinternet": "glinternet.estimator:Glinternet",
    "hierlasso": "hierlasso.estimator:HierLasso",
    "sprinter": "sprinter.estimator:Sprinter",
    "logicreg": "logic.logicreg:LogicRegression",
    "logicfs": "logic.logicfs:LogicFS",
    "mclogic": "logic.mclogic:MCLogic",
    "epistasis": "epistasis.estimator:Epistasis",
    "boost": "boost.estimator:Boost",
    "mdr": "mdr.estimator:MDR",
    "hierbayes": "hierbayes.estimator:HierBayes",
    "oracle": "controls:Oracle",
    "empty": "controls:Empty",
    "mainlasso": "controls:MainLasso",
    "twostage": "controls:TwoStage",
}

# `__dir__` is not set, because pluggy reads every name in dir() and would import all of them.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


@gxgbench.hookimpl
def register_methods() -> dict[str, str]:
    """Return the import path of each bundled method, by name."""
    return {name: f"{__name__}.{import_path}" for name, import_path in _IMPORT_PATHS.items()}


@gxgbench.hookimpl
def register_screens() -> dict[str, str]:
    """Return the import path of each bundled screening statistic, by name."""
    return {"marginal": f"{__name__}.screening:compute_score_statistics"}


@gxgbench.hookimpl
def register_defaults() -> dict[str, object]:
    """Return the methods, baselines and screen that apply when the user names none."""
    return {
        "methods": ("ptensor", "aplasso", "iform"),
        "baselines": ("empty", "mainlasso"),
        "screen": "marginal",
    }
