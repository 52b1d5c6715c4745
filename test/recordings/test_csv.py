import gzip
import math

import numpy as np
import pytest

from probdyn_ros.base.errors import ProbdynError
from probdyn_ros.recordings.reading import open_recording

HEADER = "time,a.position,b.position,a.velocity,b.velocity,a.effort,b.effort"
VALUES = np.round(np.random.default_rng(0).normal(size=(40, 6)), 5)
ROWS = [",".join(map(str, [index / 100, *row])) for index, row in enumerate(VALUES.tolist())]
CLEAN = "\n".join([HEADER, *ROWS, ""])


@pytest.fixture
def read(tmp_path):
    def read(text, name="arm.csv", **topics):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return list(open_recording(tmp_path / name, **topics).samples())

    return read


def assert_clean(samples, rows=40):
    assert [sample.stamp for sample in samples] == [10_000_000 * index for index in range(rows)]
    assert {sample.names for sample in samples} == {("a", "b")}
    np.testing.assert_array_equal([[*s.position, *s.velocity, *s.effort] for s in samples], VALUES[:rows])


def each_row(change, header=HEADER):
    return "\n".join([header, *map(change, ROWS), ""])


def german(row):
    return row.replace(",", ";").replace(".", ",")


SAVED_ANOTHER_WAY = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "padded": CLEAN.replace(",", " , "),
    "trailing commas": CLEAN.replace("\n", ",,\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": 'sep=,\nRun 3, "left arm\n\n' + CLEAN,
    "numpy": "# " + CLEAN + "# end\n",
    "decimal commas": each_row(german, HEADER.replace(",", ";")),
    "quoted decimal commas": each_row(lambda row: '"' + german(row).replace(";", '","') + '"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "units and capitals": CLEAN.replace("time", "Time (s)").replace(".effort", ".Effort [N·m]"),
    "index and notes": each_row(lambda row: f'7,{row},"ok, 20 °C"', f",{HEADER},note").encode("cp1252"),
    "reordered": "".join(",".join([*r[5:], *r[:5]]) + "\n" for r in (x.split(",") for x in [HEADER, *ROWS])),
}


@pytest.mark.parametrize("way", SAVED_ANOTHER_WAY)
def test_however_it_was_saved_it_reads_the_same(read, way, caplog):
    assert_clean(read(SAVED_ANOTHER_WAY[way]))
    assert not caplog.records


def test_a_time_since_1970_keeps_its_nanoseconds(read):
    samples = read("time,a.position\n1700000000.123456789,0\n1.700000001e9,0\n-0.000000001,0\n")
    assert [sample.stamp for sample in samples] == [1700000000123456789, 1700000001000000000, -1]


def test_missing_values_and_columns_are_nan(read, caplog):
    (sample,) = read("time,a.position,b.position,b.effort\n0,,#N/A,3\n")
    np.testing.assert_array_equal([sample.position, sample.effort], [[math.nan, math.nan], [math.nan, 3]])
    assert not len(sample.velocity)
    assert not caplog.records


def test_a_last_row_cut_anywhere_is_never_taken_silently(read, caplog):
    last_cell = len(ROWS[-1].rpartition(",")[2])
    for cut in range(1, len(ROWS[-1]) + 1):
        caplog.clear()
        samples = read(CLEAN[:-cut])
        assert "cut off" in caplog.text
        assert_clean(samples[:39], 39)
        assert len(samples) == 39 or cut <= last_cell
    assert_clean(read(CLEAN[:-1]))


def test_a_cut_gzip_gives_the_rows_before_the_cut(read, caplog):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(read(packed, "arm.csv.gz"))
    samples = read(packed[:-200], "arm.csv.gz")
    assert 20 < len(samples) < 40
    assert_clean(samples, len(samples))
    assert "cut off" in caplog.text


def test_a_damaged_gzip_is_refused(read):
    packed = bytearray(gzip.compress(CLEAN.encode(), compresslevel=0))
    packed[300] ^= 1
    for content in (bytes(packed), CLEAN):
        with pytest.raises(ProbdynError, match="damaged or is not gzip"):
            read(content, "arm.csv.gz")


@pytest.mark.parametrize(
    "garbled", ["0.05,1,2", ROWS[5] + ROWS[6], "#VALUE!,1,2,3,4,5,6", '0.05,"1,2,3,4,5,6', "\0\0\0", HEADER]
)
def test_a_garbled_row_becomes_one_faulty_sample(read, garbled, caplog):
    samples = read("\n".join([HEADER, *ROWS[:5], garbled, *ROWS[5:], ""]))
    assert np.isnan(samples.pop(5).position).all()
    assert_clean(samples)
    assert "1 of 41 rows" in caplog.text
    assert "line 7" in caplog.text


def test_a_garbled_cell_spares_the_rest_of_its_row(read, caplog):
    samples = read(CLEAN + "0.4,1,2,3,4,5,#VALUE!\n")
    assert samples[-1].position == [1, 2]
    np.testing.assert_array_equal(samples[-1].effort, [5, math.nan])
    assert "'#VALUE!' under 'b.effort'" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("\n".join(ROWS), "no header"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("a.", "ä.").encode("cp1252"), "UTF-8"),
        (HEADER + "\n", "no rows"),
        (CLEAN.replace("time", "t"), "no columns named 'time'"),
        (CLEAN.replace("b.position", "b.pos"), "lacks the column 'b.position'"),
        (CLEAN.replace("b.effort", "a.effort"), "'a.effort' twice"),
        (CLEAN.replace("time", "time [min]"), "not in s, ms"),
        (CLEAN.replace(".position", ".position (deg)"), "position_scale"),
        (each_row(lambda row: row.replace(".", ",")), "line 2 has 14 cells under 7 names"),
        (each_row(lambda row: "12:00:0" + row), "line 2 has '12:00:00.0'.*seconds"),
        (each_row(lambda row: "170000000000" + row), "seconds"),
        (
            each_row(lambda row: german(row) + ";1.234,5", HEADER.replace(",", ";") + ";a.acceleration"),
            "1.234,5",
        ),
        ("time;a.position\n1;1,234\n2;2,345\n", "line 2 has '1,234'.*decimals or thousands"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_file_gets_one_line(read, text, cause):
    with pytest.raises(ProbdynError, match=cause) as raised:
        read(text)
    assert "\n" not in str(raised.value)


def test_progress_rises_through_the_file(tmp_path):
    (tmp_path / "arm.csv").write_text("\n".join([HEADER, *ROWS * 200, ""]))
    fractions = []
    assert sum(1 for _ in open_recording(tmp_path / "arm.csv").samples(fractions.append)) == 8000
    assert fractions == sorted(fractions)
    assert fractions[0] < 0.1 < 0.9 < fractions[-1] <= 1


def test_plotjuggler_up_to_3_9(read):
    """`__time` is the time of arrival, and each row fills only the columns of one message."""
    topic = "/arm/states"
    series = ["finger/position", "header/stamp", "left/a/effort", "left/a/position"]
    text = (
        f"__time,{','.join(f'{topic}/{name}' for name in series)},/odom/pose/position/x\n"
        "1700000000.002000,,1700000000.000999928,2.500000000,0.100000000,\n"
        "1700000000.003000,,,,,9.000000000\n"
        "1700000000.004000,0.040000000,1700000000.003000021,,,\n"
    )
    arm, finger = read(text)
    assert (arm.stamp, arm.arrival) == (1700000000000999928, 1700000000002000000)
    assert (arm.names, arm.position, arm.effort) == (("left/a",), [0.1], [2.5])
    assert (finger.names, finger.position) == (("finger",), [0.04])


def test_plotjuggler_with_stamps_in_two_parts(read):
    series = ["a/effort", "a/position", "header/stamp/nanosec", "header/stamp/sec", "header/frame_id"]
    header = ",".join(["time", *(f"/joint_states/{name}" for name in series)])
    (sample,) = read(f'{header}\n5.000000,NaN,0.25,123456789,1700000000,"base, left"\n')
    assert (sample.stamp, sample.names, sample.position) == (1700000000123456789, ("a",), [0.25])
    assert math.isnan(sample.effort[0])


def test_plotjuggler_with_two_arms(read):
    text = "__time,/left/joint_states/a/position,/right/joint_states/a/position\n0,1,\n1,,2\n"
    with pytest.raises(ProbdynError, match="/left/joint_states, /right/joint_states with --topic"):
        read(text)
    assert [sample.position for sample in read(text, topic="right/joint_states")] == [[2]]
