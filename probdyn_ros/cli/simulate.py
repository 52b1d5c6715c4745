"""`probdyn simulate`."""

import argparse
from collections import deque

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli import common
from probdyn_ros.cli.tables import say
from probdyn_ros.recordings.joints import robot_for
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.recordings.reading import open_recording
from probdyn_ros.recordings.recording import Recording
from probdyn_ros.recordings.writing import write_motion
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.signals.sample import Motion
from probdyn_ros.simulation.arm import SimulatedArm
from probdyn_ros.simulation.tracking import track

FLAGS = (
    "rate",
    "seed",
    "inertia_error",
    "friction",
    "damping",
    "load_mass",
    "position_noise",
    "velocity_noise",
    "effort_noise",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("motion", metavar="MOTION", help="the motion to track, such as one from `excite`")
    common.add_urdf(parser)
    parser.add_argument("--out", required=True, metavar="CSV", help="the recording to write")
    common.add_config(parser)
    common.add_topic(parser, efforts=False)
    group = parser.add_argument_group(
        "the simulated arm", "Shares are of each joint's effort limit, if that is plausible."
    )
    for item in SimulationSettings.declarations():
        if item.name in FLAGS:
            text = f"{item.description} Default: {item.default:g} {item.unit}".rstrip()
            flag = "--" + item.name.replace("_", "-")
            group.add_argument(flag, type=item.kind, default=item.default, metavar="X", help=text)


def run(arguments: argparse.Namespace) -> None:
    common.check_outputs([arguments.out], [arguments.motion, arguments.urdf, arguments.config])
    settings = common.settings_from(arguments)
    urdf = common.urdf_from(arguments)
    source = open_recording(arguments.motion, arguments.topic, settings=settings)
    simulation = SimulationSettings(
        joints=settings.joints or robot_for(source, urdf, settings).joints,
        gravity=settings.gravity,
        tool_link=settings.tool_link,
        **{name: getattr(arguments, name) for name in FLAGS},
    )
    arm = SimulatedArm(urdf, simulation)
    motion = read_motion(arguments.motion, arm.robot, settings, arguments.topic)
    _check_whole(motion, next(source.samples()).stamp, source)
    with common.progress_bar("simulating") as progress:
        recording = track(arm, motion, progress=progress)
    write_motion(arguments.out, recording)
    say(f"wrote {len(recording.time)} rows, {recording.time[-1]:.1f} s, to {arguments.out}")


def _check_whole(motion: Motion, start: int, source: Recording) -> None:
    """The stream guard takes rows that are very far apart for garbled, or for a clock that was set."""
    span = (deque(source.samples(), maxlen=1)[0].stamp - start) / 1e9
    if span > 1.1 * (followed := motion.time[-1] - motion.time[0]) + 1:
        raise ProbdynError(
            f"the rows of {source.path} span {span:.4g} s, but only {followed:.4g} s make one motion: "
            "give rows at most a few seconds apart, with their time in seconds"
        )
