import re

import numpy as np
import pinocchio as pin
import pytest

from probdyn_ros import DRIVE_TERMS, Model, ProbdynError, Robot, Settings, Term
from probdyn_ros.base.limits import MAX_JOINTS, MAX_URDF_BYTES
from probdyn_ros.dynamics.regressor import Regressor
from probdyn_ros.dynamics.terms import PRESLIDING, dahl_states
from probdyn_ros.dynamics.tool import Tool, find_tools
from probdyn_ros.inference.gaussian import Gaussian


def random_urdf(seed, count=6, tree=True):
    random = np.random.default_rng(seed)

    def three(scale=0.3):
        return " ".join(map(str, scale * random.normal(size=3)))

    parts = ['<link name="link0"/>']
    for index in range(1, count + 1):
        kind = (
            random.choice(["revolute", "continuous", "prismatic", "fixed"])
            if tree and index > 2
            else "revolute"
        )
        axis = random.normal(size=3)
        parts.append(f"""
          <link name="link{index}"><inertial><origin xyz="{three()}" rpy="{three(1)}"/>
            <mass value="{random.uniform(1, 3)}"/>
            <inertia ixx="0.02" ixy="0" ixz="0" iyy="0.03" iyz="0" izz="0.04"/></inertial></link>
          <joint name="joint{index}" type="{kind}"><origin xyz="{three()}" rpy="{three(1)}"/>
            <parent link="link{random.integers(index) if tree else index - 1}"/><child link="link{index}"/>
            <axis xyz="{" ".join(map(str, axis / np.linalg.norm(axis)))}"/>
            <limit lower="-2" upper="2" effort="50" velocity="3"/></joint>""")
    return f'<robot name="random">{"".join(parts)}</robot>'


@pytest.mark.parametrize("seed", range(12))
def test_regressor_times_parameters_is_rnea_for_trees_subsets_and_any_gravity(seed):
    random, urdf = np.random.default_rng(seed), random_urdf(seed, 8)
    full, gravity = pin.buildModelFromXML(urdf), 6 * random.normal(size=3)
    full.gravity.linear = gravity
    chosen = [str(name) for name in random.permutation(list(full.names)[1:])[seed % 2 :]]
    robot = Robot(urdf, chosen, gravity)
    state = random.normal(size=(3, len(chosen)))
    slots = [full.idx_vs[full.getJointId(name)] for name in robot.joints]
    q, v, a = whole = np.zeros((3, full.nv))
    whole[:, slots] = state
    expected = pin.rnea(full, full.createData(), pin.integrate(full, pin.neutral(full), q), v, a)[slots]
    np.testing.assert_allclose(robot.regressor(*state) @ robot.parameters, expected, atol=1e-10)
    inertial = robot.torque(state[0], 0 * state[1], state[2]) - robot.gravity_torque(state[0])
    np.testing.assert_allclose(robot.mass_matrix(state[0]) @ state[2], inertial, atol=1e-10)
    np.testing.assert_allclose(Model.from_urdf(robot).torque(*state).mean, expected, atol=1e-10)


def test_coupled_motors_load_both_joints():
    transmission = np.array([[1.0, 0.0], [0.5, 1.0]])
    robot = Robot(random_urdf(0, 2, tree=False))
    # Given in the user's order of joints, which here is not the tree's.
    settings = Settings(joints=robot.joints[::-1], transmission=tuple(transmission[::-1, ::-1].ravel()))
    regressor, (q, v, a) = Regressor(robot, settings), np.random.default_rng(0).normal(size=(3, 2))
    rows, values = regressor.rows(q, v, a)[0], np.array([2.0, 3.0])
    for group, motion in (("rotor", a), ("viscous", v)):
        expected = transmission.T @ (values * (transmission @ motion))
        np.testing.assert_allclose(rows[:, regressor.slices[group]] @ values, expected)
    np.testing.assert_allclose(rows[:, regressor.slices["offset"]], np.eye(2))
    for row, support in zip(rows, regressor.support(), strict=True):
        assert set(np.flatnonzero(row)) <= {*support, *regressor.load_columns}


def test_dahl_states_follow_their_closed_form():
    states = dahl_states(np.full((50, 1), 1e-4), -np.ones((len(PRESLIDING), 1)))
    np.testing.assert_allclose(states[:, -1, 0], 1 - 2 * np.exp(-50e-4 / np.array(PRESLIDING)))


def test_memory_joins_calls_and_whole_turns_change_nothing():
    robot = Robot(random_urdf(1, 2, tree=False).replace("revolute", "continuous"))
    regressor, time = Regressor(robot, Settings()), np.arange(60) * 0.01
    q, v, a = (np.sin(9 * time[:, None] + [0, 1] + phase) for phase in (0, 1, 2))
    memory = {}
    parts = [
        regressor.rows(q[s] + turn, v[s], a[s], memory, time[s])
        for s, turn in ((slice(25), 0), (slice(25, 60), 2 * np.pi))
    ]
    np.testing.assert_allclose(np.concatenate(parts), regressor.rows(q, v, a, None, time), atol=1e-8)


def test_a_term_of_ones_own_gets_named_parameters(urdfs):
    drag = Term("drag", lambda state: state.motor_velocity**3, 0.1)
    model = Model.from_urdf(Robot.from_file(urdfs / "pendulum.urdf"), terms=[*DRIVE_TERMS, drag])
    assert model.regressor.names[-1] == "joint1.drag"
    assert model.regressor.rows([0.0], [2.0], [0.0])[0, 0, -1] == 8


def test_a_urdf_without_inertias_or_limits_gets_a_prior_that_covers_the_real_arm(urdfs):
    real = Robot.from_file(urdfs / "seven_joint.urdf")
    bare = Robot(re.sub(r"<inertial>.*?</inertial>|<limit[^>]*/>", "", real.urdf, flags=re.S))
    assert not bare.parameters.any() and np.isinf(bare.effort_limit).all()
    state = np.random.default_rng(0).normal(size=(3, 50, 7))
    torque = Model.from_urdf(bare).torque(*state)
    assert np.mean(np.abs(real.torque(*state) - torque.mean) < 2 * torque.std) > 0.95
    assert torque.std.max() < 10 * np.abs(real.torque(*state)).max()


def test_a_payload_is_given_in_its_links_frame(urdfs):
    robot = Robot.from_file(urdfs / "seven_joint.urdf")
    load = pin.Inertia(2.0, np.array([0.01, 0.02, 0.05]), np.diag([0.01, 0.02, 0.025]))
    parameters = robot.model.frames[robot.model.getFrameId("tool")].placement.act(load).toDynamicParameters()
    for sign in (1, -1):
        payload = Tool(robot, "tool").payload(Gaussian(sign * parameters, 1e-6))
        assert payload.mass == 2 * sign
        np.testing.assert_allclose(payload.center, load.lever, atol=1e-12)
        np.testing.assert_allclose(payload.inertia, sign * load.inertia, atol=1e-12)


def test_a_grippers_finger_is_not_the_tool(recordings):
    robot = Robot.from_file(recordings / "panda/robot.urdf")
    assert robot.joints[-1] == "fer_finger_joint1"
    assert robot.joints[find_tools(robot)[0].joint] == "fer_joint7"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_xacro_gives_the_same_robot_with_or_without_a_byte_order_mark(tmp_path, encoding):
    plain = random_urdf(2, 2).replace(
        'name="random"', 'name="bräs" xmlns:xacro="http://www.ros.org/wiki/xacro"'
    )
    macro = plain.replace(
        '<link name="link0"/>', '<xacro:property name="i" value="0.01"/><link name="link0"/>'
    )
    (tmp_path / "arm.urdf").write_text(plain, encoding)
    (tmp_path / "arm.xacro").write_text(macro.replace('ixx="0.02"', 'ixx="${2 * i}"'), encoding)
    for name in ("arm.urdf", "arm.xacro"):
        np.testing.assert_array_equal(Robot.from_file(tmp_path / name).parameters, Robot(plain).parameters)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("</robot>", "", "not valid XML"),
        ('<mass value="', '<mass value="-', "negative mass"),
        ('ixx="0.02"', 'ixx="-0.02"', "negative moment"),
        ('ixx="0.02"', 'ixx="0,02"', "decimal point"),
        ('ixx="0.02"', 'ixx="nan"', "finite"),
        ('<link name="link0"/>', "", "names the link 'link0'"),
        ('<link name="link0"/>', '<link name="link0"/><link name="loose"/>', "2 root links"),
        ('<parent link="link0"/>', '<parent link="link2"/>', "loop"),
        ('name="joint2"', 'name="joint1"', "repeated name"),
        ("revolute", "hinge", "type 'hinge'"),
        ("revolute", "fixed", "no revolute"),
    ],
)
def test_a_broken_urdf_gets_one_line_with_its_cause(old, new, cause, capfd):
    with pytest.raises(ProbdynError, match=cause) as error:
        Robot(random_urdf(3, 2, tree=False).replace(old, new))
    assert "\n" not in str(error.value) and not capfd.readouterr().err


def test_an_inertia_that_no_body_has_is_reported(caplog):
    Robot(random_urdf(3, 1).replace('izz="0.04"', 'izz="4"'))
    assert "'link1' has an impossible inertia" in caplog.text


def test_unknown_joints_missing_files_and_limits_are_named(tmp_path):
    with pytest.raises(ProbdynError, match="did you mean 'joint2'"):
        Robot(random_urdf(3, 2), ["jointt2"])
    with pytest.raises(ProbdynError, match="cannot read the URDF"):
        Robot.from_file(tmp_path / "absent.urdf")
    with pytest.raises(ProbdynError, match=f"limit of {MAX_JOINTS}"):
        Robot(random_urdf(3, MAX_JOINTS + 1, tree=False))
    with pytest.raises(ProbdynError, match="limit of 20 MB"):
        Robot(random_urdf(3, 1) + " " * MAX_URDF_BYTES)
