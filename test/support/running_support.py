"""A running estimator node, fed in blocks that it can keep up with."""

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from probdyn_ros.nodes.messages import joint_state


class Running:
    def __init__(self, ros, *arguments, kind=JointState, **parameters):
        self.ros, self.process, self.sent = ros, ros.start("estimator", parameters, *arguments), 0
        self.reports = ros.listen(DiagnosticArray, "diagnostics")
        self.means = ros.listen(JointState, "probdyn/torque/mean")
        self.states = ros.publisher(
            kind, "joint_states" if kind is JointState else "dynamic_joint_states", 4000
        )
        self.status()

    def status(self, condition=lambda values: True):
        def values():
            status = self.reports[-1].status[0]
            return {"level": status.level, "message": status.message} | {
                v.key: v.value for v in status.values
            }

        self.reports.clear()
        self.ros.until(lambda: self.reports and condition(values()), "diagnostics")
        return values()

    def send(self, stream, *publishers):
        """Each of the `publishers` is a slice of the joints."""
        for sample in stream:
            for part in publishers or [slice(None)]:
                self.states.publish(joint_state(sample.stamp, *(values[part] for values in sample[1:5])))
                self.sent += 1

    def play(self, stream, *publishers):
        for start in range(0, len(stream), 400):
            self.send(stream[start : start + 400], *publishers)
            values = self.status(
                lambda values: (values["received"], values["backlog"]) == (str(self.sent), "0")
            )
        return values
