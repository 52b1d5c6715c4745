"""Where an arm is and how fast it moves, by the samples that came last, however far the estimator lags."""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.sample import Sample
from probdyn_ros.signals.stream import Row, StreamGuard

SPAN = 0.05  # s of positions that give the velocity
FEWEST_ROWS = 3  # for a parabola
TRIED_SAMPLES = (32, 128, 512, 2048)


def newest_motion(samples: Sequence[Sample], robot: Robot, settings: Settings) -> tuple[Array, Array] | None:
    """Return the position and velocity (n,) at the end of a stream, or None if that has no sound samples.

    The velocity is that of a parabola through the last positions, since a driver's may be absent or wrong.
    """
    for count in TRIED_SAMPLES:
        rows = _last_run(samples[-count:], robot, settings)
        if count >= len(samples) or (len(rows) >= FEWEST_ROWS and rows[-1].time - rows[0].time >= SPAN):
            break
    if len(rows) < 2:
        return None
    time, position = (
        np.array([row.time - rows[-1].time for row in rows]),
        np.array([r.position for r in rows]),
    )
    used = max(int(np.count_nonzero(time >= -SPAN)), FEWEST_ROWS)
    powers = np.vander(time[-used:], min(len(rows), FEWEST_ROWS), increasing=True)
    return position[-1], np.linalg.lstsq(powers, position[-used:] - position[-1], rcond=None)[0][1]


def _last_run(samples: Sequence[Sample], robot: Robot, settings: Settings) -> list[Row]:
    """Return the rows since the last gap or jump. The estimator's own guard reports what is wrong."""
    guard = StreamGuard(robot, settings, quiet=True)
    rows = [row for sample in samples for row in guard.push(sample)] + guard.flush()
    return rows[max((index for index, row in enumerate(rows) if row.restart), default=0) :]
