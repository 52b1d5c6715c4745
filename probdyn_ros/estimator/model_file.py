"""The model file: one `.npz` of plain arrays and a JSON header. docs/model-file.md gives the format."""

import dataclasses
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import Term
from probdyn_ros.inference.bands import BLOCKS, Bands
from probdyn_ros.inference.evidence import Evidence, Structure
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.settings.estimator import Settings

FORMAT_VERSION = 1
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError)


def write(
    path: PathLike,
    regressor: Regressor,
    settings: Settings,
    evidence: Evidence,
    posterior: Gaussian,
    interval_scale: Array,
    **progress: float,
) -> None:
    """Save a model's fields."""
    structure, bands = evidence.structure, evidence.bands
    header = {
        "urdf": regressor.robot.urdf,
        "joints": regressor.robot.joints,
        "settings": dataclasses.asdict(settings),
        "terms": [term.name for term in regressor.terms],
        "parameters": regressor.names,
        "tool_link": regressor.mount.link,
        "block_position": bands.position,
        **progress,
    }
    content = io.BytesIO()  # NumPy 1 leaves its archive open if a write fails
    np.savez(
        content,
        format_version=FORMAT_VERSION,
        header=np.bytes_(json.dumps(header).encode()),
        mean=posterior.mean,
        covariance=posterior.covariance,
        interval_scale=interval_scale,
        prior_mean=structure.mean,
        prior_std=structure.std,
        prior_family=structure.family,
        prior_centre=evidence.centre,
        prior_scales=evidence.scales,
        support=structure.support,
        noise_guess=structure.noise_std,
        noise_variance=evidence.variance,
        carried_variance=evidence.carried_variance,
        carried_count=evidence.carried_count,
        archive=evidence.archive,
        grams=bands.grams,
        counts=bands.counts,
        open_sums=bands.open_sums,
    )
    with atomic_write(path, binary=True) as file:
        file.write(content.getbuffer())


def read(path: PathLike, terms: Sequence[Term]) -> dict[str, Any]:
    """Return a model's fields."""
    try:
        file = open(path, "rb")  # noqa: SIM115 - only this failure is not damage
    except OSError as error:
        raise ProbdynError(f"cannot read the model {path}: {error.strerror}; check the path") from error
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (version := int(archive["format_version"])) > FORMAT_VERSION:
                raise ProbdynError(f"it has format {version}, from a later release: upgrade probdyn_ros")
            return _fields(json.loads(archive["header"].item()), dict(archive), terms)
    except ProbdynError as error:
        raise ProbdynError(f"cannot open the model {path}: {error}") from error
    except DAMAGE as error:
        raise ProbdynError(
            f"the model {path} is cut short, damaged or no probdyn model: restore a copy, or learn it again"
        ) from error


def _fields(header: dict[str, Any], arrays: dict[str, Array], terms: Sequence[Term]) -> dict[str, Any]:
    known = {term.name: term for term in terms}
    for name in header["terms"]:
        if name not in known:
            raise ProbdynError(f"it uses the regressor term {name!r}: pass that term to Model.load")
    settings = Settings.from_mapping(header["settings"])
    robot = Robot(header["urdf"], header["joints"], settings.gravity)
    mounted = dataclasses.replace(settings, tool_link=header["tool_link"])
    regressor = Regressor(robot, mounted, [known[name] for name in header["terms"]])
    _check_arrays(arrays, regressor)

    def pick(*names: str) -> list[Any]:
        return [arrays[name] for name in names]

    structure = Structure(*pick("prior_mean", "prior_std", "prior_family", "support", "noise_guess"))
    bands = Bands(arrays["grams"], arrays["counts"], arrays["open_sums"], int(header["block_position"]))
    learned = pick(
        "archive", "prior_centre", "prior_scales", "noise_variance", "carried_variance", "carried_count"
    )
    return {
        "regressor": regressor,
        "settings": settings,
        "evidence": Evidence(structure, bands, *learned),
        "posterior": Gaussian(arrays["mean"], arrays["covariance"]),
        "interval_scale": arrays["interval_scale"],
        "seconds": float(header["seconds"]),
        "moving_seconds": float(header["moving_seconds"]),
        "in_doubt": bool(header["in_doubt"]),
    }


def _check_arrays(arrays: dict[str, Array], regressor: Regressor) -> None:
    size, scales = len(regressor.names), len(BLOCKS)
    joints, width = regressor.support().shape
    shapes = {
        **dict.fromkeys(("mean", "prior_mean", "prior_std", "prior_family", "prior_centre"), (size,)),
        **dict.fromkeys(("interval_scale", "noise_guess", "carried_count"), (joints,)),
        **dict.fromkeys(("noise_variance", "carried_variance", "counts"), (scales + 1, joints)),
        "covariance": (size, size),
        "prior_scales": (arrays["prior_family"].max() + 1,),
        "support": (joints, width),
        "archive": (size + 1, size + 1),
        "grams": (scales + 1, joints, width, width),
        "open_sums": (scales, joints, width + 2),
    }
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not a finite array of shape {shape}")
