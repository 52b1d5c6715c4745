"""The model file of a running estimator: a warm start, and saves that never hold up the stream."""

import dataclasses
import glob
import hashlib
import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from contextlib import suppress
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import atomic_write
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.history import History
from probdyn_ros.estimator.model import Model
from probdyn_ros.settings.node import NodeSettings

log = logging.getLogger(__name__)


class ModelStore:
    """Loads a model file, then saves to it on `worker`, after each `save_period` unless that is zero.

    It only ever replaces the file that it loaded or wrote, so a damaged or foreign one is never lost. The one
    that it loaded goes into the `history` first, and another follows after each `history_period`.
    `problem` says why the last save failed, and is empty if it did not.
    """

    def __init__(self, settings: NodeSettings, worker: Executor) -> None:
        self.path = Path(settings.model).expanduser()
        self.history = History(self.path, settings.history_size)
        self.problem = ""
        self.saves = 0
        self._settings, self._worker = settings, worker
        self._due = time.monotonic() + settings.save_period
        self._saved: Model | None = None
        self._digest: bytes | None = None
        self._loaded: datetime | None = None  # the date of a file that the history still lacks
        self._rolled_to: datetime | None = None
        self._pending: Future[str] | None = None

    def load(self, urdf: str, given: Mapping[str, Any]) -> Model | None:
        """Return the saved model, if there is a file, with the settings in `given` put over its own.

        Raises if the file is damaged, or is for another URDF or other joints.
        """
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._digest = self._read_digest()
        except OSError as error:
            raise ProbdynError(
                f"cannot use {self.path} for the model: {error.strerror}; name a file in a writable folder"
            ) from error
        self._remove_drafts()
        if self._digest is None:
            return None
        model = Model.load(self.path)
        try:
            model = model.with_settings(dataclasses.replace(model.settings, **given))
            model.check_robot(Robot(urdf, model.robot.joints, model.settings.gravity))
        except ProbdynError as error:
            raise ProbdynError(f"the model {self.path} does not fit this arm: {error}") from error
        written = datetime.fromtimestamp(self.path.stat().st_mtime, timezone.utc)
        self._saved, self._loaded = model, model.provenance.changed or written
        return model

    def save(self, model: Model, for_history: bool = False) -> Future[str]:
        """Start a save. Its result is the `problem`, so empty on success."""
        self._pending = self._worker.submit(self._write, model, for_history)
        return self._pending

    def roll_back(self, model: Model, restore: Callable[[Model], None]) -> Path:
        """Give `restore` the newest kept model from before this one, or from before the last that it got.

        `model` joins the history, so nothing is lost. Returns the earlier one's file.
        """
        if problem := self.save(model, for_history=True).result():
            raise ProbdynError(f"the present model would be lost: {problem}")
        before = self._rolled_to or model.provenance.changed or datetime.now(timezone.utc)
        if not (dates := [date for date in self.history.dates() if date < before]):
            raise ProbdynError(f"{self.history.folder} has no earlier model")
        self._rolled_to = dates[-1]  # so that a damaged file is passed over next time
        restore(Model.load(self.history.path(dates[-1])))
        return self.history.path(dates[-1])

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

    def _write(self, model: Model, for_history: bool) -> str:
        try:
            if self._read_digest() not in (None, self._digest):
                raise ProbdynError(
                    f"{self.path} was damaged or replaced by another program, and is left as it is: "
                    "move it away to save again, or restart to load it"
                )
            if self._loaded and self.path.exists():
                self.history.keep(self._loaded, self._copy_to)
            self._loaded = None
            model.save(self.path)
            self._digest, self._saved, problem = self._read_digest(), model, ""
            self.saves += 1
            self._add_to_history(model, for_history)
        except ProbdynError as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot use {error.filename or self.path}: {error.strerror}; check its permissions"
        if problem and problem != self.problem:
            log.error("the model is not being saved: %s", problem)
        elif self.problem and not problem:
            log.info("the model is being saved again")
        self.problem = problem
        return problem

    def _add_to_history(self, model: Model, anyway: bool) -> None:
        if not (model.knows_motion and (date := model.provenance.changed)):
            return
        dates = self.history.dates()
        is_due = not dates or abs((date - dates[-1]).total_seconds()) >= self._settings.history_period
        if anyway or is_due:
            self.history.keep(date, self._copy_to)
        if is_due and not anyway and date not in dates:
            self._rolled_to = None

    def _copy_to(self, path: Path) -> None:
        with atomic_write(path, binary=True) as file:
            file.write(self.path.read_bytes())

    def _read_digest(self) -> bytes | None:
        if not self.path.exists():
            return None
        if not self.path.is_file():
            raise ProbdynError(f"{self.path} is not a file: name the model's file, such as model.npz")
        return hashlib.sha256(self.path.read_bytes()).digest()

    def _remove_drafts(self) -> None:
        """Remove what `atomic_write` left when a process was killed in the middle of a save."""
        target = self.path.resolve()
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 8}.tmp"):
            with suppress(OSError):
                draft.unlink()
