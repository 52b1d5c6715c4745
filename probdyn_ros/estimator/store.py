"""The model file of a running estimator: a warm start, and saves that never hold up the stream."""

import dataclasses
import glob
import hashlib
import logging
import time
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model

log = logging.getLogger(__name__)


class ModelStore:
    """Loads a model file, then saves to it in the background, every `period` seconds unless that is zero.

    It only ever replaces the file that it loaded or wrote, so a damaged or foreign one is never lost.
    `problem` says why the last save failed, and is empty if it did not.
    """

    def __init__(self, path: PathLike, period: float) -> None:
        self.path = Path(path).expanduser()
        self.problem = ""
        self.saves = 0
        self._period = period
        self._due = time.monotonic() + period
        self._saved: Model | None = None
        self._digest: bytes | None = None
        self._worker = ThreadPoolExecutor(1, "save")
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
        self._saved = model
        return model

    def save(self, model: Model) -> Future[str]:
        """Start a save. Its result is the `problem`, so empty on success."""
        self._pending = self._worker.submit(self._write, model)
        return self._pending

    def save_if_due(self, model: Model) -> None:
        """Start a periodic save, if it is time and there is something new."""
        if time.monotonic() >= self._due and (self._pending is None or self._pending.done()):
            self._due = time.monotonic() + self._period
            if self._is_wanted(model):
                self.save(model)

    def close(self, model: Model | None) -> None:
        """Make the last periodic save, and wait for it."""
        if model and self._is_wanted(model):
            self.save(model)
        self._worker.shutdown()

    def _is_wanted(self, model: Model) -> bool:
        """A file of the prior alone would only tie the next start to settings that may yet be corrected."""
        return self._period > 0 and model is not self._saved and (model.seconds > 0 or bool(self._digest))

    def _write(self, model: Model) -> str:
        try:
            if self._read_digest() not in (None, self._digest):
                raise ProbdynError(
                    f"{self.path} was damaged or replaced by another program, and is left as it is: "
                    "move it away to save again, or restart to load it"
                )
            model.save(self.path)
            self._digest, self._saved, problem = self._read_digest(), model, ""
            self.saves += 1
        except ProbdynError as error:
            problem = str(error)
        except OSError as error:
            problem = f"cannot read {self.path}: {error.strerror}; check its permissions"
        if problem and problem != self.problem:
            log.error("the model is not being saved: %s", problem)
        elif self.problem and not problem:
            log.info("the model is being saved again")
        self.problem = problem
        return problem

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
