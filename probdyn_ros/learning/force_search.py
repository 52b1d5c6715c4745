"""Finding a steady force in the first training, by a search for change points in the regression.

A young model cannot tell such a force from the arm, and takes its end for a contact. But in hindsight, a free
arm and a force at the tool over some span explain the efforts far better than any arm alone.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from probdyn_ros.base.arrays import Array
from probdyn_ros.dynamics import prior
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.inference.regression import inverse_root
from probdyn_ros.learning.evidence import Evidence
from probdyn_ros.learning.segments import Segment
from probdyn_ros.learning.tuning import TUNING

STRIDE = 5  # states for each row; two such rows are then averaged
DECISIVE = 10.0  # log evidence


class Block(NamedTuple):
    """A segment's `start` and `end`, and its rows [Y, Jᵀ, τ] (K, n, p + 7), zero without an effort."""

    start: float
    end: float
    table: Array


class ForceSearch:
    """Keeps a thinned record of the first motion that is learned, with and without contact."""

    def __init__(self, regressor: Regressor) -> None:
        self._regressor = regressor
        self._memory: Memory = {}
        self._blocks: list[Block] = []
        self._due = TUNING.warm_up

    def add(self, segment: Segment) -> bool:
        """Take the next segment, and return whether a search is due."""
        regressor, robot = self._regressor, self._regressor.robot
        if self._seconds >= TUNING.young_until or not segment.moves(robot.unit):
            return False
        thinned = Segment(*(field[::STRIDE] for field in segment))
        rows = thinned.rows(regressor, self._memory)
        at_tool = [robot.frame_jacobian(position, regressor.mount.frame).T for position in thinned.position]
        effort = (thinned.measured - thinned.load_torque(regressor, rows))[..., None]
        table = np.where(np.isnan(effort), 0, np.concatenate([rows, at_tool, effort], axis=2))
        pairs = np.add.reduceat(table, np.arange(0, len(table), 2)) / 2
        self._blocks.append(Block(segment.time[0], segment.time[-1], pairs))
        if self._seconds < self._due:
            return False
        self._due *= TUNING.opening_growth
        return True

    def find(self, evidence: Evidence) -> tuple[float, float] | None:
        """Return the times from and to which a force has acted, if that is clear, and forget that span."""
        if self._seconds < TUNING.warm_up or not (span := self._search(evidence)):
            return None
        start, end = (
            self._blocks[span[0]].start - TUNING.segment / 2,
            self._blocks[span[1] - 1].end + TUNING.segment / 2,
        )
        found = [block for block in self._blocks if block.end > start and block.start < end]
        self._blocks = [block for block in self._blocks if not (block.end > start and block.start < end)]
        self._due = max(self._seconds * TUNING.opening_growth, TUNING.warm_up)
        return float(found[0].start), float(found[-1].end)

    @property
    def _seconds(self) -> float:
        return len(self._blocks) * TUNING.segment

    def _search(self, evidence: Evidence) -> tuple[int, int] | None:
        tool, size, count = self._regressor.mount, len(evidence.structure.mean), len(self._blocks)
        table = (
            np.concatenate([block.table for block in self._blocks]) / np.sqrt(evidence.row_variance)[:, None]
        )
        joints, table = table.shape[1], table.reshape(-1, size + 7)
        edges = joints * np.cumsum([0, *(len(block.table) for block in self._blocks)])
        # URDFs omit grippers, so only its inertia may tell a heavier tool from a downward force.
        std = evidence.structure.std.copy()
        std[tool.columns] += np.linalg.norm(tool.unknown, axis=1)
        rows = table[:, :size] * std
        forces = table[:, size:-1] * tool.usual_force * np.repeat([1, prior.LEAST_RADIUS], 3)
        whiten = inverse_root(rows.T @ rows + np.eye(size))

        def unexplained(values: Array) -> Array:
            return values - rows @ (whiten.T @ (whiten @ (values @ rows)))

        # With θ integrated out, each span is a regression on six columns, from running sums.
        residual = unexplained(table[:, -1] - table[:, :size] @ evidence.structure.mean)
        others = np.column_stack([forces, residual, rows])
        sums = np.cumsum([forces[a:b].T @ others[a:b] for a, b in pairwise([0, *edges])], axis=0)
        shared = (sums[..., 7:] @ whiten.T).reshape(-1, size)
        cross = (shared @ shared.T).reshape(count + 1, 6, count + 1, 6).swapaxes(1, 2)
        firsts, lasts = np.triu_indices(count + 1, 1)
        spans = sums[lasts, :, :7] - sums[firsts, :, :7]
        overlap = cross[lasts, lasts] + cross[firsts, firsts] - cross[firsts, lasts] - cross[lasts, firsts]
        precision, pull = spans[..., :6] - overlap + np.eye(6), spans[..., 6]
        wrenches = np.linalg.solve(precision, pull[..., None])[..., 0]
        evidences = (np.sum(wrenches * pull, axis=1) - np.linalg.slogdet(precision)[1]) / 2

        def misfit(span: int) -> Array:
            torque, inside = np.zeros(len(rows)), slice(edges[firsts[span]], edges[lasts[span]])
            torque[inside] = forces[inside] @ wrenches[span]
            return np.log(np.square(residual - unexplained(torque)).reshape(-1, joints).sum(axis=0) + 1e-12)

        # A force all the way through cannot be told from a mistake in the settings, so it is the one to beat.
        best, throughout = int(evidences.argmax()), count - 1
        gain = float(np.exp(np.mean(misfit(throughout) - misfit(best))))
        # A force until some time looks much like the opposite one from then on, which would be real work.
        rival = evidences[(firsts > 0) & (lasts == count)].max() if firsts[best] == 0 else 0.0
        is_clear = gain > TUNING.opening_gain and (evidences[best] - rival) * gain > DECISIVE
        return (int(firsts[best]), int(lasts[best])) if is_clear else None
