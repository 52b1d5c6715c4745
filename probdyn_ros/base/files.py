"""Writing that never leaves half a file in place of a good one."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from probdyn_ros.base.errors import ProbdynError

PathLike = str | os.PathLike[str]


@contextmanager
def atomic_write(path: PathLike, binary: bool = False) -> Iterator[IO[Any]]:
    """Yield a new file that replaces `path` once the block has ended without an error.

    Text is UTF-8. A link is followed, and a device or pipe such as /dev/stdout is written in place.
    """
    text: dict[str, Any] = {} if binary else {"encoding": "utf-8", "newline": ""}
    mode = "wb" if binary else "w"
    try:
        if Path(path).exists() and not Path(path).is_file():
            with open(path, mode, **text) as file:
                yield file
            return
        target = Path(path).resolve()
        draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
        try:
            with open(draft, mode, **text) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise ProbdynError(
            f"cannot write {path}: {error.strerror or error}; choose a writable folder with free space"
        ) from error
