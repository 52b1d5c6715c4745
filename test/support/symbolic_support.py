"""Random DH arms, and the same arms built in Pinocchio without any of our code."""

import numpy as np
import pinocchio as pin


def numbers(matrix):
    return np.array(matrix, dtype=float)


def random_arm(seed, count, right_angles=False):
    """Return what `from_dh` takes."""
    random = np.random.default_rng(seed)

    def angle():
        return random.integers(-2, 3) * np.pi / 2 if right_angles else random.uniform(-3, 3)

    def tensor():
        points = random.normal(0, 0.2, (4, 3))
        return (points**2).sum() * np.eye(3) - points.T @ points

    kinds = random.choice(["revolute", "prismatic"], count, p=[0.7, 0.3]).tolist()
    return {
        "table": [(random.uniform(-1, 1), angle(), random.uniform(-1, 1), angle(), kind) for kind in kinds],
        "convention": ("standard", "modified")[seed % 2],
        "masses": random.uniform(0.5, 4, count),
        "centers": random.normal(0, 0.2, (count, 3)),
        "inertias": [tensor() for _ in kinds],
        "limits": [(-2, 2)] * count,
        "gravity": random.normal(0, 6, 3),
    }


def pinocchio_arm(arm):
    """Return the model, and each link's frame in its joint's."""

    def screw(axis, angle, length):
        return pin.SE3(pin.rpy.rotate(axis, float(angle)), length * np.eye(3)["xyz".index(axis)])

    model, frames = pin.Model(), [pin.SE3.Identity()]
    model.gravity.linear = arm["gravity"]
    for index, (a, alpha, d, theta, kind) in enumerate(arm["table"]):
        if arm["convention"] == "standard":
            placement, frame = frames[-1], screw("z", theta, d) * screw("x", alpha, a)
        else:
            placement, frame = screw("x", alpha, a) * screw("z", theta, d), pin.SE3.Identity()
        joint = pin.JointModelRZ() if kind == "revolute" else pin.JointModelPZ()
        model.addJoint(index, joint, placement, f"joint{index}")
        body = pin.Inertia(arm["masses"][index], arm["centers"][index], arm["inertias"][index])
        model.appendBodyToJoint(index + 1, body, frame)
        frames.append(frame)
    return model, frames[1:]


def pinocchio_terms(model, q, v):
    """Return M, C and G."""
    data, count = model.createData(), model.nv
    upper = np.triu(pin.crba(model, data, q).reshape(count, count))
    coriolis = pin.computeCoriolisMatrix(model, data, q, v).reshape(count, count).copy()
    return upper + np.triu(upper, 1).T, coriolis, pin.computeGeneralizedGravity(model, data, q).copy()


def assert_close(ours, theirs, tolerance=1e-9):
    np.testing.assert_allclose(numbers(ours).reshape(np.shape(theirs)), theirs, rtol=0, atol=tolerance)


def assert_module_matches(code, robot, *constants):
    """Check a generated module's functions, given as a dict, against a `Robot`."""
    assert code["JOINTS"] == robot.joints
    for q, v in np.random.default_rng(0).uniform(-2, 2, (5, 2, len(robot.joints))):
        mass, coriolis, gravity = pinocchio_terms(robot.model, robot.configuration(q), v)
        assert_close(code["mass_matrix"](q, *constants), mass)
        assert_close(code["coriolis_matrix"](q, v, *constants), coriolis)
        assert_close(code["gravity"](q, *constants), gravity)
