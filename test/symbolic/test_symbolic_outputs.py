"""`probdyn derive`, the files that it writes, and the walk-through page."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
import sympy as sp
import yaml
from symbolic_support import assert_close, assert_module_matches, pinocchio_arm, pinocchio_terms, random_arm

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.symbolic import SymbolicRobot

PAGE = Path(__file__).resolve().parents[2] / "docs" / "derive-the-equations.md"
AWKWARD = ['a"""\\', "<b>&amp;--> ''' {x}", r"\end{document}%$#_^~", "肩 é"]


def derive(*words):
    return main(["derive", *map(str, words)])


def compile_latex(path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    command = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout[-2000:]
    return result.stdout


def test_the_walk_through_runs():
    result = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert result.attempted > 30 and not result.failed


def test_the_walk_throughs_commands_give_its_numbers(tmp_path, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(yaml|sh)\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    monkeypatch.chdir(tmp_path)
    Path("arm.yaml").write_text(blocks["yaml"])
    for line in blocks["sh"].splitlines():
        assert main(shlex.split(line)[1:]) == 0
    printed = capsys.readouterr()
    assert "M[1, 2] = 0.6*cos(q2) + 0.32\n" in printed.out
    assert "gravity: [0.0, -9.81, 0.0]" in printed.err
    assert r"M_{2,2} &= I_{zz2} + 0.16 m_{2}" in Path("arm.tex").read_text()
    code, q, v = runpy.run_path("arm.py"), (0.4, -0.2), (0.3, -0.1)
    assert_close(code["mass_matrix"](q), [[3.646080, 0.908040], [0.908040, 0.32]], 1e-6)
    assert_close(code["coriolis_matrix"](q, v), [[-0.011920, 0.023840], [-0.035760, 0]], 1e-6)
    assert_close(code["gravity"](q), [28.357693, 5.768672], 1e-6)
    assert_module_matches(code, Robot.from_file("arm.urdf", gravity=(0, -9.81, 0)))


@pytest.mark.parametrize("seed", range(8))
def test_a_written_urdf_is_the_same_arm(seed):
    arm = random_arm(seed, 5, right_angles=seed > 1)
    model = pin.buildModelFromXML(SymbolicRobot.from_dh(**arm).to_urdf())
    model.gravity.linear = arm["gravity"]
    (expected, frames), (q, v) = pinocchio_arm(arm), np.random.default_rng(seed).normal(size=(2, 5))
    for ours, theirs in zip(pinocchio_terms(model, q, v), pinocchio_terms(expected, q, v), strict=True):
        assert_close(ours, theirs)
    data, expected_data = model.createData(), expected.createData()
    pin.framesForwardKinematics(model, data, q)
    pin.forwardKinematics(expected, expected_data, q)
    tip = model.getFrameId("link5_frame" if arm["convention"] == "standard" else "link5", pin.BODY)
    assert_close(data.oMf[tip].homogeneous, (expected_data.oMi[5] * frames[-1]).homogeneous)


def test_a_urdf_is_fixed_to_the_world_and_repeats_no_name():
    """Gazebo needs both."""
    root = ET.fromstring(SymbolicRobot.from_dh(**random_arm(0, 2)).to_urdf())
    names = [element.get("name") for element in root]
    assert len(set(names)) == len(names)
    assert root.find("joint[@type='fixed']/parent").get("link") == "world"
    assert float(root.find("link[@name='base']/inertial/mass").get("value")) > 0


def test_a_urdf_keeps_limits_and_friction(urdfs):
    before = Robot.from_file(urdfs / "seven_joint.urdf")
    after = Robot(SymbolicRobot.from_urdf(before).to_urdf())
    assert (after.joints, after.links) == (before.joints, before.links)
    for name in ("parameters", "lower", "upper", "velocity_limit", "effort_limit", "damping", "friction"):
        assert_close(getattr(after, name), getattr(before, name))


def test_a_urdf_needs_numbers_and_a_sliders_limits():
    robot = SymbolicRobot.from_dh(
        [("l", 0, 0, 0, "prismatic")], centers=[(0, 0, 0)], masses=[1], inertias=[(1, 1, 1)]
    )
    with pytest.raises(ProbdynError, match="limits of link 1"):
        robot.to_urdf()
    with pytest.raises(ProbdynError, match="the symbols l:"):
        robot.with_properties(limits=[(0, 1)]).to_urdf()


def test_a_tree_with_slanted_axes_and_nearly_right_angles():
    inertial = (
        '<inertial><origin xyz=".1 .2 0" rpy="1 2 3"/><mass value="2"/>'
        '<inertia ixx=".2" iyy=".3" izz=".4"/></inertial>'
    )
    joints = [
        ("a", "base", "continuous", "0 0 1", "0 0 0"),
        ("b", "a", "revolute", "1 2 -2", "1.5708 0 0"),
        ("c", "a", "prismatic", "0 -1 0", "0 1.57079633 0"),
        ("d", "c", "fixed", "0 0 1", "3.14159 0 0"),
        ("e", "d", "revolute", "0 0 -1", "1.57 0 0"),
    ]
    parts = [
        f'<link name="{name}">{inertial}</link><joint name="{name}" type="{kind}"><parent link="{parent}"/>'
        f'<child link="{name}"/><axis xyz="{axis}"/><origin xyz="0.3 0 0.2" rpy="{rpy}"/></joint>'
        for name, parent, kind, axis, rpy in joints
    ]
    numeric = Robot(f'<robot name="tree"><link name="base"/>{"".join(parts)}</robot>', gravity=(1, 2, -9))
    robot = SymbolicRobot.from_urdf(numeric)
    code, (q, v, a) = robot.to_module(regressor=True), np.random.default_rng(0).normal(size=(3, 6, 4))
    assert_module_matches(vars(code), numeric)
    assert_close(code.regressor(q, v, a), numeric.regressor(q, v, a))
    assert_close(code.forward_dynamics(q, v, numeric.torque(q, v, a)), a)
    assert_close(robot.at(robot.mass_matrix(), q[0]), numeric.mass_matrix(q[0]))
    with pytest.raises(ValueError, match="must end in 4"):
        code.gravity([0, 0, 0])


@pytest.mark.parametrize(
    ("arm", "joints"),
    [
        ("ur10e", []),
        ("staubli_tx40", []),
        ("panda", [f"fer_joint{number}" for number in range(1, 8)]),
        ("baxter", [f"left_{name}" for name in ("s0", "s1", "e0", "e1", "w0", "w1", "w2")]),
    ],
)
def test_real_arms_in_python(recordings, tmp_path, arm, joints):
    urdf, out = recordings / arm / "robot.urdf", tmp_path / "arm.py"
    assert derive(urdf, "--python", out, *(["--joints", *joints] if joints else [])) == 0
    assert out.stat().st_size < 100_000
    assert_module_matches(runpy.run_path(str(out)), Robot.from_file(urdf, joints))


def test_long_equations_are_written_in_steps_that_give_the_right_values():
    arm, (q, v) = random_arm(9, 4), np.random.default_rng(0).normal(size=(2, 4))
    arm["table"] = [(*row[:4], "revolute") for row in arm["table"]]
    robot, fractions = SymbolicRobot.from_dh(**arm | {"masses": ["x1", *arm["masses"][1:]]}), []
    known = {"sin": np.sin, "cos": np.cos, "M": np.zeros((5, 5)), "C": np.zeros((5, 5)), "G": np.zeros(5)}
    known |= {f"q{i + 1}": q[i] for i in range(4)} | {f"q{i + 1}dot": v[i] for i in range(4)}
    known["x1"] = arm["masses"][0]
    lines = re.findall(r"^  (\S.* = .*)$", robot.to_text(progress=fractions.append), re.MULTILINE)
    exec("\n".join(lines).replace("'", "dot"), known)
    assert "xx1" in known and max(map(len, lines)) < 5000
    found = known["M"][1:, 1:], known["C"][1:, 1:], known["G"][1:]
    for ours, theirs in zip(found, pinocchio_terms(pinocchio_arm(arm)[0], q, v), strict=True):
        assert_close(ours, theirs)
    assert fractions == sorted(fractions) and len(set(fractions)) > 20 and fractions[-1] == 1


def test_long_latex_fits_the_page(urdfs, tmp_path):
    assert derive(urdfs / "seven_joint.urdf", "--latex", tmp_path / "arm.tex") == 0
    assert "Overfull" not in compile_latex(tmp_path / "arm.tex")


def test_names_in_a_table_stay_text(tmp_path):
    body = {"a": 1, "alpha": 1, "mass": 1, "center": [0, 0, 0], "inertia": [1, 1, 1]}
    rows = [body | {"name": name, "link": name + "!"} for name in AWKWARD[:2]]
    rows[1]["link"] = AWKWARD[3]
    (tmp_path / "arm.yaml").write_text(
        yaml.safe_dump({"name": AWKWARD[2], "gravity": [0, 0, -9.81], "joints": rows})
    )
    outputs = [
        word for kind in ("python", "urdf", "latex") for word in (f"--{kind}", tmp_path / f"arm.{kind}")
    ]
    assert derive(tmp_path / "arm.yaml", *outputs) == 0
    robot = Robot.from_file(tmp_path / "arm.urdf")
    assert robot.joints == tuple(AWKWARD[:2]) and robot.links[1] == AWKWARD[3]
    assert_module_matches(runpy.run_path(str(tmp_path / "arm.python")), robot)
    assert (tmp_path / "arm.latex").read_text().count(r"\end{document}") == 1
    compile_latex(tmp_path / "arm.latex")


def test_names_of_symbols_stay_text(tmp_path):
    names = [*AWKWARD, "numpy", "q", "result", "x0", "arm", "l1", "l_1", "θ"]
    mass = sum(sp.Symbol(name) * weight for weight, name in enumerate(names, start=1))
    robot = SymbolicRobot.from_dh(
        [(1, 0, 0, "shoulder_angle")],
        masses=[mass],
        centers=[(0, 0, 0)],
        inertias=[(0, 0, 0)],
        gravity=(0, 0, 0),
    )
    assert robot.to_module().mass_matrix([0], dict.fromkeys(names, 1))[0, 0] == 78
    latex = robot.to_latex(regressor=True)
    assert latex.count(r"\end{document}") == 1 and r"\texttt{arm}" in latex and "l_{1}" not in latex
    (tmp_path / "arm.tex").write_text(latex)
    compile_latex(tmp_path / "arm.tex")


def test_a_dh_robot_is_learned_and_its_parameters_derived(tmp_path):
    from probdyn_ros.estimator.model import Model
    from probdyn_ros.estimator.projection import physical_model

    body = {"a": 0.5, "mass": 2, "center": [-0.2, 0, 0], "inertia": [0.01, 0.05, 0.05]}
    table, urdf, model, out = (tmp_path / name for name in ("arm.yaml", "arm.urdf", "model.npz", "arm.py"))
    table.write_text(yaml.safe_dump({"joints": [body | {"alpha": "90 deg"}, body]}))
    assert derive(table, "--urdf", urdf) == 0
    nominal, time, rates = Robot.from_file(urdf), np.arange(0, 20, 0.01)[:, None], np.array([1.3, 2.1])
    true, wave = nominal.copy(1.3 * nominal.parameters), np.sin(rates * time)
    q, v, a = wave, rates * np.cos(rates * time), -(rates**2) * wave
    effort = true.torque(q, v, a) + np.random.default_rng(0).normal(0, 0.02, q.shape)
    header = ",".join(
        ["time", *(f"{j}.{x}" for x in ("position", "velocity", "effort") for j in true.joints)]
    )
    np.savetxt(
        tmp_path / "run.csv", np.hstack([time, q, v, effort]), delimiter=",", header=header, comments=""
    )
    assert main(["fit", str(tmp_path / "run.csv"), "--urdf", str(urdf), "--out", str(model)]) == 0

    for source in ([], [table], [urdf]):
        assert derive(*source, "--model", model, "--python", out) == 0
        code = runpy.run_path(str(out))
        assert_module_matches(code, nominal.copy(physical_model(Model.load(model)).parameters))
    assert_close(code["gravity"]([0, 0.3]), true.gravity_torque([0, 0.3]), 0.3)
    table.write_text(yaml.safe_dump({"joints": [body, body]}))
    assert derive(table, "--model", model) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--urdf", "arm.urdf"], "no robot is given"),
        (["--urdf", "arm.urdf", "--model", "model.npz"], "probdyn export"),
        (["arm.urdf", "--urdf", "arm.urdf"], "already an input"),
        (["arm.urdf", "--joints", "nose"], "unknown moving joint"),
        (["arm.urdf", "--symbolic", "--python", "out.py", "--urdf", "out.urdf"], "only numbers"),
        (["arm.urdf", "--gravity", "0", "0", "9,81"], "decimal point"),
        (["absent.yaml"], "cannot read"),
        (["absent.urdf"], "cannot read"),
        (["macros.urdf"], "end its name in .xacro"),
    ],
)
def test_bad_commands_write_nothing(urdfs, tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    shutil.copy(urdfs / "two_link.urdf", "arm.urdf")
    Path("macros.urdf").write_text('<robot xmlns:xacro="x"><xacro:property name="a" value="${1}"/></robot>')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert derive(*words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_node_does_not_import_sympy():
    pytest.importorskip("rclpy")
    script = "import sys, probdyn_ros.nodes.estimator, probdyn_ros.cli.derive; print('sympy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True, timeout=60) == "False\n"
