"""The end of a stream, and joints that join it late."""

import numpy as np
import pytest
from node_support import JOINTS, URDF, motion, samples

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.recordings.joints import robot_for
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.late_joints import LateJoints
from probdyn_ros.signals.recent import newest_motion
from probdyn_ros.signals.sample import Sample

ROBOT = Robot.from_file(URDF)


def apart(stream):
    return [
        Sample(each.stamp, [JOINTS[joint]], [each.position[joint]]) for each in stream for joint in (0, 1)
    ]


STREAMS = {
    "sound": lambda stream: stream,
    "without velocity": lambda stream: [each._replace(velocity=()) for each in stream],
    "with a velocity of zero": lambda stream: [each._replace(velocity=(0.0, 0.0)) for each in stream],
    "unstamped": lambda stream: [each._replace(stamp=0, arrival=each.stamp) for each in stream],
    "from two publishers": apart,
    "ending in NaN": lambda stream: [*stream, stream[-1]._replace(position=[np.nan, np.nan])],
    "ending in a leap": lambda stream: [*stream, Sample(stream[-1].stamp + 10**6, JOINTS, [2.5, -2.5])],
    "after a clock reset": lambda stream: samples(50, 51) + stream[-8:],
}


@pytest.mark.parametrize("rate", [40, 100, 1000])
@pytest.mark.parametrize("kind", STREAMS)
def test_the_newest_motion_is_that_of_the_last_sound_sample(kind, rate, caplog):
    position, velocity = newest_motion(STREAMS[kind](samples(1, 3, rate=rate)), ROBOT, Settings())
    truth = motion([3 - 1 / rate])
    np.testing.assert_allclose(position, truth[0][0], atol=1e-9)
    np.testing.assert_allclose(velocity, truth[1][0], atol=0.01)
    assert not caplog.records


def test_the_newest_motion_is_in_the_urdfs_names_and_units():
    stream = [Sample(each.stamp, ["a2", "a1"], np.degrees(each.position[::-1])) for each in samples(1, 2)]
    settings = Settings(joint_map=("a*=joint*",), position_scale=(np.pi / 180,))
    np.testing.assert_allclose(
        newest_motion(stream, ROBOT, settings), np.vstack(motion([1.99])[:2]), atol=0.01
    )
    assert newest_motion(stream, ROBOT, Settings()) is None


def test_a_late_joint_is_found_unless_it_is_a_stray_or_the_settings_leave_it_out():
    late, chosen = (LateJoints(JOINTS[:1], JOINTS, Settings(joints=joints)) for joints in ((), JOINTS[:1]))
    assert not any(map(late.push, samples(0, 0.03)))
    assert sum(map(late.push, samples(1, 2))) == 1 and late.late == JOINTS[1:]
    assert not any(map(chosen.push, samples(1, 2)))


def test_a_recording_keeps_a_joint_that_begins_late(tmp_path):
    rows = [f"{step / 100},0.1,{0.2 if step > 200 else 'nan'}" for step in range(400)]
    (path := tmp_path / "late.csv").write_text("\n".join(["time,joint1.position,joint2.position", *rows]))
    assert robot_for(open_recording(path), ROBOT.urdf).joints == tuple(JOINTS)
