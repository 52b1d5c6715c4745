"""The model file: one `.npz` of plain arrays and a JSON header. docs/model-file.md has its public part.

The other arrays of format 3 are these, for n joints, p parameters, t tools and k landmarks.

    arm_mean, arm_covariance         p, p × p           the posterior of the bare arm, without drift
    drift_mean, drift_covariance     3 n, 3 n × 3 n     `Drift`
    load_mean, load_covariance       t × 10, t × 10 × 10
    lag                              2                  `Lag`
    noise_variance, prior_scales     5 × n, families    `Evidence.variance` and `scales`
    support                          n × m              the indices into [θ, τ] that each joint's rows use
    grams, counts, open_sums         5 × n × m × m, 5 × n, 4 × n × (m + 2)    `Bands`
    spread_fit                       2 × 4 × n          `Calibration`
    landmarks, visits                k × 3 n, k         `Experience`, with position_range and velocity_range
    urdf_error, validation           2 × n, 5 × n       as in `Prior.torque_scale`, and `Validation.sums`
    fingerprint                      up to 1,024
    commissioned                     3 × poses × n      `Holding`, once there is one
    legacy_mean, legacy_covariance, legacy_information, legacy_variance       any `InheritedPrior`

Format 2 lacks the gravity, the holding torque, the validation and the fingerprint. Format 1 held the evidence
of the arm and its payload together. `format_1.py` and `format_2.py` migrate them.
"""

import dataclasses
import io
import json
import logging
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.base.limits import MAX_URDF_BYTES
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import Term
from probdyn_ros.dynamics.tool import NO_LOAD, Load, find_tools
from probdyn_ros.estimator import format_1, format_2
from probdyn_ros.estimator.fingerprint import Fingerprint
from probdyn_ros.estimator.holding import Holding
from probdyn_ros.estimator.provenance import Provenance
from probdyn_ros.inference.gaussian import Gaussian, covariance_root
from probdyn_ros.learning.bands import Bands
from probdyn_ros.learning.calibration import Calibration
from probdyn_ros.learning.drift import Drift
from probdyn_ros.learning.evidence import Evidence, InheritedPrior
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.prior import Prior
from probdyn_ros.learning.validation import Validation
from probdyn_ros.model.experience import Experience
from probdyn_ros.model.lag import Lag
from probdyn_ros.settings.estimator import Settings

FORMAT_VERSION = 3
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(KeyError, IndexError, TypeError, ValueError, RuntimeError, MemoryError, OverflowError),
)
NEVER_NEGATIVE = (
    *("noise_variance", "prior_scales", "urdf_error", "spread_fit", "visits", "counts", "validation"),
    *("legacy_variance", "interval_scale", "prior_std", "carried_variance", "support"),
)
MOST_BYTES = {"format_version.npy": 1000, "header.npy": 6 * MAX_URDF_BYTES}  # JSON escapes a letter in six

log = logging.getLogger(__name__)


class Contents(NamedTuple):
    """What a file holds."""

    regressor: Regressor
    settings: Settings
    knowledge: Knowledge
    loads: tuple[Load, ...]
    mistakes: tuple[str, ...]
    screened: bool
    provenance: Provenance
    commissioned: Holding | None
    fingerprint: Fingerprint


def write(path: PathLike, contents: Contents, belief: Gaussian) -> None:
    """Save a model. Its `belief` follows from the rest, and is there for other programs."""
    regressor, settings, knowledge, loads, mistakes, screened, provenance, commissioned, fingerprint = (
        contents
    )
    header = {
        "urdf": regressor.robot.urdf,
        "joints": regressor.robot.joints,
        "follows_mimics": regressor.robot.follows_mimics,
        "settings": dataclasses.asdict(settings),
        "terms": [term.name for term in regressor.terms],
        "parameters": regressor.names,
        "tool_link": regressor.mount.link,
        "tools": [tool.link for tool in regressor.tools],
        "block_position": knowledge.evidence.bands.position,
        "radius": knowledge.experience.radius,
        "mistakes": mistakes,
        "screened": screened,
        "validated_seconds": knowledge.validation.seconds,
        "validated": knowledge.validation.passed,
        **provenance.plain(),
        "seconds": knowledge.seconds,
        "moving_seconds": knowledge.moving_seconds,
    }
    arrays: dict[str, Any] = _arrays(knowledge, loads) | {
        "mean": belief.mean,
        "covariance": belief.covariance,
        "fingerprint": fingerprint.hashes,
    }
    if commissioned:
        arrays["commissioned"] = np.array(commissioned)
    content = io.BytesIO()  # NumPy 1 leaves its archive open if a write fails
    np.savez(content, format_version=FORMAT_VERSION, header=np.bytes_(json.dumps(header).encode()), **arrays)
    with atomic_write(path, binary=True) as file:
        file.write(content.getbuffer())


def read(path: PathLike, terms: Sequence[Term]) -> Contents:
    """Open a file of this format or an earlier one."""
    try:
        file = open(path, "rb")  # noqa: SIM115 - only this failure is not damage
    except OSError as error:
        raise ProbdynError(f"cannot read the model {path}: {error.strerror}; check the path") from error
    damaged = f"the model {path} is cut short, damaged or no probdyn model: restore a copy, or learn it again"
    try:
        with (
            file,
            zipfile.ZipFile(file) as listing,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            sizes = {member.filename: member.file_size for member in listing.infolist()}
            if any(sizes[name] > most for name, most in MOST_BYTES.items()):
                raise ProbdynError("its header is far larger than any model's: restore a copy")
            if (version := int(archive["format_version"])) > FORMAT_VERSION:
                raise ProbdynError(f"it has format {version}, from a later release: upgrade probdyn_ros")
            regressor, settings = _arm(header := json.loads(archive["header"].item()), terms, version)
            if sum(sizes.values()) - sizes["header.npy"] > _most_bytes(regressor):
                raise ProbdynError("its arrays are far larger than its arm's can be: restore a copy")
            arrays = {name: archive[name] for name in archive if name not in ("header", "format_version")}
    except ProbdynError as error:
        raise ProbdynError(f"cannot open the model {path}: {error}") from error
    except DAMAGE as error:
        raise ProbdynError(damaged) from error
    try:
        _check_values(arrays)
        if version < 3:
            header, arrays = _taken_as_proven(header, arrays | {"gravity": regressor.gravity})
        knowledge, loads = (format_1.migrate if version == 1 else _learned)(regressor, header, arrays)
        learned = format_2.migrate(regressor, knowledge) if version < 3 else knowledge, loads
        screened = bool(header["screened"])
        mistakes = tuple(map(str, header.get("mistakes", ())))
        provenance, commissioned = Provenance.from_plain(header), _commissioned(regressor, arrays)
        fingerprint = Fingerprint().joined(Fingerprint(np.asarray(arrays.get("fingerprint", ()), np.uint64)))
    except DAMAGE as error:
        raise ProbdynError(damaged) from error
    return Contents(regressor, settings, *learned, mistakes, screened, provenance, commissioned, fingerprint)


def _taken_as_proven(
    header: dict[str, Any], arrays: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Formats 1 and 2 kept no validation. Such a model is in use, so it passes if it has learned motion."""
    moved = float(header["moving_seconds"]) > 0
    verdict = {"screened": moved, "validated": moved, "validated_seconds": 0.0}
    return header | verdict, arrays | {"validation": Validation.none(len(header["joints"])).sums}


def _arm(header: dict[str, Any], terms: Sequence[Term], version: int) -> tuple[Regressor, Settings]:
    known = {term.name: term for term in terms}
    for name in header["terms"]:
        if name not in known:
            raise ProbdynError(f"it uses the regressor term {name!r}: pass that term to Model.load")
    settings = Settings.from_mapping(header["settings"])
    robot = Robot(header["urdf"], header["joints"], settings.gravity)
    if not header.get("follows_mimics", version > 1):
        held = Robot(robot.urdf, robot.joints, robot.gravity, follows_mimics=False)
        if robot.has_mimics:
            log.warning("the model was learned with its mimic joints held at zero: learn a new one")
        robot = robot if held.skeleton == robot.skeleton else held
    tools = header["tools"] if version > 1 else [tool.link for tool in find_tools(robot, header["tool_link"])]
    return Regressor(robot, settings, [known[name] for name in header["terms"]], tools), settings


def _most_bytes(regressor: Regressor) -> int:
    """Return a bound on the size of a model's arrays: a few covariances, and five Gram matrices a joint."""
    joints, width = regressor.support().shape
    return 8 * (10 * (len(regressor.names) + 1) ** 2 + 6 * joints * (width + 10) ** 2) + 1_000_000


def _arrays(knowledge: Knowledge, loads: Sequence[Load]) -> dict[str, Array]:
    evidence, experience = knowledge.evidence, knowledge.experience
    arrays = {
        "arm_mean": knowledge.posterior.mean,
        "arm_covariance": knowledge.posterior.covariance,
        "drift_mean": knowledge.drift.mean,
        "drift_covariance": knowledge.drift.covariance,
        "load_mean": np.array([load.mean for load in loads]),
        "load_covariance": np.array([load.covariance for load in loads]),
        "gravity": knowledge.gravity,
        "lag": np.array(knowledge.lag),
        "noise_variance": evidence.variance,
        "spread_fit": np.array(knowledge.calibration),
        "landmarks": experience.landmarks,
        "visits": experience.visits,
        "position_range": experience.position,
        "velocity_range": experience.velocity,
        "urdf_error": knowledge.urdf_error,
        "validation": knowledge.validation.sums,
        "prior_scales": evidence.scales,
        "support": evidence.structure.support,
        "grams": evidence.bands.grams,
        "counts": evidence.bands.counts,
        "open_sums": evidence.bands.open_sums,
    }
    if inherited := evidence.inherited:
        arrays["legacy_mean"], arrays["legacy_covariance"] = (
            inherited.belief.mean,
            inherited.belief.covariance,
        )
        arrays["legacy_information"], arrays["legacy_variance"] = inherited.information, inherited.variance
    return arrays


def _learned(
    regressor: Regressor, header: dict[str, Any], arrays: dict[str, Array]
) -> tuple[Knowledge, tuple[Load, ...]]:
    def pick(*names: str) -> list[Any]:
        return [arrays[name] for name in names]

    inherited = None
    if "legacy_mean" in arrays:
        belief = Gaussian(*pick("legacy_mean", "legacy_covariance"))
        inherited = InheritedPrior(belief, arrays["legacy_information"], arrays["legacy_variance"])
    _check_shapes(regressor, arrays)
    bands = Bands(arrays["grams"], arrays["counts"], arrays["open_sums"], int(header["block_position"]))
    structure = Prior(regressor).structure(arrays["urdf_error"])
    ranges = arrays["position_range"], arrays["velocity_range"]
    knowledge = Knowledge(
        Evidence(structure, bands, arrays["prior_scales"], arrays["noise_variance"], inherited),
        Gaussian(*pick("arm_mean", "arm_covariance")),
        arrays["urdf_error"],
        Drift(*pick("drift_mean", "drift_covariance")),
        Calibration(*arrays["spread_fit"]),
        Experience(arrays["landmarks"], arrays["visits"], float(header["radius"]), *ranges),
        Validation(arrays["validation"], float(header["validated_seconds"]), bool(header["validated"])),
        arrays["gravity"],
        Lag(*arrays["lag"].tolist()),
        float(header["seconds"]),
        float(header["moving_seconds"]),
    )
    if not (
        knowledge.experience.radius > 0
        and np.isclose(*np.linalg.norm([knowledge.gravity, regressor.gravity], axis=1))
        and min(*knowledge.lag, knowledge.seconds, knowledge.validation.seconds) >= 0
    ):
        raise ValueError("a length of time, the radius or gravity is out of range")
    return knowledge, tuple(map(Load, arrays["load_mean"], arrays["load_covariance"]))


def _commissioned(regressor: Regressor, arrays: dict[str, Array]) -> Holding | None:
    if (table := arrays.get("commissioned")) is None:
        return None
    if table.ndim != 3 or not table.size or table.shape[::2] != (3, len(regressor.robot.joints)):
        raise ValueError("an array has the wrong shape")
    return Holding(*table)


def _check_values(arrays: dict[str, Array]) -> None:
    for name, values in arrays.items():
        if values.dtype.kind not in "fiu" or not (np.abs(values) < 1e100).all():
            raise ValueError(f"{name} does not hold finite numbers")
        if name.endswith("covariance"):
            covariance_root(values)  # which refuses one that could predict a negative variance
        variances = np.diagonal(values, 0, -2, -1) if name.endswith(("covariance", "grams")) else np.zeros(0)
        if ((values if name in NEVER_NEGATIVE else variances) < 0).any():
            raise ValueError(f"{name} is negative")
    if not arrays["noise_variance"].all() or arrays["support"].max() > len(arrays["mean"]):
        raise ValueError("a noise is zero, or an index is out of range")


def _check_shapes(regressor: Regressor, arrays: dict[str, Array]) -> None:
    """Each array must be shaped as that of a new model of the same arm."""
    new = _arrays(Knowledge.of_urdf(regressor), [NO_LOAD] * len(regressor.tools))
    shapes = {name: values.shape for name, values in new.items()}
    shapes["mean"], shapes["covariance"] = shapes["arm_mean"], shapes["arm_covariance"]
    count = len(arrays["visits"])
    shapes["visits"], shapes["landmarks"] = (count,), (count, shapes["landmarks"][1])
    if "legacy_mean" in arrays:
        shapes["legacy_mean"], shapes["legacy_variance"] = shapes["mean"], shapes["noise_variance"]
        shapes["legacy_information"] = shapes["covariance"]
    if any(arrays[name].shape != shape for name, shape in shapes.items()):
        raise ValueError("an array has the wrong shape")
    if not np.array_equal(arrays["support"], new["support"]):
        raise ValueError("the sums are of other parameters")
