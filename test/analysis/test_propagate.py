"""The state's spread over time, against closed forms, an ODE solver and Monte Carlo."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from analysis_support import believing, learned, unlearned
from scipy.integrate import solve_ivp

from probdyn_ros.analysis.propagation.drive import Drive
from probdyn_ros.analysis.propagation.forward import ForwardModel
from probdyn_ros.analysis.propagation.methods import propagate
from probdyn_ros.analysis.propagation.sensitivity import Equation, linearised, sampled
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.main import main
from probdyn_ros.estimator.model import Model
from probdyn_ros.inference.gaussian import Gaussian
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.analysis import PropagationSettings
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.motions import random_motion

LINEAR = PropagationSettings(draws=0)


def final(run):
    return deque(run, maxlen=1)[0]


def constant_torque(model, torque, seconds):
    zero = np.zeros((2, len(model.robot.joints)))
    return Motion(model.robot.joints, np.array([0, seconds]), zero, zero, zero, zero + torque)


def scalar_pendulum():
    """a q̈ + b sin q = τ, with (a, b) ~ N((1.5, 0.8), diag(0.04, 0.01))."""
    model = unlearned("pendulum")
    variance = np.zeros(len(model.regressor.names))
    variance[[6, 3]] = 0.04, 0.01 / 9.81**2
    return believing(model, variance, links=[2, 0, 0, -0.8 / 9.81, 1.5, 0, 1.5, 0, 0, 1.5])


def test_the_scalar_example():
    system = Equation(lambda q, v, theta, t: (1 - theta[:, 1:] * np.sin(q)) / theta[:, :1], 0.001)
    belief, rest = Gaussian([1.5, 0.8], [0.04, 0.01]), np.zeros(2)
    for redrawn, std in ((False, 0.0406), (True, 0.0015)):
        _, covariance = final(linearised(system, rest, belief, 1000, redrawn))
        assert covariance[0, 0] ** 0.5 == pytest.approx(std, abs=1e-4)
    last = final(sampled(system, rest, belief.draw(20_000, seed=0), 1000))
    assert last[:, 0].std() == pytest.approx(0.0437, rel=0.02)


def test_the_scalar_example_as_an_arm():
    model = scalar_pendulum()
    result = propagate(model, constant_torque(model, 1, 1), PropagationSettings(draws=60))
    assert result.linearised.std[-1, 0] == pytest.approx(0.0406, abs=2e-4)
    assert result.monte_carlo.std[-1, 0] == pytest.approx(0.0437, rel=0.2)
    assert result.parting[0] == np.inf
    for states, inertia, weight in ((result.linearised.mean, 1.5, 0.8), (result.urdf, 0.167, 0.5 * 9.81)):
        exact = solve_ivp(
            lambda t, x, a, b: [x[1], (1 - b * np.sin(x[0])) / a],
            (0, 1),
            [0, 0],
            args=(inertia, weight),
            rtol=1e-8,
        )
        np.testing.assert_allclose(states[-1], exact.y[:, -1], atol=2e-3)


def test_the_methods_part_once_the_spread_is_wide():
    model = scalar_pendulum()
    result = propagate(model, constant_torque(model, 0.55, 15), PropagationSettings(draws=100, step=0.01))
    assert 2 < result.parting[0] < 15


def test_the_model_s_own_feedforward_reproduces_the_motion_with_every_term():
    model = Model.from_urdf(unlearned("two_link").robot, Settings(transmission=(1, 0, 1, 1)))
    drives = {term.name: 0.05 for term in model.regressor.terms if term.name != "delay"}
    model = believing(model, 0.0, **drives, payload=[1, 0.3, 0, 0, 0.01, 0, 0.1, 0, 0, 0.1])
    motion = random_motion(model.robot, 0.8, rate=1000, size=0.1, center=np.array([-1.2, 0.3]))
    torque = model.torque(motion.position, motion.velocity, motion.acceleration).mean
    result = propagate(model, replace(motion, effort=torque), LINEAR)
    travel = np.ptp(motion.position, axis=0).max()
    np.testing.assert_allclose(result.linearised.mean[:, :2], motion.position[::10], atol=0.03 * travel)
    assert np.abs(result.urdf_drift).max() > 0.3 * travel


def test_the_sensitivity_is_the_derivative_of_the_whole_run():
    model, _ = learned("two_link")
    motion, gain = random_motion(model.robot, 3, rate=500), np.tile(np.eye(2), (200, 1, 1))
    q, v, a = (x[300:500] for x in (motion.position, motion.velocity, motion.acceleration))
    system = ForwardModel(
        model.regressor, Drive(model.torque(q, v, a).mean, q, v, 50 * gain, 2 * gain, 0.002)
    )
    start, mean = system.start(q[0], v[0]), model.belief.mean
    direction = model.belief.draw(1, seed=0)[0] - mean
    ahead, behind = final(sampled(system, start, mean + np.outer([1e-3, -1e-3], direction), 200))
    _, covariance = final(linearised(system, start, Gaussian(mean, np.outer(direction, direction)), 200))
    slope = (ahead - behind)[:4] / 2e-3
    np.testing.assert_allclose(covariance[:4, :4], np.outer(slope, slope), rtol=0.02)


def test_friction_holds_a_light_joint_without_chatter():
    model = believing(unlearned("pendulum"), 0.0, coulomb=20.0)
    speed = propagate(model, constant_torque(model, 10, 0.2), LINEAR).linearised.mean[5:, 1]
    np.testing.assert_allclose(speed, 0.01 * np.arctanh(0.5), rtol=0.01)


def test_the_methods_agree_on_the_seven_joint_arm_after_learning():
    """A short run with few draws; benchmarks/propagation.py has each joint within 10 %."""
    model, _ = learned("seven_joint")
    whole = random_motion(model.robot, 4, seed=1)
    motion = Motion(
        whole.joints, *(x[100:140] for x in (whole.time, whole.position, whole.velocity, whole.acceleration))
    )
    result = propagate(model, motion, PropagationSettings(draws=100, step=0.002))
    ratios = result.monte_carlo.std[1:, :7] / result.linearised.std[1:, :7]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(result.linearised.mean[:, :7], motion.position, atol=0.003)


def test_a_run_that_blows_up_ends_in_nan():
    model = scalar_pendulum()
    reference = replace(constant_torque(model, 0, 1), effort=None)
    result = propagate(model, reference, PropagationSettings(draws=10, start=0.1, stiffness=1, damping=1e5))
    assert np.isnan(result.linearised.mean[-1]).all() and np.isnan(result.monte_carlo.std[-1]).all()
    assert result.linearised.mean[0, 0] == 0.1 and np.isfinite(result.parting[0])


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"time": np.array([0, 1e6])}, {}, "steps"),
        ({"time": np.array([1.0, 0])}, {}, "do not rise"),
        ({"joints": ("other",)}, {}, "joints joint1"),
        ({"effort": np.array([[0], [np.nan]])}, {}, "not finite"),
        ({}, {"stiffness": 1, "damping": 1}, "no feedback"),
        ({}, {"stiffness": 1}, "give both"),
        ({}, {"draws": 1}, "too few"),
    ],
)
def test_bad_input_names_its_cause(changes, settings, message):
    model = scalar_pendulum()
    with pytest.raises(ProbdynError, match=message):
        propagate(model, replace(constant_torque(model, 1, 1), **changes), PropagationSettings(**settings))


def run(folder, *flags):
    words = ["propagate", folder / "in.csv", "--model", folder / "model.npz", "--out", folder / "out.csv"]
    if main(list(map(str, [*words, *flags]))):
        return None
    return np.genfromtxt(folder / "out.csv", delimiter=",", names=True, deletechars="")


def test_the_command_takes_bare_torques(tmp_path, capsys):
    scalar_pendulum().save(tmp_path / "model.npz")
    (tmp_path / "in.csv").write_text("time,joint1.effort\n0,1\n0.2,1\n")
    assert run(tmp_path) is None and "--start" in capsys.readouterr().err
    table = run(tmp_path, "--start", 0, "--draws", 10, "--covariance")
    assert table["joint1.velocity.mean"][-1] == pytest.approx(0.2 / 1.5, rel=0.01)
    assert table["joint1.position.mc_std"][-1] > 0 and table["joint1.position.urdf"][-1] > 0.1
    product = table["joint1.position.std"] * table["joint1.velocity.std"]
    np.testing.assert_allclose(table["joint1.position:joint1.velocity.covariance"], product, rtol=1e-3)
    narrow = run(tmp_path, "--start", 0, "--draws", 0, "--redrawn")
    assert narrow["joint1.position.std"][-1] < 0.1 * table["joint1.position.std"][-1]


def test_the_command_tracks_a_reference_and_runs_a_recording_s_efforts(tmp_path):
    model = scalar_pendulum()
    model.save(tmp_path / "model.npz")
    motion = random_motion(model.robot, 1, size=0.2)
    for effort, flags, tracks in (
        (None, (), True),
        (0 * motion.position, (), False),
        (0 * motion.position, ("--reference",), True),
    ):
        write_motion(tmp_path / "in.csv", replace(motion, effort=effort))
        position = run(tmp_path, "--draws", 0, "--step", 0.005, *flags)["joint1.position.mean"]
        wanted = motion.position[:, 0] if tracks else 0.0
        np.testing.assert_allclose(position, wanted, atol=0.05 * np.ptp(motion.position))
