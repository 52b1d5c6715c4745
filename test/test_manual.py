"""The guides' commands, in order and as they are printed, and the links between the pages."""

import re
import shlex
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from analysis_support import learned

from probdyn_ros.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
GUIDES = ("guide-calibration.md", "guide-cell.md", "new-arm.md", "guide-force.md")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8").replace("\\\n", "")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def run_commands(page):
    commands = re.findall(r"^probdyn (.*)", "".join(blocks(page, "sh")), re.M)
    assert commands
    for command in commands:
        assert main(shlex.split(command)) == 0, command


@pytest.mark.slow
def test_the_guides_run(tmp_path, monkeypatch, capsys):
    """All but the commands of `ros2` and `pip`, which the tests with ROS and CI's install step cover."""
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    Path("urdf").symlink_to(ROOT / "urdf")
    for guide in GUIDES:
        run_commands(guide)
    said = capsys.readouterr()
    assert said.out.count("can be trusted") == 2 and "hint" not in said.out and not said.err.count("warning")
    assert float(re.search(r"^mass +(\S+)", said.out, re.M)[1]) == pytest.approx(1.5, abs=0.05)
    assert re.search(r"carries 1\.[45]\d* ± \S+ kg more", said.out) and "more friction" not in said.out


def test_the_examples_for_simulating_and_planning_run(tmp_path, monkeypatch):
    pytest.importorskip("mujoco")
    monkeypatch.chdir(tmp_path)
    learned("seven_joint")[0].save("arm.npz")
    run_commands("dynamics.md")
    rollout, derivatives = blocks("dynamics.md", "python")
    exec(rollout, names := {})
    assert len(names["ends"]) == 20 and 1e-4 < np.linalg.norm(np.std(names["ends"], axis=0)) < 0.05

    exec(derivatives, names)
    arm, state = names["arm"], np.array([names[each] for each in ("pose", "velocity", "torque")])

    def acceleration(position, velocity, torque):
        friction = arm.damping * velocity + arm.friction * np.sign(velocity)
        return pin.aba(arm, arm.createData(), position, velocity, torque - friction)

    step = 1e-7 * np.random.default_rng(0).normal(size=state.shape)
    slopes = np.hstack([names[f"by_{each}"] for each in ("position", "velocity", "torque")])
    np.testing.assert_allclose(
        slopes @ step.ravel(), acceleration(*state + step) - acceleration(*state), rtol=1e-3
    )
    needed = names["model"].torque(*state[:2], acceleration(*state))
    assert (np.abs(needed.mean - state[2]) < 1.96 * needed.std).all()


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
