"""xacro_process.py SECONDS BYTES FILE NAME:=VALUE...

Writes the expanded file to stdout, or ends with the reason as the last line of stderr. It runs as a script,
and imports nothing of this package, so that it starts quickly.
"""

import os
import re
import resource
import sys
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from functools import cache
from pathlib import Path

LEVELS = 3  # of folders above the file's package, in which other packages are looked for


def manifests(file: Path) -> Iterator[Path]:
    """Yield `package.xml` of the packages that hold the file, and then of those that lie beside them."""
    own = [folder for folder in file.parents if (folder / "package.xml").is_file()]
    yield from (folder / "package.xml" for folder in own)
    around = [folder for folder in (own[0] if own else file).parents[:LEVELS] if folder != folder.parent]
    listed = map(Path, filter(None, os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)))
    for folder in (*listed, *around):
        for pattern in ("package.xml", "*/package.xml", "*/*/package.xml"):
            yield from sorted(folder.glob(pattern))


@cache
def find(package: str, file: Path) -> str:
    """Return a package's folder: in a sourced workspace, or else in the source checkout."""
    with suppress(ImportError, OSError, LookupError, ValueError):  # no ROS, no workspace, or not in it
        from ament_index_python import get_package_share_directory

        return get_package_share_directory(package)
    for manifest in manifests(file):
        with suppress(OSError, ET.ParseError):
            if (ET.parse(manifest).findtext("name") or "").strip() == package:
                return str(manifest.parent)
    sys.exit(f"it needs the package {package!r}: source its workspace, or put it beside the file's package")


def main(seconds: str, memory: str, file: str, *assignments: str) -> None:
    """Expand the file within `seconds` of CPU time and `memory` bytes."""
    limits = {resource.RLIMIT_CPU: int(seconds), resource.RLIMIT_DATA: int(memory), resource.RLIMIT_CORE: 0}
    for kind, most in limits.items():
        with suppress(ValueError):  # the limit is lower already
            resource.setrlimit(kind, (most, most))
    import xacro
    from xacro import substitution_args

    def find_here(package: str) -> str:
        return find(package, Path(os.path.abspath(file)))

    substitution_args._eval_find = substitution_args._eval_dict["find"] = find_here
    mappings = {name: value for name, _, value in (each.partition(":=") for each in assignments)}
    try:
        with redirect_stdout(sys.stderr):
            text = xacro.process_file(file, mappings=mappings).toxml()
    except Exception as error:  # xacro lets through whatever a file's expressions raise
        if isinstance(getattr(error, "exc", None) or error, MemoryError):
            os.write(2, b"MemoryError")
            os._exit(1)
        reason = " ".join(str(error).split())
        if missing := re.search(r"Undefined substitution argument (\S+)", reason):
            sys.exit(
                f"it needs the argument {missing[1]!r}: give {missing[1]}:=VALUE with --xacro-arg, "
                "or in the setting 'xacro_arguments'"
            )
        sys.exit(f"{reason}; run xacro on it to see more")
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose modules must not hide others
    main(*sys.argv[1:])
