"""`probdyn simulate`."""

import argparse

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.outputs import check_outputs, summary_beside
from probdyn_ros.cli.terminal import progress_bar, say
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
    flags.add_urdf(parser, required=True)
    parser.add_argument("--out", required=True, metavar="CSV", help="the recording to write")
    flags.add_config(parser)
    flags.add_topic(parser, efforts=False)
    group = parser.add_argument_group(
        "the simulated arm", "Shares are of each joint's effort limit, if that is plausible."
    )
    flags.add_settings(group, SimulationSettings, only=FLAGS)


def run(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.out], [arguments.motion, arguments.urdf, arguments.config])
    settings = inputs.settings_from(arguments)
    urdf = inputs.urdf_from(arguments)
    source = open_recording(arguments.motion, arguments.topic, settings=settings)
    robot = robot_for(source, urdf, settings)
    simulation = SimulationSettings(
        joints=settings.joints or robot.joints,
        gravity=settings.gravity,
        tool_link=settings.tool_link,
        **flags.given_settings(arguments, SimulationSettings),
    )
    arm = SimulatedArm(urdf, simulation)
    motion = read_motion(arguments.motion, arm.robot, settings, arguments.topic)
    _check_whole(motion, source)
    with progress_bar("simulating") as progress:
        recording = track(arm, motion, progress=progress)
    write_motion(arguments.out, recording)
    with summary_beside(arguments.out):
        say(f"wrote {len(recording.time)} rows, {recording.time[-1]:.1f} s, to {arguments.out}")


def _check_whole(motion: Motion, source: Recording) -> None:
    """Raise if the motion is only a part of its file: rows that are very far apart are dropped as garbled."""
    stamps = [sample.stamp for sample in source.samples()]
    span = (stamps[-1] - stamps[0]) / 1e9
    if span > 1.1 * (followed := motion.time[-1] - motion.time[0]) + 1:
        raise ProbdynError(
            f"the rows of {source.path} span {span:.4g} s, but only {followed:.4g} s make one motion: "
            "give rows at most a few seconds apart, with their time in seconds"
        )
