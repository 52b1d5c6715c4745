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
    "dynamics.urdf_file": ("read_urdf",),
    "dynamics.robot": ("Robot",),
    "dynamics.terms": ("Term", "DRIVE_TERMS"),
    "estimator.estimator": ("Estimator",),
    "estimator.model": ("Model",),
    "estimator.batch": ("fit", "predict"),
    "recordings.reading": ("open_recording",),
    "recordings.joints": ("robot_for",),
    "recordings.motion": ("read_motion",),
    "recordings.writing": ("write_motion",),
    "recordings.runs": ("replay_recording", "fit_recordings", "predict_recording"),
    "settings.analysis": ("ExcitationSettings", "PropagationSettings"),
    "analysis.inspection.summary": ("inspect",),
    "estimator.projection": ("physical_model",),
    "analysis.export.formats": ("export_urdf",),
    "analysis.excitation.design": ("excite",),
    "analysis.propagation.methods": ("propagate",),
    "analysis.propagation.sensitivity": ("Equation", "linearised", "sampled"),
    "report.page": ("write_report",),
    "settings.controller": ("ControllerSettings", "DriverSettings"),
    "control.controller": ("Controller",),
    "control.trajectory": ("Trajectory",),
    "control.feedforward": ("with_feedforward",),
    "settings.simulation": ("SimulationSettings",),
    "simulation.arm": ("SimulatedArm",),
    "simulation.motions": ("random_motion",),
    "simulation.tracking": ("track",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
