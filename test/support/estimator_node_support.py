"""A started estimator node, and the test's side of its topics."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from probdyn_ros.nodes.messages import joint_state

WINDOW = 250  # samples that may wait for their predictions


def message(sample):
    return joint_state(sample.stamp, sample.names, sample.position, sample.velocity, sample.effort)


class Estimating:
    """A started node, fed no faster than it answers, so that a loaded machine loses nothing."""

    def __init__(self, ros, qos=1000, **parameters):
        self.ros = ros
        self.process = ros.start("estimator", parameters)
        self.means = ros.listen(JointState, "probdyn/torque/mean")
        self.reports = ros.listen(DiagnosticArray, "diagnostics")
        self.states = ros.publisher(JointState, "joint_states", qos)
        self.sent = 0

    def status(self, condition=lambda values: True):
        """Wait for a new report that meets the condition, and return its values."""
        self.reports.clear()

        def values():
            status = self.reports[-1].status[0]
            return {"level": status.level, "message": status.message} | {
                v.key: v.value for v in status.values
            }

        self.ros.until(lambda: self.reports and condition(values()), "diagnostics")
        return values()

    def play(self, stream, publish=None):
        if not self.sent:
            self.status()  # by now the node has matched all of this test's topics
        for sample in stream:
            self.ros.until(lambda: self.sent - len(self.means) < WINDOW, "predictions")
            (publish or (lambda sample: self.states.publish(message(sample))))(sample)
            self.sent += 1

    def finish(self):
        """Stop the node, which then publishes what it still holds."""
        self.status(lambda values: values["received"] == str(self.sent))
        assert self.process.stop() == 0
        self.ros.until(lambda: len(self.means) >= self.sent - 5, "the last predictions")
        self.ros.spin(0.1)
        assert "Traceback" not in self.process.output


def efforts(messages):
    return np.array([message.effort for message in messages])
