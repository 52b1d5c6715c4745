"""The unannounced case of `../shared/score_cell.py`, with a gripper's joint added to the stream.

The load changes at the instant that the jaws begin their smooth stroke of 0.4 s, so before they show it.
"""

import logging
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "shared"))

import score_cell

FINGERS = {"ur10e": "finger_joint", "panda": "fer_finger_joint1"}  # only the Panda's URDF has its gripper
STROKE = 0.4  # s


def run(arm):
    random, cycle, observe = np.random.default_rng(0), score_cell.cycle, score_cell.observe
    jaws = {"from": 0.04, "to": 0.04, "since": 0.0}

    def phases(*arguments):
        for phase in cycle(*arguments):
            if phase[0] in ("grip", "release"):
                jaws.update({"from": jaws["to"], "to": 0.015 if phase[0] == "grip" else 0.04, "since": 0.0})
            yield phase

    def with_finger(estimator, sample):
        share, jaws["since"] = min(jaws["since"] / STROKE, 1), jaws["since"] + score_cell.STEP
        position = jaws["from"] + (jaws["to"] - jaws["from"]) * share**2 * (3 - 2 * share)
        arrays = map(np.append, sample[2:5], (position + 1e-5 * random.normal(), 0.0, 0.0))
        return observe(estimator, type(sample)(sample.stamp, [*sample.names, FINGERS[arm]], *arrays))

    score_cell.cycle, score_cell.observe = phases, with_finger
    try:
        return score_cell.run(arm, "unannounced", 0, 18)
    finally:
        score_cell.cycle, score_cell.observe = cycle, observe


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    print("       right: lift  release   alarms a cycle  of the time   snags")
    for name in FINGERS:
        print(f"{name:6}", "{:11.0%} {:8.0%} {:16.2f} {:12.1%} {:7.0%}".format(*run(name)))
