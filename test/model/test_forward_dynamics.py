"""The learned mass matrix, gravity and acceleration, beside Pinocchio, MuJoCo and Monte Carlo."""

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import (
    believing,
    having_slid,
    learned,
    random_states,
    unlearned,
)
from export_support import JOINTS, URDF, MuJoCo, export
from simulation_support import LINKAGE

from probdyn_ros import Model, ProbdynError, Robot, Settings

ROTOR, VISCOUS, COULOMB = np.linspace(0.3, 0.02, 7), np.linspace(1, 0.1, 7), np.linspace(2, 0.2, 7)
ZERO = np.zeros(7)


@pytest.fixture(scope="module")
def rigid():
    """A model of which Pinocchio and MuJoCo can hold every term."""
    model = unlearned("seven_joint")
    drives = {"rotor": ROTOR, "viscous": VISCOUS, "coulomb": COULOMB}
    return having_slid(believing(model, links=1.2 * model.robot.parameters, **drives))


def sliding_states(robot, count):
    position, velocity, other = random_states(robot, count)
    return zip(position, velocity + 0.3 * np.sign(velocity), other, strict=True)


def test_the_dynamics_are_those_of_pinocchios_own_reading_of_the_urdf(rigid):
    arm = pin.buildModelFromXML(rigid.robot.urdf)
    for index, each in enumerate(arm.inertias):
        arm.inertias[index] = pin.Inertia(1.2 * each.mass, each.lever, 1.2 * each.inertia)
    arm.armature = ROTOR
    given = rigid.pinocchio()
    np.testing.assert_allclose([given.armature, given.damping, given.friction], [ROTOR, VISCOUS, COULOMB])
    for model in (arm, given):
        data = model.createData()
        for q, v, torque in sliding_states(rigid.robot, 5):
            wanted = pin.aba(model, data, q, v, torque - VISCOUS * v - COULOMB * np.sign(v))
            np.testing.assert_allclose(rigid.acceleration(q, v, torque).mean, wanted, atol=1e-6)
            np.testing.assert_allclose(rigid.mass_matrix(q), pin.crba(model, data, q), atol=1e-9)
            weight = pin.computeGeneralizedGravity(model, data, q)
            np.testing.assert_allclose(rigid.gravity_torque(q), weight, atol=1e-9)


def test_mujoco_accelerates_the_export_alike(rigid, tmp_path):
    arm = MuJoCo(export(rigid, tmp_path, "mjcf"), rigid.robot.joints)
    for q, v, torque in sliding_states(rigid.robot, 5):
        arm.data.qpos[:], arm.data.qvel[:], arm.data.ctrl[:] = q, v, torque
        arm.api.mj_forward(arm.model, arm.data)
        np.testing.assert_allclose(rigid.acceleration(q, v, torque).mean, arm.data.qacc, rtol=1e-3, atol=1e-3)


def test_a_learned_arm_has_the_true_mass_matrix_and_gravity_and_so_has_its_pinocchio_model():
    model, arm = learned("seven_joint")
    given, poses = model.pinocchio(), random_states(model.robot, 10)[0]
    data = given.createData()
    for q, matrix, weight in zip(poses, model.mass_matrix(poses), model.gravity_torque(poses), strict=True):
        for other in (arm.truth.mass_matrix(q), pin.crba(given, data, q)):
            assert np.linalg.norm(matrix - other) < 0.05 * np.linalg.norm(matrix)
        for other in (arm.truth.gravity_torque(q), pin.computeGeneralizedGravity(given, data, q)):
            np.testing.assert_allclose(weight, other, atol=0.02 * np.abs(model.gravity_torque(poses)).max())


@pytest.mark.parametrize("robot", [Robot(LINKAGE), unlearned("two_link").robot], ids=["mimic", "coupled"])
def test_acceleration_undoes_torque_with_every_term_and_friction_s_memory(robot):
    count, random = len(robot.joints), np.random.default_rng(0)
    model = Model.from_urdf(robot, Settings(transmission=tuple(np.tri(count).ravel())))
    model = believing(model, **{term.name: random.uniform(0, 0.1, count) for term in model.regressor.terms})
    position, velocity, acceleration = random_states(robot, 12)
    torque, memory = model.torque(0.01 * position, velocity, acceleration).mean, {}
    halves = np.split(np.array([0.01 * position, velocity, torque]), 2, axis=1)
    found = np.concatenate([model.acceleration(*half, memory).mean for half in halves])
    np.testing.assert_allclose(found, acceleration, atol=1e-6)


def test_the_covariance_of_the_acceleration_is_that_of_monte_carlo():
    model, random = learned("two_link")[0], np.random.default_rng(0)
    model = believing(model, model.belief.covariance, rotor=0.3)  # so that every draw has an inertia
    q, v, wanted = [0.4, -0.7], [0.5, -0.4], [1.0, -2.0]
    needed = model.torque(q, v, wanted)
    found, rows = model.acceleration(q, v, needed.mean), model.regressor.rows
    # Torque is linear in the acceleration near there, so each draw of θ is solved for exactly.
    base = rows(q, v, wanted)[0]
    slopes = np.stack([(rows(q, v, wanted + 1e-4 * unit)[0] - base) / 1e-4 for unit in np.eye(2)], axis=1)
    draws = model.belief.draw(20000, random)
    noise = random.multivariate_normal([0, 0], needed.noise_covariance, len(draws))
    for extra, covariance in ((0, found.parameter_covariance), (noise, found.covariance)):
        left = needed.mean - draws @ base.T - extra
        changes = np.linalg.solve(np.einsum("jkp,dp->djk", slopes, draws), left[..., None])[..., 0]
        np.testing.assert_allclose(np.cov(changes.T), covariance, rtol=0.06)


@pytest.mark.parametrize("bad", [[0.0] * 6, [np.nan] * 7, [1e200] * 7, np.zeros((2, 2, 7)), "fast", None, []])
def test_a_bad_argument_is_named(rigid, bad):
    for method, names in {
        rigid.mass_matrix: ["position"],
        rigid.gravity_torque: ["position"],
        rigid.friction: ["velocity"],
        rigid.acceleration: ["position", "velocity", "torque"],
        rigid.torque: ["position", "velocity", "acceleration"],
    }.items():
        for name in names:
            with pytest.raises(ProbdynError, match=f"^{name} "):
                method(**dict.fromkeys(names, ZERO) | {name: bad})


def test_a_joint_that_moves_nothing_has_no_acceleration():
    massless = Robot(URDF.replace('<mass value="0.1"/>', '<mass value="0"/>'), JOINTS)
    with pytest.raises(ProbdynError, match="moves no inertia"):
        Model.from_urdf(massless).acceleration([0, 0], [0, 0], [1, 1])
