"""Smooth random motions, for tests and demonstrations."""

import numpy as np
from numpy.typing import ArrayLike

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.plant import home_position

WAVES = 4
BAND = (0.08, 0.5)  # Hz
RAMP = 1.5  # s
REACH = 1.5  # rad
SLIDE = 0.3  # m


def random_motion(
    robot: Robot,
    seconds: float,
    seed: int = 0,
    rate: float = 100.0,
    size: float = 1.0,
    center: ArrayLike | None = None,
) -> Motion:
    """Return a sum of sines for each joint, which starts and ends at rest at `center` (default: home).

    With a `size` of 1 it stays within 1.5 rad of there, and within 0.8 of the position and velocity limits.
    It knows nothing of collisions, so it is not for a real arm.
    """
    center = home_position(robot) if center is None else np.asarray(center, dtype=float)
    random = np.random.default_rng(seed)
    shape = (WAVES, len(robot.joints))
    band = (np.arange(WAVES)[:, None] + random.uniform(size=shape)) / WAVES
    frequency = 2 * np.pi * BAND[0] * (BAND[1] / BAND[0]) ** band
    amplitude = random.uniform(0.6, 1.0, shape) / np.sqrt(frequency)
    amplitude /= amplitude.sum(axis=0)

    ramp = min(RAMP, seconds / 2)
    room = 0.8 * np.minimum(robot.upper - center, center - robot.lower)
    reach = np.minimum(np.where(robot.prismatic, SLIDE, REACH), room)
    time = np.arange(round(seconds * rate) + 1) / rate
    angle = time[:, None, None] * frequency + random.uniform(0, 2 * np.pi, shape)
    wave = (amplitude * np.sin(angle)).sum(axis=1)
    wave_rate = (amplitude * frequency * np.cos(angle)).sum(axis=1)
    wave_acceleration = -(amplitude * frequency**2 * np.sin(angle)).sum(axis=1)

    # A quintic fades the waves in and out.
    s = np.minimum(np.minimum(time, time[-1] - time) / ramp, 1.0)[:, None]
    side = np.where(time < time[-1] / 2, 1.0, -1.0)[:, None]
    fade = s**3 * (10 - 15 * s + 6 * s**2)
    fade_rate = side * 30 * (s * (1 - s)) ** 2 / ramp
    fade_acceleration = 60 * s * (1 - s) * (1 - 2 * s) / ramp**2
    velocity = fade * wave_rate + fade_rate * wave
    acceleration = fade * wave_acceleration + 2 * fade_rate * wave_rate + fade_acceleration * wave
    top_speed = np.maximum(np.abs(velocity).max(axis=0), 1e-9)
    reach = size * np.minimum(reach, 0.8 * robot.velocity_limit / top_speed)
    return Motion(robot.joints, time, center + reach * fade * wave, reach * velocity, reach * acceleration)
