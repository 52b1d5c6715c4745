"""The estimator node's entry in `/diagnostics`."""

import math
import re
import time
from collections import Counter
from collections.abc import Sequence

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.estimator.estimator import Estimator
from probdyn_ros.estimator.gate import Standing
from probdyn_ros.estimator.holding import COMMISSIONING
from probdyn_ros.estimator.store import ModelStore
from probdyn_ros.nodes.common import WARNING_PERIOD, BaseNode
from probdyn_ros.nodes.estimator.intake import Intake
from probdyn_ros.nodes.estimator.worker import Worker
from probdyn_ros.signals.stream import StreamGuard

SILENT_AFTER = 2.0  # s
ENOUGH_TO_JUDGE = 100  # samples


class Diagnostics:
    """Sums up the node's state. The level is WARN if the user should look, and ERROR if saving fails."""

    def __init__(self, node: BaseNode, intake: Intake, store: ModelStore | None, worker: Worker) -> None:
        self._node, self._intake, self._store, self._worker = node, intake, store, worker
        self._accepted = 0
        self._logged: set[str] = set()
        self._dropped: Counter[str] = Counter()

    def status(self, estimator: Estimator | None, obstacle: str, others: Sequence[str]) -> DiagnosticStatus:
        """Return the status, with `others` among its warnings. An `obstacle` keeps samples from use."""
        intake, now = self._intake, time.monotonic()
        values = {"state": "waiting", "received": str(intake.received), "backlog": str(len(intake.backlog))}
        values["dropped under overload"] = str(intake.dropped)
        if intake.pairing:
            values["without a paired effort"] = str(intake.pairing.unpaired)
        values["learner restarts"] = str(self._worker.restarts)
        warnings = [obstacle] if obstacle else []
        warnings += self._worker.warnings()
        if now - intake.heard_at > SILENT_AFTER:
            warnings.append(f"no joint states on {intake.topic}")
        if now - intake.dropped_at < WARNING_PERIOD:
            warnings.append("overloaded: dropping the oldest joint states")
        if estimator:
            warnings += self._log_new([*self._describe(estimator, values), *others])
        errors = []
        if self._store:
            values.update({"model file": str(self._store.path), "saves": str(self._store.saves)})
            errors = [f"not saving: {self._store.problem}"] if self._store.problem else []
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR if errors else level,
            name=f"{self._node.get_fully_qualified_name()}: dynamics",
            message="; ".join(errors + warnings) or values["state"],
            hardware_id=intake.topic,
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _log_new(self, warnings: list[str]) -> list[str]:
        """Log each warning as it appears, and not again when only its figures change."""
        kinds = {re.sub(r"[-+.\d]+", "", warning): warning for warning in warnings}
        for kind in kinds.keys() - self._logged:
            self._node.warn(kinds[kind], kind)
        self._logged = set(kinds)
        return warnings

    def _describe(self, estimator: Estimator, values: dict[str, str]) -> list[str]:
        """Add the estimator's figures to `values`, and return what is wrong."""
        health, model = estimator.health(), estimator.model
        (payload, *others), joints = model.payloads, model.robot.joints
        values["state"] = health.state
        values["proven"] = f"no: {'; '.join(health.doubts)}" if health.doubts else "yes"
        values["serving"] = _serving(estimator)
        values["rate (Hz)"] = f"{health.rate:.1f}"
        values["accepted"] = str(health.accepted)
        values["learned (s)"] = f"{model.seconds:.1f}"
        values["base tilt (degrees)"] = f"{math.degrees(model.tilt):.1f}"
        values["payload (kg)"] = f"{payload.mass:.3f}"
        values["payload std (kg)"] = f"{payload.mass_std:.3f}"
        values.update({f"payload (kg): {other.link}": f"{other.mass:.3f}" for other in others})
        values.update({f"role: {name}": role.value for name, role in model.roles.items()})
        for direction, force in zip(("best", "worst"), health.felt_force, strict=True):
            values[f"force felt, {direction} direction (N)"] = f"{force:.1f}"
        for fate, counts in (("rejected", estimator.guard.dropped), ("handled", estimator.guard.handled)):
            values.update({f"{fate}: {cause}": str(count) for cause, count in counts.items()})
        for figure, row in (
            ("coverage", health.coverage),
            ("interval scale", health.interval_scale),
            ("error", health.error),
            ("friction over baseline", health.friction),
            ("holding torque moved (N·m)", health.holding_torque),
        ):
            values.update({f"{figure}: {joint}": f"{x:.3f}" for joint, x in zip(joints, row, strict=True)})

        warnings = [*health.hints, *health.warnings]
        if health.doubts and not health.hints and (model.mistakes or model.moving_seconds >= COMMISSIONING):
            warnings.append(f"controllers get {values['serving']}, since {'; '.join(health.doubts)}")
        if health.dead:
            warnings.append(f"no usable effort from {', '.join(health.dead)}")
        return warnings + self._stream_faults(estimator.guard)

    def _stream_faults(self, guard: StreamGuard) -> list[str]:
        accepted, dropped = guard.accepted - self._accepted, guard.dropped - self._dropped
        self._accepted, self._dropped = guard.accepted, guard.dropped.copy()
        if self._intake.received - len(self._intake.backlog) > ENOUGH_TO_JUDGE:
            try:
                guard.check_effort()
            except ProbdynError as error:
                return [str(error)]
        if dropped.total() > max(accepted, 5):
            return [f"most joint states are rejected: {dropped.most_common(1)[0][0]}"]
        return []


def _serving(estimator: Estimator) -> str:
    if estimator.served.standing == Standing.UNPROVEN:
        return "the URDF"
    return "the model" if estimator.model.proven else "the last proven model"
