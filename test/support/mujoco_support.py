"""An arm in MuJoCo, heavier than its URDF and with friction, a ball at its tool, a table and a post."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pytest
from cell_support import SEVEN

from probdyn_ros import Robot, Sample, fit, random_motion

mujoco = pytest.importorskip("mujoco")

POSE = np.array([0, 0.7, 0, 1.2, 0, 1.2, 0])
PERIOD, TIMESTEP, RADIUS = 0.004, 0.001, 0.03
DAMPING = np.array([60, 60, 25, 25, 4, 4, 1.5])


class Build(NamedTuple):
    """The ball is `reach` m along the z of the last link. The gains are those of its position servo."""

    urdf: str
    pose: tuple
    reach: float
    coulomb: tuple
    viscous: tuple
    rotor: tuple | float
    noise: tuple | float
    stiffness: tuple
    damping: tuple


FRICTION = (1.5, 1.5, 1.0, 1.0, 0.3, 0.3, 0.15)
SERVO = (2000, 2000, 1000, 1000, 200, 200, 50), tuple(DAMPING)
SENSORED = Build(SEVEN, tuple(POSE), 0.05, FRICTION, FRICTION, 0.05, 0.05, *SERVO)


def geared(recordings):
    """A UR10e, with the friction, the rotors and the noise that are learned from its real recording."""
    urdf = (recordings / "ur10e" / "robot.urdf").read_text()
    return Build(
        re.sub(r"<(visual|collision)\b.*?</\1>", "", urdf, flags=re.S),
        pose=(0, -1.2, 1.6, -1.97, -1.57, 0),
        reach=0.0,
        coulomb=(15, 12, 5, 2.7, 3.3, 2.5),
        viscous=(24, 19, 9, 3.6, 2.3, 3.1),
        rotor=(6.3, 7.3, 2.1, 0.47, 0.52, 0.43),
        noise=(2.7, 3.1, 1.3, 0.35, 0.48, 0.35),
        stiffness=(20000, 24000, 8000, 1000, 1000, 800),
        damping=(700, 850, 280, 35, 35, 28),
    )


@pytest.fixture(params=["sensored", "geared"])
def build(request):
    return SENSORED if request.param == "sensored" else geared(request.getfixturevalue("recordings"))


class Scene:
    """In the first pose, the table is `gap` m under the ball, and the post is `post` m away along y.

    A `soft` post is a spring of that many N/m, since MuJoCo's contacts are no springs.
    """

    def __init__(self, gap=None, seed=0, build=SENSORED, period=PERIOD, post=None, soft=None):
        self.robot, self.random, self.stamp = Robot(build.urdf), np.random.default_rng(seed), 10**9
        self.build, self.period, self.hand = build, period, np.zeros(3)
        spec = mujoco.MjSpec.from_string(build.urdf)
        spec.option.timestep, spec.option.integrator = TIMESTEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.noslip_iterations = 0 if build is SENSORED else 10  # so that gears really stick
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
        self._link, kinds, rough = self.robot.links[-1], mujoco.mjtGeom, {"friction": [0.3, 0, 0]}
        spec.body(self._link).add_geom(
            name="ball", size=[RADIUS, 0, 0], pos=[0, 0, build.reach], mass=0, **rough
        )
        spec.worldbody.add_geom(
            name="table", type=kinds.mjGEOM_PLANE, size=[1, 1, 0.1], pos=[0, 0, -5], **rough
        )
        self.model = spec.compile()
        self._start()
        self._spring, self._soft = np.zeros(3), soft and (soft, self.tool[1] + post)
        if post is not None and not soft:
            place = self.tool + np.array([0, post + RADIUS + 0.1, 0])
            spec.worldbody.add_geom(type=kinds.mjGEOM_CYLINDER, size=[0.1, 1, 0], pos=place, **rough)
        if gap is not None:
            spec.geom("table").pos = [0, 0, self.tool[2] - RADIUS - gap]
        self.model = spec.compile()
        self._start()

    def _start(self):
        model, build = self.model, self.build
        model.body_mass[:] *= 1.15
        model.body_inertia[:] *= 1.15
        model.dof_frictionloss[:], model.dof_damping[:] = build.coulomb, build.viscous
        model.dof_armature[:] = build.rotor
        self.data = mujoco.MjData(model)
        mujoco.mj_setConst(model, self.data)
        self.data.qpos[:] = build.pose
        mujoco.mj_forward(model, self.data)
        self._bare_mass = float(model.body(self._link).mass[0])

    @property
    def time(self):
        return self.data.time

    @property
    def tool(self):
        return self.data.geom("ball").xpos.copy()

    @property
    def jacobian(self):
        return self.whole_jacobian[:3]

    @property
    def whole_jacobian(self):
        found = np.zeros((6, self.model.nv))
        mujoco.mj_jacGeom(self.model, self.data, found[:3], found[3:], self.model.geom("ball").id)
        return found

    @property
    def rotation(self):
        """From the last link's axes to the root's."""
        return self.data.body(self._link).xmat.reshape(3, 3)

    @property
    def contact_force(self):
        """What the table or the post puts on the ball."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return self.data.body(self._link).cfrc_ext[3:] + self._spring

    @property
    def load_center(self):
        """The last link's own centre, in its frame."""
        return self.model.body(self._link).ipos.copy()

    def set_load(self, mass):
        """Add a point mass at `load_center`."""
        self.model.body(self._link).mass[:] = self._bare_mass + mass

    def servo(self, position, velocity):
        build, data = self.build, self.data
        return (
            data.qfrc_bias + build.stiffness * (position - data.qpos) + build.damping * (velocity - data.qvel)
        )

    def step(self, torque, hand=None):
        """Apply a torque for a period, and return the sample of its middle. `hand` pulls on the ball."""
        before = self.data.qpos.copy(), self.data.qvel.copy()
        self.hand = self.hand if hand is None else np.array(hand)
        if self._soft:
            self._spring[1] = -self._soft[0] * max(self.tool[1] - self._soft[1], 0)
        pull = self.hand + self._spring
        self.data.qfrc_applied[:] = torque + (pull @ self.jacobian if pull.any() else 0)
        mujoco.mj_step(self.model, self.data, round(self.period / TIMESTEP))
        self.stamp += round(self.period * 1e9)
        position, velocity = (np.array(before) + np.array([self.data.qpos, self.data.qvel])) / 2
        noise = self.random.normal(size=(3, len(position)))
        noisy = position + 1e-5 * noise[0], velocity + 1e-3 * noise[1], torque + self.build.noise * noise[2]
        return Sample(self.stamp, self.robot.joints, *noisy)


@cache
def taught(build=SENSORED):
    """The model after 25 s of free motion."""
    scene = Scene(build=build)
    motion = random_motion(scene.robot, 25, rate=1 / PERIOD, center=build.pose)
    states = zip(motion.position, motion.velocity, strict=True)
    return fit([[scene.step(scene.servo(*state)) for state in states]], scene.robot)
