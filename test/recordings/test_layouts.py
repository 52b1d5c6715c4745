"""Tables and bags that lay the same states out in other ways. Each gives the plain samples, or one line."""

import gzip
import tracemalloc

import numpy as np
import pytest
from cell_support import SEVEN
from robot_support import ARM, HANDED, LIFT, extended
from simulation_support import joint as joint_element

from probdyn_ros import ProbdynError, Settings, open_recording, robot_for
from probdyn_ros.cli.main import main

FIELDS = ("position", "velocity", "effort")
COUNT = 40
STAMPS = (1_700_000_000_123_000_000 + 10_000_000 * np.arange(COUNT)).tolist()
VALUES = np.random.default_rng(0).normal(size=(COUNT, 3, 7)).round(6)
CELLS = [(row, field, joint) for row in range(COUNT) for field in range(3) for joint in range(7)]
BY_SERIES = sorted(CELLS, key=lambda cell: cell[1:])


def seconds(row, later=0):
    return "{}.{:09}".format(*divmod(STAMPS[row] + later, 10**9))


def wide(time, *patterns, first=0, clock=seconds):
    header = [time, *(each.format(first + joint, ARM[joint]) for each in patterns for joint in range(7))]
    return [header, *([clock(row), *VALUES[row].ravel()] for row in range(COUNT))]


def by_joint(order, header=("time", "name", *FIELDS), apart=0):
    cells = ((row, joint) for row, field, joint in order if not field)
    return [header, *([seconds(row, apart * j), ARM[j], *VALUES[row, :, j]] for row, j in cells)]


def echo(row, *cells):
    return [*divmod(STAMPS[row], 10**9), "", *ARM, *cells]


def milliseconds(row):
    return STAMPS[row] // 10**6


LISTED = {"joints": ARM}
FOXGLOVE = ["elapsed time", "receive time", "header.stamp", "topic", "value"]
TABLES = {
    "a row for each joint": (by_joint(CELLS), {}),
    "the same, sorted by joint": (by_joint(BY_SERIES), {}),
    "the same, each with its own time": (by_joint(CELLS, apart=20_000), {}),
    "the same, in the user's words": (
        by_joint(CELLS, ("t", "Axis", "angle", "rate", "Torque")),
        {"columns": ["t=time", "axis=joint", "angle=position", "rate=velocity"]},
    ),
    "a row for each value": (
        [
            ["time", "joint", "field", "value"],
            *([seconds(r), ARM[j], FIELDS[f], VALUES[r, f, j]] for r, f, j in CELLS),
        ],
        {},
    ),
    "named series": (
        [
            ["time", "signal", "value"],
            *([seconds(r), f"{ARM[j]}.{FIELDS[f]}", VALUES[r, f, j]] for r, f, j in BY_SERIES),
        ],
        {},
    ),
    "foxglove": (
        [
            FOXGLOVE,
            *(
                [r, seconds(r, 7 * r), seconds(r), f"/arm/joint_states.{FIELDS[f]}[{j}]", VALUES[r, f, j]]
                for r, f, j in BY_SERIES
            ),
        ],
        LISTED,
    ),
    "plotjuggler's arrays": (wide("__time", *(f"/joint_states/{field}[{{0}}]" for field in FIELDS)), LISTED),
    "numbers from one": (wide("time", "q{0}", "dq{0}", "tau{0}", first=1), LISTED),
    "underscores": (wide("time", *(f"{{1}}_{field}" for field in FIELDS)), {}),
    "libfranka": (
        wide("time", " state.q[{0}]", " state.dq[{0}]", " state.tau_J[{0}]", clock=milliseconds),
        {},
    ),
    "a map with names": (
        wide("Zeit", "Pos A{0}", "Vel A{0}", "M A{0}", first=1, clock=milliseconds),
        {
            "columns": [
                "Zeit=time [ms]",
                "Pos A*=joint*.position",
                "Vel A*=joint*.velocity",
                "M A*=joint*.effort",
            ]
        },
    ),
    "a map with numbers": (
        wide("time", "a{0}", "w{0}", "i{0}"),
        {"columns": ["a*=#*.position", "w*=#*.velocity", "i*=#*.effort"], **LISTED},
    ),
    "ros2 topic echo": ([echo(row, *VALUES[row].ravel()) for row in range(COUNT)], {}),
    "the same of dynamic_joint_states": (
        [
            echo(row, "io", *(x for j in range(7) for x in (*FIELDS, *VALUES[row, :, j])), "pin", 1)
            for row in range(COUNT)
        ],
        {},
    ),
}


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, urdf=HANDED, **settings):
        (path := tmp_path / "run.csv").write_text(content if isinstance(content, str) else text(content))
        recording = open_recording(path, settings=Settings(**settings))
        robot_for(recording, urdf, Settings(**settings))
        return list(recording.samples())

    return read


def assert_plain(samples, names=ARM):
    assert [sample.stamp for sample in samples] == STAMPS and {tuple(each.names) for each in samples} == {
        names
    }
    np.testing.assert_array_equal([sample[2:5] for sample in samples], VALUES)


@pytest.mark.parametrize("layout", TABLES)
def test_each_layout_gives_the_plain_samples(read, layout, caplog):
    rows, settings = TABLES[layout]
    assert_plain(read(rows, **settings))
    assert_plain(read("\ufeffRun 3\r\n" + text(rows).replace(",", ";").replace("\n", "\r\n"), **settings))
    assert not caplog.records


@pytest.mark.parametrize("layout", [name for name, (_, settings) in TABLES.items() if "joints" in settings])
def test_an_order_that_cannot_be_known_is_asked_for_and_then_followed(read, layout):
    rows, settings = TABLES[layout]
    for joints in ((), ARM[:6]):
        with pytest.raises(ProbdynError, match="order cannot be known: list all 7 in the setting 'joints'"):
            read(rows, **settings | {"joints": joints})
    assert_plain(read(rows, **settings | {"joints": ARM[::-1]}), ARM[::-1])


def test_a_vendor_counts_from_the_base_of_the_one_arm_that_fits(read):
    rows = TABLES["libfranka"][0]
    assert_plain(read(rows, LIFT))
    assert_plain(read(rows, joints=ARM[::-1]))
    other = SEVEN[SEVEN.index("<link") : SEVEN.index("</robot>")].replace(
        '<link name="base"', '<link name="link0"'
    )
    other = other.replace('link="base"', 'link="link0"') + joint_element("joint0", "fixed", "base", "link0")
    pair = extended(
        SEVEN, other.replace('"joint', '"b_joint').replace('"link', '"b_link').replace('"tool', '"b_tool')
    )
    with pytest.raises(ProbdynError, match="does not show which arm"):
        read(rows, pair)
    second = tuple(f"b_{name}" for name in ARM)
    assert_plain(read(rows, pair, joints=second), second)


def test_an_echo_may_lack_an_array_and_have_another_publisher(read):
    rows = [echo(row, *VALUES[row, 0], "", *VALUES[row, 2]) for row in range(COUNT)]
    *arm, finger = read([*rows, [*divmod(STAMPS[-1], 10**9), "hand", "a", 0.04, "", ""]])
    assert finger[1:5] == (("a",), [0.04], [], []) and not arm[0].velocity
    np.testing.assert_array_equal([sample.effort for sample in arm], VALUES[:, 2])


def test_a_lost_garbled_or_cut_row_of_a_long_table_spoils_nothing_else(read, caplog):
    for apart in (0, 20_000):
        rows = by_joint(CELLS, apart=apart)
        rows[1 + 7 * 5], rows[3 + 7 * 9] = [], ["oops"]
        found = (each for each in read(text(rows)[:-15]) if np.isfinite(each.position).any())
        samples = {each.stamp - each.stamp % 10**6: each for each in found}
        expected = VALUES[:, 0].copy()
        expected[5, 0] = expected[9, 2] = expected[-1, -1] = np.nan
        np.testing.assert_array_equal([samples[stamp].position for stamp in STAMPS], expected)
    assert "line 67 has 1 cells" in caplog.text and "cut off" in caplog.text


def test_series_whose_clock_was_reset_are_refused(read):
    header, *rows = by_joint(BY_SERIES)
    twice = [row for joint in range(7) for row in 2 * rows[joint * COUNT : (joint + 1) * COUNT]]
    with pytest.raises(ProbdynError, match="time goes back at line 42"):
        read([header, *twice])


@pytest.mark.parametrize("by_series", [False, True])
def test_a_long_table_takes_no_more_memory_at_ten_times_the_size(tmp_path, by_series):
    peaks = []
    for count in (400, 4000):
        cells = sorted(
            ((row, name) for row in range(count) for name in "ab"), key=lambda each: each[by_series]
        )
        (path := tmp_path / "run.csv").write_text(
            text([["time", "joint", "position"], *([row / 100, name, row] for row, name in cells)])
        )
        tracemalloc.start()
        assert sum(1 for _ in open_recording(path).samples()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("size", [4096, 999_990, 2_000_000])
@pytest.mark.parametrize("cut", [0, 3])
def test_a_block_of_nuls_costs_only_the_row_that_it_cut(read, size, cut, caplog):
    rows = TABLES["underscores"][0]
    before = text(rows[:21])
    samples = read(before[: len(before) - cut] + "\0" * size + text(rows[21:]) + "\0" * size)
    sound = [each.stamp for each in samples if np.isfinite(each.position).all()]
    assert sound == [stamp for row, stamp in enumerate(STAMPS) if not (cut and row == 19)]
    assert "garbled" in caplog.text


@pytest.mark.parametrize("filler", [b"a,", b"\0\0"])
def test_an_endless_header_is_refused_before_it_is_read(tmp_path, filler):
    """The file's end is damaged, so a reader that got there would say so."""
    (path := tmp_path / "run.csv.gz").write_bytes(gzip.compress(filler * 2_000_000) * 40 + b"damage")
    with pytest.raises(ProbdynError, match="over the limit of"):
        open_recording(path)


def test_simulate_finds_a_vendors_joints_also_when_they_are_listed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [[10 * row, *[row / 1e4] * 7, *[0.01] * 14] for row in range(COUNT)]
    (tmp_path / "run.csv").write_text(text([TABLES["libfranka"][0][0], *rows]))
    (tmp_path / "arm.urdf").write_text(SEVEN)
    (tmp_path / "arm.yaml").write_text(f"probdyn: {{ros__parameters: {{joints: {list(ARM)}}}}}")
    flags = ["--urdf", "arm.urdf", "--config", "arm.yaml", "--out", "out.csv"]
    assert main(["simulate", "run.csv", *flags]) == 0
