"""Payload, contact and repetition on the real UR10e, each starting from the model of `ur10e/learn`."""

from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from probdyn_ros import Estimator, Model, Robot, open_recording, predict
from probdyn_ros.estimator.estimates import Estimates

UR10E = Path(__file__).resolve().parents[2] / "shared" / "recordings" / "ur10e"


def samples(name, start=0.0, end=np.inf):
    return [s for s in open_recording(UR10E / f"{name}.csv.gz").samples() if start <= s.stamp / 1e9 < end]


def replay(model, stream):
    estimator = Estimator.from_model(model)
    estimates = Estimates.join(list(estimator.run(stream)))
    return estimator.model, estimates


def on_fourier(model):
    """Return the raw RMS error (geometric mean of the joints) and the coverage."""
    estimates = Estimates.join(list(predict(model, samples("fourier"))))
    error = np.exp(np.mean(np.log(np.mean(estimates.external**2, axis=0))) / 2)
    return error, np.mean(np.abs(estimates.external) < 1.96 * estimates.torque.std)


def main():
    model, _ = replay(Model.from_urdf(Robot.from_file(UR10E / "robot.urdf")), samples("learn"))
    error, _ = on_fourier(model)
    estimates = replay(model, samples("fourier_payload", end=20))[1]
    resting = (np.abs(estimates.velocity).max(axis=1) < 0.05) & (estimates.stamp < 6e9)
    start = estimates.stamp[resting][-1]  # a twitch comes before it
    for seconds in (0, 1, 2, 3, 5, 10):
        payload = estimates.interactions[estimates.stamp.searchsorted(start + seconds * 10**9)].payload
        print(f"2.805 kg, after {seconds} s of motion: {payload.mass:.2f} ± {payload.mass_std:.2f} kg")
    for name in ("fourier", "point_to_point"):
        after, estimates = replay(model, samples(name))
        print(f"{name}: payload {after.payload.mass:.2f} kg, {estimates.contact.mean():.2%} of rows flagged")

    after, estimates = replay(model, samples("pushed"))
    flagged = estimates.stamp[estimates.contact] / 1e9
    spans = np.split(flagged, np.flatnonzero(np.diff(flagged) > 0.5) + 1)
    print("pushed: flagged at", ", ".join(f"{span[0]:.1f} to {span[-1]:.1f} s" for span in spans))
    print(f"pushed: error on fourier changes by {on_fourier(after)[0] / error - 1:+.2%}")

    stretch = samples("learn", 20, 24)
    repeats = (s._replace(stamp=s.stamp + turn * 5 * 10**9) for turn in range(100) for s in stretch)
    worn, covered = on_fourier(replay(model, repeats)[0])
    print(
        f"4 s of learn, 100 times: error on fourier changes by {worn / error - 1:+.2%}, {covered:.1%} covered"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
