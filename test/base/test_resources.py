import sys

import pytest

from probdyn_ros.base import resources


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A sourced workspace that holds one of our files."""
    (folder := tmp_path / "share" / "probdyn_ros" / "config").mkdir(parents=True)
    (folder / "installed.yaml").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    return tmp_path


def test_a_file_is_found_in_a_sourced_workspace(workspace, monkeypatch):
    pytest.importorskip("ament_index_python")
    assert resources.resource("config", "installed.yaml").is_relative_to(workspace)
    monkeypatch.delenv("AMENT_PREFIX_PATH")
    assert resources.share_folders() == []


def test_without_ros_a_file_is_found_where_pip_puts_it(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "ament_index_python", None)
    monkeypatch.setattr(resources, "PACKAGE", workspace / "lib" / "python3" / "site-packages" / "probdyn_ros")
    assert resources.share_folders() == []
    assert resources.resource("config", "installed.yaml").is_relative_to(workspace)
