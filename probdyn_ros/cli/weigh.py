"""`probdyn weigh`."""

import argparse
import json
import logging
from typing import Any

import yaml

from probdyn_ros.analysis.change.vendors import requests
from probdyn_ros.analysis.change.weighing import NAMES, UPPER, Weighing, weigh
from probdyn_ros.analysis.inspection.summary import describe_payload
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.terminal import print_table, progress_bar, say
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.urdf import AS_TENSOR
from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.recordings.joints import check_joints

UNITS = ("kg", *["m"] * 3, *["kg·m²"] * 6)
ADVICE = "`probdyn excite --payload` designs a motion for weighing."

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("recording", help="a CSV file or a ROS bag, with the load held all through it")
    parser.add_argument("--model", required=True, help="the model of the arm without that load")
    parser.add_argument(
        "--link", default="", help="the frame of the result, such as tool0 (default: tool_link)"
    )
    flags.add_urdf(parser, flags.NEWER_URDF_HELP)
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    flags.add_config(parser)
    flags.add_topic(parser)


def run(arguments: argparse.Namespace) -> None:
    """Print each tool's load, and the request that tells its driver of it."""
    model = inputs.model_from(arguments)
    recording = inputs.recording_from(arguments.recording, arguments, model.settings)
    check_joints(recording, model.robot, model.settings, efforts=True)
    with progress_bar("weighing") as progress:
        weighings = weigh(recording.samples(progress), model, arguments.link)
    for hint in weighings[0].hints:
        log.warning("do not rely on this result: %s", hint)
    if arguments.json:
        tools = [_plain(weighing, model.robot) for weighing in weighings]
        print(json.dumps(tools[0] | {"tools": tools}, indent=2))
        return
    for weighing in weighings:
        _print(weighing, model.robot)


def _plain(weighing: Weighing, robot: Robot) -> dict[str, Any]:
    payload, spread = weighing.payload, weighing.std[4:][AS_TENSOR]
    found = describe_payload(payload)
    found |= {"center_std": weighing.std[1:4].tolist(), "inertia_std": spread.tolist()}
    found["unrevealed"] = list(weighing.unrevealed)
    if payload.mass >= 0 and "mass" not in weighing.unrevealed:
        found |= {vendor.key: request for vendor, request in requests(robot, payload)}
    return found


def _print(weighing: Weighing, robot: Robot) -> None:
    payload = weighing.payload
    if "mass" in weighing.unrevealed or not payload.center.any():
        verdict = f"did not reveal the load. {ADVICE}" if "mass" in weighing.unrevealed else "shows no load."
        say(f"The mass on {payload.link} is {payload.mass:.3f} ± {Z_95 * payload.mass_std:.3f} kg (95 %).")
        say(f"The motion {verdict}")
        return
    say(f"The load, in the frame of {payload.link}, with the inertia about its centre:")
    values = [payload.mass, *payload.center, *payload.inertia[UPPER]]
    notes = ["not revealed" if name in weighing.unrevealed else "" for name in NAMES]
    print_table(
        ["", "value", "± (95 %)", "unit", ""],
        zip(NAMES, values, Z_95 * weighing.std, UNITS, notes, strict=True),
    )
    if weighing.unrevealed:
        say(f"The motion did not reveal {', '.join(weighing.unrevealed)}, so those are guesses. {ADVICE}")
    if payload.mass < 0:
        say("The tool carries less than when the model was learned, so no driver can be told this load.")
        return
    for vendor, request in requests(robot, payload):
        text = yaml.safe_dump(request, default_flow_style=True, sort_keys=False, width=1000)
        say(f'To tell the driver, in the frame of its flange, send {vendor.service} "{text.strip()}"')
        say("Add any tool that was on the arm when the model was learned, unless the driver knows it apart.")
