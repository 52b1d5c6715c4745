"""The estimator node, over DDS, in another process."""

import json
import signal
import sys

import numpy as np
import pinocchio as pin
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from estimator_node_support import Estimating, efforts, message
from geometry_msgs.msg import Inertia, InertiaStamped, WrenchStamped
from node_support import JOINTS, START, URDF, motion, samples, true_torque
from rcl_interfaces.srv import GetParameters
from ros_support import ros  # noqa: F401
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Empty, Float64MultiArray, Header, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from probdyn_ros.cli.main import main
from probdyn_ros.control.trajectory import Trajectory
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.batch import fit
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.common import LATCHED, best_effort
from probdyn_ros.nodes.messages import joint_state, nanoseconds, time_message
from probdyn_ros.nodes.trajectories import trajectory_message
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.signals.sample import Motion


def test_the_node_matches_replay_on_a_real_arm(ros, recordings, tmp_path):
    path, urdf = recordings / "ur10e" / "learn.csv.gz", recordings / "ur10e" / "robot.urdf"
    node = Estimating(ros, urdf=urdf)
    stds = ros.listen(JointState, "probdyn/torque/std")
    covariances = ros.listen(Float64MultiArray, "probdyn/torque/covariance")
    externals = ros.listen(JointState, "probdyn/external_torque")
    assert main(["replay", str(path), "--urdf", str(urdf), "--out", str(tmp_path / "out.csv")]) == 0
    replay = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True, deletechars="")
    node.play(open_recording(path).samples())
    node.finish()

    ros.until(lambda: min(map(len, (node.means, stds, covariances, externals))) >= len(replay), "every row")
    joints = node.means[0].name
    assert [nanoseconds(m.header.stamp) / 1e9 for m in node.means] == pytest.approx(replay["time"], abs=1e-6)
    for column, heard in (("mean", node.means), ("std", stds), ("external", externals)):
        expected = np.column_stack([replay[f"{joint}.{column}"] for joint in joints])
        np.testing.assert_allclose(efforts(heard), expected, rtol=0, atol=1e-6)

    layout, data = covariances[-1].layout, np.array([c.data for c in covariances])
    assert layout.data_offset == 2
    assert [(d.label.split(","), d.size, d.stride) for d in layout.dim] == [(joints, 6, 36), (joints, 6, 6)]
    assert data[:, :2].tolist() == [[m.header.stamp.sec, m.header.stamp.nanosec] for m in node.means]
    np.testing.assert_allclose(np.sqrt(data[:, 2::7]), efforts(stds))


def test_best_effort_states_with_efforts_and_the_urdf_on_other_topics(ros):
    description = ros.publisher(String, "robot_description", LATCHED, subscribers=0)
    description.publish(String(data=URDF.read_text()))
    node = Estimating(ros, qos=best_effort(1000), effort_topic="efforts")
    torques = ros.publisher(JointState, "efforts")
    stream = samples(0, 3)

    def publish(sample):
        node.states.publish(message(sample._replace(effort=[99.0, 99.0])))
        torques.publish(joint_state(sample.stamp + 10**6, JOINTS[::-1], effort=sample.effort[::-1]))

    node.play(stream, publish)
    node.finish()
    expected = np.vstack([block.torque.mean for block in Estimator(Robot.from_file(URDF)).run(stream)])
    np.testing.assert_allclose(efforts(node.means), expected, atol=1e-6)


def test_the_node_keeps_a_history_and_rolls_back(ros, tmp_path):
    first = fit([samples(0, 8)], Robot.from_file(URDF))
    first.save(file := tmp_path / "arm.npz")
    node = Estimating(ros, urdf=URDF, model=file, arm_name="left")
    node.play(samples(8, 14))
    assert float(node.status(lambda values: "friction over baseline: joint2" in values)["learned (s)"]) > 8
    assert ros.call(Trigger, "probdyn/save").success
    saved = Model.load(file)
    assert (saved.settings.arm_name, saved.provenance.sources) == ("left", (node.states.topic_name,))
    assert ros.call(Trigger, "probdyn/roll_back").success
    assert "no earlier model" in ros.call(Trigger, "probdyn/roll_back").message
    np.testing.assert_array_equal(Model.load(file).arm.mean, first.arm.mean)
    kept = [Model.load(path).seconds for path in sorted((tmp_path / "arm.history").iterdir())]
    assert kept[0] == first.seconds and kept[-1] >= saved.seconds > first.seconds


def test_contact_payload_description_and_services(ros, tmp_path):
    file = tmp_path / "models" / "arm.npz"
    node = Estimating(ros, urdf=URDF, model=file, save_period=0)
    contacts, payloads = ros.listen(Bool, "probdyn/contact"), ros.listen(InertiaStamped, "probdyn/payload")
    descriptions = ros.listen(String, "probdyn/robot_description", LATCHED)
    assert not ros.call(Trigger, "probdyn/save").success

    def described_error(load):
        model, states = pin.buildModelFromXML(descriptions[-1].data), motion(np.arange(20.0))
        torque = [pin.rnea(model, model.createData(), *row) for row in zip(*states, strict=True)]
        return np.abs(torque - true_torque(*states, 1.3, load)).max()

    node.play(samples(0, 15))
    ros.until(lambda: descriptions and described_error(0) < 0.5, "a URDF of the heavier arm")
    values = node.status(lambda values: values["received"] == "1500")
    assert (values["state"], values["level"]) == ("learning", DiagnosticStatus.OK), values["message"]
    assert float(values["rate (Hz)"]) == pytest.approx(100, abs=1)
    assert float(values["coverage: joint1"]) > 0.85
    assert len(contacts) > 100
    assert not any(contact.data for contact in contacts)

    node.play(samples(15, 15.5, push=np.array([4.0, -3.0])) + samples(15.5, 20))
    assert any(contact.data for contact in contacts)
    assert abs(payloads[-1].inertia.m) < 0.1
    assert ros.call(Trigger, "probdyn/payload_changed").success
    node.play(samples(20, 28, load=1.0))
    assert payloads[-1].inertia.m == pytest.approx(1.0, abs=0.1)
    ros.until(lambda: described_error(1.0) < 0.5, "a URDF with the load")

    assert ros.call(SetBool, "probdyn/set_learning", data=False).success
    node.play(samples(28, 30, load=1.0))
    learned = node.status(lambda values: values["accepted"] == "3000")["learned (s)"]
    node.play(samples(30, 32, load=1.0))
    values = node.status(lambda values: values["accepted"] == "3200")
    assert (values["state"], values["learned (s)"]) == ("paused", learned)

    assert not file.exists()
    assert ros.call(Trigger, "probdyn/save").success
    assert Model.load(file).payload.mass == pytest.approx(1.0, abs=0.1)
    assert ros.call(Trigger, "probdyn/reset").success
    assert node.status()["learned (s)"] == "0.0"


def test_work_in_contact_with_its_services_limits_and_spread(ros, tmp_path):
    file = tmp_path / "arm.npz"
    fit([samples(0, 20)], Robot.from_file(URDF)).save(file)
    node = Estimating(ros, urdf=URDF, model=file, save_period=0)
    contacts = ros.listen(Bool, "probdyn/contact")
    wrenches, stds = (ros.listen(WrenchStamped, f"probdyn/{name}") for name in ("wrench", "wrench/std"))
    link_stds = ros.listen(WrenchStamped, "probdyn/contact/force/std")  # with no listener to its mean
    assert not ros.call(Trigger, "probdyn/tare").success
    push = np.array([4.0, 2.0])

    def play(stream):
        node.play(stream)
        ros.until(
            lambda: wrenches and nanoseconds(wrenches[-1].header.stamp) == stream[-1].stamp, "the wrench"
        )
        node.status()  # by now the flags have come too

    def set_parameter(name, value):
        return ros.set_parameter("probdyn", name, value).successful

    assert ros.call(SetBool, "probdyn/expect_contact", data=True).success
    play(samples(20, 22))
    values = node.status(lambda values: values["received"] == "200")
    assert values["base tilt (degrees)"] == "0.0"
    assert values["state"] == "expecting contact" and float(values["holding torque moved (N·m): joint1"]) == 0
    play(samples(22, 25, push=push))
    assert contacts[-1].data and node.status()["learned (s)"] == values["learned (s)"]
    ros.until(lambda: stds and stds[-1].header == wrenches[-1].header, "the spread of the last wrench")
    force = stds[-1].wrench.force
    assert force.y > 5 * min(force.x, force.z) > 0  # the arm cannot feel along its axes
    ros.until(lambda: link_stds and link_stds[-1].header.stamp == stds[-1].header.stamp, "the link's spread")

    assert set_parameter("contact_torque", [6.0, 3.0]) and not set_parameter("contact_torque", [1.0] * 3)
    play(samples(25, 26, push=push))
    assert not contacts[-1].data
    play(samples(26, 27, push=2 * push))
    assert contacts[-1].data and set_parameter("contact_torque", 0.0)
    assert ros.call(Trigger, "probdyn/tare").success
    play(samples(27, 28, push=2 * push))
    force = wrenches[-1].wrench.force
    assert not contacts[-1].data and np.hypot(force.x, force.z) < 2


def test_while_a_force_sensor_is_followed_it_expects_contact_and_nobody_else_can_end_that(ros, tmp_path):
    fit([samples(0, 20)], Robot.from_file(URDF)).save(file := tmp_path / "arm.npz")
    node = Estimating(ros, urdf=URDF, model=file, save_period=0)
    followed = ros.publisher(Empty, "probdyn/followed")
    timer = ros.node.create_timer(0.05, lambda: followed.publish(Empty()))
    ros.until(lambda: "is followed" in ros.call(SetBool, "probdyn/expect_contact", data=False).message)
    node.play(samples(20, 22))
    assert node.status(lambda values: values["received"] == "200")["state"] == "expecting contact"
    ros.node.destroy_timer(timer)
    ros.until(lambda: ros.call(SetBool, "probdyn/expect_contact", data=False).message == "expecting none")
    node.play(samples(22, 24))
    assert node.status(lambda values: values["received"] == "400")["state"] != "expecting contact"


def test_a_warm_start_and_a_file_that_is_damaged_while_running(ros, tmp_path):
    file = tmp_path / "arm.npz"
    first = Estimating(ros, urdf=URDF, model=file)
    first.play(samples(0, 8))
    first.finish()
    ros.node.destroy_publisher(first.states)

    node = Estimating(ros, urdf=URDF, model=file, save_period=0.2)
    node.play(samples(8, 13))
    truth = true_torque(*motion(np.arange(830, 850) / 100), heavier=1.3)
    np.testing.assert_allclose(efforts(node.means[30:50]), truth, atol=0.2)
    node.status(lambda values: values["received"] == "500" and values["saves"] != "0")
    node.status()
    file.write_bytes(b"damaged")
    node.play(samples(13, 15))
    assert "damaged" in node.status(lambda values: values["level"] == DiagnosticStatus.ERROR)["message"]
    assert not ros.call(Trigger, "probdyn/save").success
    node.finish()
    assert file.read_bytes() == b"damaged"


def test_feedforward_comes_from_the_prior_before_any_joint_state(ros):
    process = ros.start("estimator", {"urdf": URDF, "use_sim_time": True})
    means, stds = (ros.listen(JointState, f"probdyn/{name}") for name in ("feedforward", "feedforward/std"))
    filled, reports = (
        ros.listen(JointTrajectory, "probdyn/trajectory_with_effort"),
        ros.listen(DiagnosticArray, "diagnostics"),
    )
    reference, request = (
        ros.publisher(JointTrajectory, f"probdyn/{name}") for name in ("reference", "trajectory")
    )
    clock = ros.publisher(Clock, "clock")
    ros.until(lambda: reports, "diagnostics")
    expected = true_torque  # without the URDF's damping and friction, which are placeholders until learned

    # A streamed point, with its joints in the other order; then ones that must get no answer.
    state = motion([0.3])
    point = Trajectory(JOINTS[::-1], [0], *(values[:, ::-1] for values in state))
    reference.publish(trajectory_message(Trajectory(JOINTS, [0], [[0, 0]], [[1e200, 0]], [[0, 0]])))
    reference.publish(trajectory_message(Trajectory(["other"], [0], [[0]])))
    reference.publish(trajectory_message(point, Header(stamp=time_message(START))))
    ros.until(lambda: means and stds, "feedforward")
    assert (nanoseconds(means[0].header.stamp), means[0].name) == (START, JOINTS)
    assert list(means[0].position) == state[0][0].tolist()
    np.testing.assert_allclose(efforts(means), expected(*state), atol=1e-6)
    assert (efforts(stds) > 0.1).all()
    assert process.output.count("refused a reference") == 2

    # A whole trajectory is followed by the simulation's clock.
    time = np.arange(41) / 20
    whole = trajectory_message(Trajectory(JOINTS, time, *motion(time)), Header(stamp=time_message(START)))
    reference.publish(whole)
    for offset in (0.5, 1.23):
        now = START + round(offset * 1e9)
        ros.until(
            lambda now=now: (
                clock.publish(Clock(clock=time_message(now))) or nanoseconds(means[-1].header.stamp) == now
            ),
            "feedforward at the simulated time",
        )
        np.testing.assert_allclose(efforts(means[-1:]), expected(*motion([offset])), atol=1e-3)

    request.publish(whole)
    (answer,) = ros.until(lambda: filled, "the trajectory with effort")
    assert (answer.header, len(answer.points)) == (whole.header, 201)
    np.testing.assert_allclose(
        efforts(answer.points[:-1]), expected(*motion(np.arange(200) / 100)), atol=1e-3
    )

    # A best-effort stream is heard too.
    means.clear()
    ros.node.destroy_publisher(reference)
    careless = ros.publisher(JointTrajectory, "probdyn/reference", best_effort(1))
    ros.until(
        lambda: careless.publish(trajectory_message(point)) or means, "an answer to a best-effort stream"
    )
    assert ros.call(GetParameters, "probdyn/get_parameters", names=["bandwidth"]).values[0].double_value == 5


def test_the_wrench_declared_loads_the_snapshot_and_a_stop(ros):
    node = Estimating(ros, urdf=URDF, joints=JOINTS, driver_adds_gravity=True, driver_tool_link="tool")
    wrenches, forces = (ros.listen(WrenchStamped, f"probdyn/{name}") for name in ("wrench", "contact/force"))
    payloads, filled = (
        ros.listen(InertiaStamped, "probdyn/payloads"),
        ros.listen(JointTrajectory, "probdyn/trajectory_with_effort"),
    )
    snapshots = ros.listen(String, "probdyn/snapshot", LATCHED)
    declarations = ros.publisher(InertiaStamped, "probdyn/set_payload")
    requests = ros.publisher(JointTrajectory, "probdyn/trajectory")
    node.status()

    def play(stream):
        node.play(stream)
        ros.until(lambda: wrenches and nanoseconds(wrenches[-1].header.stamp) == stream[-1].stamp, "a wrench")

    def tool_mass():
        return json.loads(snapshots[-1].data)["model"]["bodies"][-1]["learned"][0] if snapshots else 0

    play(samples(0, 10, heavier=1.0))
    assert not forces and abs(wrenches[-1].wrench.force.x) < 1
    play(samples(10, 10.15, heavier=1.0, push=np.array([4.0, 2.0])))
    assert forces[-1].header.frame_id == "link2" and wrenches[-1].header.frame_id == "link2"
    play(samples(10.15, 11, heavier=1.0))
    bare = tool_mass()
    declarations.publish(InertiaStamped(header=Header(frame_id="tool"), inertia=Inertia(m=1.5)))
    ros.until(lambda: tool_mass() == pytest.approx(bare + 1.5, abs=0.05), "a snapshot with the load")
    play(samples(11, 12, heavier=1.0, load=1.5))
    assert payloads[-1].inertia.m == pytest.approx(1.5)

    # joint_trajectory_controller ignores an empty trajectory. The driver then learns of the load too.
    position, velocity, _ = (each[0] for each in motion([11.99]))
    for mass in (0.0, 1.5):
        assert ros.set_parameter("probdyn", "driver_tool_mass", mass).successful
        requests.publish(JointTrajectory())
        points = ros.until(lambda: filled and filled.pop(), "a trajectory that brakes").points
        np.testing.assert_allclose(points[0].positions, position, atol=0.02)
        np.testing.assert_allclose(points[0].velocities, velocity, atol=0.1)
        assert not any(points[-1].velocities)
        rest = points[-1].positions, [0, 0], [0, 0]
        weight = true_torque(*rest, load=1.5) - true_torque(*rest, load=mass)
        np.testing.assert_allclose(efforts(points[-1:]), weight, atol=0.3)


def test_overload_drops_the_oldest_and_says_so(ros):
    node = Estimating(ros, urdf=URDF, joints=JOINTS)
    messages = map(message, samples(0, 1000, rate=25))  # each costs the node far more than it costs to send
    node.status()
    while "overloaded" not in node.process.output:
        for _ in range(100):
            node.states.publish(next(messages))
    values = node.status(lambda values: values["backlog"] == "0")
    assert int(values["dropped under overload"]) > 0
    assert "overloaded" in values["message"]


def test_diagnostics_name_what_is_wrong_with_a_stream(ros):
    node = Estimating(ros, urdf=URDF)
    assert "no joint states" in node.status()["message"]
    for sample in samples(0, 0.6):
        node.states.publish(message(sample._replace(names=["finger", "thumb"])))
    assert node.status(lambda values: "joint_map" in values["message"])["state"] == "waiting"
    stream = [sample._replace(effort=[0.0, 0.0]) for sample in samples(1, 4)]
    stream[100] = stream[100]._replace(position=[0.0])
    node.play(stream)
    values = node.status(lambda values: values["received"] == "360")
    assert (values["level"], values["rejected: wrong length of position"]) == (DiagnosticStatus.WARN, "1")
    assert "every effort is zero" in values["message"]
    assert "wrong length of position" in node.process.output
    assert np.isfinite(efforts(node.means)).all()


def test_the_player_plays_rows_and_sends_a_motion(ros, tmp_path):
    time = np.arange(100) / 100
    states = motion(time)
    write_motion(tmp_path / "motion.csv", Motion(tuple(JOINTS), time + 5, *states, true_torque(*states)))
    rows, trajectories = ros.listen(JointState, "joint_states"), ros.listen(JointTrajectory, "trajectory")
    players = [
        ros.start("player", {"recording": tmp_path / "motion.csv", "speed": 4, "output": output})
        for output in ("joint_states", "trajectory")
    ]
    ros.until(lambda: len(rows) == 100 and trajectories, "what is played")
    assert [player.wait() for player in players] == [0, 0]
    assert not any("may be lost" in player.output for player in players)
    assert [nanoseconds(row.header.stamp) for row in rows] == [(500 + step) * 10**7 for step in range(100)]
    np.testing.assert_allclose(efforts(rows), true_torque(*states), atol=1e-9)
    points = trajectories[0].points
    assert [nanoseconds(point.time_from_start) for point in points] == [step * 10**7 for step in range(100)]
    np.testing.assert_allclose([point.accelerations for point in points], states[2], atol=1e-9)


def test_the_player_warns_of_a_trajectory_that_can_be_lost(ros, tmp_path):
    time = np.arange(6000) / 100
    write_motion(tmp_path / "motion.csv", Motion(tuple(JOINTS), time, *motion(time)))
    ros.listen(JointTrajectory, "trajectory", best_effort(1))
    player = ros.start("player", {"recording": tmp_path / "motion.csv", "output": "trajectory"})
    assert player.wait() == 0 and "may be lost" in player.output


def test_bad_input_gets_one_line(ros, tmp_path):
    (tmp_path / "cut.npz").write_bytes(b"PK\x03\x04")
    cases = {
        "did you mean 'bandwidth'": ("estimator", {"urdf": URDF, "bandwith": 3}),
        "cannot read the URDF": ("estimator", {"urdf": tmp_path / "missing.urdf"}),
        "unknown moving joint 'elbow'": ("estimator", {"urdf": URDF, "joints": ["elbow"]}),
        "cut short": ("estimator", {"urdf": URDF, "model": tmp_path / "cut.npz"}),
        "nothing to play": ("player", {}),
    }
    for cause, process in [(cause, ros.start(*case)) for cause, case in cases.items()]:
        assert process.wait() == 1
        (line,) = process.output.splitlines()
        assert cause in line


def test_a_node_that_waits_for_its_urdf_says_so_and_ends_cleanly(ros):
    process = ros.start("estimator")
    ros.until(lambda: "waiting for a URDF" in process.output)
    assert process.stop(signal.SIGTERM) == 0
    assert "Traceback" not in process.output


def test_the_node_imports_nothing_heavy(ros):
    check = (
        "import sys, probdyn_ros.nodes.estimator; print({'sympy', 'matplotlib', 'rosbags'} & {*sys.modules})"
    )
    process = ros.run([sys.executable, "-c", check])
    assert (process.wait(), process.output) == (0, "set()\n")
