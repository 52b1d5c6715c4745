"""Work in contact against MuJoCo, for either controller and for the force sensor."""

from typing import NamedTuple

import numpy as np
from mujoco_support import Scene, taught

from probdyn_ros import Controller, ControllerSettings, Estimator, Sample, Trajectory, export_urdf

CYCLE, SPEED = 0.002, 0.3  # s, m/s


def gains(build):
    """Torque control is softer than the arm's own position servo."""
    return {
        "stiffness": [0.4 * each for each in build.stiffness],
        "damping": [0.6 * each for each in build.damping],
    }


def towards_the_post(scene, seconds=0.8):
    """A line along y, which reaches its speed after 0.2 s and 3 cm."""
    rate = np.linalg.pinv(scene.whole_jacobian)[:, 1] * SPEED
    time, along, speed = [0, 0.2, seconds, seconds + 0.2], [0, 0.1, seconds - 0.1, seconds], [0, 1, 1, 0]
    rates = np.outer(speed, rate), np.zeros((4, len(rate)))
    return Trajectory(scene.robot.joints, time, scene.build.pose + np.outer(along, rate), *rates)


class Log(NamedTuple):
    time: np.ndarray
    force: np.ndarray
    tool: np.ndarray
    faulted: np.ndarray

    def at(self, time):
        return np.searchsorted(self.time, time)

    @property
    def acted(self):
        return self.time[self.faulted][0]


def drive(scene, controller, seconds, efforts=True, each=lambda sample: None):
    """Close the loop of a controller that commands torque."""
    rows, command = [], getattr(scene, "command", scene.data.qfrc_bias.copy())
    for _ in range(round(seconds / scene.period)):
        sample = scene.step(command)
        each(sample)
        effort = sample.effort if efforts else None
        scene.command = command = controller.step(sample.stamp, sample.position, sample.velocity, effort)
        assert command is not None, controller.fault
        rows.append((scene.time, np.linalg.norm(scene.contact_force), scene.tool, bool(controller.fault)))
    return Log(*map(np.array, zip(*rows, strict=True)))


class Felt:
    """The Python controller with an estimator beside it, as the nodes wire them. It looks like a `Core`."""

    def __init__(self, model, motion=None, start=0.0, **settings):
        self.controller = Controller(model.robot, ControllerSettings.from_mapping(settings), CYCLE)
        self.controller.set_model(export_urdf(model))
        self.estimator, self.model = Estimator.from_model(model), model
        self._motion, self._memory = motion, {}
        self.clear_fault, self.follow = self.controller.clear_fault, self.controller.follow
        self._start = round(start * 1e9)

    @property
    def fault(self):
        return self.controller.fault or ""

    def set_reflex(self, **settings):
        self.controller.set_reflex(**{name.removeprefix("reflex_"): x for name, x in settings.items()})

    def declare(self, mass, center):
        self.estimator.set_payload(mass, center)
        self.model = self.estimator.model
        self.controller.set_model(export_urdf(self.model))

    def step(self, stamp, position, velocity, effort):
        controller = self.controller
        self.estimator.update(Sample(stamp, self.model.robot.joints, position, velocity, effort))
        now = self.estimator.interaction()
        controller.contact = now.contact
        if now.contact:
            controller.feel(now.wrench[:3], now.wrench_covariance[:3, :3], now.torque)
        if not controller.enabled:
            controller.step(stamp, position, velocity)
            controller.enable()
            if self._motion:
                controller.follow(self._motion, self._start)
            return effort
        command = controller.step(stamp, position, velocity, effort)
        if request := controller.request():
            torque = self.model.torque(*request.state, self._memory)
            controller.answer(request.stamp, torque.mean, torque.std)
        return command


def picks(scene, seed):
    """Yield moves from rest to rest between random poses, as fast as the speed and effort limits allow."""
    random, robot, here = np.random.default_rng(seed), scene.robot, np.array(scene.build.pose)
    while True:
        there = scene.build.pose + random.uniform(-0.8, 0.8, len(here))
        there = np.clip(there, robot.lower + 0.1, robot.upper - 0.1)
        # A quintic's top speed is 15/8 of its mean.
        shortest = max(15 / 8 * np.max(np.abs(there - here) / robot.velocity_limit), 0.8)
        for seconds in shortest * 1.1 ** np.arange(9):
            move = Trajectory(robot.joints, [0, seconds], [here, there], *np.zeros((2, 2, len(here))))
            states = np.swapaxes([move.sample(time) for time in np.linspace(0, seconds, 20)], 0, 1)
            if (np.abs(taught(scene.build).torque(*states).mean) < 0.75 * robot.effort_limit).all():
                break  # the rest is for the load and the feedback
        yield move
        here = there


def pick_and_place(scene, controller, moves, mass):
    """Grip or drop a load in the rest after each move, just after it has been declared. Ends at a fault."""
    drive(scene, controller, 0.6)
    for number, motion in enumerate(moves, 1):
        controller.follow(motion, scene.stamp)
        drive(scene, controller, motion.time[-1] + 0.05)
        controller.declare(mass * (number % 2), scene.load_center)
        drive(scene, controller, 0.1)
        scene.set_load(mass * (number % 2))
        drive(scene, controller, 0.1)
        if controller.fault:
            return


class Servo:
    """A position-controlled arm. Its integrator hunts within the friction band, as a real one does."""

    def __init__(self, scene: Scene):
        self.scene, self.goal = scene, scene.data.qpos.copy()
        self._last, self._integral = self.goal, np.zeros(len(self.goal))

    def step(self):
        scene, rate, self._last = self.scene, (self.goal - self._last) / self.scene.period, self.goal
        self._integral += 5 * scene.period * (self.goal - scene.data.qpos)
        return scene.step(scene.servo(self.goal + self._integral, rate))


class Admittance:
    """The law of ros2_controllers' admittance_controller with no stiffness, on a position servo."""

    def __init__(self, scene: Scene, sensor, mass=10.0, damping=200.0):
        self.scene, self.servo, self.sensor = scene, Servo(scene), sensor
        self.mass, self.damping = mass, damping
        self.velocity, self.pressing = np.zeros(3), np.zeros(3)

    def run(self, seconds):
        """Return the force that was read and the true one, in the root's axes: (N, 3) each."""
        scene, rows = self.scene, []
        for _ in range(round(seconds / scene.period)):
            rate = np.linalg.pinv(scene.whole_jacobian)[:, :3] @ self.velocity
            self.servo.goal = self.servo.goal + scene.period * rate
            force = self.sensor.sense(self.servo.step())[:3] @ scene.rotation.T
            assert not self.sensor.fault
            self.velocity += scene.period * (force + self.pressing - self.damping * self.velocity) / self.mass
            rows.append((force, scene.contact_force + scene.hand))
        return np.swapaxes(rows, 0, 1)
