"""The fastest joint, over its speed limit, after the commands suddenly come late.

Run it after `make test-realtime`, with PROBDYN_REALTIME=build/realtime.
"""

import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test" / "support"))

from fault_support import Case, following, new_arm, suffer, swing
from realtime_support import GAINS, TRUTH, Core, learned

DELAYS = (0.02, 0.04, 0.08, 0.12, 0.2)  # s
BRISK, SLOW = (0.3, 0.6, 0.9), (0.0, 1.2)  # s into a swing of 1.5 s


def fastest(case: Case, real_time: bool) -> float:
    """Return the largest share of a speed limit."""
    arm = new_arm(**TRUTH) if real_time else new_arm()
    controller = (
        Core(learned(), swing(arm, case.travel).sample, **GAINS) if real_time else following(arm, case)
    )
    return float((suffer(case, arm, controller.step, case.onset + 0.9) / arm.robot.velocity_limit).max())


def main() -> None:
    """Print the worst case for each delay."""
    print("controller, efforts, onsets:", *DELAYS)
    for real_time, (effort, onsets) in itertools.product(
        (True, False), ((True, BRISK + SLOW), (False, BRISK), (False, SLOW))
    ):
        worst = (
            max(fastest(Case((), late=late, onset=onset, effort=effort), real_time) for onset in onsets)
            for late in DELAYS
        )
        print(
            "C++" if real_time else "Python", effort, onsets, *(f"{share:.2f}" for share in worst), flush=True
        )


if __name__ == "__main__":
    main()
