"""How well an exported URDF predicts another recording, with plain `rnea`, damping and friction.

    python benchmarks/export.py

The error is the RMS below 5 Hz, over the original URDF's, as a geometric mean of the joints.
"""

import time
from pathlib import Path

import numpy as np
import pinocchio as pin
from scipy import signal
from threadpoolctl import threadpool_limits

from probdyn_ros.analysis.export.formats import export_urdf
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.batch import fit
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.signals.sample import Motion

RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "recordings"
CASES = (("ur10e", 6, "fourier"), ("ur10e", 6, "point_to_point"), ("panda", 7, "later"))
CUTOFF, EDGE = 5.0, 0.25  # Hz, s


def smoothed_error(urdf: str, motion: Motion) -> np.ndarray:
    """Return each joint's error, with the URDF as Pinocchio itself loads it."""
    model = pin.buildModelFromXML(urdf)
    data, states = model.createData(), np.zeros((3, len(motion.time), model.nv))
    places = [model.idx_vs[model.getJointId(joint)] for joint in motion.joints]
    states[..., places] = motion.position, motion.velocity, motion.acceleration
    torque = np.array([pin.rnea(model, data, *state).copy() for state in states.swapaxes(0, 1)])
    torque += model.damping * states[1] + model.friction * np.sign(states[1])
    residual = motion.effort - torque[:, places]
    step = np.median(np.diff(motion.time))
    grid = np.arange(motion.time[0], motion.time[-1], step)
    even = [np.interp(grid, motion.time[np.isfinite(r)], r[np.isfinite(r)]) for r in residual.T]
    smooth = signal.sosfiltfilt(signal.butter(4, CUTOFF, fs=1 / step, output="sos"), even)
    return np.sqrt(np.mean(smooth[:, (grid > grid[0] + EDGE) & (grid < grid[-1] - EDGE)] ** 2, axis=1))


def measure(folder: Path, joints: int, other: str) -> tuple[float, float, str]:
    """Return the error ratio, the CPU seconds that the export took, and the URDF."""
    whole = Robot.from_file(folder / "robot.urdf")
    robot = Robot(whole.urdf, whole.joints[:joints])
    model = fit([open_recording(folder / "learn.csv.gz").samples()], robot)
    started = time.process_time()
    urdf = export_urdf(model)
    seconds, motion = time.process_time() - started, read_motion(folder / f"{other}.csv.gz", robot)
    ratio = smoothed_error(urdf, motion) / smoothed_error(robot.urdf, motion)
    return float(np.exp(np.log(ratio).mean())), seconds, urdf


if __name__ == "__main__":
    print("learned from  predicts        error  export, ms")
    with threadpool_limits(1):
        for arm, joints, other in CASES:
            error, seconds, _ = measure(RECORDINGS / arm, joints, other)
            print(f"{arm + '/learn':14}{other:15}{error:6.3f}{1e3 * seconds:12.0f}")
