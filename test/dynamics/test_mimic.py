"""Mimic joints follow their leader everywhere. The truth is Pinocchio's, on the arm with every joint free."""

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import random_states
from cell_support import predicted, rms, watch
from simulation_support import LINKAGE, body, joint

from probdyn_ros import (
    ExcitationSettings,
    Model,
    ProbdynError,
    Robot,
    SimulatedArm,
    SimulationSettings,
    excite,
    export_urdf,
    fit,
    inspect,
    random_motion,
    track,
)

FREE = ("swing", "lift", "level", "reach", "slider", "rod")
COUPLING = np.array([[1, 0, 0], [0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, 0.1], [0, -0.5, 0]])
OFFSETS = np.array([0, 0, 0.3, 0, 0.02, 0.1 + 0.5 * 0.3])


def true_torque(urdf, position, velocity, acceleration):
    model = pin.buildModelFromXML(urdf)
    order = [FREE.index(name) for name in model.names[1:]]
    coupling, offsets, data = COUPLING[order], OFFSETS[order], model.createData()
    states = zip(
        position @ coupling.T + offsets, velocity @ coupling.T, acceleration @ coupling.T, strict=True
    )
    return np.array([pin.rnea(model, data, *state) for state in states]) @ coupling


@pytest.fixture(scope="module")
def arm():
    return SimulatedArm(LINKAGE, SimulationSettings(rate=250, inertia_error=0.3, load_center=(0, 0, 0)))


@pytest.fixture(scope="module")
def model(arm):
    return fit([track(arm, random_motion(arm.robot, 15)).samples()], arm.robot)


def test_the_torque_and_the_regressor_are_those_of_the_linkage():
    robot = Robot(LINKAGE)
    states = random_states(robot, 10)
    expected = true_torque(LINKAGE, *states)
    assert robot.joints == ("swing", "lift", "reach")
    np.testing.assert_allclose(robot.torque(*states), expected, atol=1e-10)
    np.testing.assert_allclose(robot.regressor(*states) @ robot.parameters, expected, atol=1e-10)
    q, _, a = states[:, 0]
    at_rest = true_torque(LINKAGE, q[None], 0 * q[None], a[None])[0]
    np.testing.assert_allclose(robot.mass_matrix(q) @ a + robot.gravity_torque(q), at_rest, atol=1e-10)


def test_the_follower_of_a_joint_that_is_held_stays_at_its_offset():
    states = random_states(Robot(LINKAGE), 5) * [1, 0, 1]
    held = Robot(LINKAGE, ["swing", "reach"]).torque(*states[..., ::2])
    np.testing.assert_allclose(held, true_torque(LINKAGE, *states)[:, ::2], atol=1e-10)


def test_it_is_simulated_learned_saved_and_exported(arm, model, tmp_path):
    run = track(arm, random_motion(arm.robot, 6, seed=1))
    states = run.position, run.velocity, run.acceleration
    truth = true_torque(arm.truth.urdf, *states)
    assert (rms(run.effort - truth - arm.sliding_friction(*states[:2])) < 0.4).all()
    model.save(tmp_path / "arm.npz")
    exam = predicted(Model.load(tmp_path / "arm.npz"), run)
    assert (rms(exam.external) < 0.4).all() and inspect(model)["base_parameters"]["identified"] > 3
    assert rms(true_torque(export_urdf(model), *states) - truth).max() < 0.1 * rms(truth).max()


def test_a_load_on_the_end_of_the_linkage_is_weighed(arm, model):
    arm.set_load(2.0)
    estimator = watch(model, track(arm, random_motion(arm.robot, 5, seed=2)))[0]
    arm.set_load(0.0)
    assert [payload.mass for payload in estimator.model.payloads] == [pytest.approx(2, abs=0.2)]


def test_the_symbolic_model_follows_too():
    symbolic = pytest.importorskip("probdyn_ros.symbolic")
    robot = symbolic.SymbolicRobot.from_urdf(Robot(LINKAGE))
    states, module = random_states(robot, 5), robot.to_module(regressor=True)
    expected = true_torque(LINKAGE, *states)
    np.testing.assert_allclose(module.inverse_dynamics(*states), expected, atol=1e-9)
    np.testing.assert_allclose(module.regressor(*states) @ Robot(LINKAGE).parameters, expected, atol=1e-9)
    sides = [float(robot.at(equation.lhs, *states[:, 0])) for equation in robot.euler_lagrange()]
    np.testing.assert_allclose(sides, expected[0], atol=1e-9)
    np.testing.assert_allclose(Robot(robot.to_urdf()).torque(*states), expected, atol=1e-9)


def test_excite_keeps_a_level_tool_out_of_a_box():
    shape = '<geometry><box size="0.4 0.02 0.02"/></geometry>'
    bar = f'<collision><origin xyz="0.2 0 0"/>{shape}</collision></link>'
    limit = '<limit lower="-1.5" upper="0" effort="100" velocity="3"/>'
    parts = [body(name).replace("</link>", bar) for name in ("upper", "tool")]
    parts.append(joint("a", "revolute", "base", "upper", more=limit).replace("0.1 0 0.2", "0 0 0"))
    parts.append(joint("m", "revolute", "upper", "tool", more=f'{limit}<mimic joint="a" multiplier="-1"/>'))
    urdf = f'<robot name="r"><link name="base"/>{"".join(parts)}</robot>'.replace("0.3 0.2 0.1", "0 0 0")
    settings = ExcitationSettings(floor=-1.0, box=(0.68, -0.2, 0.2, 0.9, 0.2, 0.45))
    model = Model.from_urdf(Robot(urdf.replace("0.1 0 0.2", "0.4 0 0")))
    angle = excite(model, 4, settings).motion.position[:, 0]
    tip, height = 0.4 * np.cos(angle) + 0.4, -0.4 * np.sin(angle)
    assert np.ptp(angle) > 0.05 and not ((tip > 0.68) & (height > 0.19)).any()


@pytest.mark.parametrize("leader", ["nobody", "rod"])
def test_a_mimic_without_a_true_leader_is_refused(leader):
    with pytest.raises(ProbdynError, match="mimics"):
        Robot(LINKAGE.replace('<mimic joint="lift"', f'<mimic joint="{leader}"'))


def test_a_model_of_format_1_keeps_its_mimic_joints_at_zero(urdfs, tmp_path, caplog):
    """The file is as that format wrote it, and is never to be made again."""
    folder = urdfs.parent / "test" / "data"
    Model.load(folder / "format_1_mimic.npz").save(tmp_path / "again.npz")
    model, expected = Model.load(tmp_path / "again.npz"), np.load(folder / "format_1_mimic_torque.npy")
    torque = model.torque(*expected[:3])
    assert (np.abs(torque.mean - expected[3]) < 0.25 * torque.std).all()
    assert "mimic joints held at zero" in caplog.text
    model.check_robot(Robot(model.robot.urdf))
