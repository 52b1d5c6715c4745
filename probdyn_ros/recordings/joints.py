"""Matching a recording to an arm, so that a mismatch is found before any long work."""

import logging

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import Description
from probdyn_ros.estimator.holding import COMMISSIONING
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.dead_effort import NOTHING
from probdyn_ros.signals.joints import choose_joints, first_samples
from probdyn_ros.signals.late_joints import with_late_joints

log = logging.getLogger(__name__)


def robot_for(recording: Recording, urdf: str, settings: Settings | None = None) -> Robot:
    """Return the arm of a URDF's text, with the joints that the settings name or else the recording has."""
    settings, description = settings or Settings(), Description(urdf)
    if settings.joints:
        return Robot(urdf, settings.joints, settings.gravity)
    first = first_samples(samples := recording.samples())
    joints = choose_joints(description.independent, first, settings)
    # A table without topics names all its joints from the start.
    named = description.independent if recording.topic else settings.urdf_names(first[0].names, joints)
    candidates = [name for name in description.independent if name in named or name in joints]
    if len(candidates) > len(joints):
        joints = with_late_joints(Robot(urdf, joints), candidates, samples, settings, COMMISSIONING)
    unrecorded = set(description.independent) - set(joints)
    carriers = {description.carrier(description.joints[joint].parent, unrecorded) for joint in joints}
    if held := sorted(filter(None, carriers)):
        log.warning(
            "%s lacks %s, which the other joints ride on, so it is taken to stay at zero: "
            "record it, or name the joints to learn with the setting 'joints'",
            recording.path,
            " and ".join(map(repr, held)),
        )
    return Robot(urdf, joints, settings.gravity)


def check_joints(recording: Recording, robot: Robot, settings: Settings, efforts: bool = False) -> None:
    """Raise unless the recording has each of the robot's joints and, if asked, some effort to learn from.

    It reads only as far as it must, which for a sound recording is the first sample.
    """
    lacking = recording.without_effort if efforts else ()
    for name, joint in zip(lacking, settings.urdf_names(lacking, robot.joints), strict=True):
        if joint in robot.joints:
            raise ProbdynError(
                f"{recording.path} lacks the column '{name}.effort': learning needs each joint's effort, "
                "so add it, or leave the joint out with the setting 'joints'"
            )
    seen: dict[str, str] = {}
    measured = not efforts
    for sample in recording.samples():
        if not seen.keys() >= set(sample.names):
            seen.update(zip(sample.names, settings.urdf_names(sample.names, robot.joints), strict=True))
        pairs = zip(sample.names, sample.effort, strict=False)
        measured = measured or any(
            abs(effort) > NOTHING and seen[name] in robot.joints for name, effort in pairs
        )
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
