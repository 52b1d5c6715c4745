"""The model file of a running estimator: a warm start, and saves that never hold up the stream."""

import glob
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import atomic_write
from probdyn_ros.estimator.history import Copy, History
from probdyn_ros.estimator.model import Model
from probdyn_ros.settings.node import NodeSettings

log = logging.getLogger(__name__)


class ModelStore:
    """Loads a model file, then saves to it on `thread`, after each `save_period` unless that is zero.

    It only ever replaces the file that it loaded or wrote, so a damaged or foreign one is never lost. The one
    that it loaded goes into the `history` first, and another follows after each `history_period`.
    `problem` says why the last save failed, and is empty if it did not. The thread leaves the work on the
    file's contents to `do_chore`, which calls a function with arguments.
    """

    def __init__(self, settings: NodeSettings, thread: Executor, do_chore: Callable[..., Any]) -> None:
        self.path = Path(settings.model).expanduser()
        self.history = History(self.path, settings.history_size, settings.history_period)
        self.problem = ""
        self.saves = 0
        self._settings, self._thread, self._do_chore = settings, thread, do_chore
        self._due = time.monotonic() + settings.save_period
        self._saved: Model | None = None
        self._digest: bytes | None = None
        self._loaded: datetime | None = None  # the date of a file that the history still lacks
        self._rolled_to: Copy | None = None
        self._pending: Future[str] | None = None

    def load(self, urdf: str, given: Mapping[str, Any]) -> Model | None:
        """Return the saved model, if there is a file, with the settings in `given` put over its own.

        Raises if the file is damaged, or is for other joints or another `urdf`, if that is not empty.
        """
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._digest = _digest(self.path)
        except OSError as error:
            raise ProbdynError(
                f"cannot use {self.path} for the model: {error.strerror}; name a file in a writable folder"
            ) from error
        self._remove_drafts()
        if self._digest is None:
            return None
        model = Model.load(self.path)
        model = self.described(model, urdf) if urdf else model
        with self._fitting():
            model = model.with_settings(model.settings.updated(given, model.robot.joints))
        written = datetime.fromtimestamp(self.path.stat().st_mtime, timezone.utc)
        self._saved, self._loaded = model, model.provenance.changed or written
        return model

    def described(self, model: Model, urdf: str) -> Model:
        """Return the file's model with the frames of this URDF, or raise unless it is for that arm."""
        with self._fitting():
            return model.with_urdf(urdf)

    def save(self, model: Model) -> Future[str]:
        """Start a save. Its result is the `problem`, so empty on success."""
        self._pending = self._thread.submit(self._write, model)
        return self._pending

    def set_aside(self, model: Model) -> None:
        """Put a model that is about to be given up into the history, or raise. A roll-back returns to it."""
        self._thread.submit(self._keep, model).result()
        self._rolled_to = None

    def roll_back(self, model: Model, restore: Callable[[Model], Model]) -> Path:
        """Go back to the newest kept model from before this one, or from before the last that was restored.

        `restore` puts a model to work, and returns it as it then is. That is saved, and `model` joins the
        history. If either fails, `model` stays at work. Returns the earlier one's file.
        """
        self._thread.submit(self._keep, None).result()
        last = self._rolled_to or self.history.find(model.provenance.changed)
        if not (copies := [copy for copy in self.history.copies() if not last or copy < last]):
            raise ProbdynError(f"{self.history.folder} has no earlier model")
        try:
            earlier = Model.load(copies[-1].path)  # before keeping another copy can thin it out
            earlier.in_place_of(model)  # raises unless it is of this arm
        except ProbdynError as error:
            self._rolled_to = copies[-1]
            raise ProbdynError(f"passed over {copies[-1].path}, so call again: {error}") from error
        self._thread.submit(self._keep, model).result()
        self._rolled_to, last = copies[-1], self._rolled_to
        if problem := self.save(restore(earlier)).result():
            self._rolled_to = last
            restore(model)
            raise ProbdynError(f"the present model stays, since a restart would bring it back: {problem}")
        return copies[-1].path

    def save_if_due(self, model: Model) -> None:
        """Start a periodic save, if it is time and there is something new."""
        if time.monotonic() >= self._due and (self._pending is None or self._pending.done()):
            self._due = time.monotonic() + self._settings.save_period
            if self._is_wanted(model):
                self.save(model)

    def close(self, model: Model | None) -> None:
        """Make the last periodic save, and wait for it."""
        if model and self._is_wanted(model):
            self.save(model)
        if self._pending:
            self._pending.result()

    def _is_wanted(self, model: Model) -> bool:
        """A file of the prior alone would only tie the next start to settings that may yet be corrected."""
        is_new = model is not self._saved and (model.seconds > 0 or bool(self._digest))
        return is_new and self._settings.save_period > 0

    def _write(self, model: Model) -> str:
        try:
            if self._do_chore(_digest, self.path) not in (None, self._digest):
                raise ProbdynError(
                    f"{self.path} was damaged or replaced by another program, and is left as it is: "
                    "move it away to save again, or restart to load it"
                )
            self._keep_loaded()
            self._digest, self._saved, problem = self._do_chore(_save, model, self.path), model, ""
            self.saves += 1
            self._keep_if_due(model)
        except ProbdynError as error:
            problem = str(error)
        except OSError as error:
            problem = self._describe(error)
        if problem and problem != self.problem:
            log.error("the model is not being saved: %s", problem)
        elif self.problem and not problem:
            log.info("the model is being saved again")
        self.problem = problem
        return problem

    def _keep(self, model: Model | None) -> None:
        """Add the loaded file to the history, and then a model, if that has learned some motion."""
        try:
            self._keep_loaded()
            if model and model.knows_motion and (date := model.provenance.changed):
                self.history.keep(date, model.save)
        except (ProbdynError, OSError) as error:
            problem = self._describe(error) if isinstance(error, OSError) else error
            raise ProbdynError(f"the present model stays, since it would be lost: {problem}") from error

    def _keep_loaded(self) -> None:
        if self._loaded and _digest(self.path) == self._digest:
            self.history.keep(self._loaded, self._copy_to)
        self._loaded = None

    def _keep_if_due(self, model: Model) -> None:
        date = model.provenance.changed
        is_restored = self._rolled_to and self._rolled_to.date == date
        if model.knows_motion and date and not is_restored and self.history.is_due(date):
            self.history.keep(date, self._copy_to)
            self._rolled_to = None

    def _describe(self, error: OSError) -> str:
        return f"cannot use {error.filename or self.path}: {error.strerror}; check permissions and free space"

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        try:
            yield
        except ProbdynError as error:
            raise ProbdynError(f"the model {self.path} does not fit this arm: {error}") from error

    def _copy_to(self, path: Path) -> None:
        with atomic_write(path, binary=True) as file:
            file.write(self.path.read_bytes())

    def _remove_drafts(self) -> None:
        """Remove what `atomic_write` left when a process was killed in the middle of a save."""
        target = self.path.resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
            with suppress(OSError):
                draft.unlink()


def _save(model: Model, path: Path) -> bytes | None:
    model.save(path)
    return _digest(path)


def _digest(path: Path) -> bytes | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise ProbdynError(f"{path} is not a file: name the model's file, such as model.npz")
    return hashlib.sha256(path.read_bytes()).digest()
