"""Bad snapshots, offered to a running core under the address and undefined-behaviour sanitizers."""

import json
import subprocess

import numpy as np
import pytest
from realtime_support import BUILD, ROOT

from probdyn_ros import Model, Robot
from probdyn_ros.control.realtime import sealed, snapshot_text

pytestmark = pytest.mark.realtime
URDF = (ROOT / "urdf" / "two_link.urdf").read_text()
GOOD = snapshot_text(Model.from_urdf(Robot(URDF)))


def answers(folder, texts):
    paths = [folder / f"{index}.json" for index in range(len(texts) + 1)]
    for path, text in zip(paths, [GOOD, *texts], strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    command = [BUILD / "try_snapshots", "joint1", "joint2", "--", *paths]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    lines = result.stdout.splitlines()
    assert len(lines) == len(texts)
    return lines


def changed(*path, to):
    """With a checksum that fits, so that the value itself must be refused."""
    holder = model = json.loads(GOOD)["model"]
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = to
    return sealed(model)


def places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


def test_each_kind_of_bad_snapshot_is_refused_with_its_reason(tmp_path):
    cases = [
        ("taken", GOOD),
        ("taken", "\ufeff" + json.dumps(json.loads(GOOD), indent=2, sort_keys=True).replace("\n", "\r\n")),
        ("cut short", ""),
        ("cut short", GOOD[:-50]),
        ("cut short", b"PK\x03\x04\xff"),
        ("checksum", GOOD.replace("-9.81", "-9.71")),
        ("later release", GOOD.replace('"version": 2', '"version": 3')),
        ("nested", "[" * 100_000),
        ("4 MB", " " * 5_000_000),
        ('joints "joint1", "elbow", not', changed("joints", 1, "name", to="elbow")),
        ('term "cogging"', changed("terms", 0, to={"name": "cogging", "kind": "own"})),
        ("out of range", changed("bodies", 0, "parent", to=1)),
        ("singular", changed("transmission", to=[1, 1, 1, 1])),
        ("other gravity", snapshot_text(Model.from_urdf(Robot(URDF, gravity=(0, 0, 9.81))))),
        ("other geometry", changed("bodies", 1, "translation", to=[0.1, 0.2, 0.3])),
    ]
    for (reason, _), answer in zip(cases, answers(tmp_path, [text for _, text in cases]), strict=True):
        assert reason in answer


def values_of(text):
    return json.loads(text, object_pairs_hook=lambda pairs: [value for _, value in pairs])


def test_no_spoiled_value_or_byte_does_harm(tmp_path):
    random, paths = np.random.default_rng(0), list(places(json.loads(GOOD)["model"]))
    junk = [None, -1, 0, 1e300, 1e11, 2**31, 0.5, "text", [], {}, True, [[1]], 1e-320]
    values = [changed(*paths[i], to=junk[random.integers(len(junk))]) for i in random.choice(len(paths), 400)]
    assert 0 < answers(tmp_path, values).count("taken") < 200
    flips = np.tile(np.frombuffer(GOOD.encode(), np.uint8), (150, 1))
    flips[np.arange(150), random.integers(len(GOOD), size=150)] ^= 1
    for text, answer in zip(flips, answers(tmp_path, [row.tobytes() for row in flips]), strict=True):
        assert answer != "taken" or values_of(text.tobytes()) == values_of(GOOD)
