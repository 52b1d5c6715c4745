"""Where the package's own URDFs, configuration and launch files are."""

from pathlib import Path

from probdyn_ros.base.errors import ProbdynError

PACKAGE = Path(__file__).resolve().parents[1]


def resource(folder: str, name: str) -> Path:
    """Return the path of a shipped file, such as `resource("config", "default.yaml")`.

    A checkout has these folders beside the package. pip and colcon put them in `share` of the prefix.
    """
    for root in (PACKAGE.parent, *(prefix / "share" / PACKAGE.name for prefix in PACKAGE.parents)):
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
