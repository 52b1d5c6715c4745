"""Matching a recording to an arm, so that a mismatch is found before any long work."""

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.estimator.holding import COMMISSIONING
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.dead_effort import NOTHING
from probdyn_ros.signals.joints import choose_joints, first_samples
from probdyn_ros.signals.late_joints import LateJoints


def robot_for(recording: Recording, urdf: str, settings: Settings | None = None) -> Robot:
    """Return the arm of a URDF's text, with the joints that the settings name or else the recording has."""
    settings = settings or Settings()
    roles = Roles(Description(urdf), settings)
    candidates = list(settings.joints) or roles.candidates()
    recording.name_joints(settings, roles.arms(candidates))
    if settings.joints:
        return Robot(urdf, settings.joints, settings.gravity)
    first = first_samples(samples := recording.samples())
    joints = choose_joints(candidates, first, settings)
    if not recording.topic:  # such a table names all its joints from the start
        named = settings.urdf_names(first[0].names, candidates)
        candidates = [name for name in candidates if name in named]
    late = LateJoints(joints, candidates, settings).listen(samples, COMMISSIONING)
    return Robot(urdf, [*joints, *late], settings.gravity)


def check_joints(recording: Recording, robot: Robot, settings: Settings, efforts: bool = False) -> None:
    """Raise unless the recording has each of the robot's joints and, if asked, some effort to learn from.

    It reads only as far as it must, which for a sound recording is the first sample.
    """
    recording.name_joints(settings, Roles(robot.description, settings).arms(robot.joints))
    seen: dict[str, str] = {}
    measured = not efforts
    for sample in recording.samples():
        if not seen.keys() >= set(sample.names):
            seen.update(zip(sample.names, settings.urdf_names(sample.names, robot.joints), strict=True))
        pairs = zip(sample.names, sample.effort, strict=False)
        if any(abs(effort) > NOTHING and seen[name] in robot.joints for name, effort in pairs):
            measured = True
        if measured and set(seen.values()).issuperset(robot.joints):
            return
    if missing := [joint for joint in robot.joints if joint not in seen.values()]:
        raise ProbdynError(
            f"{recording.path} lacks the joints {missing} and has {list(seen)}: add their positions, or "
            "rename them with the setting 'joint_map' in --config, such as ['recorded_*=urdf_*']"
        )
    raise ProbdynError(
        f"every effort in {recording.path} is zero or all but zero, NaN or missing, so there is nothing to "
        "learn from: make the driver report torque or current, or give the topic that carries it with "
        "--effort-topic"
    )
