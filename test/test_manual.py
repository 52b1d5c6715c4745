"""The guides' commands, in order and as they are printed, and the links between the pages."""

import re
import shlex
from pathlib import Path

import pytest

from probdyn_ros.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
GUIDES = ("guide-calibration.md", "guide-cell.md", "new-arm.md", "guide-force.md")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.slow
def test_the_guides_run(tmp_path, monkeypatch, capsys):
    """All but the commands of `ros2` and `pip`, which the tests with ROS and CI's install step cover."""
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    Path("urdf").symlink_to(ROOT / "urdf")
    for guide in GUIDES:
        text = (ROOT / "docs" / guide).read_text(encoding="utf-8").replace("\\\n", "")
        commands = re.findall(r"^probdyn (.*)", "".join(re.findall(r"```sh\n(.*?)```", text, re.S)), re.M)
        assert commands
        for command in commands:
            assert main(shlex.split(command)) == 0, command
    said = capsys.readouterr()
    assert said.out.count("can be trusted") == 2 and "hint" not in said.out and not said.err.count("warning")
    assert float(re.search(r"^mass +(\S+)", said.out, re.M)[1]) == pytest.approx(1.5, abs=0.05)
    assert re.search(r"carries 1\.[45]\d* ± \S+ kg more", said.out) and "more friction" not in said.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                name
            )
