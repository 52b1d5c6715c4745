"""The estimator node's second process, which does its slow work at a lower priority.

Python's threads take turns, so one that learned or exported would hold up the wrench. The node's threads only
wait for this process. Each has a lane to it: a socket, with a thread at the other end that runs its calls.
"""

import logging
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, IntEnum
from importlib import import_module
from typing import IO, Any, TypeVar

from probdyn_ros.nodes.common import WARNING_PERIOD

NICENESS = 10
STALLED = 30.0  # s; a process that does not answer for so long is replaced
START = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Lane(IntEnum):
    """The stream waits for the learner, so that does not queue behind the chores."""

    LEARNER = 0
    CHORES = 1


class ProcessLost(Exception):
    """The process has ended, or has stalled and was ended."""


class Process:
    """One such process. It ends when its standard input closes, which the node's own end brings about."""

    def __init__(self) -> None:
        ours, theirs = zip(*(socket.socketpair() for _ in Lane), strict=True)
        numbers = [end.fileno() for end in theirs]
        command = [sys.executable, "-c", START, ",".join(map(str, numbers)), *sys.path]
        # Ctrl-C reaches the whole group, but the node still needs this process to finish.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGHUP})
        try:
            self._popen = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=numbers)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self._lanes = []
        for end, other in zip(ours, theirs, strict=True):
            with end, other:
                end.settimeout(STALLED)
                self._lanes.append(end.makefile("rwb"))

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._popen.poll()

    def call(self, lane: Lane, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return or raise what a function does there. Only one thread at a time may use a lane."""
        try:
            _send(self._lanes[lane], (function, arguments))
            result, error = pickle.load(self._lanes[lane])
        except Exception as cause:  # the lane is out of step, whatever it was
            self.kill()
            raise ProcessLost from cause
        if error:
            raise error
        return result

    def kill(self) -> None:
        """End it now. It keeps nothing that the node cannot make again."""
        self._popen.kill()
        self._popen.wait()


class Worker:
    """Keeps a `process` running, and counts its `restarts`."""

    def __init__(self) -> None:
        self.process, self.restarts = Process(), 0
        self._restarted = -float("inf")

    def wait_until_ready(self) -> None:
        """Wait for the process to have started, so that the first steps are in time."""
        with suppress(ProcessLost):
            self.process.call(Lane.CHORES, int)

    def do_chore(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in the process, or in this one if that is lost. A save must not depend on it."""
        try:
            return self.process.call(Lane.CHORES, function, *arguments)
        except ProcessLost:
            return function(*arguments)

    def revive(self) -> None:
        """Start another process if this one has ended."""
        if (status := self.process.status) is None:
            return
        self._restarted = time.monotonic()
        log.warning(
            "the learner's process ended with status %d: starting another, from the last model", status
        )
        try:
            self.process, self.restarts = Process(), self.restarts + 1
        except OSError as error:
            log.error("cannot start the learner's process: %s", error.strerror)

    def warnings(self) -> tuple[str, ...]:
        """Return a line if the process has lately ended."""
        line = "the learner's process ended, so the last model serves until a new one has taken over"
        return (line,) if time.monotonic() < self._restarted + WARNING_PERIOD else ()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Take our objects' attributes as they are now. Another thread may add a cached property."""
        is_ours = type(value).__module__.startswith("probdyn_ros.") and hasattr(value, "__dict__")
        if not is_ours or isinstance(value, Enum | Exception):
            return NotImplemented
        make, arguments, state, *rest = value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return make, arguments, state and state.copy(), *rest


def _send(lane: IO[bytes] | Any, value: object) -> None:
    _Pickler(lane, pickle.HIGHEST_PROTOCOL).dump(value)
    lane.flush()


def serve() -> None:
    """Be the process."""
    import_module("scipy.optimize")  # or the first step that needs it would be late
    with suppress(OSError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))  # it never preempts the node as it wakes
    os.nice(NICENESS)
    for number in sys.argv[1].split(","):
        threading.Thread(target=_answer, args=[socket.socket(fileno=int(number))], daemon=True).start()
    sys.stdin.read()
    os._exit(0)


def _answer(end: socket.socket) -> None:
    with suppress(OSError, EOFError, pickle.UnpicklingError), end, end.makefile("rwb") as lane:
        while True:
            function, arguments = pickle.load(lane)
            try:
                answer: tuple[Any, Exception | None] = function(*arguments), None
            except Exception as error:
                answer = None, error
            _send(lane, answer)
