"""`weigh`, `compare`, `fit --model` and the MJCF export, on the real recordings."""

import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "test" / "support"))

from export_support import MuJoCo, diagonal

import probdyn_ros as probdyn
from probdyn_ros.analysis.change.comparison import compare
from probdyn_ros.analysis.change.weighing import weigh
from probdyn_ros.analysis.export.formats import export_mjcf
from probdyn_ros.analysis.export.mjcf import hull_reader
from probdyn_ros.estimator.batch import fit_from
from probdyn_ros.estimator.projection import Holds

RECORDINGS = ROOT.parent / "shared" / "recordings"
OTHER_RUNS = {
    "ur10e": ("fourier", "point_to_point"),
    "panda": ("later",),
    "baxter": ("helix",),
    "staubli_tx40": ("later",),
    "kinova_gen3": ("fourier_2", "fourier_3"),
    "kuka_kr300": ("motion_b",),
    "kuka_lwr4": ("slower",),
    "kuka_med7": ("ramp",),
    "ur3": ("fourier", "slow"),
}


def path(arm, name):
    return RECORDINGS / arm / f"{name}.csv.gz"


def samples(arm, name):
    return list(probdyn.open_recording(path(arm, name)).samples())


@cache
def learned(arm, name="learn"):
    profile, settings = ROOT / "config" / f"{arm}.yaml", probdyn.Settings()
    settings = probdyn.read_settings(profile) if arm == "staubli_tx40" else settings
    urdf = probdyn.read_urdf(RECORDINGS / arm / "robot.urdf")
    robot = probdyn.robot_for(probdyn.open_recording(path(arm, name)), urdf, settings)
    return probdyn.fit([samples(arm, name)], robot, settings)


def rms(values):
    return np.sqrt(np.nanmean(np.square(values), axis=0))


def mean_ratio(first, second):
    return np.exp(np.log(first / second).mean())


def comparisons(arm, name):
    """Say what is named on another run, and whether a third more friction at the second joint is."""
    first = learned(arm)
    motion = probdyn.read_motion(path(arm, name), first.robot, first.settings)
    more = first.friction(motion.velocity).mean * np.eye(len(motion.joints))[1] / 3
    worn = (each._replace(acceleration=()) for each in replace(motion, effort=motion.effort + more).samples())
    altered = probdyn.fit([worn], first.robot, first.settings)
    friction = compare(first, altered).friction
    named = np.flatnonzero(friction.changed) + 1
    print(f"{arm}/{name}: unaltered {list(compare(first, learned(arm, name)).findings())}; ", end="")
    print(f"altered {1 + friction.value[1]:.2f} ± {friction.std[1]:.2f}, naming the joints {named}")


def mjcf(arm, name):
    model, rigid = learned(arm), probdyn.physical_model(learned(arm))
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "arm.xml").write_text(
            export_mjcf(model, probdyn.physical_model(model, Holds.SPRINGS), hull_reader())
        )
        mujoco = MuJoCo(file, model.robot.joints)
    motion = probdyn.read_motion(path(arm, name), model.robot, model.settings)
    rows = slice(None, None, len(motion.time) // 600 + 1)
    states = np.array([motion.position, motion.velocity, motion.acceleration])[:, rows]
    urdf = model.robot.copy(rigid.parameters).torque(*states)
    urdf += rigid.damping * states[1] + rigid.friction * np.sign(states[1])
    torque = np.array([mujoco.torque(*state) for state in states.swapaxes(0, 1)])
    ratio = mean_ratio(rms(torque - motion.effort[rows]), rms(urdf - motion.effort[rows]))
    wanted = np.array([diagonal(lambda *state: model.torque(*state).mean, pose) for pose in states[0, ::50]])
    off = np.abs([diagonal(mujoco.torque, pose) for pose in states[0, ::50]] / wanted - 1).max(axis=0)
    print(f"{arm}: MJCF error {ratio:.2f} of the URDF's; diagonal off by at most {off.round(2)}")


def sister(first, second):
    stream = samples("panda", second)
    lesson = [each for each in stream if each.stamp < stream[0].stamp + 5e9]
    model, errors = learned("panda", first), []
    for start in (model.for_sister(), probdyn.Model.from_urdf(model.robot)):
        blocks = probdyn.predict(fit_from(start, [lesson]).model, stream[len(lesson) :])
        errors.append(rms(np.vstack([block.external for block in blocks])))
    print(f"5 s of panda/{second} after {first}: {mean_ratio(*errors):.2f} of the error after the URDF")


def main():
    (weighing,) = weigh(samples("ur10e", "fourier_payload"), learned("ur10e"))
    print(
        f"2.805 kg weighs {weighing.payload.mass:.3f} ± {weighing.std[0]:.3f}; hidden: {weighing.unrevealed}"
    )
    sister("learn", "other_lab")
    sister("other_lab", "learn")
    for arm, names in OTHER_RUNS.items():
        mjcf(arm, names[0])
        for name in names:
            comparisons(arm, name)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
