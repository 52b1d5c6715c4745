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
GUIDES = (
    "calibrate-from-a-log.md",
    "watch-for-contacts-and-loads.md",
    "control-with-the-learned-torque.md",
    "hand-guide-and-press.md",
)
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
    run_commands("simulate-and-plan.md")
    rollout, derivatives, pendulum = blocks("simulate-and-plan.md", "python")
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

    exec(pendulum, names)
    assert names["covariance"][0, 0] ** 0.5 == pytest.approx(names["states"][:, 0].std(), rel=0.2)


@pytest.mark.parametrize("page", PAGES[1:], ids=lambda page: page.name)
def test_a_page_is_named_after_its_title_and_is_in_the_readme(page):
    title = page.read_text(encoding="utf-8").partition("\n")[0]
    assert title.removeprefix("# ").lower().replace(" ", "-") == page.stem
    assert f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, name
