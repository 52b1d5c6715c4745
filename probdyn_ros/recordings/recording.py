"""What every kind of recording shares: the choice of topics, and how much damage is put up with."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import Path

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.pairing import EffortPairing
from probdyn_ros.signals.sample import Sample

Progress = Callable[[float], None]
OTHER_CLOCK = 10.0  # s; topics whose stamps are further apart have different clocks

log = logging.getLogger(__name__)


class Recording(ABC):
    """Joint states in a file. `topic` is empty for a plain CSV; `effort_topic` is None unless one is used."""

    def __init__(self, path: Path, topic: str, effort_topic: str | None) -> None:
        self.path, self.topic, self.effort_topic = path, topic, effort_topic

    def name_joints(self, settings: Settings, arms: Sequence[Sequence[str]] = ()) -> None:  # noqa: B027
        """Name any joints that the file only numbers. Most name their own."""

    def samples(self, progress: Progress | None = None) -> Iterator[Sample]:
        """Yield the samples from the start, under their recorded names, holding few in memory."""
        if self.effort_topic is None:
            yield from map(itemgetter(1), self.messages(progress))
            return
        pairing, states = EffortPairing(), 0
        for topic, sample in self.messages(progress):
            if topic == self.topic:
                states += 1
                yield from pairing.push_state(sample)
            else:
                yield from pairing.push_effort(sample)
        yield from pairing.flush()
        if pairing.unpaired == states and pairing.clock_gap > OTHER_CLOCK:
            raise ProbdynError(
                f"{self.path}: {self.topic} and {self.effort_topic} are stamped by different clocks, "
                f"{pairing.clock_gap:.0f} s apart, as with simulated and wall time: "
                "record with one use_sim_time"
            )

    @abstractmethod
    def messages(self, progress: Progress | None = None) -> Iterator[tuple[str, Sample]]:
        """Yield (topic, sample) for both topics, unpaired and in the order that they were recorded."""


def choose_topics(
    path: Path, available: Sequence[str], topic: str | None, effort_topic: str | None
) -> tuple[str, str | None]:
    """Return the topics of the states and of the efforts, from those that hold joint states."""

    def find(wanted: str) -> str:
        for name in available:
            if name.strip("/") == wanted.strip("/"):
                return name
        choice = f"choose from {', '.join(available)}" if any(available) else "leave the topic out"
        raise ProbdynError(f"{path} has no joint states on the topic {wanted!r}: {choice}")

    efforts = find(effort_topic) if effort_topic else None
    if topic:
        states = find(topic)
    else:
        candidates = [name for name in available if name != efforts] or list(available)
        usual = [name for name in candidates if name.rpartition("/")[2] == "joint_states"]
        if len(candidates) > 1 and len(usual) != 1:
            raise ProbdynError(
                f"{path} has several JointState topics: choose one of {', '.join(candidates)} with --topic"
            )
        states = (usual or candidates)[0]
        if others := [name for name in candidates if name != states]:
            log.warning("%s: reading %s; --topic can choose %s instead", path, states, ", ".join(others))
    return states, None if efforts == states else efforts


class Damage:
    """Counts the rows or messages that cannot be read. A few are faults of the stream; many end the run."""

    TOLERATED_SHARE = 0.2
    TOLERATED_BURST = 100

    def __init__(self, path: Path, kind: str) -> None:
        self._path, self._kind = path, kind
        self._count = 0
        self._first = ""

    def add(self, cause: str, total: int) -> None:
        """Note one more, the `total`th that was read. `cause` says where it is and how to repair it."""
        self._count += 1
        self._first = self._first or cause
        if self._count > self.TOLERATED_BURST:
            self._check(total)

    def conclude(self, total: int) -> None:
        """Judge the whole file, which had `total` of them."""
        if not total:
            raise ProbdynError(f"{self._path} has no {self._kind} of joint states: record some")
        if self._count:
            self._check(total)
            log.warning("%s", self._describe(total))

    def _check(self, total: int) -> None:
        if self._count > self.TOLERATED_SHARE * total:
            raise ProbdynError(self._describe(total))

    def _describe(self, total: int) -> str:
        return f"{self._path}: {self._count} of {total} {self._kind} read are garbled; {self._first}"
