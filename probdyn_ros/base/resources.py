"""Where ROS packages keep their files, and where our own URDFs, configuration and launch files are."""

from pathlib import Path

from probdyn_ros.base.errors import ProbdynError

PACKAGE = Path(__file__).resolve().parents[1]


def share_folders() -> list[Path]:
    """Return the folders that hold the packages of the sourced ROS workspaces: none without ROS."""
    try:
        from ament_index_python import get_search_paths

        return [Path(prefix, "share") for prefix in get_search_paths()]
    except (ImportError, OSError):  # ROS is not installed, or not sourced
        return []


def resource(folder: str, name: str) -> Path:
    """Return the path of a shipped file, such as `resource("config", "default.yaml")`.

    A checkout has these folders beside the package. colcon puts them in a workspace's `share`, and pip in
    the `share` of the prefix that it installs to.
    """
    shares = [*share_folders(), *(prefix / "share" for prefix in PACKAGE.parents)]
    for root in (PACKAGE.parent, *(share / PACKAGE.name for share in shares)):
        if (root / folder / name).is_file():
            return root / folder / name
    raise ProbdynError(f"{folder}/{name} is not among the files of {PACKAGE.name}: install the package again")


def find_config(name: str) -> Path:
    """Return the file that `config` names. launch_ros would skip a missing one and run on the defaults."""
    path = Path(name).expanduser()
    if path.is_file():
        return path
    try:
        return resource("config", name)
    except ProbdynError:
        raise ProbdynError(f"there is no parameter file {name}: check the argument 'config'") from None
