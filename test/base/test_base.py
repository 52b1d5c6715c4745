import re
from pathlib import Path

import pytest

import probdyn_ros
from probdyn_ros import ProbdynError, Settings
from probdyn_ros.base.files import atomic_write


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("good")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert path.read_text() == "good" and list(tmp_path.iterdir()) == [path]


def test_writing_through_a_link_keeps_the_link(tmp_path):
    (tmp_path / "link").symlink_to("target")
    with atomic_write(tmp_path / "link") as file:
        file.write("new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_text() == "new"


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"bandwith": 5}, "did you mean 'bandwidth'"),
        ({"bandwidth": 0}, "at least 0.5 Hz"),
        ({"bandwidth": "fast"}, "finite number"),
        ({"bandwidth": True}, "finite number"),
        ({"gravity": [0, 9.81]}, "x, y and z"),
        ({"effort_scale": [1, 0]}, "zero"),
        ({"joint_map": ["a:b"]}, "recorded=urdf"),
    ],
)
def test_a_bad_setting_names_its_cause(values, cause):
    with pytest.raises(ProbdynError, match=cause):
        Settings.from_mapping(values)


def test_values_per_joint_follow_the_users_order():
    settings = Settings(joints=("b", "a"), effort_scale=(2, -3))
    assert settings.per_joint("effort_scale", ("a", "b")).tolist() == [-3, 2]


def test_joint_map_takes_a_wildcard():
    settings = Settings(joint_map=("panda_*=fer_*", "x=y"))
    assert [settings.urdf_name(name) for name in ("panda_joint1", "x", "z")] == ["fer_joint1", "y", "z"]


def test_every_public_name_resolves_and_is_documented(urdfs):
    page = (urdfs.parent / "docs" / "library.md").read_text(encoding="utf-8")
    for name in probdyn_ros.__all__:
        assert getattr(probdyn_ros, name) is not None
        assert f"`{name}" in page


def test_the_library_pages_examples_run(urdfs, monkeypatch, capsys):
    monkeypatch.chdir(urdfs.parent)
    page, names = Path("docs/library.md").read_text(encoding="utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert names["draws"].shape == (1000, 2)
    assert "joint2.cogging" in capsys.readouterr().out
