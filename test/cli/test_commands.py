"""`replay`, `fit` and `predict`, run as a user runs them, on a two-joint arm that differs from its URDF."""

import csv
import re
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest

from probdyn_ros.cli import terminal
from probdyn_ros.cli.main import COMMANDS, main
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.signals.sample import Motion, Sample

JOINTS = ("upper", "lower")
NOISE = 0.05
ROWS = 800


def arm_urdf(mass):
    parts = [
        f'<link name="{name}"><inertial><origin xyz="0.2 0 0"/><mass value="{mass}"/>'
        '<inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial></link>'
        f'<joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{name}"/>'
        '<origin xyz="0.4 0 0"/><axis xyz="0 1 0"/>'
        '<limit lower="-3" upper="3" effort="60" velocity="5"/></joint>'
        for parent, name in zip(("base", "upper"), JOINTS, strict=True)
    ]
    return f'<robot name="arm"><link name="base"/>{"".join(parts)}</robot>'


@pytest.fixture(scope="module")
def truth():
    time = np.arange(ROWS) / 100
    rates = np.array([[1.1, 1.7], [2.9, 2.3]])
    phase = time[:, None, None] * rates
    states = [(0.5 * x).sum(1) for x in (np.sin(phase), rates * np.cos(phase), -(rates**2) * np.sin(phase))]
    model = pin.buildModelFromXML(arm_urdf(2.4))
    torque = np.array(
        [pin.rnea(model, model.createData(), *state).copy() for state in zip(*states, strict=True)]
    )
    return Motion(JOINTS, time, *states, torque + 0.5 * states[1])


@pytest.fixture(scope="module")
def table(truth):
    """The recording's columns as text, stamped since 1970 with more digits than a float holds."""
    effort = truth.effort + np.random.default_rng(0).normal(0, NOISE, truth.effort.shape)
    columns = {"time": [str(Decimal("1700000000.123456789") + Decimal(row) / 100) for row in range(ROWS)]}
    for field, values in (("position", truth.position), ("velocity", truth.velocity), ("effort", effort)):
        columns |= {
            f"{joint}.{field}": list(map(repr, values[:, i].tolist())) for i, joint in enumerate(JOINTS)
        }
    return columns


@pytest.fixture(scope="module")
def fitted(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    write(folder / "arm.csv", table)
    (folder / "arm.urdf").write_text(arm_urdf(2.0))
    assert (
        main(["fit", f"{folder}/arm.csv", "--urdf", f"{folder}/arm.urdf", "--out", f"{folder}/arm.npz"]) == 0
    )
    return folder


@pytest.fixture(autouse=True)
def folder(fitted, tmp_path, monkeypatch):
    """Each test runs in a folder of its own, with arm.csv, arm.urdf and arm.npz."""
    for file in fitted.iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        assert main(command.split()) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def write(path, columns):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def read(path):
    with open(path, newline="") as file:
        return {name: list(values) for name, *values in zip(*csv.reader(file), strict=True)}


def numbers(columns, field):
    return np.array([columns[f"{joint}.{field}"] for joint in JOINTS], dtype=float).T


def printed(text):
    """The closing table's URDF error, error, std and coverage, shape (4, joints)."""
    rows = [line.rstrip("%").split()[1:] for line in text.splitlines() if line.startswith(JOINTS)]
    return np.array(rows, dtype=float).T


def configure(folder, **values):
    lines = "".join(f"    {name}: {value}\n" for name, value in values.items())
    (folder / "config.yaml").write_text(f"probdyn:\n  ros__parameters:\n{lines}")


def assert_same_model(path, other="arm.npz", tolerance=1e-9):
    ours, theirs = (Model.load(name).belief for name in (path, other))
    np.testing.assert_allclose((ours.mean - theirs.mean) / theirs.std.clip(1e-9), 0, atol=tolerance)
    np.testing.assert_allclose(ours.std, theirs.std, rtol=tolerance)


def test_predict_gives_the_true_torque_at_the_motions_own_times(run, table, truth):
    write("motion.csv", {name: column for name, column in table.items() if "effort" not in name})
    output = run("predict motion.csv --model arm.npz --out torque.csv")
    torque = read("torque.csv")
    assert list(torque) == ["time", "upper.mean", "lower.mean", "upper.std", "lower.std"]
    assert torque["time"] == table["time"]
    assert np.sqrt(np.mean((numbers(torque, "mean") - truth.effort) ** 2)) < NOISE
    assert output == (f"{ROWS} samples predicted\nwrote torque.csv\n", "")


def test_draws_have_the_predicted_spread_and_follow_the_seed(run):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(f"predict arm.csv --model arm.npz --out {name}.csv --draws 20 --seed {seed}")
    torque = read("a.csv")
    draws = np.array([numbers(torque, f"draw{number}") for number in range(1, 21)])
    z = (draws - numbers(torque, "mean")) / numbers(torque, "std")
    assert (z.mean(), z.std()) == pytest.approx((0, 1), abs=0.1)
    assert torque == read("b.csv") != read("c.csv")


def test_replays_table_describes_its_csv(run, table):
    output = run("replay arm.csv --urdf arm.urdf --out torque.csv --save online.npz")
    torque = read("torque.csv")
    assert torque["time"] == table["time"]
    assert set(torque["contact"]) <= {"0", "1"}
    residual = numbers(table, "effort") - numbers(torque, "mean")
    np.testing.assert_allclose(numbers(torque, "external"), residual, atol=1e-9)
    _, error, _, coverage = printed(output.out)
    np.testing.assert_allclose(error, np.sqrt(np.mean(residual**2, axis=0)), rtol=0.01)
    inside = np.abs(residual) <= 1.96 * numbers(torque, "std")
    np.testing.assert_allclose(coverage, 100 * inside.mean(axis=0), atol=0.06)


def test_fits_table_finds_the_noise_and_the_urdfs_error(run, truth):
    output = run("fit arm.csv arm.csv --urdf arm.urdf --out twice.npz")
    urdf_error, error, _, coverage = printed(output.out)
    nominal = (truth.effort - 0.5 * truth.velocity) * 2.0 / 2.4  # but for the small rotational inertias
    np.testing.assert_allclose(urdf_error, np.sqrt(np.mean((truth.effort - nominal) ** 2, axis=0)), rtol=0.1)
    np.testing.assert_allclose(error, NOISE, rtol=0.25)
    assert coverage.min() > 88
    assert Model.load("twice.npz").seconds == pytest.approx(2 * Model.load("arm.npz").seconds)


def test_replay_goes_on_from_a_model_in_place(run):
    before = Model.load("arm.npz").seconds
    run("replay arm.csv --model arm.npz --save arm.npz")
    assert Model.load("arm.npz").seconds > 1.8 * before


def test_a_model_serves_a_recording_with_other_names(run, table, folder):
    write("other.csv", {name if name == "time" else f"left_{name}": column for name, column in table.items()})
    configure(folder, joint_map="['left_*=*']")
    for command in ("predict", "replay"):
        assert "joint_map" in run(f"{command} other.csv --model arm.npz --out other_out.csv", status=1).err
        run(f"{command} other.csv --model arm.npz --out other_out.csv --config config.yaml")
        run(f"{command} arm.csv --model arm.npz --out own_out.csv")
        assert read("other_out.csv") == read("own_out.csv")


@pytest.mark.parametrize("kind", ["mcap folder", "mcap file", "sqlite folder", "sqlite file", "ros1"])
def test_a_bag_gives_the_same_model_as_its_csv(run, folder, kind):
    from bag_support import write_bag

    bag = write_bag(folder, kind, {"/joint_states": list(open_recording("arm.csv").samples())})
    run(f"fit {bag.relative_to(folder)} --urdf arm.urdf --out bag.npz")
    assert_same_model("bag.npz")


def test_an_effort_topic_gives_the_same_model_by_flag_or_by_setting(run, folder):
    from bag_support import write_bag

    samples = list(open_recording("arm.csv").samples())
    currents = [sample._replace(effort=[0.1 * value for value in sample.effort]) for sample in samples]
    torques = [Sample(sample.stamp + 10**6, sample.names, (), (), sample.effort) for sample in samples]
    write_bag(folder, "mcap folder", {"/joint_states": currents, "/torques": torques})
    configure(folder, effort_topic="torques")
    for source in ("arm --effort-topic /torques", "arm --config config.yaml", "arm.csv --config config.yaml"):
        run(f"fit {source} --urdf arm.urdf --out paired.npz")
        assert_same_model("paired.npz")


def test_plotjugglers_export_gives_the_same_model(run, table):
    columns = {"__time": [f"{float(stamp) + 0.002:.6f}" for stamp in table["time"]]}
    columns |= {f"/joint_states/{name.replace('.', '/')}": table[name] for name in table if name != "time"}
    write("export.csv", {**columns, "/joint_states/header/stamp": table["time"]})
    run("fit export.csv --urdf arm.urdf --out export.npz")
    assert_same_model("export.npz")


def test_the_real_bag_gives_the_same_model_as_its_csv(recordings):
    pytest.importorskip("rosbags")
    panda = recordings / "panda"
    for name in ("other_lab.db3", "other_lab.csv.gz"):
        assert main(["fit", f"{panda}/{name}", "--urdf", f"{panda}/robot.urdf", "--out", f"{name}.npz"]) == 0
    assert_same_model("other_lab.db3.npz", "other_lab.csv.gz.npz", tolerance=1e-3)  # the CSV has 8 digits


@pytest.mark.parametrize(
    "command", ["replay --urdf arm.urdf", "fit --urdf arm.urdf", "predict --model arm.npz"]
)
def test_garbled_rows_are_counted_and_the_run_goes_on(run, folder, command):
    lines = (folder / "arm.csv").read_text().splitlines(keepends=True)
    lines[1], lines[300], lines[500] = "s,rad,rad,rad/s,rad/s,Nm,Nm\n", lines[300][:30] + "\n", lines[499]
    (folder / "arm.csv").write_text("".join(lines))
    output = run(f"{command} arm.csv --out result")
    assert "dropped 2: unreadable row" in output.out
    assert sum(map(int, re.findall(r"dropped (\d+)", output.out))) == 3
    assert "line 2 has 's' under 'time'" in output.err


def test_one_dead_effort_is_named_and_the_other_joint_is_learned(run, table):
    write("arm.csv", {**table, "lower.effort": ["0"] * ROWS})
    output = run("fit arm.csv --urdf arm.urdf --out dead.npz").out
    assert re.search(r"lower +no usable effort", output)
    assert float(re.search(r"upper +\S+ +(\S+)", output)[1]) < 2 * NOISE


def test_a_replay_that_learns_nothing_says_so(run, table):
    write("short.csv", {name: column[:10] for name, column in table.items()})
    assert "hint: there was too little data" in run("replay short.csv --urdf arm.urdf").out


def test_a_joint_missing_from_the_middle_of_the_arm_is_warned_of(run, table):
    write("arm.csv", {name: column for name, column in table.items() if "upper" not in name})
    assert "weight rides on 'upper'" in run("fit arm.csv --urdf arm.urdf --out lower.npz").err


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit absent.csv --urdf arm.urdf --out arm.npz", "absent.csv: No such file"),
        ("fit arm.csv --urdf absent.urdf --out arm.npz", "absent.urdf"),
        ("fit arm.csv --urdf arm.csv --out arm.npz", "not valid XML"),
        ("fit arm.csv --urdf negative.urdf --out arm.npz", "negative mass"),
        ("fit arm.npz --urdf arm.urdf --out new.npz", "no header"),
        ("fit . --urdf arm.urdf --out arm.npz", "does not hold one bag"),
        ("fit arm.csv --urdf arm.urdf --config bandwith.yaml --out arm.npz", "did you mean 'bandwidth'"),
        ("fit arm.csv --urdf arm.urdf --config joints.yaml --out arm.npz", "unknown moving joint 'elbow'"),
        ("fit arm.csv --urdf arm.urdf --config absent.yaml --out arm.npz", "absent.yaml"),
        ("fit arm.csv --urdf arm.urdf --topic /arm --out arm.npz", "leave the topic out"),
        ("fit zero.csv --urdf arm.urdf --out arm.npz", "every effort in zero.csv is zero"),
        ("fit short.csv --urdf arm.urdf --out arm.npz", "too little data"),
        ("fit --urdf arm.urdf --out zero.csv arm.csv", "overwrite the recording zero.csv"),
        ("fit zero.csv --urdf arm.urdf --out absent/arm.npz", "cannot write absent/arm.npz"),
        ("fit arm.csv --urdf arm.urdf --out .", "not a file name"),
        ("replay nan.csv --urdf arm.urdf --save arm.npz", "every effort in nan.csv is zero or all but zero"),
        ("replay arm.csv --urdf arm.urdf --out ./arm.csv", "already an input"),
        ("replay arm.csv --urdf arm.urdf --out link.csv", "already an input"),
        ("replay arm.csv --urdf arm.urdf --out same --save same", "already an input or output"),
        ("replay arm.csv --model arm.npz --out arm.npz", "already an input"),
        ("replay arm.csv --model arm.npz --config bandwidth.yaml", "learned with the setting 'bandwidth'"),
        ("replay arm.csv --model cut.npz --save arm.npz", "cut short"),
        ("predict arm.csv --model absent.npz --out new.csv", "absent.npz"),
        ("predict one_joint.csv --model arm.npz --out new.csv", "lacks the joints ['lower']"),
        ("predict nowhere.csv --model arm.npz --out new.csv", "no usable sample"),
        ("predict arm.csv --model arm.npz --out new.csv --draws -1", "0 to 1000"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, folder, table, command, cause):
    def filled(field, value):
        return {**table, **{f"{joint}.{field}": [value] * ROWS for joint in JOINTS}}

    write("zero.csv", filled("effort", "0"))
    write("nan.csv", filled("effort", "nan"))
    write("nowhere.csv", filled("position", "nan"))
    write("short.csv", {name: column[:3] for name, column in table.items()})
    write("one_joint.csv", {name: column for name, column in table.items() if "lower" not in name})
    for name, value in (("bandwith", 8), ("bandwidth", 8), ("joints", "[upper, elbow]")):
        (folder / f"{name}.yaml").write_text(f"/**: {{ros__parameters: {{{name}: {value}}}}}")
    (folder / "negative.urdf").write_text(arm_urdf(-1))
    (folder / "cut.npz").write_bytes((folder / "arm.npz").read_bytes()[:-100])
    (folder / "link.csv").symlink_to("arm.csv")
    before = {file: file.read_bytes() for file in folder.iterdir()}

    output = run(command, status=1)
    (line,) = (line for line in output.err.splitlines() if not line.startswith("probdyn: warning"))
    assert cause in line
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_a_wrong_flag_gets_one_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["replay", "arm.csv"])
    assert re.fullmatch(r"probdyn replay: .*--urdf or --model.*\n", capsys.readouterr().err)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_in_the_manual_is_in_the_commands_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    manual = (Path(__file__).resolve().parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    section = re.search(rf"\n## {command}\n(?s:.*?)(?=\n## |\Z)", manual)[0]
    section = re.sub(rf"`probdyn (?!{command})[^`]*`", "", section)
    documented, offered = (
        set(re.findall(r"--[a-z][a-z-]+", text)) for text in (section, capsys.readouterr().out)
    )
    assert set() < documented <= offered


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_the_old_output(folder, table, interruption):
    write(
        "long.csv",
        {**{name: column * 40 for name, column in table.items()}, "time": np.arange(40 * ROWS) / 100},
    )
    (folder / "torque.csv").write_text("good")
    before = set(folder.iterdir())
    command = [sys.executable, "-m", "probdyn_ros", "replay", "long.csv", "--urdf", "arm.urdf"]
    command += ["--out", "torque.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not any(folder.glob(".torque.csv*")):
            time.sleep(0.01)
        time.sleep(0.05)
        process.send_signal(interruption)
        errors = process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert errors.splitlines()[-1].startswith("probdyn: interrupted")
    assert set(folder.iterdir()) == before
    assert (folder / "torque.csv").read_text() == "good"


@pytest.mark.parametrize("command", ["simulate --urdf arm.urdf", "predict --model arm.npz"])
def test_a_table_on_stdout_has_nothing_else_in_it(table, command):
    write("short.csv", {name: column[:100] for name, column in table.items()})
    words = [sys.executable, "-m", "probdyn_ros", *command.split(), "short.csv", "--out", "/dev/stdout"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    header, *rows = csv.reader(done.stdout.splitlines())
    assert np.array(rows, dtype=float).shape[1] == len(header) and "wrote" in done.stderr


def test_fitting_and_replaying_a_csv_import_nothing_heavy():
    script = (
        "import sys; from probdyn_ros.cli.main import main\n"
        "for command in 'fit', 'replay':\n"
        "    assert not main([command, 'arm.csv', '--urdf', 'arm.urdf', '--out', 'x'])\n"
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    heavy = {"scipy.signal", "scipy.stats", "matplotlib", "sympy", "rosbags", "rclpy"}
    assert not heavy & set(loaded.split())


def test_a_log_gets_progress_now_and_then(capsys, monkeypatch):
    for period, shown in ((1e9, ""), (-1, "fitting 25%\n")):
        monkeypatch.setattr(terminal, "LOG_PERIOD", period)
        with terminal.progress_bar("fitting") as progress:
            progress(0.25)
        assert capsys.readouterr().err == shown


def test_a_motion_keeps_its_own_derivatives_or_else_is_smoothed(truth, table):
    robot = Robot(arm_urdf(2.0))
    write_motion("motion.csv", truth)
    given = read_motion("motion.csv", robot)
    for field in ("time", "position", "velocity", "acceleration", "effort"):
        np.testing.assert_allclose(getattr(given, field), getattr(truth, field), atol=1e-9)
    write("motion.csv", {name: table[name] for name in ("lower.position", "time", "upper.position")})
    smoothed = read_motion("motion.csv", robot)
    assert smoothed.effort is None
    np.testing.assert_allclose(smoothed.acceleration[20:-20], truth.acceleration[20:-20], atol=0.05)


@pytest.mark.parametrize("encoding", ["GB2312", "Shift_JIS", "no-such"])
def test_a_urdf_in_an_encoding_that_cannot_be_read_gets_one_line(tmp_path, capsys, encoding):
    (urdf := tmp_path / "arm.urdf").write_text(
        f'<?xml version="1.0" encoding="{encoding}"?><robot name="r"/>'
    )
    assert main(["excite", "--urdf", str(urdf), "--seconds", "5", "--out", str(tmp_path / "out.csv")]) == 1
    assert re.fullmatch(r"probdyn: .*encoding.*save it as UTF-8.*\n", capsys.readouterr().err)


def test_no_file_name_steers_the_terminal(urdfs, tmp_path, capsys):
    rows = [f"{row / 50},{np.sin(row / 50)},{np.sin(row)}" for row in range(100)]
    (recording := tmp_path / "\x1b[2Jrun.csv").write_text(
        "\n".join(["time,joint1.position,joint1.effort", *rows])
    )
    words = ["--urdf", str(urdfs / "pendulum.urdf"), "--out", str(tmp_path / "\x1b]0;arm\x07.npz")]
    assert main(["fit", str(recording), *words]) == 0 and main(["fit", f"{recording}\r", *words]) == 1
    said = "".join(capsys.readouterr())
    assert all(word in said for word in ("warning", "wrote", "cannot read"))
    assert said.replace("\n", "").isprintable()
