import os
import re
import sys

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

from ros_support import ros  # noqa: F401

from probdyn_ros.estimator.model import Model

SHORT_DEMO = "import probdyn_ros.nodes.demo.story as d; d.WINDOWS, d.TEST_SECONDS = (0, 10), 2.0; d.main()"


def test_a_short_demo_learns_and_writes_its_results(ros, tmp_path):
    folder = tmp_path / "demo output"
    folder.mkdir()
    (folder / "model.npz").write_text("left by an earlier demo")
    command = [sys.executable, "-c", SHORT_DEMO, "--out", folder, "--domain", os.environ["ROS_DOMAIN_ID"]]
    process = ros.run(command, limit=300)
    assert process.wait(300) == 0, process.output
    (total,) = (line.split() for line in process.output.splitlines() if line.startswith("  all"))
    assert float(total[2]) < float(total[1]) / 3
    assert (folder / "tracking.png").read_bytes().startswith(b"\x89PNG")
    assert "joint7" in (folder / "report.html").read_text()
    assert 7 < Model.load(folder / "model.npz").seconds < 14
    assert float(re.search(r"weighed at (\S+) kg", process.output)[1]) == pytest.approx(2, abs=0.3)
    felt, flagged = re.search(
        r"press of 22 N was felt as (\S+) N, and flagged for (\d+)%", process.output
    ).groups()
    assert float(felt) == pytest.approx(22, abs=5) and int(flagged) > 90
    assert float(re.search(r"holding torque moved by (\S+) N", process.output)[1]) < 1  # the press takes 10
