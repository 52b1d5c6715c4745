import pytest

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.settings.config_file import read_settings
from probdyn_ros.settings.estimator import Settings


@pytest.fixture
def read(tmp_path):
    def read(text, base=None):
        (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_settings(tmp_path / "config.yaml", base)

    return read


def section(node, **values):
    return f"{node}:\n  ros__parameters:\n" + "".join(f"    {k}: {v}\n" for k, v in values.items())


@pytest.mark.parametrize(
    "node",
    ["probdyn", "/probdyn", "/**", "/*", "'**'", "/**/probdyn", "/*/probdyn", "/left/probdyn", "/left/**"],
)
def test_every_way_to_name_the_node(read, node):
    assert read(section(node, bandwidth=8)).bandwidth == 8


def test_nested_namespaces(read):
    assert read("cell: {/left: {probdyn: {ros__parameters: {bandwidth: 8}}}}").bandwidth == 8


def test_values_are_typed_as_ros_types_them(read):
    text = section("/**", false_alarm_rate="1e-3", gravity="[0, .5, -1E1]", joints="['1', \"on\", 1_0, null]")
    settings = read(text)
    assert settings.false_alarm_rate == 0.001
    assert settings.gravity == (0, 0.5, -10)
    assert settings.joints == ("1", "on", "1_0", "null")


def test_the_later_section_wins_as_in_ros(read):
    named, wild = section("/left/probdyn", bandwidth=8), section("/**", bandwidth=9, smoother_lag=0.05)
    assert read(wild + named) == Settings(bandwidth=8, smoother_lag=0.05)
    assert read(named + wild) == Settings(bandwidth=9, smoother_lag=0.05)


def test_what_is_not_set_comes_from_the_base(read):
    assert read(section("probdyn", bandwidth=8), Settings(tool_link="a")) == Settings(
        bandwidth=8, tool_link="a"
    )


def test_other_nodes_and_ros_parameters_are_left_aside(read, caplog):
    text = (
        section("/**", use_sim_time="true", frame_prefix="left_")
        + section("probdyn", urdf="arm.urdf", bandwidth=8)
        + section("probdyn_controller", bandwidth=1, anything=2)
    )
    assert read(text) == Settings(bandwidth=8)
    assert "frame_prefix" in caplog.text


def test_a_file_saved_on_windows(read):
    text = section("probdyn", tool_link="kärki").replace("\n", "\r\n")
    assert read(text.encode("utf-8-sig")).tool_link == read(text.encode("utf-16")).tool_link == "kärki"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (section("probdyn", bandwith=8), "did you mean 'bandwidth'"),
        (section("/**", bandwith=8), "did you mean 'bandwidth'"),
        (section("probdyn", bandwidth="8,5"), "'8,5'.*finite number"),
        (section("probdyn", bandwidth="'8'"), "finite number"),
        (section("probdyn", bandwidth=".nan"), "finite number"),
        (section("probdyn", bandwidth=""), "line 3 needs one value"),
        (section("probdyn", transmission="[[1, 0], [0, 1]]"), "flat list"),
        (section("estimator", bandwidth=8), "no section for the node probdyn, only for /estimator"),
        (
            section("/a/probdyn", bandwidth=8) + section("/b/probdyn", bandwidth=9),
            "/a/probdyn and /b/probdyn",
        ),
        ("bandwidth: 8", "ros__parameters"),
        ("probdyn:\n  ros_parameters:\n    bandwidth: 8", "ros__parameters"),
        ("ros__parameters:\n  bandwidth: 8", "ros__parameters"),
        ("", "no section"),
        ("probdyn:\n\tros__parameters: {}", "not valid YAML.*line 2"),
        (b"\xff\x00\x80", "not valid YAML"),
    ],
)
def test_a_bad_file_gets_one_line(read, text, cause):
    with pytest.raises(ProbdynError, match=cause) as raised:
        read(text)
    assert "config.yaml" in str(raised.value)
    assert "\n" not in str(raised.value)
