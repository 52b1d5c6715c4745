"""The derived equations against Pinocchio, moro, Monte Carlo and their own laws."""

import numpy as np
import pinocchio as pin
import pytest
import sympy as sp
from symbolic_support import assert_close, numbers, pinocchio_arm, pinocchio_terms, random_arm

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.symbolic import SymbolicRobot
from probdyn_ros.symbolic.derivation import Derivation

CHAINS = [
    (0, 1, False),
    (1, 2, False),
    (2, 3, False),
    (3, 3, True),
    (4, 4, True),
    (7, 5, True),
    (9, 6, False),
]


def state(count):
    return np.random.default_rng(count).uniform(-2, 2, (3, count))


def in_form(robot, form):
    """Small arms are always multiplied out, unless the limit on that is taken down."""
    if form == "nested":
        robot._derivation = Derivation(robot._chain, robot._chain.state, limit=0)
    return robot


@pytest.mark.parametrize(("seed", "count", "right_angles"), CHAINS)
def test_random_chains_match_pinocchio(seed, count, right_angles):
    arm = random_arm(seed, count, right_angles)
    robot, (q, v, _) = SymbolicRobot.from_dh(**arm), state(count)
    ours = robot.mass_matrix(), robot.coriolis_matrix(), robot.gravity_torque()
    for matrix, expected in zip(ours, pinocchio_terms(pinocchio_arm(arm)[0], q, v), strict=True):
        assert_close(robot.at(matrix, q, v), expected)


@pytest.mark.parametrize("form", ["expanded", "nested"])
@pytest.mark.parametrize("seed", [3, 6])
def test_laws_of_the_equations(seed, form):
    arm = random_arm(seed, 3, right_angles=True)
    robot, (q, v, a) = in_form(SymbolicRobot.from_dh(**arm), form), state(3)
    model = pinocchio_arm(arm)[0]
    torque = pin.rnea(model, model.createData(), q, v, a)

    skew = numbers(robot.at(robot.mass_matrix().diff(robot.time) - 2 * robot.coriolis_matrix(), q, v))
    assert np.abs(skew).max() > 0.01
    assert_close(skew, -skew.T)
    assert_close([robot.at(equation, q, v, a).lhs for equation in robot.euler_lagrange()], torque)
    assert_close(robot.at(robot.matrix_form(), q, v, a).lhs.doit(), torque)
    assert [equation.rhs for equation in robot.euler_lagrange()] == list(robot.matrix_form().rhs)
    assert_close(robot.at(robot.regressor() * robot.parameters(), q, v, a), torque)
    coriolis = sum(robot.christoffel(1, 2, k + 1) * float(v[k]) for k in range(3))
    assert_close(robot.at(coriolis, q), pinocchio_terms(model, q, v)[1][0, 1])


@pytest.mark.parametrize("form", ["expanded", "nested"])
@pytest.mark.parametrize("seed", [2, 5])
def test_link_quantities_match_pinocchio(seed, form):
    arm = random_arm(seed, 3)
    robot, (q, v, _) = in_form(SymbolicRobot.from_dh(**arm), form), state(3)
    model, frames = pinocchio_arm(arm)
    data, point = model.createData(), np.array([0.1, -0.2, 0.3])
    pin.computeJointJacobians(model, data, q)
    poses = [data.oMi[index + 1] * frame for index, frame in enumerate(frames)]

    def jacobian(index, place):
        world = pin.getJointJacobian(model, data, index + 1, pin.WORLD)
        return np.vstack([world[:3] - pin.skew(poses[index].act(place)) @ world[3:], world[3:]])

    for index, pose in enumerate(poses):
        link, mass, tensor = robot.link(index + 1), arm["masses"][index], arm["inertias"][index]
        linear, angular = np.split(jacobian(index, arm["centers"][index]), 2)
        center, in_base = pose.act(arm["centers"][index]), pose.rotation @ tensor @ pose.rotation.T
        for ours, expected in (
            (link.transform(), pose.homogeneous),
            (link.transform("link2"), (poses[1].inverse() * pose).homogeneous),
            (link.center(), center),
            (link.center_velocity(), linear @ v),
            (link.angular_velocity(), angular @ v),
            (link.angular_velocity(relative=True), angular[:, index] * v[index]),
            (link.linear_jacobian(), linear),
            (link.angular_jacobian(), angular),
            (link.jacobian(point), jacobian(index, point)),
            (link.inertia(), tensor),
            (link.inertia_in_base(), in_base),
            (link.kinetic_energy(), v @ (mass * linear.T @ linear + angular.T @ in_base @ angular) @ v / 2),
            (link.potential_energy(), -mass * arm["gravity"] @ center),
        ):
            assert_close(robot.at(ours, q, v), expected)
    kinetic, potential = (
        pin.computeKineticEnergy(model, data, q, v),
        pin.computePotentialEnergy(model, data, q),
    )
    totals = [robot.kinetic_energy(), robot.potential_energy(), robot.lagrangian()]
    assert_close(robot.at(totals, q, v), [kinetic, potential, kinetic - potential])


def test_sympy_derives_the_same_equations_from_the_lagrangian():
    table = [("a", "alpha", 0, "delta - q1"), (0, 0, "q2 + l", "pi/4", "prismatic")]
    robot = SymbolicRobot.from_dh(
        table, centers=[("x", 0, 0), (0, "y", 0)], gravity=("g", 0, 0)
    ).with_symbols()
    for equation, q, v in zip(robot.euler_lagrange(), robot.position, robot.velocity, strict=True):
        expected = robot.lagrangian().diff(v).diff(robot.time) - robot.lagrangian().diff(q)
        assert sp.expand(equation.lhs - expected) == 0


@pytest.mark.parametrize("form", ["expanded", "nested"])
def test_symbols_anywhere_give_what_their_values_give(form):
    values = {"a": 0.4, "alpha": 0.7, "delta": -0.3, "l": 0.2, "m": 1.5, "x": 0.1, "j": 0.01, "g": 9.0}
    robot = SymbolicRobot.from_dh(
        [("a", "alpha", 0, "delta - q1"), ("a/2", 0, "l - q2", "pi/4", "prismatic")],
        masses=["m", "m/l"],
        centers=[("x", 0, 0), (0, "sqrt(x)", 0)],
        inertias=[[[1, "j", 0], ["j", 1, 0], [0, 0, 1]]] * 2,
        gravity=("g", 0, 1),
    )
    arm = {
        "table": [(0.4, 0.7, 0, -0.3, "revolute"), (0.2, 0, 0.2, np.pi / 4, "prismatic")],
        "convention": "standard",
        "masses": [1.5, 7.5],
        "centers": np.array([(0.1, 0, 0), (0, 0.1**0.5, 0)]),
        "inertias": [np.array([[1, 0.01, 0], [0.01, 1, 0], [0, 0, 1]])] * 2,
        "gravity": np.array([9.0, 0, 1]),
    }
    (q, v, _), code = state(2), robot.to_module()
    mass, coriolis, gravity = pinocchio_terms(pinocchio_arm(arm)[0], -q, -v)  # both joints are reversed
    for variant in (in_form(robot, form), robot.with_values(values)):
        assert_close(variant.at(variant.mass_matrix(), q, constants=values), mass)
        assert_close(variant.at(variant.coriolis_matrix(), q, v, constants=values), coriolis)
        assert_close(variant.at(variant.gravity_torque(), q, constants=values), -gravity)
    assert_close(code.inverse_dynamics(q, v, v, values), mass @ v + coriolis @ v - gravity)


@pytest.mark.parametrize("second", [(sp.Symbol("a2"), 0, 0, "r"), (0, 0, sp.pi / 2, "p")])
@pytest.mark.parametrize("twist", [0, sp.pi / 2])
def test_two_joint_arms_match_moro(twist, second):
    moro = pytest.importorskip("moro")
    q1, q2 = (sp.Function(name)(sp.Symbol("t")) for name in ("q1", "q2"))
    a, alpha, other, kind = second
    table = [
        (sp.Symbol("a1"), twist, 0, q1, "r"),
        (a, alpha, *((other, q2) if kind == "r" else (q2, other)), kind),
    ]
    centers, gravity = [(sp.Symbol("c1"), 0, 0), (sp.Symbol("c2"), 0, 0)], (0, -sp.Symbol("g"), 0)
    robot = SymbolicRobot.from_dh(table, centers=centers, gravity=gravity).with_symbols()
    theirs = moro.Robot(*table)
    theirs.masses = [robot.link(i).mass() for i in (1, 2)]
    theirs.inertia_tensors = [sp.Matrix(robot.link(i).inertia()) for i in (1, 2)]
    theirs.cm_positions, theirs.gravity = centers, gravity
    for ours, expected in (
        (robot.mass_matrix(), theirs.inertia_matrix()),
        (robot.coriolis_matrix(), theirs.coriolis_matrix()),
        (robot.gravity_torque(), theirs.gravity_vector()),
    ):
        assert (ours - expected).applyfunc(lambda entry: sp.expand(entry.rewrite(sp.exp))).is_zero_matrix


@pytest.mark.parametrize("seed", [2, 3])
def test_regressor_and_parameters_are_the_numeric_ones(seed):
    arm = random_arm(seed, 3, right_angles=True)
    robot, (q, v, a) = SymbolicRobot.from_dh(**arm), state(3)
    numeric = Robot(robot.to_urdf(), gravity=arm["gravity"])
    assert_close(robot.parameters(), numeric.parameters)
    assert_close(robot.at(robot.regressor(), q, v, a), numeric.regressor(q, v, a))

    learned = numbers(SymbolicRobot.from_dh(**random_arm(seed + 10, 3)).parameters()).ravel()
    changed, expected = robot.with_parameters(learned), numeric.copy(learned)
    assert_close(changed.at(changed.matrix_form(), q, v, a).lhs.doit(), expected.torque(q, v, a))
    assert_close(Robot(changed.to_urdf()).parameters, learned)


def test_parameters_need_not_be_physically_possible():
    robot = SymbolicRobot.from_dh([(1, 0, 0, 0)], gravity=(0, -10, 0))
    massless = robot.with_parameters([0, 2, 0, 0, 0, 0, 0, 0, 0, -1])
    assert massless.gravity_torque()[0] == 20 * sp.cos(robot.position[0])
    assert massless.mass_matrix()[0] == -1


def test_moments_of_a_pendulum():
    """τ = a q̈ + b sin q, where a is Izz and b is the first moment under unit gravity."""
    robot = SymbolicRobot.from_dh([(0, 0, 0, 0)], gravity=(1, 0, 0))
    mean, variances = np.zeros((2, 10))
    mean[[9, 1]], variances[[9, 1]] = (1.5, 0.8), (0.04, 0.01)
    found = [
        *robot.torque_moments(mean, variances)[:2],
        robot.torque_moments(mean, variances, 0.05**2).variance,
    ]
    assert_close([robot.at(x, [0.5], [0], [2]) for x in found], [3.383540, 0.162298, 0.164798], 1e-6)


def test_moments_match_monte_carlo():
    arm, random = random_arm(1, 2, right_angles=True), np.random.default_rng(0)
    robot, (q, v, a) = SymbolicRobot.from_dh(**arm), state(2)
    numeric, root = Robot(robot.to_urdf(), gravity=arm["gravity"]), random.normal(0, 0.02, (20, 20))
    draws = numeric.parameters + random.normal(size=(100_000, 20)) @ root.T
    torques = draws @ numeric.regressor(q, v, a).T + random.normal(0, (0.5, 0.2), (100_000, 2))
    moments = robot.torque_moments(numeric.parameters, root @ root.T, (0.25, 0.04))
    assert_close(robot.at(moments.mean, q, v, a), torques.mean(axis=0), 0.02 * torques.std(axis=0).max())
    assert_close(robot.at(moments.covariance, q, v, a), np.cov(torques.T), 0.02 * torques.var(axis=0).max())


def test_results_are_plain_sympy():
    robot = SymbolicRobot.from_dh(
        [("l", 0, 0, "q")], centers=[(0, 0, 0)], gravity=(0, "-g", 0)
    ).with_symbols()
    length, mass = sp.symbols("l m1")
    assert robot.mass_matrix().subs({length: 2, mass: 3}) == sp.Matrix([sp.Symbol("Izz1") + 12])
    assert sp.latex(robot.gravity_torque()[0]) == r"g l m_{1} \cos{\left(q{\left(t \right)} \right)}"
    assert r"\tau_{1}" in sp.latex(robot.matrix_form().subs(length, 2))
    assert robot.at(robot.link(1).center_velocity(), [0])[1] == length * robot.velocity[0]
