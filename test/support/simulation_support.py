"""URDFs that both simulators are tested on."""


def body(name, mass=1.0, moments=(0.01, 0.01, 0.01)):
    xx, yy, zz = moments
    return (
        f'<link name="{name}"><inertial><origin xyz="0.1 0.02 0.05"/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
    )


def joint(name, kind, parent, child, axis="0 1 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="0.1 0 0.2" rpy="0.3 0.2 0.1"/><axis xyz="{axis}"/>{more}</joint>'
    )


def _mimic(leader, multiplier, offset):
    return f'{_RANGE}<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


_RANGE = '<limit lower="-2" upper="2" effort="80" velocity="3"/>'
_SLIDE = '<limit lower="0.1" upper="0.9" effort="200"/>'
_BEND = '<limit lower="-2" upper="2" effort="30" velocity="3"/>'
# A slide, a joint with no limits, a link with no mass, an impossible inertia, a branch and a mimic joint.
ODD_ARM = "".join(
    [
        '<robot name="odd"><link name="base"/><link name="cross"/>',
        body("carriage", 3.0),
        body("hand", 1.0, (0.01, 0.01, 0.03)),
        body("branch"),
        body("finger", 0.1),
        joint("slide", "prismatic", "base", "carriage", "1 0 1", _SLIDE),
        joint("turn", "continuous", "carriage", "cross", "0 0 1"),
        joint("bend", "revolute", "cross", "hand", more=_BEND),
        joint("side", "continuous", "carriage", "branch", more='<dynamics damping="0.2" friction="0.1"/>'),
        joint("grip", "continuous", "hand", "finger", more='<mimic joint="side"/>'),
        "</robot>",
    ]
)

# Mimic joints in the chain, at its end and on a branch, of which one follows another.
LINKAGE = "".join(
    [
        '<robot name="linkage"><link name="base"/>',
        *(body(name, 2.0) for name in ("column", "upper", "plate", "fore", "tip", "strut")),
        joint("swing", "revolute", "base", "column", "0 0 1", _RANGE),
        joint("lift", "revolute", "column", "upper", more=_RANGE),
        joint("level", "revolute", "upper", "plate", more=_mimic("lift", -1, 0.3)),
        joint("reach", "revolute", "plate", "fore", more=_RANGE),
        joint("slider", "prismatic", "fore", "tip", "1 0 0", _mimic("reach", 0.1, 0.02)),
        joint("rod", "revolute", "column", "strut", more=_mimic("level", 0.5, 0.1)),
        "</robot>",
    ]
)
