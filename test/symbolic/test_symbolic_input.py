"""What a symbolic robot accepts, assumes and refuses."""

import math

import numpy as np
import pytest
import sympy as sp
from sympy.physics.mechanics import dynamicsymbols

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.symbolic import DH, SymbolicRobot
from probdyn_ros.symbolic.parsing import parse

TABLE = [(1, 0, 0, 0), (1, 0, 0, 0)]
PENDULUM = "gravity: [0, -10, 0]\njoints:\n  - {a: 2, mass: 1e-1, center: [0, 0, 0], inertia: [0, 1, 1]}\n"
q1, q2 = dynamicsymbols("q1 q2")


def from_text(tmp_path, text, encoding="utf-8"):
    (tmp_path / "arm.yaml").write_bytes(text.encode(encoding))
    return SymbolicRobot.from_yaml(tmp_path / "arm.yaml")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-pi/2", -sp.pi / 2),
        ("90 deg", sp.pi / 2),
        ("−45°", -sp.pi / 4),
        ("1e-3", sp.Float(0.001)),
        (" m*l^2/12", sp.Symbol("m") * sp.Symbol("l") ** 2 / 12),
        ("sqrt(2)*cos(π/4)", 1),
        ("I + E + gamma", sum(sp.symbols("I E gamma"))),
    ],
)
def test_arithmetic(text, value):
    assert parse(text, "a") == value


@pytest.mark.parametrize(
    "text",
    [
        *("9**9**9", "((((9**8)**8)**8)**8)**8", "((x**8)**8)**8", "2**x", "1e999"),
        *("9" * 199, "-" * 150 + "1", "x" * 300, "(" * 190),
        *("1/0", "1/0.0", "0**-1", "tan(pi/2)", "sqrt(-1)", "1j", "nan", ".inf"),
        *("True", "1,5", "1 m", "010", ""),
        *("x.real", "x[0]", "'x'", "abs(1)", "lambda: 1", "sin", "sin(1, 2)", "1#2", "1\0"),
    ],
)
def test_anything_else_is_refused_in_one_line(text):
    with pytest.raises(ProbdynError, match=r"^the length is [^\n]*$"):
        parse(text, "the length")


@pytest.mark.parametrize(
    "value",
    ["\"open('{0}', 'w')\"", "!!python/object/apply:builtins.open ['{0}', w]", "!!python/name:math.pi ''"],
)
def test_nothing_in_a_table_is_run(tmp_path, value):
    with pytest.raises(ProbdynError):
        from_text(tmp_path, f"joints:\n- a: {value.format(tmp_path / 'made')}\n")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PENDULUM, "utf-8-sig"),
        (f"name: 👨\u200d🎨\nconvention: STANDARD\n{PENDULUM}", "utf-8"),
        (PENDULUM.replace("\n", "\r\n"), "utf-16"),
        (PENDULUM.replace("a: 2", "<<: {a: 5, d: 0}, a: '2.0', limits: ~, type: Revolute"), "utf-8"),
    ],
)
def test_files_as_people_save_them(tmp_path, text, encoding):
    robot = from_text(tmp_path, text, encoding)
    assert float(robot.mass_matrix()[0]) == pytest.approx(1.4)
    assert float(robot.at(robot.gravity_torque()[0], [0])) == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("joints: [", "not valid YAML"),
        ("joints: []", "from 1 to 32"),
        ("joints: [[1, 0, 0, 0]]", "line 1 has no `key: value`"),
        ("joints: [{alfa: 1}]", "did you mean 'alpha'"),
        ("joints: [{a: 1,5}]", "unknown key '5'"),
        ("joints: [{a: 1, a: 2}]", "second time"),
        ("joints: [{a: }]", "a of joint 1"),
        ("joints: [{alpha: 90}]", "radians"),
        ("joints: [{type: ball}]", "revolute, prismatic"),
        ("joints: [{center: &a [*a]}]", "over the limit"),
        ("joints: [{center: [1, 2]}]", "2 item"),
        ("joints: [{name: [a]}]", "one line of text"),
        ("joints: [{theta: x + y}]", "call the joint's variable q1"),
        ("joints: [{theta: q}, {theta: q}]", "used twice"),
        ("joints: [{d: q1}]", "joint variable"),
        ("joints: [{d: q3}]", "type: prismatic"),
        ("joints: [{a: t}]", "time"),
        ("convention: craig\njoints: [{a: 1}]", "standard, modified"),
    ],
)
def test_bad_files(tmp_path, text, message):
    with pytest.raises(ProbdynError, match=message) as error:
        from_text(tmp_path, text)
    assert "arm.yaml" in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"masses": [1]}, "masses has 1 item"),
        ({"masses": 1}, "give a list of 2"),
        ({"masses": [1, -1]}, "mass of link 2"),
        ({"masses": [1, math.nan]}, "finite"),
        ({"masses": [1, True]}, "one number"),
        ({"masses": [1, q1]}, "time"),
        ({"centers": [(0, 0, 0), (0, 0)]}, "centre of mass of link 2 has 2"),
        ({"inertias": [np.eye(2)] * 2}, "give 3"),
        ({"inertias": [np.triu(np.ones((3, 3)))] * 2}, "not symmetric"),
        ({"inertias": [(1, 1, -1)] * 2}, "negative"),
        ({"limits": [(1, -1)] * 2}, "lower one first"),
        ({"gravity": 9.81}, "list of 3"),
        ({"mases": [1, 1]}, "did you mean 'masses'"),
    ],
)
def test_wrong_properties_are_refused_at_once(properties, message):
    with pytest.raises(ProbdynError, match=message):
        SymbolicRobot.from_dh(TABLE, **properties)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((1, 0, 0), "3 entries"),
        ((1, 0, 0, sp.Symbol("q1")), "function of the time"),
        ((1, 0, sp.Symbol("d1"), 0, "prismatic"), "function of the time"),
        ((1, 0, 0, sp.Function("q1")(sp.Symbol("t", real=True))), "function of the time"),
        ((1, 0, 0, q1 + q2), "exactly one"),
        ((1, 0, 0, 2 * q1), "plus a constant"),
        ((1, 0, 0, q1 + q1.diff()), "time"),
        ((1, 0, 0, q1 + sp.Symbol("t")), "time"),
        ((q2, 0, 0, q1), "time"),
        ((1, 0, 0, q1, "prismatic"), "time"),
    ],
)
def test_a_joint_variable_is_never_silently_constant(row, message):
    with pytest.raises(ProbdynError, match=message):
        SymbolicRobot.from_dh([row])


@pytest.mark.parametrize(
    "row", [(2, 0, 0, 0), DH(a=2, theta="q1"), {"a": 2, "theta": q1}, np.array([2, 0, 0, 0])]
)
def test_each_way_to_write_a_joint_depends_on_time(row):
    robot = SymbolicRobot.from_dh([row])
    assert robot.link(1).transform()[1, 3].diff(robot.time) == 2 * sp.cos(q1) * q1.diff()
    assert robot.dh_table == sp.Matrix([[2, 0, 0, q1]])


def test_only_the_inputs_that_a_quantity_needs_are_asked_for():
    robot = SymbolicRobot.from_dh(TABLE, masses=[3, None], centers=[(0, 0, 0)] * 2)
    with pytest.raises(ProbdynError, match="needs the mass of link 2; the inertia tensor of links 1, 2: set"):
        robot.mass_matrix()
    with pytest.raises(ProbdynError, match="needs the gravity: set"):
        robot.link(1).potential_energy()
    robot = robot.with_properties(masses=[3, 0], gravity=(0, -1, 0))
    assert robot.gravity_torque() == sp.Matrix([3 * sp.cos(q1), 0])
    for link in (0, 3, -1, "hand", 1.0):
        with pytest.raises(ProbdynError, match="link"):
            robot.link(link)


def test_summary_tells_given_from_assumed_from_not_set():
    robot = SymbolicRobot.from_dh(TABLE, masses=[0.2, 4], limits=[("-w", "w"), None])
    robot = robot.with_symbols(masses=False)
    lines = [" ".join(line.split()) for line in robot.summary().splitlines()]
    assert lines[1:3] == ["geometry: assumed: the DH table is a standard one", "gravity: not set"]
    assert lines[4:8] == [
        "mass: given: 0.2",
        "centre of mass: not set",
        "inertia tensor: assumed symbolic and diagonal: diag(Ixx1, Iyy1, Izz1)",
        "limits: given: (-w, w)",
    ]


@pytest.mark.parametrize(
    ("angle", "cosine", "said"), [(1.57079632679, 0, True), (1.5708, -3.6732051e-6, False)]
)
def test_an_angle_is_rounded_only_within_its_last_digits_and_openly(angle, cosine, said):
    robot = SymbolicRobot.from_dh([(0, angle, 0, 0)])
    assert float(robot.link(1).transform()[2, 2]) == pytest.approx(cosine, rel=1e-6, abs=0)
    assert ("1e-11" in robot.summary()) == said
