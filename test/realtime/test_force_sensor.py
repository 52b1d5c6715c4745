"""The C++ force sensor, against Pinocchio's Jacobians and in closed loop with MuJoCo. `-s` prints figures."""

import json
from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from cell_support import BENT, SEVEN, Cell, rms, taught
from contact_support import CYCLE, Admittance
from mujoco_support import SENSORED, Scene, build  # noqa: F401
from mujoco_support import taught as taught_in_mujoco
from realtime_support import Sensor, carrying

from probdyn_ros import Model, ProbdynError, Robot, Settings, fit
from probdyn_ros.control.realtime import sealed, snapshot_text

pytestmark = pytest.mark.realtime
RATE, PUSH, TOOL = 500.0, np.array([12.0, -16.0, 10.0]), Robot(SEVEN).links[-1]


def pushing(time):
    return PUSH * (time > 1)


def stream(seconds=2.0, moving=True, pose=BENT, **options):
    cell = Cell(seed=3)
    motion = cell.moving(seconds, size=0.3 * moving, center=pose, rate=RATE)
    return cell.record(motion, **options)


def placements(cell, recording, link):
    frame = cell.arm.getFrameId(link)
    for position in recording.position:
        pin.framesForwardKinematics(cell.arm, cell.data, position)
        yield cell.data.oMf[frame].copy()


def error(reading, recording, urdf=SEVEN, frame=TOOL):
    """Return the RMS error (6,) in the last half second of `pushing` on the tool."""
    tools, frames = (placements(Cell(urdf), recording, name) for name in (TOOL, frame))
    pushes = (pin.Force(PUSH, np.cross(tool.translation, PUSH)) for tool in tools)
    true = np.array([place.actInv(push).vector for place, push in zip(frames, pushes, strict=True)])
    return rms((reading.wrench - true)[-round(RATE / 2) :])


def assert_felt(reading, recording):
    assert not reading.wrench[: round(RATE)].any()
    assert np.linalg.norm(error(reading, recording)[:3]) < 3


def test_it_is_zero_until_pushed_and_then_has_the_worlds_force_within_its_std():
    recording = stream(force=pushing)
    reading = Sensor(taught()).read(recording.samples())
    assert_felt(reading, recording)
    assert (error(reading, recording) < 2 * reading.std[-1]).all()


def test_the_wrench_is_about_the_origin_of_its_frame_and_in_its_axes():
    mount = f'<parent link="{TOOL}"/><child link="mount"/><origin xyz="0.1 -0.05 0.02" rpy="0.4 1 -2"/>'
    urdf = SEVEN.replace(
        "</robot>", f'<link name="mount"/><joint name="fix" type="fixed">{mount}</joint></robot>'
    )
    cell, recording = Cell(urdf), stream(force=pushing)
    model = fit([cell.record(cell.moving(30, seed=0)).samples()], cell.robot, Settings(tool_link=TOOL))
    found = error(Sensor(model, "mount").read(recording.samples()), recording, urdf, "mount")
    assert (found < [2, 2, 2, 0.5, 0.5, 0.5]).all()


@pytest.mark.parametrize("frame", ["flange", "base_link"])
def test_a_frame_that_is_no_moving_link_is_refused_by_name(frame):
    with pytest.raises(ProbdynError, match=f"'frame' is '{frame}'"):
        Sensor(taught(), frame)


def test_near_a_singular_pose_it_stays_quiet_and_its_std_says_where_it_is_numb():
    upright = stream(moving=False, pose=np.full(7, 1e-3), force=lambda time: [15.0 * (time > 1), 0, 0])
    reading = Sensor(taught()).read(upright.samples())
    assert np.abs(reading.raw[:, 2]).max() < 5 and reading.std[-1, 2] > 20 * reading.std[-1, 0]
    assert reading.wrench[-100:, 0].mean() == pytest.approx(15, abs=2)


def test_it_applies_the_estimators_scales_and_takes_gravity_as_the_driver_does():
    cell, sizes = Cell(seed=3), np.array([2, -1, 0.5, 10, -3, 1, 1])

    def as_reported(recording):
        effort = recording.effort - [cell.robot.gravity_torque(pose) for pose in recording.position]
        degrees = {name: np.degrees(getattr(recording, name)) for name in ("position", "velocity")}
        return replace(recording, effort=effort / sizes, **degrees).samples()

    settings = Settings(effort_scale=tuple(sizes), position_scale=np.radians(1), effort_without_gravity=True)
    model = fit([as_reported(cell.record(cell.moving(30, seed=0)))], cell.robot, settings)
    recording = stream(force=pushing)
    assert_felt(Sensor(model).read(as_reported(recording)), recording)


def test_an_effort_that_lags_is_no_force():
    def lagging(recording):
        effort, share = recording.effort.copy(), 1 - np.exp(-np.diff(recording.time)[0] / 0.06)
        for row in range(1, len(effort)):
            effort[row] = effort[row - 1] + share * (effort[row] - effort[row - 1])
        return replace(recording, effort=effort).samples()

    cell = Cell(seed=3)
    model = fit([lagging(cell.record(cell.moving(30, seed=0, rate=200.0)))], cell.robot)
    brisk = cell.record(cell.moving(5, seed=4, rate=RATE))
    unaware, aware = (Sensor(each).read(lagging(brisk)) for each in (taught(), model))
    assert (
        not aware.wrench.any() and np.linalg.norm(rms(aware.torque)) < np.linalg.norm(rms(unaware.torque)) / 3
    )


@pytest.mark.parametrize("death", ["nan", "zero", "frozen"])
def test_a_dead_effort_ends_it_and_is_named(death):
    recording, sensor = stream(4), Sensor(taught())
    recording.effort[1000:, 1] = {"nan": np.nan, "zero": 0.0, "frozen": recording.effort[999, 1]}[death]
    wrench = sensor.read(recording.samples()).wrench
    assert "the effort of joint2 is missing" in sensor.fault
    assert np.isfinite(wrench[:1000]).all() and np.isnan(wrench[1100:]).all()
    assert np.nanmax(np.abs(wrench)) < 10


def test_a_lost_state_or_effort_is_bridged():
    recording, sensor = stream(force=pushing), Sensor(taught())
    recording.effort[50::37, 3] = recording.position[60::41] = np.nan
    wrench = sensor.read(recording.samples()).wrench
    assert not sensor.fault and not wrench[:500].any()
    assert np.linalg.norm(wrench[-100:, :3], axis=1) == pytest.approx(np.linalg.norm(PUSH), abs=5)


def test_it_does_not_start_without_a_proven_model_or_without_efforts():
    first = next(iter(stream(0.1).samples()))
    for model, sample, reason in (
        (Model.from_urdf(Robot(SEVEN)), first, "not proven"),
        (taught(), first._replace(effort=()), "the effort of joint1 is missing"),
    ):
        sensor = Sensor(model)
        assert np.isnan(sensor.read([sample]).wrench).all() and reason in sensor.fault


def test_a_snapshot_that_does_not_describe_the_efforts_loads_and_asks_for_a_new_export():
    contents = json.loads(snapshot_text(taught()))["model"]
    del contents["sensing"]
    sensor = Sensor(taught(), text=sealed(contents))
    assert np.isnan(sensor.read(stream(0.1).samples()).wrench).all() and "export it again" in sensor.fault


def test_a_force_that_has_been_there_from_the_start_is_not_followed():
    sensor = Sensor(taught())
    sensor.set_followed()
    wrench = sensor.read(stream(load=lambda time: 2.0).samples()).wrench
    assert "ever since it started" in sensor.fault and not np.nan_to_num(wrench).any()


def test_a_tared_tool_weighs_nothing_in_other_poses_either():
    recording, sensor = (
        stream(6, load=lambda time: 2.0, force=lambda time: PUSH * (time > 5)),
        Sensor(taught()),
    )
    samples = list(recording.samples())
    assert np.linalg.norm(sensor.read(samples[:200]).wrench[-1, :3]) == pytest.approx(19.6, abs=3)
    sensor.tare()
    wrench = sensor.read(samples[200:]).wrench
    assert not wrench[:2300].any()
    assert np.linalg.norm(wrench[-100:, :3].mean(axis=0)) == pytest.approx(np.linalg.norm(PUSH), abs=3)


@pytest.mark.parametrize(
    "followed, declared, gone", [(False, False, True), (True, True, True), (True, False, False)]
)
def test_it_takes_the_estimators_load_but_while_followed_only_a_declared_one(followed, declared, gone):
    sensor, samples = Sensor(taught()), list(stream(load=lambda time: 2.0 * (time > 0.5)).samples())
    if followed:
        sensor.set_followed()
    assert sensor.read(samples[:500]).wrench[-1].any()
    sensor.offer(carrying(taught(), 2.0, (0, 0, 0.1)), declaration=int(declared))
    assert sensor.read(samples[500:]).wrench[100:].any() != gone and not sensor.fault


def following(build, scene, **law):
    sensor = Sensor(taught_in_mujoco(build))
    sensor.set_followed()
    return Admittance(scene, sensor, **law)


def test_an_untouched_arm_does_not_creep_and_a_hand_moves_it(build):
    scene = Scene(build=build, period=CYCLE)
    arm, start = following(build, scene), scene.tool
    assert not arm.run(5.0)[0].any()
    scene.hand = np.array([0, 20.0 if build is SENSORED else 60.0, 0])
    arm.run(1.0)
    scene.hand = np.zeros(3)
    arm.run(1.0)
    let_go = arm.servo.goal
    assert not arm.run(5.0)[0].any() and np.abs(arm.servo.goal - let_go).max() < 1e-6
    assert scene.tool[1] - start[1] > 0.05 and np.abs(scene.tool - start)[[0, 2]].max() < 0.05


def test_the_least_force_that_it_follows(build):
    def is_followed(force):
        scene = Scene(build=build, period=CYCLE)
        arm = following(build, scene)
        arm.run(0.5)
        start, scene.hand = scene.tool, force
        arm.run(0.6)
        return np.linalg.norm(scene.tool - start) > 0.003

    sizes = (4, 6, 8) if build is SENSORED else (20, 30, 50, 70)
    least = [next((size for size in sizes if is_followed(size * axis)), np.inf) for axis in np.eye(3)]
    print(f"\nit follows from {least} N along x, y and z")
    assert max(least) <= sizes[-1]


def test_pressing_with_20_newtons_it_reads_within_2():
    scene = Scene(gap=0.01, period=CYCLE)
    arm = following(SENSORED, scene, mass=20.0, damping=1000.0)
    arm.run(0.5)
    arm.pressing = np.array([0, 0, -20.0])
    arm.run(3.0)
    read, true = arm.run(3.0)
    off = np.linalg.norm(rms(read - true))
    print(f"\npressing with {true[:, 2].mean():.1f} N, it reads {off:.1f} N RMS off")
    assert off < 2 and np.abs(true[:, 2] - 20).max() < 3
