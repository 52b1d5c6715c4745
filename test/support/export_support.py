"""An awkward URDF, and exported files as MuJoCo sees them."""

import numpy as np
import pinocchio as pin
import pytest

from probdyn_ros.cli.main import main
from probdyn_ros.dynamics.bodies import body_matrix

HAND = """<inertial><origin xyz="0 0.01 0.03" rpy="0.1 0.2 0.3"/><mass value="0.5"/>
<inertia ixx="0.001" ixy="0" ixz="0" iyy="0.0012" iyz="0" izz="0.0008"/></inertial>"""
URDF = f"""<?xml version="1.0" encoding="ISO-8859-1"?>
<!-- before: größe -->
<robot name="a &amp; b" xmlns:vendor="urn:vendor">
  <link name="base">
    <inertial><mass value="3"/><inertia ixx="1" ixy="0" ixz="0" iyy="0.1" iyz="0" izz="0.1"/></inertial>
  </link>
  <joint name="&lt;j1&gt; &quot;é" type="continuous">
    <parent link="base"/><child link="arm"/><axis xyz="0 1 0"/><dynamics damping="0.5" vendor:k="7"/>
  </joint>
  <link name="arm">
    <!-- inside -->
    <inertial><origin xyz="0.2 0 0"/><mass value="2"/>
      <inertia ixx="0.005" ixy="0" ixz="0" iyy="0.03" iyz="0" izz="0.03"/></inertial>
    <visual><geometry><mesh filename="package://arm/a.dae" scale="1 1 1"/></geometry></visual>
  </link>
  <joint name="mount" type="fixed">
    <parent link="arm"/><child link="hand"/><origin xyz="0.4 0 0.1" rpy="0.5 1 0"/></joint>
  <link name="hand">{HAND}</link>
  <joint name="slide" type="prismatic"><parent link="hand"/><child link="carriage"/><origin xyz="0 0 0.1"/>
    <limit lower="0" upper="0.2" effort="100" velocity="1"/></joint>
  <link name="carriage"/>
  <joint name="finger" type="revolute"><parent link="carriage"/><child link="tip"/><origin xyz="0 0.1 0"/>
    <limit lower="0" upper="1" effort="1" velocity="1"/></joint>
  <link name="tip"><inertial><mass value="0.1"/><inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>
    </inertial></link>
  <transmission name="t"><joint name="slide"><role>effort</role></joint></transmission>
  <gazebo><plugin name="p"><![CDATA[a < b]]></plugin><vendor:tag/></gazebo>
</robot>
"""
JOINTS = ['<j1> "é', "slide"]


def export(model, folder, kind, *flags):
    model.save(folder / "arm.npz")
    out = folder / f"calibrated.{kind}"
    assert main(["export", str(folder / "arm.npz"), "--out", str(out), "--format", kind, *flags]) == 0
    return out


class MuJoCo:
    def __init__(self, path, joints):
        self.api = pytest.importorskip("mujoco")
        self.model = self.api.MjModel.from_xml_path(str(path))
        self.data = self.api.MjData(self.model)
        self.places = [self.model.joint(name).dofadr[0] for name in joints]

    def torque(self, position, velocity, acceleration):
        model, data, places = self.model, self.data, self.places
        data.qpos[places], data.qvel[places] = position, velocity
        self.api.mj_forward(model, data)
        whole, inertial = np.zeros((2, model.nv))
        whole[places] = acceleration
        self.api.mj_mulM(model, data, inertial, whole)
        dry = model.dof_frictionloss * np.sign(data.qvel)
        return (inertial + data.qfrc_bias - data.qfrc_passive + dry)[places]


def assert_possible(model):
    """Its bodies can exist, its inertia is positive definite, and its friction never drives it."""
    parameters = dict(zip(model.regressor.names, model.belief.mean, strict=True))
    for body in (body_matrix(model.regressor) @ model.belief.mean).reshape(-1, 10):
        inertia = pin.Inertia.FromDynamicParameters(body)
        small, middle, large = np.linalg.eigvalsh(inertia.inertia)
        assert inertia.mass > 0 and small > 0 and small + middle > large
    assert min(parameters[f"{joint}.rotor"] for joint in model.robot.joints) >= 0
    random, count = np.random.default_rng(0), len(model.robot.joints)
    for pose in random.uniform(-3, 3, (3, count)):
        torques = [model.torque(pose, 0 * pose, each).mean for each in np.eye(count + 1, count)]
        np.testing.assert_allclose(torques[:-1] - torques[-1], model.mass_matrix(pose), atol=1e-8)
        assert np.linalg.eigvalsh(model.mass_matrix(pose))[0] > 0
    velocity = random.normal(size=(50, count)) * np.geomspace(1e-3, 30, 50)[:, None]
    assert (np.sum(model.friction(velocity).mean * velocity, axis=1) >= 0).all()


def diagonal(torque, position):
    still = 0 * position
    return np.diag(
        [torque(position, still, unit) - torque(position, still, still) for unit in np.eye(len(still))]
    )
