"""The report's pictures."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from matplotlib.axes import Axes

from probdyn_ros.inference.gaussian import Z_95
from probdyn_ros.report.drawing import SMALL, WIDE, Canvas, draw_interval
from probdyn_ros.report.rendering import COLOURS
from probdyn_ros.report.review import PROMISED, Review


class Plots(Canvas):
    """Each method draws one picture, of one joint where it takes an index."""

    def __init__(self, review: Review) -> None:
        self._review, self._trace = review, review.trace

    def torque(self, joint: int) -> str:
        """Measured and predicted effort over time."""
        trace = self._trace
        mean = trace.mean[:, joint]
        with self._over_time(f"effort ({self._unit(joint)})") as axes:
            draw_interval(axes, trace.time, mean, trace.std[:, joint])
            axes.plot(trace.time, trace.urdf_torque[:, joint], color=COLOURS["urdf"], linewidth=0.8)
            axes.plot(trace.time, trace.effort[:, joint], color=COLOURS["measured"], linewidth=0.6)
            axes.plot(trace.time, mean, color=COLOURS["model"])
        return self.url

    def error(self, joint: int) -> str:
        """What the model and the URDF leave unexplained, and what the model expects to."""
        trace = self._trace
        effort = trace.effort[:, joint]
        with self._over_time(f"error ({self._unit(joint)})") as axes:
            draw_interval(axes, trace.time, 0.0, trace.std[:, joint])
            axes.plot(trace.time, effort - trace.urdf_torque[:, joint], color=COLOURS["urdf"], linewidth=0.6)
            axes.plot(trace.time, effort - trace.mean[:, joint], color=COLOURS["model"], linewidth=0.6)
        return self.url

    def coverage(self, joint: int) -> str:
        """The share of efforts that intervals of each size hold, against the share that they promise."""
        with self.axes(SMALL, "promised (%)", "held (%)") as axes:
            axes.plot([0, 100], [0, 100], color=COLOURS["measured"], linestyle=":")
            promised, held = [0, *100 * PROMISED], [0, *100 * self._review.judged.held[:, joint]]
            axes.plot(promised, held, color=COLOURS["model"], marker="o", markersize=2.5)
            axes.set(xlim=(0, 102), ylim=(0, 102))
        return self.url

    def friction(self, joint: int) -> str:
        """Steady sliding friction, over the speeds that the recording reaches."""
        model, robot = self._review.model, self._review.model.robot
        speed = max(self._review.top_speed[joint], 0.1) * np.sinh(np.linspace(-4, 4, 120)) / np.sinh(4)
        friction = model.friction(np.outer(speed, np.eye(len(robot.joints))[joint]))
        mean = friction.mean[:, joint]
        in_urdf = robot.friction[joint] * np.sign(speed) + robot.damping[joint] * speed
        per_second = "m/s" if robot.prismatic[joint] else "rad/s"
        with self.axes(SMALL, f"velocity ({per_second})", f"friction ({self._unit(joint)})") as axes:
            draw_interval(axes, speed, mean, friction.std[:, joint])
            axes.plot(speed, in_urdf, color=COLOURS["urdf"])
            axes.plot(speed, mean, color=COLOURS["model"], linewidth=1.3)
        return self.url

    def payload(self) -> str:
        """The payload's mass as the running estimator sees it."""
        trace = self._trace
        with self._over_time("payload (kg)", (2 * WIDE[0], WIDE[1])) as axes:
            draw_interval(axes, trace.time, trace.mass, trace.mass_std)
            axes.plot(trace.time, trace.mass, color=COLOURS["model"], linewidth=1.3)
            margin = max(0.25 * np.ptp(trace.mass), 2 * Z_95 * np.median(trace.mass_std), 0.25)
            axes.set_ylim(trace.mass.min() - margin, trace.mass.max() + margin)
        return self.url

    def _unit(self, joint: int) -> str:
        return "N" if self._review.model.robot.prismatic[joint] else "N·m"

    @contextmanager
    def _over_time(self, label: str, size: tuple[float, float] = WIDE) -> Iterator[Axes]:
        with self.axes(size, "time (s)", label) as axes:
            thinnest = self._review.seconds / 400
            spans = [(start, max(end - start, thinnest)) for start, end in self._review.contacts]
            whole_height = axes.get_xaxis_transform()
            axes.broken_barh(spans, (0, 1), transform=whole_height, color=COLOURS["contact"], linewidth=0)
            yield axes
            axes.set_xlim(0, max(self._review.seconds, 1e-3))
