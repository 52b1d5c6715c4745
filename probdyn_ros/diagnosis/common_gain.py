"""One factor between all the efforts and the URDF's torque.

Each link's mass is wrong in its own way, so over an arm the errors partly cancel, and the joints disagree. A
load shows most at the wrist. But a wrong torque constant shows alike at every joint.
"""

from collections.abc import Sequence

import numpy as np

from probdyn_ros.diagnosis.evidence import Fit, Record
from probdyn_ros.dynamics.tool import Tool

LIKELY_GAINS = (0.65, 1.4)  # what links that are each 30 % off may do to a whole arm
FEWEST_JOINTS = 3
ALIKE = 1.3  # the most that one joint's own gain may be over another's
SMALL = 0.1  # of the largest torque; a joint with less has less say, and with half of it none


def unlikely_gain(record: Record, fit: Fit, tools: Sequence[Tool]) -> float | None:
    """Return the efforts' gain, if the joints agree on an unlikely one."""
    robot, least = record.robot, SMALL * record.size.max()
    own = fit.gain[fit.clear & (record.size > least / 2)]
    if record.trust < 1 or fit.clear.sum() < FEWEST_JOINTS or len(own) < 2 or own.max() > ALIKE * own.min():
        return None
    rows = robot.regressor(record.position, record.velocity, record.acceleration)
    loads = [rows[..., tool.columns][..., :4] for tool in tools]
    tables = record.tables(np.dstack([record.torque, *loads]))
    stack = np.concatenate([table / (size + least) for table, size in zip(tables, record.size, strict=True)])
    # On some motions a load trades off against the gain, so the gain must be unlikely with one and without.
    gains = [float(np.linalg.lstsq(stack[:, :end], stack[:, -1], rcond=1e-4)[0][0]) for end in (1, -1)]
    if min(gains) > LIKELY_GAINS[1]:
        return gains[0]
    return gains[0] if 0 < max(gains) < LIKELY_GAINS[0] else None
