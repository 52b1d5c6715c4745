import csv

import numpy as np
import pytest

from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.writing import seconds_text, table_writer, write_motion, write_table
from probdyn_ros.signals.sample import Motion

AWKWARD = ("=1+1", "+a", "-b", "@c", "'d", " e", "\tf", 'g,"h";i', "j\nk", "left/l.m", "ä关节", "time", "#n")


@pytest.mark.parametrize("name", ["motion.csv", "motion.csv.gz"])
def test_a_motion_reads_back_whatever_its_joints_are_called(tmp_path, name):
    time = 1.7e9 + np.arange(5) / 8
    position, velocity, acceleration, effort = np.random.default_rng(0).normal(size=(4, 5, len(AWKWARD)))
    write_motion(tmp_path / name, Motion(AWKWARD, time, position, velocity, acceleration, effort))
    samples = list(open_recording(tmp_path / name).samples())
    assert samples[0].names == AWKWARD
    assert [sample.stamp for sample in samples] == [17 * 10**17 + 125_000_000 * row for row in range(5)]
    read = [[s.position, s.velocity, s.acceleration, s.effort] for s in samples]
    np.testing.assert_allclose(read, np.stack([position, velocity, acceleration, effort], 1), rtol=1e-11)


def test_no_name_is_a_formula_or_spills_into_the_next_cell(tmp_path):
    write_table(tmp_path / "table.csv", AWKWARD, np.ones((2, len(AWKWARD))))
    with open(tmp_path / "table.csv", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert [name.removeprefix("'") for name in header] == list(AWKWARD)
    assert not any(name.lstrip().startswith(("=", "+", "-", "@")) for name in header)
    assert np.array(rows, dtype=float).shape == (2, len(AWKWARD))


def test_a_failure_halfway_keeps_the_old_file(tmp_path):
    (tmp_path / "table.csv").write_text("good")
    with pytest.raises(KeyboardInterrupt), table_writer(tmp_path / "table.csv", ["time", "x"]) as write:
        write(["1"] * 3000, np.ones((3000, 1)))
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["good"]


def test_stamps_are_written_exactly():
    stamps = [0, 10 * 10**9, -1, -1_500_000_000, 1700000000123456789]
    assert list(map(seconds_text, stamps)) == ["0", "10", "-0.000000001", "-1.5", "1700000000.123456789"]
