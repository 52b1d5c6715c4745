import pytest

from probdyn_ros import ProbdynError, Settings


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"bandwith": 5}, "did you mean 'bandwidth'"),
        ({"bandwidth": 0}, "at least 0.5 Hz"),
        ({"bandwidth": "fast"}, "finite number"),
        ({"bandwidth": True}, "finite number"),
        ({"gravity": [0, 9.81]}, "x, y and z"),
        ({"effort_scale": [1, 0]}, "zero"),
        ({"joint_map": ["a:b"]}, "recorded=urdf"),
    ],
)
def test_a_bad_setting_names_its_cause(values, cause):
    with pytest.raises(ProbdynError, match=cause):
        Settings.from_mapping(values)


def test_values_per_joint_follow_the_users_order():
    settings = Settings(joints=("b", "a"), effort_scale=(2, -3))
    assert settings.per_joint("effort_scale", ("a", "b")).tolist() == [-3, 2]


def test_joint_map_takes_a_wildcard():
    settings = Settings(joint_map=("panda_*=fer_*", "x=y"))
    assert [settings.urdf_name(name) for name in ("panda_joint1", "x", "z")] == ["fer_joint1", "y", "z"]


def test_only_the_star_is_special_in_a_pattern():
    settings = Settings(joint_map=("q[*].x = joint*",))
    assert [settings.urdf_name(name) for name in ("q[1].x", "q1.x", "q[1]_x")] == ["joint1", "q1.x", "q[1]_x"]


def test_a_list_of_the_wrong_length_is_told_the_users_order():
    with pytest.raises(ProbdynError, match="one for each of b, a"):
        Settings(joints=("b", "a"), effort_scale=(1, 2, 3)).per_joint("effort_scale", ("a", "b"))
