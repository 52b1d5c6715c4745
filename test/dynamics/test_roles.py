"""The roles that a description shows, on made-up hands and on the vendors' own files."""

from importlib.metadata import PackageNotFoundError, files

import pytest
from cell_support import GANTRY, SEVEN, TWO_ARMS
from robot_support import ARM, HANDED, LIFT, extended, jaws, part
from simulation_support import LINKAGE

from probdyn_ros import Model, ProbdynError, Robot, Settings
from probdyn_ros.dynamics.roles import Roles
from probdyn_ros.dynamics.urdf import Description

TURNS = {"kind": "revolute", "limits": (0, 0.8)}
HANDS = {
    "two jaws, one following": jaws(),
    "two jaws with a motor each": part("a", "prismatic", "tool", 0.03) + part("b", "prismatic", "tool", 0.03),
    "one slide": part("a", "prismatic", "tool", 0.03),
    "one hinged jaw": part("Jaw", parent="tool", mass=0.05, **TURNS),
    "three fingers of two joints": "".join(
        part(name, parent="tool", mass=0.04, **TURNS)
        + part(f"{name}2", parent=f"{name}_link", mass=0.02, **TURNS)
        for name in "abc"
    ),
    "a linkage": part("a", parent="tool", mass=0.04, **TURNS)
    + "".join(
        part(name, parent=parent, mass=0.02, more='<mimic joint="a"/>', **TURNS)
        for name, parent in (("b", "tool"), ("c", "a_link"), ("d", "a_link"), ("e", "b_link"))
    ),
}


def roles_of(urdf, **settings):
    return Roles(Description(urdf), Settings(**settings))


@pytest.mark.parametrize("hand", HANDS)
def test_a_hand_is_one_tool_whether_or_not_its_fingers_are_in_the_model(hand):
    urdf = extended(SEVEN, HANDS[hand])
    assert roles_of(urdf).candidates() == list(ARM)
    for joints in (ARM, ()):
        model = Model.from_urdf(Robot(urdf, joints))
        assert [payload.link for payload in model.payloads] == ["link7"]
        assert {name: role.value for name, role in model.roles.items()} == {
            name: "learned" if name in ARM else "gripper" for name in Description(urdf).moving
        }


@pytest.mark.parametrize(
    "urdf",
    [
        SEVEN,
        GANTRY,
        TWO_ARMS,
        LINKAGE,
        extended(SEVEN, part("gripper_roll", parent="tool", mass=0.3, **TURNS)),
    ],
)
def test_wrists_branches_and_linkages_are_no_grippers(urdf):
    assert not roles_of(urdf).grippers and not roles_of(urdf).carriers


def test_a_heavy_jaw_counts_in_the_dynamics():
    roles = roles_of(extended(SEVEN, part("jaw", "prismatic", "tool", 3.0)))
    assert roles.grippers == {"jaw"} and roles.candidates() == [*ARM, "jaw"]


@pytest.mark.parametrize(
    ("file", "hands", "carriers"),
    [
        ("panda_description/urdf/panda.urdf", ["panda_joint7"], []),
        ("z1_description/urdf/z1.urdf", ["joint6"], []),
        ("so_arm_description/urdf/so101.urdf", ["wrist_roll"], []),
        ("finger_edu_description/robots/finger_edu.urdf", ["finger_middle_to_lower_joint"], []),
        ("pr2_description/urdf/pr2.urdf", ["r_wrist_roll_joint", "l_wrist_roll_joint"], ["torso_lift_joint"]),
        ("tiago_description/robots/tiago.urdf", ["arm_7_joint"], ["torso_lift_joint"]),
        ("baxter_description/urdf/baxter.urdf", ["right_w2", "left_w2"], []),
    ],
)
def test_real_descriptions_end_their_arms_at_the_wrist(file, hands, carriers):
    try:
        path = next(each for each in files("example-robot-data") if each.match(file))
    except PackageNotFoundError:
        pytest.skip("example-robot-data is not installed")
    roles = roles_of(path.read_text())
    assert [
        arm[-1] for arm in roles.arms(roles.candidates()) if len(arm) > 2
    ] == hands and roles.carriers == set(carriers)


def test_the_setting_overrules_what_is_found():
    assert roles_of(HANDED, joint_roles=["a=learned"]).candidates() == [*ARM, "a"]
    assert roles_of(SEVEN, joint_roles=["joint6=gripper"]).grippers == {"joint6", "joint7"}
    assert roles_of(LIFT, joint_roles=["ax*=fixed"]).candidates() == list(ARM)
    assert not roles_of(LIFT, joint_roles=["axis=learned"]).carriers
    assert roles_of(SEVEN, joint_roles=["vacuum=gripper"]).is_gripper("vacuum")
    assert not roles_of(SEVEN, joint_roles=["finger=fixed"]).is_gripper("finger")


@pytest.mark.parametrize(
    ("entry", "joints", "message"),
    [
        ("axis", (), "joint=role"),
        ("axis=rail", (), "one of learned, moving, gripper, fixed"),
        ("axes=moving", (), "did you mean 'axis'"),
        ("axis=fixed", (), "among the model's joints"),
        ("axis=moving", ARM, "the model lacks it"),
    ],
)
def test_a_role_that_cannot_hold_is_refused(entry, joints, message):
    with pytest.raises(ProbdynError, match=message):
        Model.from_urdf(Robot(LIFT, joints), Settings(joint_roles=[entry]))
