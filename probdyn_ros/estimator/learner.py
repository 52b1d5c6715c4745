"""The slow half of the estimator: it decides what may be learned, and solves for the belief."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator import causes, drift
from probdyn_ros.estimator.diagnosis import Diagnosis
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation, diagnose, learn, seconds_of
from probdyn_ros.estimator.quarantine import Episode, Quarantine

STEP = 0.2  # s of samples between steps
SOLVE_EVERY = 1.0  # s of data, once the belief has settled
SETTLING = 5.0  # s after a start or a change in which every step solves
WINDOWS = (4.0, 2.0, 0.6)  # s of an episode's latest motion in which a cause is sought
LEAST_TRAVEL = 0.05  # rad or m of some joint; a push on a stiff arm moves it less
HINT_SECONDS = 3.0  # the payload may change this long after the hint
PATIENCE = 5.0  # s after which a mismatch without contact or cause is put down to the intervals
WIDENING = 3.0  # one size fits a cause's many parameters only on average, so each gets this much more room


class Report(NamedTuple):
    """The outcome of a step."""

    model: Model
    changed: bool = False  # a lasting change has just been accepted
    may_correct: bool = True  # misses may be blamed on the intervals


class Learner:
    """Only one thread at a time may use it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.diagnosis = Diagnosis(model.robot.copy(), model.settings)
        self._robot = model.robot.copy()
        self._quarantine = Quarantine()
        self._clean: list[tuple[Observation, Array]] = []
        self._settling = SETTLING
        self._hinted_until = -np.inf
        self._aged: float | None = None
        self._since_aged: list[Observation] = []

    def step(
        self,
        observations: list[Observation],
        now: float,
        scale: Array,
        learning: bool,
        hinted: bool,
        final: bool,
    ) -> Report:
        """Take the observations up to `now`, and the interval scale. `final` holds nothing back."""
        if not np.array_equal(scale, self.model.interval_scale):
            self.model = replace(self.model, interval_scale=scale)
        if shown := [each for each in observations if each.teaches]:
            diagnose(self.diagnosis, shown)
        if not learning:
            observations = [each._replace(teaches=False) for each in observations]
        quarantine, changed = self._quarantine, hinted
        if hinted:
            self._hinted_until = now + HINT_SECONDS
            self._accept(causes.Cause("payload", 1.0), [])
        elif observations:
            quarantine.admit(self.model, observations)
        if learning and quarantine.episode and not hinted:
            changed = self._explain(quarantine.episode)

        clean = quarantine.release(final)
        if learning:
            self._clean += clean
            self._since_aged += [each for each, _ in clean]
            self._age(now)
            waiting = len(self._clean) / self.model.learning_rate
            if self._clean and (final or not clean or self._settling > 0 or waiting >= SOLVE_EVERY):
                self._solve(5 if final else 1)
        episode = quarantine.episode
        if self.model.in_doubt != (doubt := episode is not None and episode.is_serious):
            self.model = replace(self.model, in_doubt=doubt)
        patient = episode is None or now - max(episode.start, episode.last_contact) > PATIENCE
        return Report(self.model, changed, learning and (patient or not doubt))

    def _explain(self, episode: Episode) -> bool:
        model, now = self.model, self._quarantine.now
        suspects, hinted = self._quarantine.suspects(), now < self._hinted_until
        if not (episode.is_serious and suspects and suspects[-1].time == now):
            return False
        for seconds in WINDOWS:
            latest = suspects[-round(seconds * model.learning_rate) :]
            travel = np.ptp([each.position for each in latest], axis=0).max()
            enough = len(latest) >= round(seconds * model.learning_rate) and (hinted or travel > LEAST_TRAVEL)
            cause = (
                causes.lasting_cause(model, self._robot, latest, hinted, episode.pressed) if enough else None
            )
            if cause and cause.kind == "pressed":
                episode.pressed = True
            elif cause and not (cause.kind == "arm" and self.diagnosis.hints()):
                self._accept(cause, latest)
                return True
        if 0 < model.settings.contact_timeout < episode.moving_seconds and len(suspects) > 1:
            episode.moving_seconds -= min(SETTLING, model.settings.contact_timeout)
            if (
                not self.diagnosis.hints()  # a wrong setting is to be mended, not learned
                and causes.depends_on_motion_alone(model, suspects)
                and not causes.is_steady_push(model, self._robot, suspects)
            ):
                self._accept(causes.Cause("arm", 1 / WIDENING), suspects)
                return True
        return False

    def _accept(self, cause: causes.Cause, observations: Sequence[Observation]) -> None:
        """Widen the belief where the cause acts, and learn the observations that showed it."""
        self._clean += self._quarantine.release()
        self._solve(1)
        model, payload = self.model, self.model.regressor.slices["payload"]
        evidence = model.evidence.retire()
        if cause.kind != "payload":
            directions = WIDENING * cause.size * causes.spread(model, cause.kind)
            evidence = evidence.diffuse(directions, model.posterior.mean).doubt_noise()
        if cause.kind != "friction":
            # With nothing to go on yet, the old payload stays the best guess, and the mean does not jump.
            evidence = evidence.release(payload, model.posterior.mean[payload] * (not observations))
        self.model = replace(model, evidence=evidence, interval_scale=np.ones_like(model.interval_scale))
        self._clean = [(each, np.ones_like(each.weight)) for each in observations]
        self._since_aged = []
        self._quarantine.clear(3 * STEP)
        self._settling = SETTLING
        self._solve(3 if observations else 1)

    def _age(self, now: float) -> None:
        self._aged = now if self._aged is None else self._aged
        if now - self._aged >= drift.PERIOD:
            self.model = replace(
                self.model, evidence=drift.age(self.model, now - self._aged, self._since_aged)
            )
            self._aged, self._since_aged = now, []
            self._solve(1)

    def _solve(self, rounds: int) -> None:
        model, evidence = self.model, self.model.evidence
        observations = [each for each, _ in self._clean]
        if observations:
            evidence = learn(evidence, observations, np.array([trust for _, trust in self._clean]))
        self._clean = []
        evidence, posterior = evidence.solve(rounds)
        seconds, moving = seconds_of(observations, model.settings)
        self._settling -= seconds
        self.model = replace(
            model,
            evidence=evidence,
            posterior=posterior,
            seconds=model.seconds + seconds,
            moving_seconds=model.moving_seconds + moving,
        )
