"""Observations wait here until it is clear that nothing was touching the arm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.estimator.contact import beyond_band
from probdyn_ros.estimator.model import Model
from probdyn_ros.estimator.observations import Observation

ODD = 4.0  # stds, for one joint
ODD_TOGETHER = 3.5  # stds, for all joints in the pattern of a load
FLAGGED = 0.5  # the share of an observation's samples that makes it a contact
MARGIN = 0.5  # s before and after a contact that are not learned either
CALM = 0.6  # s without anything odd that end an episode
BRIEF = 0.5  # s of oddness without a contact that pass as the model's own error
ONSET = 0.1  # s at the start of an episode that mix the old state with the new
KEPT = 30.0  # s of a long episode
FAMILIAR = 0.005  # the leverage below which an observation is familiar
LEAST_NOVELTY = 0.2  # the weight that it keeps; with less, drifting friction is followed too slowly
ROBUST = 3.0  # stds beyond which an observation counts for less


@dataclass
class Episode:
    """A stretch in which the torque keeps leaving its prediction. Times are in s."""

    start: float
    last_odd: float
    odd_seconds: float = 0.0
    last_contact: float = -np.inf
    moving_seconds: float = 0.0
    pressed: bool = False  # it has been seen to be a vertical force, not a load

    @property
    def is_serious(self) -> bool:
        """Whether it is more than the model's own error."""
        return self.last_contact > -np.inf or self.odd_seconds > BRIEF


def surprises(model: Model, observations: Sequence[Observation]) -> tuple[Array, Array]:
    """Return the trust (K, n) that each observation deserves, and which (K,) are odd."""
    table = np.array([each.rows for each in observations])
    rows, velocity = table[..., :-1], np.array([each.velocity for each in observations])
    band = model.friction_band(velocity, rows @ model.regressor.urdf_parameters)
    excess = beyond_band(table[..., -1] - rows @ model.posterior.mean, model.friction_part(rows), band)
    unknown = np.sum((rows @ model.posterior.covariance) * rows, axis=2)
    std = np.sqrt(unknown + model.evidence.row_variance) * model.interval_scale
    score, load = excess / std, rows[..., model.regressor.slices["payload"].start] / std
    together = np.sum(score * load, axis=1) / np.maximum(np.linalg.norm(load, axis=1), 1e-100)
    # A model's error repeats when a motion does, so what is already well known counts for little.
    novelty = np.clip(unknown / (FAMILIAR * model.evidence_variance) - 1, LEAST_NOVELTY, 1)
    trust = novelty * ROBUST / np.maximum(np.abs(score), ROBUST)
    return trust if model.knows_motion else np.ones_like(trust), (np.abs(score).max(axis=1) > ODD) | (
        np.abs(together) > ODD_TOGETHER
    )


class Quarantine:
    """Holds observations back, groups the odd ones into episodes, and lets go of the clean ones."""

    def __init__(self) -> None:
        self.episode: Episode | None = None
        self.now = -np.inf
        self._held: list[tuple[Observation, Array]] = []
        self._spoiled_until = -np.inf
        self._stale_flags_until = -np.inf

    def admit(self, model: Model, observations: Sequence[Observation]) -> None:
        """Take the next observations."""
        period = 1 / model.learning_rate
        for each, trust, odd in zip(observations, *surprises(model, observations), strict=True):
            self.now = each.time
            if self.episode and self.now - self.episode.last_odd > CALM:
                self.end_episode()
            contact = each.contact > FLAGGED and self.now > self._stale_flags_until
            if contact or (odd and model.knows_motion):
                self.episode = self.episode or Episode(self.now, self.now)
                self.episode.last_odd = self.now
                self.episode.odd_seconds += period
                self.episode.last_contact = self.now if contact else self.episode.last_contact
            if self.episode:
                self.episode.moving_seconds += period * each.moving
            if each.teaches and (self.episode or self.now > self._spoiled_until):
                self._held.append((each, trust))
        if self.episode and (surplus := len(self.suspects()) - int(KEPT / period)) > 0:
            first = len(self._held) - len(self.suspects())
            del self._held[first : first + surplus]

    def suspects(self) -> list[Observation]:
        """Return the present episode's observations, without its onset."""
        start = self.episode.start + ONSET if self.episode else np.inf
        return [each for each, _ in self._held if each.time >= start]

    def release(self, everything: bool = False) -> list[tuple[Observation, Array]]:
        """Return the observations that are clean, each with the trust (n,) that it deserves."""
        if everything and not (self.episode and self.episode.is_serious):
            until = np.inf
        else:
            until = (self.episode.start if self.episode else self.now) - MARGIN
        clean = [pair for pair in self._held if pair[0].time < until]
        self._held = self._held[len(clean) :]
        return clean

    def end_episode(self) -> None:
        """Take the episode as over, and drop what it has spoiled."""
        if self.episode and self.episode.is_serious:
            self._spoiled_until = self.episode.last_odd + MARGIN
            start = self.episode.start - MARGIN
            self._held = [pair for pair in self._held if not start <= pair[0].time <= self._spoiled_until]
        self.episode = None

    def clear(self, stale_seconds: float) -> None:
        """Start afresh after a change. Contact flags stay meaningless until the new belief is in use."""
        self.episode, self._held, self._spoiled_until = None, [], -np.inf
        self._stale_flags_until = self.now + stale_seconds
