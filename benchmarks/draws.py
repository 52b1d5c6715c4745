"""How long 100 draws of a seven-joint arm take, and how their torques spread beside the belief's.

    python benchmarks/draws.py

The spread is the median over the states, for the joint where it is least and for that where it is most.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import probdyn_ros as probdyn
from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.bodies import probe_states

RECORDINGS = Path(__file__).resolve().parents[2] / "shared" / "recordings"
COUNT = 100


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def measure(arm: str) -> None:
    recording = probdyn.open_recording(RECORDINGS / arm / "learn.csv.gz")
    robot = probdyn.robot_for(recording, probdyn.read_urdf(RECORDINGS / arm / "robot.urdf"))
    model = probdyn.fit([recording.samples()], robot)
    draws, seconds = timed(model.draw, COUNT, 0)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := f"{folder}/arm.npz")
        exporting = timed(main, ["export", path, "--draws", str(COUNT), "--out", folder])[1]
    print(f"{arm}: {seconds:.2f} s to draw, and {exporting:.1f} s to draw and export as URDF")
    motion = probdyn.read_motion(RECORDINGS / arm / "learn.csv.gz", robot)
    lesson = np.array([motion.position, motion.velocity, motion.acceleration])[:, :: len(motion.time) // 200]
    anywhere = np.array(probe_states(robot, 400))[:, 200:]
    for name, states in (("on the lesson", lesson), ("anywhere", anywhere)):
        rows = model.regressor.rows(*states)
        spread = np.std([rows @ draw.belief.mean for draw in draws], axis=0) / model.belief.predict(rows).std
        print(
            f"  spread {name}: {np.median(spread, axis=0).min():.2f} to {np.median(spread, axis=0).max():.2f}"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        for name in ("panda", "kuka_lwr4", "kinova_gen3"):
            measure(name)
