"""An effort sensor that answers late."""

from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array, fade


class Lag(NamedTuple):
    """The effort is the torque of `delay` s ago, through a low-pass with a time constant of `smoothing` s."""

    delay: float = 0.0
    smoothing: float = 0.0


NO_LAG = Lag()


class Sensor:
    """Applies a lag to consecutive blocks of anything that is linear in the torque."""

    def __init__(self) -> None:
        self._past: tuple[Array, Array] | None = None
        self._output: Array | float = 0.0

    def respond(self, lag: Lag, time: Array, values: Array) -> Array:
        """Return `values` (N, ...) at rising times (N,) as the sensor would report them."""
        if not any(lag):
            self._past = None
            return values
        if self._past is None:
            self._past, self._output = (time[:1] - 1e-6, values[:1]), values[0]
        times, known = (np.concatenate(pair) for pair in zip(self._past, (time, values), strict=True))
        shape = (-1,) + (1,) * (values.ndim - 1)
        place = np.interp(time - lag.delay, times, np.arange(len(times)))
        before = np.minimum(place.astype(int), len(times) - 2)
        result = known[before] + (place - before).reshape(shape) * (known[before + 1] - known[before])
        if lag.smoothing:
            # This form delays by exactly the time constant, whatever the rate.
            kept = (lag.smoothing / (lag.smoothing + np.diff(times)[-len(time) :])).reshape(shape)
            result = fade((1 - kept) * result, kept, self._output)
        self._past, self._output = (times[before[-1] :], known[before[-1] :]), result[-1]
        return result
