"""What the stream guard costs per sample, and what spoiling 1 % of the samples costs in accuracy.

Run from the project's root: python benchmarks/streams.py [SEEDS]
"""

import logging
import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator import batch
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.settings.estimator import Settings
from probdyn_ros.signals.stream import StreamGuard

ROOT = Path(__file__).resolve().parents[1]
RECORDINGS = ROOT.parent / "shared" / "recordings"
CASES = [("ur10e", "learn", "fourier"), ("panda", "learn", "later"), ("baxter", "learn", "helix")]

sys.path.insert(0, str(ROOT / "test" / "support"))
from stream_support import spoiled


def microseconds(robot, samples):
    guard = StreamGuard(robot, Settings())
    start = time.process_time()
    for sample in samples:
        guard.push(sample)
    return (time.process_time() - start) / len(samples) * 1e6


def error(robot, learned, other):
    """The raw RMS error on `other` after learning online: the geometric mean of the joints."""
    estimator = Estimator(robot)
    for _ in estimator.run(learned):
        pass
    external = np.concatenate([block.external for block in batch.predict(estimator.model, other)])
    return np.exp(np.mean(np.log(np.mean(external**2, axis=0)))) ** 0.5


def main(seeds):
    print(f"{'arm':8} {'µs/sample':>10} {'mean rise':>10} {'worst rise':>11}   ({seeds} seeds)")
    for arm, *names in CASES:
        first, other = (list(open_recording(RECORDINGS / arm / f"{n}.csv.gz").samples()) for n in names)
        robot = Robot.from_file(RECORDINGS / arm / "robot.urdf", first[0].names)
        cost, clean = min(microseconds(robot, first) for _ in range(5)), error(robot, first, other)
        rises = [error(robot, spoiled(first, 0.01, seed), other) / clean - 1 for seed in range(seeds)]
        print(f"{arm:8} {cost:10.1f} {np.mean(rises):10.1%} {max(rises):11.1%}", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
