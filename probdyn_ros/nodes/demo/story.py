"""`make demo`: three real nodes learn a simulated arm whose URDF is wrong, and then watch it at work."""

import argparse
import signal
import sys
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from probdyn_ros.base.errors import ProbdynError, require
from probdyn_ros.base.resources import resource
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.estimator.model import Model
from probdyn_ros.nodes.demo import pick_and_press
from probdyn_ros.nodes.demo.isolation import isolate
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.simulation.motions import random_motion
from probdyn_ros.simulation.trial import Trial, rms

if TYPE_CHECKING:
    from probdyn_ros.nodes.demo.rig import Rig

POSE = [0.0, 0.4, 0.0, 0.6, 0.0, 0.4, 0.0]
PART = 2.0  # kg
ARM = {
    "rate": 250.0,
    "seed": 1,
    "inertia_error": 0.3,
    "load_mass": PART,
    "start_loaded": False,
    "start_position": POSE,
}
TEST_SECONDS = 8.0
WINDOWS = (0, 1, 2, 4, 7, 10, 15, 20, 25)  # s of learning; each ends with a line of progress
DELAY = 0.3  # s until the estimates of a window have come


class _Results(NamedTuple):
    """The model as it was before the part, and the trials in their order."""

    model: Model
    before: Trial
    training: Trial
    after: Trial
    work: pick_and_press.PickAndPress


def main() -> None:
    """Run the demo. It talks only to localhost, on a ROS domain of its own."""
    parser = argparse.ArgumentParser(prog="python -m probdyn_ros.nodes.demo", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo_output"), help="the folder for the results")
    parser.add_argument("--domain", type=int, help="the ROS domain; by default one of 80 to 99")
    arguments = parser.parse_args()
    isolate(None if arguments.domain is None else str(arguments.domain))
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        demonstrate(arguments.out)
    except ProbdynError as error:
        sys.exit(f"probdyn: {error}")
    except KeyboardInterrupt:
        sys.exit("probdyn: interrupted")


def demonstrate(folder: Path) -> None:
    """Track a motion, learn on another, track the first again, pick a part, press, and write the results."""
    require("rclpy", "the demo", "ros-rclpy[fastrtps]")
    for module in ("matplotlib", "jinja2"):
        require(module, "the demo")
    from probdyn_ros.nodes.demo.plot import write_plot
    from probdyn_ros.report.page import write_report

    try:
        (folder / "nodes").mkdir(parents=True, exist_ok=True)
        (folder / "model.npz").unlink(missing_ok=True)  # or the estimator would start from the last demo's
    except OSError as error:
        raise ProbdynError(f"cannot write in {folder}: {error.strerror}; choose another --out") from error
    _say(
        f"A simulated seven-joint arm has inertias {ARM['inertia_error']:.0%} off its URDF, and friction.\n"
        "Starting the simulator, the estimator and the controller."
    )
    learned, before, training, after, work = _run_nodes(folder)
    _show_tracking(before, after)
    _show_work(work)

    write_motion(folder / "learn.csv", training.recording)
    write_motion(folder / "test.csv", after.recording)
    write_plot(folder / "tracking.png", before, training, after, work, PART)
    learned.save(folder / "model.npz")
    write_report(after.recording, learned, folder / "report.html")
    _say("")
    for what, name in (("Plot:", "tracking.png"), ("Report:", "report.html"), ("Model:", "model.npz")):
        _say(f"{what:8}{folder / name}")


def _run_nodes(folder: Path) -> _Results:
    from std_srvs.srv import SetBool, Trigger

    from probdyn_ros.nodes.demo.rig import running

    urdf = str(resource("urdf", "seven_joint.urdf"))
    robot = Robot.from_file(urdf)
    test = random_motion(robot, TEST_SECONDS, seed=101, rate=25, center=POSE)
    nodes = {
        "simulator": {"urdf": urdf, "real_time_factor": 0.0, **ARM},
        "estimator": {"urdf": urdf, "learning": False, "model": str(folder / "model.npz")},
        "controller": {"urdf": urdf, "lock_step": True, "feedforward": "urdf"},
    }
    with running(nodes, folder / "nodes") as rig:
        _say("\n1. Tracking a test motion with the URDF's own feedforward.")
        before = rig.follow(test)

        _say("2. Learning on another motion.")
        _say(f"  {'seconds':>9}{'tracking error':>18}{'torque error':>16}{'in 95 % interval':>19}")
        rig.set_feedforward("learned")
        rig.call(SetBool, "probdyn/set_learning", data=True)
        windows = list(pairwise(WINDOWS))
        motion = random_motion(robot, WINDOWS[-1], seed=1, rate=25, center=POSE)
        training = rig.follow(motion, lambda seconds: _show_progress(rig, windows, seconds))
        _show_progress(rig, windows, np.inf)
        rig.call(SetBool, "probdyn/set_learning", data=False)
        rig.call(Trigger, "probdyn/save")
        learned = Model.load(folder / "model.npz")

        _say("3. Tracking the test motion again, with the learned feedforward.")
        after = rig.follow(test)

        _say("4. Picking up a part, and then pressing, with no word of either to the estimator.")
        # A small motion stays away from the upright pose, in which no joint feels a vertical force.
        cycle = random_motion(robot, pick_and_press.SECONDS, seed=7, size=0.35, rate=25, center=POSE)
        work = pick_and_press.run(rig, cycle, folder / "model.npz")
    return _Results(learned, before, training, after, work)


def _show_progress(rig: "Rig", windows: list[tuple[int, int]], seconds: float) -> None:
    while windows and seconds > windows[0][1] + DELAY:
        begin, end = windows.pop(0)
        part = rig.trial(begin, end)
        _say(
            f"  {f'{begin} to {end}':>9}{1e3 * rms(part.error):13.2f} mrad{rms(part.torque_error):12.2f} N·m"
            f"{part.coverage.mean():19.1%}"
        )


def _show_tracking(before: Trial, after: Trial) -> None:
    def row(name: str, old: float, new: float, coverage: float) -> None:
        _say(f"  {name:8}{1e3 * old:10.2f}{1e3 * new:10.2f}{old / new:13.1f}{coverage:19.1%}")

    _say("\nRMS tracking error on the test motion, at the same gains (mrad)")
    _say(f"  {'joint':8}{'before':>10}{'after':>10}{'times less':>13}{'in 95 % interval':>19}")
    for index, joint in enumerate(after.recording.joints):
        row(joint, before.tracking_error[index], after.tracking_error[index], after.coverage[index])
    row("all", rms(before.error), rms(after.error), after.coverage.mean())


def _show_work(work: pick_and_press.PickAndPress) -> None:
    (begin, end), (times, forces) = work.pressed, work.forces.T
    during = (times > begin) & (times < end)
    felt, flagged = np.median(forces[during]), np.isin(times[during], work.contacts).mean()
    _say(f"\nThe part of {PART:g} kg was weighed at {work.masses[-1, 1]:.2f} kg.")
    _say(
        f"The press of {np.linalg.norm(pick_and_press.FORCE):.0f} N was felt as {felt:.0f} N, "
        f"and flagged for {flagged:.0%} of its {end - begin:.0f} s.\n"
        f"Learning was on, and the model's holding torque moved by {work.torque_change:.2f} N·m."
    )


def _say(text: str) -> None:
    print(text, flush=True)
