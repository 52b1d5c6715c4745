"""Learn a robot arm's dynamics online, with honest torque intervals.

The names here are the public library; docs/library.md describes them. Each is imported on first use, so that
a command loads only what it needs.
"""

import importlib
from typing import Any

_MODULES = {
    "base.errors": ("ProbdynError",),
    "settings.estimator": ("Settings",),
    "settings.config_file": ("read_settings",),
    "signals.sample": ("Sample", "Motion"),
    "inference.gaussian": ("Gaussian", "Prediction"),
    "inference.regression": ("RecursiveRegression", "batch_posterior"),
    "dynamics.robot": ("Robot",),
    "dynamics.terms": ("Term", "DRIVE_TERMS"),
    "estimator.estimator": ("Estimator",),
    "estimator.model": ("Model",),
    "estimator.batch": ("fit", "predict"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
