"""Reading a whole motion into memory."""

from probdyn_ros.base.files import PathLike
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.recordings.joints import check_joints
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.kinematics import smoothed_motion
from probdyn_ros.signals.sample import Motion


def read_motion(
    path: PathLike, robot: Robot, settings: Settings | None = None, topic: str | None = None
) -> Motion:
    """Return a recording's motion, in the order of `robot.joints`.

    Rows that give both velocity and acceleration are taken as they are; the others are smoothed.
    """
    recording, settings = open_recording(path, topic, settings=settings), settings or Settings()
    check_joints(recording, robot, settings)
    return smoothed_motion(recording.samples(), robot, settings)
