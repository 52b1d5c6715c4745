"""Logs as other programs write them. Each must give the samples of the plain file."""

import numpy as np
import pytest
from cell_support import Cell, predicted, rms, taught, watch
from simulation_support import body, joint

from probdyn_ros import (
    Estimator,
    Model,
    Motion,
    ProbdynError,
    Robot,
    Settings,
    fit,
    fit_recordings,
    open_recording,
    write_motion,
)
from probdyn_ros.cli.main import main

JOINTS = [
    f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
]
FIELDS = ("position", "velocity", "effort")
STAMPS = 1_700_000_000_123_456_789 + 8_000_000 * np.arange(150)
TIME = (STAMPS - STAMPS[0])[:, None] / 1e9
VALUES = np.array([np.sin(TIME + np.arange(6)), np.cos(TIME + np.arange(6)), TIME + np.arange(6)]).round(6)


def seconds(stamp, digits=9):
    return f"{stamp // 10**digits}.{stamp % 10**digits:0{digits}}" if digits else str(stamp)


def table(path, header, first, delimiter=","):
    """`first(stamp)` gives the cells before the values."""
    rows = [[*first(int(stamp)), *VALUES[:, row].ravel()] for row, stamp in enumerate(STAMPS)]
    path.write_text("".join(delimiter.join(map(str, cells)) + "\r\n" for cells in [header, *rows]))
    return path


def assert_plain(path, names=JOINTS):
    samples = list(open_recording(path).samples())
    assert [sample.stamp for sample in samples] == STAMPS.tolist() and list(samples[0].names) == names
    np.testing.assert_array_equal(np.array([sample[2:5] for sample in samples]).swapaxes(0, 1), VALUES)


def columns(mark="."):
    return [f"{name}{mark}{field}" for field in FIELDS for name in JOINTS]


@pytest.mark.parametrize(
    ("name", "digits"), [("time [ms]", 6), ("Time (µs)", 3), ("time_us", 3), ("TIME[ns]", 0)]
)
def test_time_in_another_unit_is_converted_if_named_and_refused_if_not(tmp_path, name, digits):
    assert_plain(table(tmp_path / "named.csv", [name, *columns()], lambda stamp: [seconds(stamp, digits)]))
    unit = {6: "ms", 3: "us", 0: "ns"}[digits]
    for start in (0, int(STAMPS[0])):
        path = table(tmp_path / "bare.csv", ["time", *columns()], lambda s, t=start: [seconds(s - t, digits)])
        with pytest.raises(ProbdynError, match=rf"looks like .*seconds.* 'time \[{unit}\]'"):
            open_recording(path)


def test_waypoints_that_are_seconds_apart_are_not_refused(tmp_path):
    time = np.arange(150.0)[:, None]
    write_motion(
        tmp_path / "slow.csv", Motion(("a",), time[:, 0], np.sin(time / 9), np.cos(time / 9) / 9, 0 * time)
    )
    assert len(list(open_recording(tmp_path / "slow.csv").samples())) == 150


def test_rostopic_echo_with_a_second_publisher(tmp_path):
    header = ["%time", *(f"field.header.{key}" for key in ("seq", "stamp", "frame_id"))]
    header += [f"field.{key}{index}" for key in ("name", *FIELDS) for index in range(6)]
    path = table(tmp_path / "echo.txt", header, lambda stamp: [stamp + 500, 7, stamp, "", *JOINTS])
    assert_plain(path)
    path.write_text(path.read_text() + f"{STAMPS[-1]},1,{STAMPS[-1]},,finger,0.04\n")
    assert list(open_recording(path).samples())[-1][1:4] == (("finger",), [0.04], ())


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_the_rtde_recorder(tmp_path, delimiter):
    header = [
        "timestamp",
        "target_q_0",
        *(f"actual_{key}_{i}" for key in ("q", "qd", "current") for i in range(6)),
    ]
    assert_plain(table(tmp_path / "robot_data.csv", header, lambda stamp: [seconds(stamp), 9.0], delimiter))


def test_plotjugglers_export_to_several_files_keeps_its_stamps(tmp_path):
    header = ["time", "header/stamp", *columns("/")]
    assert_plain(
        table(tmp_path / "x__joint_states.csv", header, lambda stamp: [stamp % 7 + 99, seconds(stamp)])
    )


def joint_states(ros1):
    typesys = pytest.importorskip("rosbags.typesys")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
    types, kind = store.types, "sensor_msgs/msg/JointState"
    for row, stamp in enumerate(STAMPS.tolist()):
        time = types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
        message = types[kind](
            types["std_msgs/msg/Header"](*[0] * ros1, time, ""), JOINTS, *VALUES[:, row].copy()
        )
        yield stamp, bytes((store.serialize_ros1 if ros1 else store.serialize_cdr)(message, kind))


def write_mcap(path, profile, messages):
    with open(path, "wb") as file:
        writer, ros1 = pytest.importorskip("mcap.writer").Writer(file), profile == "ros1"
        writer.start(profile)
        kind = "sensor_msgs/JointState" if ros1 else "sensor_msgs/msg/JointState"
        schema = writer.register_schema(kind, "ros1msg" if ros1 else "ros2msg", b"")
        channel = writer.register_channel("/joint_states", "ros1" if ros1 else "cdr", schema)
        for stamp, data in messages:
            writer.add_message(channel, stamp, data, stamp)
        writer.finish()
    return path


@pytest.mark.parametrize("profile", ["ros1", "", "ros2"])
def test_mcap_of_any_profile(tmp_path, profile):
    assert_plain(write_mcap(tmp_path / "run.mcap", profile, joint_states(profile == "ros1")))


@pytest.mark.parametrize("naming", ["run_{}", "{}_run_2026_03_01-10_00_{:02}"])
@pytest.mark.parametrize("packed", ["", "files", "messages"])
def test_a_split_or_compressed_bag_without_metadata(tmp_path, naming, packed):
    messages = list(joint_states(ros1=False))
    zstd = pytest.importorskip("zstandard")
    for part in range(15):
        chosen = [(t, zstd.compress(m) if packed == "messages" else m) for t, m in messages[10 * part :][:10]]
        path = write_mcap(tmp_path / f"{naming.format(part, part)}.mcap", "ros2", chosen)
        if packed == "files":
            path.with_name(f"{path.name}.zstd").write_bytes(zstd.compress(path.read_bytes()))
            path.unlink()
    assert_plain(tmp_path)


@pytest.fixture
def fitted(tmp_path, capsys):
    """Fit a two-joint arm to a table, and return the exit status with all that was said."""
    arm = '<link name="base"/>' + body("l1") + body("l2") + joint("a", "continuous", "base", "l1")
    (tmp_path / "arm.urdf").write_text(f'<robot name="r">{arm}{joint("b", "continuous", "l1", "l2")}</robot>')

    def run(header, rows):
        (tmp_path / "run.csv").write_text(
            "".join(",".join(map(str, row)) + "\n" for row in [header.split(","), *rows])
        )
        status = main(
            ["fit", *f"{tmp_path}/run.csv --urdf {tmp_path}/arm.urdf --out {tmp_path}/m.npz".split()]
        )
        return status, "".join(capsys.readouterr())

    return run


PLAIN = "time,a.position,b.position,a.effort,b.effort"
ROWS = [[i / 100, np.sin(i / 100), np.cos(i / 50), np.sin(i), np.cos(i)] for i in range(300)]


def test_fit_recordings_gives_the_commands_model_and_table(fitted, tmp_path):
    status, said = fitted(PLAIN, ROWS)
    robot = Robot.from_file(tmp_path / "arm.urdf")
    model, summary = fit_recordings([open_recording(tmp_path / "run.csv")], robot)
    assert status == 0 and model.seconds > 2 and str(summary) in said
    np.testing.assert_allclose(model.belief.mean, Model.load(tmp_path / "m.npz").belief.mean, atol=1e-9)


def test_a_header_in_any_letter_case(fitted):
    assert fitted(PLAIN.upper(), ROWS) == fitted(PLAIN, ROWS)


def test_efforts_that_are_all_but_zero_teach_nothing(fitted):
    status, said = fitted(PLAIN, [[*row[:3], 1e-309 * row[3], 6e-310] for row in ROWS])
    assert status == 1 and "nothing to learn from" in said


def test_two_clocks_are_named(fitted):
    header = "time,/js/header/stamp,/js/a/position,/js/a/effort,/js/b/position,/js/b/effort"
    pairs = [([t, 20 + t, a, u, "", ""], [t, 1.7e9 + t, "", "", b, v]) for t, a, b, u, v in ROWS]
    status, said = fitted(header, [row for pair in pairs for row in pair])
    assert status == 1 and "'a' and 'b' are stamped by different clocks" in said and "joint_map" not in said


def test_a_recording_over_the_rate_limit_is_refused(fitted):
    status, said = fitted(PLAIN, [[i / 30_000, i / 30_000, 0, np.sin(i), np.cos(i)] for i in range(9000)])
    assert status == 1 and "over 20 kHz" in said


@pytest.mark.parametrize("seam", [0.0, -np.pi], ids=["0 to 2 pi", "-pi to pi"])
def test_wrapped_angles_give_the_same_model_also_when_resting_on_the_seam(seam):
    cell = Cell()
    robot = Robot(cell.robot.urdf.replace('lower="-2.9" upper="2.9"', 'lower="-0.5" upper="5.5"', 1))
    center = np.where(np.arange(7) == 0, -seam, 0.0)
    runs = [cell.record(motion) for motion in (cell.resting(2, center), cell.moving(6, size=0.2))]
    runs[1].position[:, 0] -= seam
    wrapped = [
        [s._replace(position=(s.position - seam) % (2 * np.pi) + seam) for s in run.samples()] for run in runs
    ]
    models = fit([run.samples() for run in runs], robot), fit(wrapped, robot)
    np.testing.assert_allclose(*(model.belief.mean for model in models), atol=1e-6)


def test_efforts_without_gravity_are_right_with_the_setting_and_named_without(tmp_path, capsys):
    cell = Cell()

    def weightless(run):
        run.effort[:] -= cell.robot.torque(run.position, 0 * run.position, 0 * run.position)
        return run

    lesson, exam = weightless(cell.record(cell.moving(15, seed=0))), cell.record(cell.moving(5))
    model = fit([lesson.samples()], cell.robot, Settings(effort_without_gravity=True))
    needed = model.torque(exam.position, exam.velocity, exam.acceleration).mean
    assert (
        not model.mistakes
        and (rms(needed - exam.effort) < 1.3 * rms(predicted(taught(), exam).external)).all()
    )
    loaded = weightless(cell.record(cell.moving(4), load=lambda time: 2.0 * (time > 1)))
    assert watch(model, loaded)[1][-1].payload.mass == pytest.approx(2, abs=0.1)

    unaware = Estimator(cell.robot)
    list(unaware.run(lesson.samples()))
    for wrong in (fit([lesson.samples()], cell.robot), unaware.model):
        wrong.save(tmp_path / "arm.npz")
        assert main(["export", str(tmp_path / "arm.npz"), "--out", str(tmp_path / "arm.urdf")]) == 1
        assert "effort_without_gravity" in capsys.readouterr().err and not (tmp_path / "arm.urdf").exists()


def test_export_warns_of_a_model_that_explains_little(tmp_path, capsys):
    cell = Cell(noise=0.5)
    fit([cell.record(cell.moving(8)).samples()], cell.robot).save(tmp_path / "arm.npz")
    assert main(["export", str(tmp_path / "arm.npz"), "--out", str(tmp_path / "arm.urdf")]) == 0
    assert "unexplained" in capsys.readouterr().err


def test_a_garbled_number_of_rostopic_is_no_joint(tmp_path, caplog):
    header = "%time,field.name0,field.position0,field.velocity0,field.effort0"
    rows = [f"{10**9 + row * 10**7},a,{'#DIV/0!' if row == 3 else row / 100},1,2" for row in range(20)]
    (tmp_path / "run.csv").write_text("\n".join([header, *rows, ""]))
    assert {sample.names for sample in open_recording(tmp_path / "run.csv").samples()} == {("a",)}
    assert "line 5" in caplog.text


def test_a_rostopic_row_that_lost_a_value_is_told_its_counts(tmp_path, caplog):
    header = "%time,field.name0,field.name1,field.position0,field.position1,field.effort0,field.effort1"
    rows = [f"{10**9 + row * 10**7},a,b,1,2,3{'' if row == 3 else ',4'}" for row in range(20)]
    (tmp_path / "run.csv").write_text("\n".join([header, *rows, ""]))
    list(open_recording(tmp_path / "run.csv").samples())
    assert "line 5 has 3 values for 2 names" in caplog.text
