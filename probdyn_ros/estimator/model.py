"""A belief about one arm at one moment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral

import numpy as np
import pinocchio as pin
from numpy.typing import ArrayLike

from probdyn_ros.base.arrays import Array, angle_between
from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.base.files import PathLike
from probdyn_ros.base.limits import MAX_DRAWS
from probdyn_ros.dynamics.bodies import inertia_rows, rest_rows
from probdyn_ros.dynamics.regressor import Memory, Regressor
from probdyn_ros.dynamics.robot import Robot
from probdyn_ros.dynamics.terms import DRIVE_TERMS, Term
from probdyn_ros.dynamics.tool import NO_LOAD, Load, Payload, Tool, tool_at
from probdyn_ros.estimator import compatibility, model_file
from probdyn_ros.estimator.fingerprint import Fingerprint
from probdyn_ros.estimator.holding import COMMISSIONING, Holding
from probdyn_ros.estimator.projection import pinocchio_model
from probdyn_ros.estimator.proof import find_doubts
from probdyn_ros.estimator.provenance import Provenance
from probdyn_ros.inference.gaussian import Gaussian, Prediction, Seed
from probdyn_ros.learning.knowledge import Knowledge
from probdyn_ros.learning.sister import for_sister
from probdyn_ros.model import forward_dynamics
from probdyn_ros.model.evaluator import Evaluator
from probdyn_ros.model.experience import Experience
from probdyn_ros.model.possible import possible_draws, with_loads
from probdyn_ros.model.snapshot import Snapshot
from probdyn_ros.settings.estimator import Role, Settings


@dataclass(frozen=True, eq=False)
class Model:
    """An arm and its loads. It never changes.

    `arm` is the snapshot of `knowledge`, and `loads` has one for each of the regressor's tools. A running
    estimator's model is `in_doubt` while the loads may have changed, and at the start of a run some kg
    are `unchecked`. `faults` are what is wrong with the stream now, but has not been learned. None of these
    is saved. `mistakes` are the hints under which it has learned, and it is `screened` once enough of its
    data has been searched for them in vain. A model is `commissioned` when its first run has ended, or has
    gone on for long.
    """

    regressor: Regressor
    settings: Settings
    knowledge: Knowledge
    arm: Snapshot
    loads: tuple[Load, ...]
    in_doubt: bool = False
    unchecked: float = 0.0
    mistakes: tuple[str, ...] = ()
    provenance: Provenance = field(default_factory=Provenance.new)
    commissioned: Holding | None = None
    screened: bool = False
    faults: tuple[str, ...] = ()
    fingerprint: Fingerprint = field(default_factory=Fingerprint)

    @classmethod
    def of(
        cls, regressor: Regressor, settings: Settings, knowledge: Knowledge, loads: Sequence[Load] = ()
    ) -> "Model":
        """Return the model of what has been learned. Without `loads`, the tools carry nothing."""
        carried = tuple(loads) or (NO_LOAD,) * len(regressor.tools)
        regressor = regressor.under(knowledge.gravity)
        return cls(regressor, settings, knowledge, knowledge.snapshot(regressor), carried)

    @classmethod
    def from_urdf(
        cls, robot: Robot, settings: Settings | None = None, terms: Sequence[Term] = DRIVE_TERMS
    ) -> "Model":
        """Return the prior. Gravity and the joints are the robot's."""
        settings = compatibility.settings_for(robot, settings or Settings())
        regressor = Regressor(robot, settings, terms)
        return cls.of(regressor, settings, Knowledge.of_urdf(regressor))

    @classmethod
    def load(cls, path: PathLike, terms: Sequence[Term] = DRIVE_TERMS) -> "Model":
        """Open a model file. `terms` must include any of your own that it was learned with."""
        saved = model_file.read(path, terms)
        model = cls.of(saved.regressor, saved.settings, saved.knowledge, saved.loads)
        return replace(
            model,
            mistakes=saved.mistakes,
            screened=saved.screened,
            provenance=saved.provenance,
            commissioned=saved.commissioned,
            fingerprint=saved.fingerprint,
        )

    def save(self, path: PathLike) -> None:
        """Write the model file, atomically."""
        contents = model_file.Contents(
            self.regressor,
            self.settings,
            self.knowledge,
            self.loads,
            self.mistakes,
            self.screened,
            self.provenance,
            self.commissioned,
            self.fingerprint,
        )
        model_file.write(path, contents, replace(self, in_doubt=False).belief)

    def taught(self, knowledge: Knowledge, arm: Snapshot, source: str, data: Fingerprint) -> "Model":
        """Return the model with newer `knowledge` and its snapshot, which `data` from a `source` gave."""
        regressor, commissioned = self.regressor.under(arm.gravity), self.commissioned
        if not commissioned and knowledge.moving_seconds >= COMMISSIONING:
            commissioned = Holding.of(regressor, arm)
        return replace(
            self,
            regressor=regressor,
            knowledge=knowledge,
            arm=arm,
            commissioned=commissioned,
            provenance=self.provenance.taught(source),
            fingerprint=self.fingerprint.joined(data),
        )

    def for_sister(self) -> "Model":
        """Return the prior for another arm of the same type."""
        settings = replace(self.settings, arm_name="")
        sister = Model.of(self.regressor, settings, for_sister(self.regressor, self.knowledge))
        return sister.found_at(self.provenance.urdf_path)

    def found_at(self, urdf_path: PathLike) -> "Model":
        """Return the model with a note of the file that its URDF came from, unless that is empty."""
        path = os.path.realpath(os.path.expanduser(urdf_path))
        return replace(self, provenance=self.provenance._replace(urdf_path=path)) if urdf_path else self

    @property
    def robot(self) -> Robot:
        """The arm as its URDF has it."""
        return self.regressor.robot

    @property
    def seconds(self) -> float:
        """How much data has been learned."""
        return self.knowledge.seconds

    @property
    def moving_seconds(self) -> float:
        """How much of that was motion."""
        return self.knowledge.moving_seconds

    @property
    def knows_motion(self) -> bool:
        """Whether enough motion has been learned to tell a lasting change from the model's own error."""
        return self.knowledge.knows_motion

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        """Why the model is not proven, each as "cause: remedy"."""
        return find_doubts(self.knowledge, self.mistakes, self.faults, self.screened)

    @property
    def proven(self) -> bool:
        """Whether the model may reach a motor. `doubts` says why not."""
        return not self.doubts

    def check_fit_for_motors(self) -> None:
        """Raise unless the model is proven, or is just the URDF, as the gate would serve it."""
        if self.doubts and not self.is_bare:
            raise ProbdynError(
                f"the model is not proven, so it must not drive a motor: {'; '.join(self.doubts)}"
            )

    def check_fit_for_export(self) -> None:
        """Raise if the model was learned under a likely mistake."""
        if self.mistakes:
            self.check_fit_for_motors()

    @property
    def is_bare(self) -> bool:
        """Whether it is just the URDF and its loads, with nothing learned from this arm or another."""
        return not (self.seconds or self.knowledge.evidence.inherited)

    @property
    def experience(self) -> Experience:
        """The poses and speeds that have been learned."""
        return self.arm.experience

    @property
    def tilt(self) -> float:
        """The angle in rad by which gravity has proved to differ from the robot's."""
        return angle_between(self.arm.gravity, self.robot.gravity)

    @cached_property
    def loaded(self) -> Snapshot:
        """The arm with the loads that it is known to carry."""
        return with_loads(self.regressor, self.arm, self.loads)

    @cached_property
    def snapshot(self) -> Snapshot:
        """The same, but with any load possible while the model is `in_doubt`."""
        if not self.in_doubt:
            return self.loaded
        covariance = self.loaded.covariance.copy()
        for tool in self.regressor.tools:
            place = self.regressor.place(tool)
            covariance[place, place] += tool.unknown @ tool.unknown.T
        return replace(self.loaded, covariance=covariance)

    @cached_property
    def belief(self) -> Gaussian:
        """The belief about θ, in the order of `regressor.names`."""
        return Gaussian(self.snapshot.mean, self.snapshot.covariance)

    @property
    def prior(self) -> Gaussian:
        """The prior, with its scales as the evidence has set them."""
        structure, std = self.knowledge.evidence.structure, self.knowledge.evidence.prior_std
        return Gaussian(structure.mean, np.linalg.inv(structure.coupling) * np.outer(std, std))

    @property
    def widest_prior_std(self) -> Array:
        """The prior's stds (p,) without the evidence's narrowing, which is a guess and no measurement."""
        evidence = self.knowledge.evidence
        return np.maximum(evidence.prior_std, evidence.structure.std)

    @property
    def information(self) -> Array:
        """The data's part of the arm's posterior precision, shape (p, p)."""
        return self.knowledge.evidence.information

    @cached_property
    def learned_from(self) -> Array:
        """Which joints' efforts (n,) it has learned from, and still uses."""
        drives = self.information.diagonal()[self.regressor.slices["payload"].stop :]
        counted = self.knowledge.evidence.bands.counts[0] > 0
        ignored = np.array(self.regressor.roles.ignored(self.robot.joints))
        return (counted | drives.reshape(-1, len(counted)).any(axis=0)) & ~ignored

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each moving joint of the URDF."""
        return self.regressor.roles.settled(self.robot.joints, self.learned_from)

    @property
    def noise_std(self) -> Array:
        """The spread (n,) of the raw effort about the model, in motion."""
        return np.sqrt(self.arm.noise)

    @property
    def information_rate(self) -> Array:
        """The precision (n,) with which one second of new motion measures each joint's torque."""
        return self.settings.learning_rate * self.knowledge.evidence.band_weights[-1]

    @property
    def payload(self) -> Payload:
        """What has been added to `tool_link` since the arm was first learned."""
        return self.regressor.mount.payload(self.loads[0], self.in_doubt, self.unchecked)

    @property
    def payloads(self) -> tuple[Payload, ...]:
        """The same for each branch's tool, starting with `payload`."""
        pairs = zip(self.regressor.tools, self.loads, strict=True)
        return tuple(tool.payload(load, self.in_doubt, self.unchecked) for tool, load in pairs)

    def payload_at(self, link: str) -> Payload:
        """Return the load on the tool that a link is fixed to, in that link's frame."""
        index, tool = self.regressor.tool_at(link)
        return tool.payload(self.loads[index], self.in_doubt, self.unchecked)

    def evaluator(self, memory: Memory | None = None) -> Evaluator:
        """Return an evaluator for one motion, with scratch memory of its own."""
        return Evaluator(self.regressor.copy(), self.settings, self.snapshot, memory)

    def torque(
        self, position: ArrayLike, velocity: ArrayLike, acceleration: ArrayLike, memory: Memory | None = None
    ) -> Prediction:
        """Return the torque that one state (n,) or consecutive states (N, n) need.

        Friction depends on the path so far: pass the same dict as `memory` to carry it from call to call.
        """
        states = self.robot.checked(position=position, velocity=velocity, acceleration=acceleration)
        prediction = Evaluator(self.regressor, self.settings, self.snapshot, memory).torque(*states)
        return prediction if np.ndim(position) > 1 else prediction.at(0)

    def acceleration(
        self, position: ArrayLike, velocity: ArrayLike, torque: ArrayLike, memory: Memory | None = None
    ) -> Prediction:
        """Return the acceleration under a torque. It is the inverse of `torque`, with the same shapes."""
        states = self.robot.checked(position=position, velocity=velocity, torque=torque)
        memory = {} if memory is None else memory
        prediction = forward_dynamics.acceleration(
            self.regressor, self.settings, self.snapshot, states, memory
        )
        return prediction if np.ndim(position) > 1 else prediction.at(0)

    def mass_matrix(self, position: ArrayLike) -> Array:
        """Return M (n, n) with the rotors and the loads, or (N, n, n) for many poses."""
        matrices = inertia_rows(self.regressor, *self.robot.checked(position=position)) @ self.snapshot.mean
        return ((matrices + matrices.swapaxes(1, 2)) / 2).reshape(*np.shape(position), -1)

    def gravity_torque(self, position: ArrayLike) -> Array:
        """Return the torque that holds a pose (n,) or many (N, n), with all but friction."""
        rows = rest_rows(self.regressor, *self.robot.checked(position=position))
        return (rows @ self.snapshot.mean).reshape(np.shape(position))

    def pinocchio(self) -> pin.Model:
        """Return a new Pinocchio model, with the loads, gravity, armature, damping and friction."""
        self.check_fit_for_export()
        return pinocchio_model(self)

    def draw(self, count: int, seed: Seed = None) -> list["Model"]:
        """Return possible arms from the belief. Each has the drawn θ as its mean, and this model's doubts."""
        if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= count <= MAX_DRAWS:
            raise ProbdynError(f"the count of draws is {count!r}: give a whole number from 1 to {MAX_DRAWS}")
        return [self._with_mean(each) for each in possible_draws(self.regressor, self.snapshot, count, seed)]

    def _with_mean(self, mean: Array) -> "Model":
        """Return the model whose θ, with its drift and its loads, is `mean`."""
        first = self.loads[0]._replace(mean=mean[self.regressor.slices["payload"]])
        loads, bare, known = (first, *self.loads[1:]), mean.copy(), self.knowledge
        bare[self.regressor.load_columns] -= np.concatenate([load.mean for load in loads])
        posterior = Gaussian(bare, known.posterior.covariance)
        known = replace(known, posterior=posterior, drift=known.drift._replace(mean=0 * known.drift.mean))
        return replace(self, knowledge=known, arm=replace(self.arm, mean=bare), loads=loads)

    def friction(self, velocity: ArrayLike) -> Prediction:
        """Return the friction in steady sliding at velocities (N, n), without load."""
        motors = self.regressor.at_motors(*self.robot.checked(velocity=velocity))
        return self.belief.predict(self.regressor.friction_rows(motors))

    def with_settings(self, settings: Settings) -> "Model":
        """Return the model with other settings for its stream, refusing those that it was built on."""
        settings, old = replace(settings, joints=settings.joints or self.settings.joints), self.settings
        compatibility.check_settings(self.robot, old, settings)
        settings = compatibility.settings_for(self.robot, settings)
        if (settings.tool_link, settings.joint_roles) == (old.tool_link, old.joint_roles):
            return replace(self, settings=settings)
        return self._rebuilt(self.robot, settings)

    def with_urdf(self, urdf: str) -> "Model":
        """Return the model with a newer URDF of the same arm, which may have other frames and limits."""
        if urdf == self.robot.urdf:
            return self
        robot = compatibility.described_anew(self.robot, urdf)
        is_known = robot.model.existBodyName(self.settings.tool_link)
        return self._rebuilt(robot, self.settings if is_known else replace(self.settings, tool_link=""))

    def in_place_of(self, later: "Model") -> "Model":
        """Return it with the URDF, the settings and the loads of a later model, or raise unless they fit."""
        self.check_robot(later.robot)
        model = self.with_urdf(later.robot.urdf).with_settings(later.settings)
        carried = {tool.joint: load for tool, load in zip(later.regressor.tools, later.loads, strict=True)}
        return replace(model, loads=tuple(carried.get(tool.joint, NO_LOAD) for tool in model.regressor.tools))

    def check_robot(self, robot: Robot) -> None:
        """Raise unless the model is for these joints of this URDF. Visuals and comments may differ."""
        compatibility.check_robot(self.robot, robot)

    def _rebuilt(self, robot: Robot, settings: Settings) -> "Model":
        """The tools stay, and the one at `tool_link` comes first."""
        links, loads = [robot.links[tool.joint] for tool in self.regressor.tools], list(self.loads)
        index, first = tool_at(robot, [Tool(robot, link) for link in links], settings.tool_link)
        del links[index]
        regressor = Regressor(robot, settings, self.regressor.terms, [first.link, *links])
        loads.insert(0, loads.pop(index))
        return replace(
            self, regressor=regressor.under(self.arm.gravity), settings=settings, loads=tuple(loads)
        )
