"""The seven-joint arm in MuJoCo, heavier than its URDF and with friction, a ball at its tool and a table."""

import numpy as np
import pytest
from cell_support import SEVEN

from probdyn_ros import Robot, Sample

mujoco = pytest.importorskip("mujoco")

POSE = np.array([0, 0.7, 0, 1.2, 0, 1.2, 0])
PERIOD, PIECES, RADIUS = 0.004, 4, 0.03
FRICTION = np.array([1.5, 1.5, 1.0, 1.0, 0.3, 0.3, 0.15])
STIFFNESS = np.array([2000, 2000, 1000, 1000, 200, 200, 50])
DAMPING = np.array([60, 60, 25, 25, 4, 4, 1.5])


class Scene:
    """The table's top is `gap` m under the ball in `POSE`."""

    def __init__(self, gap=None, seed=0):
        self.robot, self.random, self.stamp = Robot(SEVEN), np.random.default_rng(seed), 10**9
        spec = mujoco.MjSpec.from_string(SEVEN)
        spec.option.timestep, spec.option.integrator = (
            PERIOD / PIECES,
            mujoco.mjtIntegrator.mjINT_IMPLICITFAST,
        )
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
        spec.body("link7").add_geom(
            name="ball", size=[RADIUS, 0, 0], pos=[0, 0, 0.05], mass=0, friction=[0.3, 0, 0]
        )
        spec.worldbody.add_geom(
            name="table",
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[1, 1, 0.1],
            pos=[0, 0, -5],
            friction=[0.3, 0, 0],
        )
        self.model = model = spec.compile()
        model.body_mass[:] *= 1.15
        model.body_inertia[:] *= 1.15
        model.dof_frictionloss[:], model.dof_damping[:], model.dof_armature[:] = FRICTION, FRICTION, 0.05
        self.data = mujoco.MjData(model)
        mujoco.mj_setConst(model, self.data)
        self.data.qpos[:] = POSE
        mujoco.mj_forward(model, self.data)
        if gap is not None:
            model.geom("table").pos[2] = self.tool[2] - RADIUS - gap
            model.geom("table").sameframe = 0

    @property
    def tool(self):
        return self.data.geom("ball").xpos.copy()

    @property
    def jacobian(self):
        found = np.zeros((3, 7))
        mujoco.mj_jacGeom(self.model, self.data, found, None, self.model.geom("ball").id)
        return found

    @property
    def contact_force(self):
        """What the table puts on the ball."""
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return self.data.body("link7").cfrc_ext[3:].copy()

    def servo(self, position, velocity):
        return (
            self.data.qfrc_bias
            + STIFFNESS * (position - self.data.qpos)
            + DAMPING * (velocity - self.data.qvel)
        )

    def step(self, torque, hand=(0, 0, 0)):
        """Apply a torque for a period, and return the sample of its middle. `hand` pulls on the ball."""
        before = self.data.qpos.copy(), self.data.qvel.copy()
        self.data.qfrc_applied[:] = torque + np.array(hand) @ self.jacobian
        mujoco.mj_step(self.model, self.data, PIECES)
        self.stamp += round(PERIOD * 1e9)
        position, velocity = (np.array(before) + np.array([self.data.qpos, self.data.qvel])) / 2
        noise = self.random.normal(size=(3, 7)) * [[1e-5], [1e-3], [0.05]]
        return Sample(self.stamp, self.robot.joints, *(np.array([position, velocity, torque]) + noise))
