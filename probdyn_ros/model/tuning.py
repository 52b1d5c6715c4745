"""The constants with which a snapshot is evaluated."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Distances are in joint units (`Robot.unit`), and speeds in those per second."""

    reach: float = 0.15  # distance from all that was learned at which half of the hidden misfit shows
    vibration: float = 3.0  # of the noise's variance, for each multiple of the top speed that a joint adds
    # What changes from run to run, which no single run shows:
    between_zero: float = 2.6  # of the misfit's variance; zeros, and the misfit itself, move
    between_gain: float = 0.01  # share of the torque; motor constants and gauges follow the temperature
    between_friction: float = 0.03  # share of the friction
    creep: float = 0.02  # rad/s; a slower joint sticks and slips, and holds any torque in its band
    band: float = 0.3  # of that band's square; the least at which a 95 % interval covers the band
    reversal: float = 0.08  # of the smoother's half-width; how well the moment of a reversal is known
    pose_margin: float = 0.12  # share of the learned range, or of a unit; so far past it is worth no warning
    speed_margin: float = 0.25  # the same, as a share of the top speed
    least_speed: float = 0.05  # speed; a slower joint has next to stood still


TUNING = Tuning()
