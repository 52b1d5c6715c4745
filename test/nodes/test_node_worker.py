"""The estimator node's second process: its priority, its death, and its end with the node's."""

import os
import signal

import numpy as np
import psutil
import pytest

pytest.importorskip("rclpy")

from estimator_node_support import Estimating, efforts, message
from geometry_msgs.msg import WrenchStamped
from node_support import JOINTS, URDF, motion, samples, true_torque
from ros_support import ros  # noqa: F401
from std_srvs.srv import Trigger

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.messages import nanoseconds


def worker_of(node):
    (worker,) = psutil.Process(node.process.pid).children(recursive=True)
    return worker


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def learned(node):
    return float(node.status(lambda values: values["received"] == str(node.sent))["learned (s)"])


def test_after_the_worker_dies_the_last_model_serves_and_another_learns_on(ros, tmp_path):
    node = Estimating(ros, urdf=URDF, joints=JOINTS, model=tmp_path / "arm.npz")
    node.play(samples(0, 10))
    before, first = learned(node), worker_of(node)
    assert first.nice() > psutil.Process(node.process.pid).nice()
    first.kill()
    node.play(samples(10, 11))
    truth = true_torque(*motion(np.arange(len(node.means) - 20, len(node.means)) / 100), heavier=1.3)
    np.testing.assert_allclose(efforts(node.means[-20:]), truth, atol=0.2)
    assert ros.call(Trigger, "probdyn/save").success
    assert (
        "learner's process ended" in node.status(lambda values: values["learner restarts"] == "1")["message"]
    )
    assert "starting another" in node.process.output and worker_of(node).pid != first.pid

    node.play(samples(11, 20))
    node.finish()
    assert Model.load(tmp_path / "arm.npz").seconds > before + 5


def test_a_worker_that_hangs_holds_up_neither_a_live_stream_nor_the_last_save(ros, tmp_path):
    node = Estimating(ros, urdf=URDF, joints=JOINTS, model=tmp_path / "arm.npz")
    node.play(samples(0, 8))
    before, worker = learned(node), worker_of(node)
    worker.suspend()
    node.play(samples(8, 10), lambda sample: node.states.publish(message(sample)) or ros.spin(0.01))
    assert "learner is behind" in node.status(lambda values: values["accepted"] == "1000")["message"]
    node.finish()
    assert Model.load(tmp_path / "arm.npz").seconds >= before - 0.1 and has_ended(worker)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_worker_does_not_outlive_the_node(ros, number):
    node = Estimating(ros, urdf=URDF, joints=JOINTS)
    worker = worker_of(node)
    if number == signal.SIGINT:  # as Ctrl-C does
        os.killpg(node.process.pid, number)
        assert node.process.wait() == 0 and "ended" not in node.process.output
    else:
        node.process.stop(number)
    ros.until(lambda: has_ended(worker), "the worker's end")
    assert "Traceback" not in node.process.output


def test_each_wrench_of_a_fast_stream_comes_once_under_the_stamp_of_its_sample(ros):
    node = Estimating(ros, urdf=URDF, joints=JOINTS)
    wrenches, stream = ros.listen(WrenchStamped, "probdyn/wrench"), samples(0, 3, rate=1000)
    node.play(stream)
    node.finish()

    estimator, expected, means, last = Estimator(Robot.from_file(URDF)), {}, [], None
    for sample in stream:
        means.append(estimator.update(sample))
        if (now := estimator.interaction()).residual is not last and now.torque.any():
            expected[now.stamp], last = now.residual.at_tool.local[0], now.residual
    heard = [
        (nanoseconds(each.header.stamp), each.wrench.force.x) for each in wrenches if each.wrench.force.x
    ]
    assert [stamp for stamp, _ in heard] == list(expected) and len(heard) < len(stream) / 7
    np.testing.assert_allclose([force for _, force in heard], list(expected.values()), atol=1e-6)
    means = np.vstack([block.torque.mean for block in [*means, estimator.flush()] if block])
    np.testing.assert_allclose(efforts(node.means), means, atol=1e-6)
