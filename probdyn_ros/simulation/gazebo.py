"""An arm in Gazebo Harmonic, whose server runs in this process and steps only when asked."""

import ctypes
import importlib
import os
import signal
import tempfile
import threading
import uuid
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pinocchio as pin

from probdyn_ros.base.arrays import Array
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike, atomic_write
from probdyn_ros.base.resources import share_folders
from probdyn_ros.settings.simulation import SimulationSettings
from probdyn_ros.simulation import world
from probdyn_ros.simulation.plant import Plant

LONGEST_STEP = 0.001  # s
TIE_SHARE = 0.4  # of a mimic joint's slack that is taken up in one step


class GazeboArm(Plant):
    """Gazebo's dynamics for the true arm. Gazebo cannot read a torque back, so `effort` is the one applied.

    A `visible` arm can be watched with `gz sim -g`, in the `GZ_PARTITION` of this process. Its meshes are
    looked for in `folder`, in `GZ_SIM_RESOURCE_PATH` and in the sourced ROS packages.
    """

    def __init__(
        self,
        urdf: str,
        settings: SimulationSettings | None = None,
        visible: bool = False,
        folder: PathLike = ".",
    ) -> None:
        super().__init__(urdf, settings or SimulationSettings(), LONGEST_STEP)
        # Two simulations in one partition would drop each other's loads.
        os.environ.setdefault("GZ_PARTITION", f"probdyn_{uuid.uuid4().hex}")
        self._sim, self._math = _gazebo("gz.sim8"), _gazebo("gz.math7")
        _gazebo("gz.common5").set_verbosity(1)
        self._start = self.position
        self._joints: list[Any] = []
        self._moved = np.zeros((2, len(self.robot.movers)))
        self._load: Any = None
        self._attached = True
        self._placed = False
        with tempfile.TemporaryDirectory(prefix="probdyn_") as scratch, _own_signals():
            path = self._write_world(Path(scratch), _mesh_folders(folder) if visible else None)
            self._fixture = self._sim.TestFixture(str(path))
            self._fixture.on_pre_update(self._before_step)
            self._fixture.on_update(self._after_step)
            self._fixture.finalize()
        self._server = self._fixture.server()
        if not all(self._server.has_entity(name, 0) for name in (world.ARM, *self.robot.joints)):
            raise ProbdynError("Gazebo could not load the URDF: correct what its messages above name")
        self._transport = _Transport()

    def set_load(self, mass: float) -> None:
        """Drop the load with zero, or put it back on the tool with the settings' `load_mass`."""
        if mass not in (0, self.settings.load_mass):
            raise ProbdynError(f"Gazebo's load weighs {self.settings.load_mass:g} kg: give that, or zero")
        super().set_load(mass)

    def _write_world(self, folder: Path, meshes: list[Path] | None) -> Path:
        with atomic_write(folder / "arm.urdf") as file:
            file.write(world.arm_urdf(self._unloaded, self._start, meshes))
        sdf = world.world_sdf(self.robot, folder / "arm.urdf", self._dt, visible=meshes is not None)
        if self.settings.load_mass:
            link = self.robot.links[self.tool.parentJoint - 1]
            world.add_load(sdf, self.robot, link, self.settings.load_mass, self._load_place())
        with atomic_write(folder / "world.sdf") as file:
            file.write(ET.tostring(sdf, encoding="unicode"))
        return folder / "world.sdf"

    def _integrate(self) -> None:
        if not self._server.run(True, self._substeps, False):
            raise ProbdynError("Gazebo's server has stopped: see its messages above, and start it again")

    def _before_step(self, info: Any, entities: Any) -> None:
        if not self._joints:
            self._find(entities)
        if self.settings.load_mass:
            self._move_load(entities)
        for joint, torque in zip(self._joints, self._torques().tolist(), strict=True):
            joint.set_force(entities, [torque])

    def _after_step(self, info: Any, entities: Any) -> None:
        self._moved = np.array([(j.position(entities)[0], j.velocity(entities)[0]) for j in self._joints]).T
        travel, self.velocity = self._moved[:, self.robot.bodies]
        self.position = self._start + travel

    def _torques(self) -> Array:
        """Return the drives' torque at each mover, with that of the linkages, which Gazebo's engine lacks."""
        truth, torque = self.truth, np.zeros(len(self.robot.movers))
        torque[truth.bodies] = self._drive()
        if not truth.has_mimics:
            return torque
        ties = np.eye(len(torque))
        ties[:, truth.bodies] -= truth.coupling
        ties = np.delete(ties, truth.bodies, axis=0)  # times the movers' motion, this should be zero
        configuration, (slack, rate) = truth.configuration(self.position), self._moved @ ties.T
        spare = torque - pin.nonLinearEffects(truth.model, truth.data, configuration, self._moved[1])
        direction = np.sign(self.velocity.round(6))
        spare[truth.bodies] -= truth.damping * self.velocity + truth.friction * direction
        yielding = np.linalg.solve(pin.crba(truth.model, truth.data, configuration), ties.T)
        wanted = -TIE_SHARE / self._dt * (TIE_SHARE / self._dt * slack + 2 * rate)
        return torque + np.linalg.solve(ties @ yielding, wanted - spare @ yielding) @ ties

    def _find(self, entities: Any) -> None:
        sim = self._sim
        scene = sim.World(sim.world_entity(entities))
        arm = sim.Model(scene.model_by_name(entities, world.ARM))
        self._load = sim.Model(scene.model_by_name(entities, world.LOAD))
        self._joints = [sim.Joint(arm.joint_by_name(entities, name)) for name in self.robot.movers]
        for joint in self._joints:
            joint.enable_position_check(entities, True)
            joint.enable_velocity_check(entities, True)

    def _move_load(self, entities: Any) -> None:
        """Make Gazebo's load follow `load_mass`. A joint attaches it where it is, so it is moved first."""
        if not self.load_mass:
            if self._attached:
                self._transport.publish(world.DETACH)
            self._attached = self._placed = False
        elif not self._attached and not self._placed:
            place = self._load_place()
            pose = self._math.Pose3d(*place.translation, *pin.rpy.matrixToRpy(place.rotation))
            self._load.set_world_pose_cmd(entities, pose)
            self._placed = True
        elif not self._attached:
            self._transport.publish(world.ATTACH)
            self._attached = True

    def _load_place(self) -> pin.SE3:
        robot = self.robot
        pin.forwardKinematics(robot.model, robot.data, robot.configuration(self.position))
        center = pin.SE3(np.eye(3), np.array(self.settings.load_center))
        return robot.data.oMi[self.tool.parentJoint] * self.tool.placement * center


class _Transport:
    """Publishes empty messages through gz-transport's C interface, since it has no Python bindings."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("libgz-transport13.so.13")
        self._library.gzTransportNodeCreate.restype = ctypes.c_void_p
        self._node = ctypes.c_void_p(self._library.gzTransportNodeCreate(None))
        for topic in (world.ATTACH, world.DETACH):
            self._library.gzTransportAdvertise(self._node, topic.encode(), b"gz.msgs.Empty")

    def publish(self, topic: str) -> None:
        self._library.gzTransportPublish(self._node, topic.encode(), b"", b"gz.msgs.Empty")


def _mesh_folders(first: PathLike) -> list[Path]:
    listed = filter(None, os.environ.get("GZ_SIM_RESOURCE_PATH", "").split(os.pathsep))
    return [Path(first), *map(Path, listed), *share_folders()]


@contextmanager
def _own_signals() -> Iterator[None]:
    """Take SIGINT and SIGTERM back from a new server, which would keep them from Python."""
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.getsignal(number) or signal.SIG_DFL)


def _gazebo(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ProbdynError(
            f"Gazebo Harmonic's Python module {module} cannot be imported ({error}): run `make setup-gazebo` "
            "and use the Python in .venv-gazebo, or install python3-gz-sim8 and python3-gz-math7"
        ) from error
