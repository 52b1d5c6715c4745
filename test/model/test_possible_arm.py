"""The model's mean and its draws are arms that could exist."""

from dataclasses import replace

import numpy as np
import pytest
from analysis_support import learned, random_states, unlearned
from cell_support import Cell, rms, taught
from export_support import assert_possible

from probdyn_ros import Estimator, Model, ProbdynError, fit
from probdyn_ros.dynamics.tool import Load


def test_efforts_that_no_arm_could_have_still_give_a_possible_one_at_every_step():
    cell = Cell()
    lesson = cell.record(cell.moving(7))
    impossible = np.eye(7)[6] * 0.05 * lesson.acceleration + np.eye(7)[4] * np.tanh(lesson.velocity / 0.01)
    lesson, estimator, seen = replace(lesson, effort=lesson.effort - impossible), Estimator(cell.robot), {}
    for _ in estimator.run(lesson.samples()):
        seen[estimator.model.seconds] = estimator.model
    assert len(seen) > 8
    for model in (*seen.values(), fit([lesson.samples()], cell.robot)):
        assert_possible(model)


@pytest.mark.parametrize("mass", [0.5, -0.2, -3.0], ids=["a point", "some of the tool", "more than the link"])
def test_a_weighed_load_leaves_a_possible_arm_with_the_loads_weight(mass):
    model = taught()
    tool, poses = model.regressor.mount, random_states(model.robot, 20)[0]
    load = Load(tool.parameters(mass, np.zeros(3), -1e-3 * np.eye(3)), np.diag([1e-4] * 4 + [1e-5] * 6))
    loaded = replace(model, loads=(load,))
    assert_possible(loaded)
    weight = model.robot.regressor(poses, 0 * poses, 0 * poses)[..., tool.columns] @ load.mean
    missed = loaded.gravity_torque(poses) - model.gravity_torque(poses) - weight
    assert np.linalg.norm(missed) < 0.1 * np.linalg.norm(weight)


def test_friction_that_has_drifted_down_does_not_drive_the_arm():
    model = taught()
    known = replace(model.knowledge, drift=model.knowledge.drift._replace(mean=np.full(21, -0.9)))
    assert_possible(Model.of(model.regressor, model.settings, known))


@pytest.mark.parametrize("name", ["two_link", "seven_joint"])
def test_draws_are_possible_arms_whose_torques_spread_as_the_belief_says(name):
    model = learned(name)[0]
    draws = model.draw(100, seed=0)
    for draw in draws[:10]:
        assert_possible(draw)
    learned_states = *model.experience.states(model.robot), 0 * model.experience.states(model.robot)[0]
    for states in (learned_states, random_states(model.robot, 30)):
        rows = model.regressor.rows(*states)
        wanted, torques = model.belief.predict(rows), np.array([rows @ draw.belief.mean for draw in draws])
        np.testing.assert_allclose(np.median(torques.std(axis=0) / wanted.std, axis=0), 1, atol=0.3)
        assert (rms((torques.mean(axis=0) - wanted.mean) / wanted.std) < 0.5).all()


def test_a_draw_is_a_whole_model_and_its_seed_decides_it(tmp_path):
    model = taught()
    load = Load(
        model.regressor.mount.parameters(1.0, [0, 0, 0.1] * np.ones(3), 0.01 * np.eye(3)), 1e-4 * np.eye(10)
    )
    model, state = replace(model, loads=(load,)), random_states(model.robot, 3)
    first, second = model.draw(2, seed=1)
    first.save(tmp_path / "draw.npz")
    for same in (Model.load(tmp_path / "draw.npz"), model.draw(1, seed=1)[0]):
        np.testing.assert_allclose(same.torque(*state).mean, first.torque(*state).mean, atol=1e-6)
    assert not np.allclose(second.torque(*state).mean, first.torque(*state).mean)
    assert first.payload.mass != second.payload.mass == pytest.approx(1, abs=0.05)
    for draw in unlearned("two_link").draw(5, seed=0):
        assert_possible(draw)


@pytest.mark.parametrize("count", [0, -1, 1001, 10**30, 2.5, np.nan, True, "3", None])
def test_an_absurd_count_is_named(count):
    with pytest.raises(ProbdynError, match="count"):
        unlearned("pendulum").draw(count)


@pytest.mark.parametrize("seed", [-1, 0.5, "x"])
def test_a_bad_seed_is_named(seed):
    with pytest.raises(ProbdynError, match="seed"):
        unlearned("pendulum").draw(1, seed)
