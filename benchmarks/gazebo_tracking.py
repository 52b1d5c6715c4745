"""Tracking in Gazebo through the three nodes, with three feedforwards at the same gains, and a dropped load.

Run it with the Python of `make setup-gazebo`. It talks only to localhost, on a ROS domain of its own.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from probdyn_ros.nodes.demo.isolation import isolate

isolate(os.environ.get("PROBDYN_DOMAIN_ID"))
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

import gazebo_support as experiments

from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.simulation.trial import rms


def measure(folder, seed, seconds):
    with experiments.nodes(folder, seed) as rig:
        trials = {
            "PD with gravity only": experiments.try_feedforward(rig, "gravity", seed),
            "URDF feedforward": experiments.try_feedforward(rig, "urdf", seed),
        }
        lesson = experiments.learn(rig, seconds, seed)
        trials["learned feedforward"] = learned = experiments.try_feedforward(rig, "learned", seed)
        drop = experiments.drop_load(rig, seed)
    for name, trial in (("learn", lesson), ("test", learned), ("drop", drop.trial)):
        write_motion(folder / f"{name}.csv", trial.recording)

    print(f"\nSeed {seed}, {seconds:g} s of learning. RMS tracking error on another motion, in mrad:")
    print(f"{'':22}{'all':>8}{'of URDF':>9}", *(f"{joint:>8}" for joint in experiments.ROBOT.joints))
    baseline = rms(trials["URDF feedforward"].error)
    for name, trial in trials.items():
        total = rms(trial.error)
        joints = (f"{1e3 * error:8.3f}" for error in trial.tracking_error)
        print(f"{name:22}{1e3 * total:8.3f}{total / baseline:9.3f}", *joints)
    shares = (f"{share:8.1%}" for share in learned.coverage)
    print(f"{'in the 95 % intervals':22}{learned.coverage.mean():8.1%}{'':9}", *shares)

    print(f"\nThe {experiments.LOAD:g} kg load is dropped in mid-motion, at {drop.time:.3f} s:")
    print(f"{'seconds after':>14}{'tracking (mrad)':>17}{'worst payload error from its start on (kg)':>44}")
    for begin, end in ((-4, 0), (0, 0.5), (0.5, 1), (1, 2), (2, 4), (4, 8)):
        payload = f"{drop.payload_error(begin):.3f}" if begin >= 0 else ""
        print(f"{f'{begin:g} to {end:g}':>14}{1e3 * drop.tracking_error(begin, end):17.3f}{payload:>44}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="each is another arm and motions")
    parser.add_argument("--seconds", type=float, default=60.0, help="how long to learn")
    parser.add_argument("--keep", type=Path, help="a folder for the last seed's recordings and logs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for seed in arguments.seeds:
            measure(folder, seed, arguments.seconds)


if __name__ == "__main__":
    main()
