"""The baseline of fit.py: FIGAROH's regressor, base parameters and least squares, as one process.

    python fit_figaroh.py RECORDING URDF DECIMATION OUT.npz

It runs in an environment with `pip install figaroh==1.0.2`, and needs nothing from probdyn_ros. The steps are
those of FIGAROH's own `solve`, without its plots, reports and quality figures.
"""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pinocchio as pin
from figaroh.tools.qrdecomposition import QRDecomposer
from figaroh.tools.regressor import build_regressor_basic, build_regressor_reduced, get_index_eliminate
from scipy import signal

CUTOFF_HZ = 5


def main():
    recording, urdf, decimation, out = sys.argv[1:]
    table = pd.read_csv(recording)
    model = pin.buildModelFromUrdf(urdf)
    unused = [index for index, name in enumerate(model.names) if index and f"{name}.position" not in table]
    model = pin.buildReducedModel(model, unused, pin.neutral(model))
    position, velocity, effort = (
        table[[f"{name}.{field}" for name in list(model.names)[1:]]].to_numpy()
        for field in ("position", "velocity", "effort")
    )
    step = np.median(np.diff(table["time"]))
    lowpass = signal.butter(4, CUTOFF_HZ, fs=1 / step, output="sos")
    position, velocity, effort = (
        signal.sosfiltfilt(lowpass, x, axis=0) for x in (position, velocity, effort)
    )
    acceleration = np.gradient(velocity, step, axis=0)

    terms = dict.fromkeys(("has_friction", "has_actuator_inertia", "has_joint_offset"), True)
    robot = SimpleNamespace(model=model, data=model.createData())  # FIGAROH's Robot would load the meshes
    regressor = build_regressor_basic(
        robot, position, velocity, acceleration, {**terms, "act_idxv": list(range(model.nv))}
    )
    idle, names = get_index_eliminate(regressor, {f"p{index}": 0.0 for index in range(regressor.shape[1])})
    rows = np.column_stack([build_regressor_reduced(regressor, idle), effort.T.ravel()])
    if int(decimation) > 1:
        rows = np.vstack(
            [signal.decimate(joint, int(decimation), axis=0) for joint in np.split(rows, model.nv)]
        )
    base_regressor, _, _, base = QRDecomposer().double_decomposition(rows[:, -1], rows[:, :-1], names)
    np.savez(out, base=base)
    error = np.sqrt(np.mean((base_regressor @ base - rows[:, -1]) ** 2))
    print(f"{len(base)} base parameters, filtered error {error:.3f} N·m")


if __name__ == "__main__":
    main()
