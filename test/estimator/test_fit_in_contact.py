"""`fit` on recordings that hold a contact or a change of load."""

import re

import numpy as np
import pytest
from cell_support import SEVEN, Cell, predicted, rms, taught

from probdyn_ros import Model, write_motion
from probdyn_ros.cli.main import main


def fitted(folder, capsys, *recordings):
    paths = [str(folder / f"run{index}.csv") for index in range(len(recordings))]
    for path, recording in zip(paths, recordings, strict=True):
        write_motion(path, recording)
    (folder / "arm.urdf").write_text(SEVEN)
    assert main(["fit", *paths, "--urdf", str(folder / "arm.urdf"), "--out", str(folder / "arm.npz")]) == 0
    return Model.load(folder / "arm.npz"), capsys.readouterr().out


def is_as_good_as_a_clean_lesson(cell, model, load):
    motion = cell.moving(5, seed=9)
    errors = rms(predicted(model, cell.record(motion, load=lambda time: load)).external)
    return (errors < 1.3 * rms(predicted(taught(), cell.record(motion)).external)).all()


@pytest.mark.parametrize(("start", "end"), [(0, 4), (3, 9), (12, 18)])
def test_a_press_is_left_out_and_named(tmp_path, capsys, start, end):
    cell = Cell()
    press = lambda time: np.array([5, 0, 25]) * np.clip(2 * min(time - start + 0.25, end - time), 0, 1)  # noqa: E731
    model, said = fitted(tmp_path, capsys, cell.record(cell.moving(28), force=press))
    assert model.payload.mass == 0 and is_as_good_as_a_clean_lesson(cell, model, 0.0)
    first, last = map(float, re.search(r"left out .* of 'run0.csv'.*: (\S+) to (\S+) s", said).groups())
    assert first == pytest.approx(start, abs=1.5) and last == pytest.approx(end, abs=1.5)
    assert min(map(float, re.findall(r"(\S+)%", said))) > 90


@pytest.mark.parametrize("loads", [(0.0, 2.0), (2.0, 0.0)], ids=str)
def test_the_model_has_the_load_that_the_recordings_end_with(tmp_path, capsys, loads):
    cell = Cell()
    runs = [cell.record(cell.moving(15, seed=k), load=lambda _, m=m: m) for k, m in enumerate(loads)]
    model, said = fitted(tmp_path, capsys, *runs)
    assert is_as_good_as_a_clean_lesson(cell, model, loads[1])
    change = float(re.search(r"changed by (\S+) kg in 'run1.csv'", said)[1])
    assert change == pytest.approx(loads[1] - loads[0], abs=0.1)
    assert min(map(float, re.findall(r"(\S+)%", said))) > 90


def test_nothing_is_left_out_of_a_clean_recording(tmp_path, capsys):
    cell = Cell()
    assert "left out" not in fitted(tmp_path, capsys, cell.record(cell.moving(15)))[1]
