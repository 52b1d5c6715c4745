"""`probdyn inspect`."""

import argparse
import json
import math
from typing import Any

from probdyn_ros.analysis.inspection.summary import inspect
from probdyn_ros.cli import flags, inputs
from probdyn_ros.cli.terminal import print_table, say
from probdyn_ros.recordings.motion import read_motion
from probdyn_ros.settings.estimator import Role


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=flags.MODEL_HELP)
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("--motion", help="a motion or recording along which to bound the torque's error")
    flags.add_urdf(parser, flags.NEWER_URDF_HELP)
    flags.add_config(parser)
    flags.add_topic(parser, efforts=False)


def run(arguments: argparse.Namespace) -> None:
    model = inputs.model_from(arguments)
    motion = None
    if arguments.motion:
        motion = read_motion(arguments.motion, model.robot, model.settings, arguments.topic)
    found = inspect(model, motion)
    if arguments.json:
        print(json.dumps(found, indent=2))
    else:
        _print_overview(found)
        _print_identification(found)
        _print_tables(found)


def _print_overview(found: dict[str, Any]) -> None:
    name = found["name"] or "an unnamed arm"
    made, changed = ((found[key] or "an unknown date")[:19].replace("T", " ") for key in ("made", "changed"))
    say(f"A model of {name}, made on {made} and last changed on {changed} (UTC).")
    if found["sources"]:
        say(f"It has learned from {', '.join(found['sources'])}.")
    say(f"Learned from {found['seconds']:.1f} s of data on {len(found['joints'])} joints.")
    for role in Role:
        if names := [name for name, each in found["roles"].items() if each == role]:
            say(f"Joints with the role {role.value}: {', '.join(names)}.")
    if found["proven"]:
        say("It is proven, so controllers may use it.")
    else:
        say(f"It is not proven, so controllers do not get it: {'; '.join(found['doubts'])}.")
    for payload in found["payloads"]:
        say(_payload_line(payload))
    if any(found["sensor_lag"].values()):
        delay, smoothing = (1000 * seconds for seconds in found["sensor_lag"].values())
        say(f"The efforts lag, with a delay of {delay:.0f} ms and a low-pass of {smoothing:.0f} ms.")
    if angle := found["tilt"]["angle"]:
        gravity = ", ".join(f"{value:.2f}" for value in found["tilt"]["gravity"])
        say(f"The base is tilted by {math.degrees(angle):.1f}°, so that gravity is ({gravity}) m/s².")
    else:
        say("The data shows no tilt of the base.")


def _print_identification(found: dict[str, Any]) -> None:
    base, regressor = found["base_parameters"], found["regressor"]
    say(f"Base parameters: {base['count']}, with {base['identified']} independent combinations identified.")
    condition = regressor["condition_number"]
    ending = f", condition number {condition:.3g}" if condition else ""
    say(f"Stacked regressor: rank {regressor['rank']} of {base['count']}{ending}.")
    say(f"Known only from the prior: {', '.join(base['prior_only']) or 'none'}.")
    if base["identified"] < base["count"]:
        say("`probdyn excite --model` designs the motion that would teach the most.")
    if error := found.get("torque_error"):
        say()
        say("The torque's error along the motion, over all joints, in N·m:")
        labels = {"spread": "predicted spread of ‖Δτ‖", "bound": "bound ‖Y‖ ‖θ̃‖"}
        print_table(["", "RMS", "largest"], ([label, *error[key].values()] for key, label in labels.items()))


def _print_tables(found: dict[str, Any]) -> None:
    if found["learned_range"]:
        say()
        say("What was learned, in rad or m, and per second. Beyond it the torque is less sure.")
        print_table(
            ["joint", "least position", "greatest", "least velocity", "greatest"],
            ([joint, *each["position"], *each["velocity"]] for joint, each in found["learned_range"].items()),
        )
    say()
    say("Friction in N·m or N: as Coulomb + viscous · speed, and as learned at three speeds, without load.")
    print_table(
        ["joint", "noise std", "coulomb", "viscous", "slow", "medium", "fast"],
        (
            [joint, found["noise_std"][joint], friction["coulomb"], friction["viscous"], *_curve(friction)]
            for joint, friction in found["friction"].items()
        ),
    )
    say()
    say("Base parameters, about each joint's origin, with the payload:")
    keys = ("mean", "std", "prior_mean", "prior_std", "unit", "combination")
    rows = ([row[key] for key in keys] for row in found["base_parameters"]["parameters"])
    print_table([key.replace("_", " ") for key in keys], rows)


def _payload_line(payload: dict[str, Any]) -> str:
    if not (payload["mass"] or payload["mass_std"]):
        return f"Payload added to {payload['link']}: none since the arm was first learned."
    line = "Payload added to {link}: {mass:.3f} ± {mass_std:.3f} kg".format(**payload)
    if any(payload["center"]):
        line += ", centred at ({:.3f}, {:.3f}, {:.3f}) m".format(*payload["center"])
    return f"{line}."


def _curve(friction: dict[str, Any]) -> list[str]:
    points = zip(friction["mean"], friction["std"], friction["speed"], strict=True)
    return [f"{mean:.3g} ± {std:.2g} at {speed:g}" for mean, std, speed in points]
