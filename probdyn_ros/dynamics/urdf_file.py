"""Reading a URDF or xacro file within the limits."""

import logging
import shlex
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.dom import minidom
from xml.parsers import expat

from probdyn_ros.base import limits
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike

XacroArguments = Mapping[str, object] | Sequence[str]

log = logging.getLogger(__name__)


def read_urdf(path: PathLike, xacro_arguments: XacroArguments = ()) -> str:
    """Return the XML of a URDF file, or of a xacro file once expanded. Comments are kept.

    The arguments are a mapping, or texts such as "name:=ur ur_type:=ur5e".
    """
    try:
        with open(path, "rb") as file:
            content = file.read(limits.MAX_URDF_BYTES + 1)
    except OSError as error:
        raise ProbdynError(f"cannot read the URDF {path}: {error.strerror}; check the path") from error
    try:
        has_macros = check_extent(content)
    except ProbdynError:
        raise
    except (ValueError, LookupError) as error:  # expat reads only UTF-8, UTF-16 and one-byte encodings
        raise ProbdynError(
            f"the URDF {path} declares an encoding that cannot be read ({error}): "
            'save it as UTF-8, with encoding="UTF-8" in its first line'
        ) from error
    except expat.ExpatError as error:
        raise ProbdynError(f"the URDF {path} is not valid XML: {error}; repair the file there") from error
    if has_macros or Path(path).suffix == ".xacro":
        return _expanded(path, _assignments(xacro_arguments))
    if xacro_arguments:
        log.warning("%s is no xacro file, so its xacro arguments have no effect", path)
    return minidom.parseString(content).toxml()


def xml_text(urdf: str) -> str:
    """Return a URDF's text without the byte-order mark and blank lines that an XML parser would refuse."""
    return urdf.lstrip("\ufeff \t\r\n")


def check_extent(xml: str | bytes) -> bool:
    """Refuse XML that is over a limit, before any tree is built. Return whether it has xacro's tags."""
    parser, depth, nodes, size, has_macros = expat.ParserCreate(), 0, 0, 0, False

    def count(*texts: str) -> None:
        nonlocal nodes, size
        nodes, size = nodes + len(texts), size + sum(map(len, texts))
        for found, most, what in (
            (max(size, len(xml)), limits.MAX_URDF_BYTES, f"{limits.MAX_URDF_BYTES / 1e6:g} MB"),
            (nodes, limits.MAX_URDF_NODES, f"{limits.MAX_URDF_NODES:,} elements, attributes and comments"),
            (depth, limits.MAX_DEPTH, f"{limits.MAX_DEPTH} levels of nesting"),
        ):
            if found > most:
                raise ProbdynError(f"the URDF is over the limit of {what}: remove unused parts")

    def enter(name: str, attributes: dict[str, str]) -> None:
        nonlocal depth, has_macros
        depth, has_macros = depth + 1, has_macros or name.startswith("xacro:")
        count(name, *attributes.values())

    def leave(_: str) -> None:
        nonlocal depth
        depth -= 1

    def add_text(text: str) -> None:
        nonlocal size
        size += len(text)
        count()

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = enter, leave, add_text
    parser.CommentHandler = parser.ProcessingInstructionHandler = count
    parser.StartCdataSectionHandler = lambda: count("")
    parser.EntityDeclHandler = lambda *_: count("")
    parser.AttlistDeclHandler = lambda *_: count("")
    count()
    parser.Parse(xml, True)
    return has_macros


def _assignments(arguments: XacroArguments) -> list[str]:
    if isinstance(arguments, Mapping):
        return [f"{name}:={value}" for name, value in arguments.items()]
    texts = [arguments] if isinstance(arguments, str) else list(arguments)
    try:
        words = [word for text in texts for word in shlex.split(text)]
    except ValueError:
        words = [""]
    if not all(word.find(":=") > 0 for word in words):
        raise ProbdynError(f"cannot read the xacro arguments {texts}: write each as name:=value")
    return words


def _expanded(path: PathLike, assignments: list[str]) -> str:
    """Macros are a program, which may never end. So they run in a process of their own, within limits."""
    bounds = map(str, (limits.MAX_XACRO_SECONDS, limits.MAX_XACRO_MEMORY))
    script = str(Path(__file__).with_name("xacro_process.py"))
    done = subprocess.run([sys.executable, script, *bounds, path, *assignments], capture_output=True)
    *notes, reason = done.stderr.decode(errors="replace").splitlines() or [""]
    if done.returncode in (-signal.SIGXCPU, -signal.SIGKILL) or "MemoryError" in reason:
        raise ProbdynError(
            f"{path} expands past the limit of {limits.MAX_XACRO_SECONDS} s or "
            f"{limits.MAX_XACRO_MEMORY / 1e9:g} GB: look for a macro that calls itself"
        )
    if done.returncode:
        raise ProbdynError(f"cannot expand {path}: {reason}")
    for note in filter(None, [*notes, reason]):
        log.warning("xacro: %s", note)
    check_extent(done.stdout)
    return done.stdout.decode()
