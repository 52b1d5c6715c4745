"""`probdyn compare`."""

import argparse
import json
from pathlib import Path
from typing import Any

from probdyn_ros.analysis.change.comparison import Comparison, Difference, compare
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.cli.outputs import check_outputs, summary_beside
from probdyn_ros.cli.terminal import print_table, say
from probdyn_ros.estimator.model import Model
from probdyn_ros.report.trend import NOTHING, write_trend


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    parser.add_argument("first", metavar="MODEL", help="the model to compare with")
    parser.add_argument("later", metavar="LATER", nargs="+", help="later models of that arm, in order")
    parser.add_argument("--json", action="store_true", help="print everything as JSON")
    parser.add_argument("--out", metavar="HTML", help="where to write a page with the trend")


def run(arguments: argparse.Namespace) -> None:
    """Print what has changed between the first model and the last."""
    check_outputs([arguments.out], [arguments.first, *arguments.later])
    first = Model.load(arguments.first)
    labels, comparisons = [_label(arguments.first, first)], []
    for path in arguments.later:
        model = Model.load(path)
        try:
            comparisons.append(compare(first, model))
        except ProbdynError as error:
            raise ProbdynError(f"cannot compare {arguments.first} with {path}: {error}") from error
        labels.append(_label(path, model))
    if arguments.out:
        write_trend(labels, comparisons, arguments.out)
    with summary_beside(arguments.out):
        if arguments.json:
            trend = [_plain(each) for each in comparisons]
            print(json.dumps({"models": labels, **trend[-1], "trend": trend}, indent=2))
        else:
            _print(comparisons[-1], labels[0], labels[-1])


def _label(path: str, model: Model) -> dict[str, Any]:
    return {"file": Path(path).name, "name": model.settings.arm_name, **model.provenance.plain()}


def _plain(found: Comparison) -> dict[str, Any]:
    def entries(names: Any, key: str, difference: Difference, start: float = 0.0) -> dict[str, Any]:
        return {
            name: {key: start + float(value), "std": float(std), "changed": bool(changed)}
            for name, value, std, changed in zip(names, *difference, strict=True)
        }

    joints, tools = found.model.robot.joints, [tool.link for tool in found.model.regressor.tools]
    return {
        "friction": entries(joints, "ratio", found.friction, 1.0),
        "zero": entries(joints, "shift", found.zero),
        "gravity": entries(joints, "difference", found.gravity),
        "payload": entries(tools, "mass", found.payload),
        "findings": list(found.findings()),
    }


def _print(found: Comparison, first: dict[str, Any], last: dict[str, Any]) -> None:
    def title(label: dict[str, Any]) -> str:
        return label["file"] + (f" of {label['changed'][:10]}" if label["changed"] else "")

    def cells(difference: Difference, start: float = 0.0) -> list[str]:
        marks = [" *" if changed else "" for changed in difference.changed]
        parts = zip(difference.value, difference.std, marks, strict=True)
        return [f"{start + value:.3g} ± {std:.2g}{mark}" for value, std, mark in parts]

    say(f"From {title(first)} to {title(last)}. Each ± is one std, and * marks a change.")
    columns = cells(found.friction, 1.0), cells(found.zero), cells(found.gravity)
    header = ["joint", "friction ratio", "zero shift (N·m)", "gravity difference (N·m)"]
    print_table(header, zip(found.model.robot.joints, *columns, strict=True))
    for tool, cell in zip(found.model.regressor.tools, cells(found.payload), strict=True):
        say(f"Mass added to {tool.link} (kg): {cell}")
    for finding in list(found.findings()) or [NOTHING]:
        say(finding)
