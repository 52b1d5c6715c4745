"""Which joints' efforts an estimator uses."""

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.diagnosis.evidence import Record, shows_dynamics
from probdyn_ros.estimator.model import Model
from probdyn_ros.signals.smoother import Frame
from probdyn_ros.signals.stream import Row


class UsableEfforts:
    """A rail's or a lift's effort is `withheld` (n,) until it has shown the force that the arm needs there.

    A self-locking or counterweighted drive never does, and the arm would be learned as weightless from it.
    """

    def __init__(self, model: Model) -> None:
        self._robot, self._tools = model.robot.copy(), model.regressor.tools
        self._judged: Array | None = None
        self._withhold(
            np.isin(model.robot.joints, list(model.regressor.roles.carriers)) & ~model.learned_from
        )

    def judge(self, record: Array | None) -> None:
        """Take the diagnosis's record of the stream as it came."""
        if self._joints and record is not self._judged and record is not None:
            self._judged = record
            self._withhold(self.withheld & ~shows_dynamics(Record.of(self._robot, record), self._tools))

    def row(self, row: Row) -> Row:
        """Return a row without the efforts that are withheld."""
        if not self._joints:
            return row
        effort = list(row.effort)
        for joint in self._joints:
            effort[joint] = np.nan
        return row._replace(effort=effort)

    def frame(self, frame: Frame) -> Frame:
        """The same for a frame."""
        return frame._replace(effort=np.where(self.withheld, np.nan, frame.effort)) if self._joints else frame

    def _withhold(self, withheld: Array) -> None:
        self.withheld, self._joints = withheld, np.flatnonzero(withheld).tolist()
