"""The filter bank, against filterpy's Kalman filter."""

from dataclasses import replace

import numpy as np
import pytest
from cell_support import Cell, taught, watch

from probdyn_ros.monitor.bank import Event, FilterBank
from probdyn_ros.monitor.causes import Cause
from probdyn_ros.monitor.state_space import StateSpace


def test_a_single_hypothesis_is_a_kalman_filter(monkeypatch):
    kalman = pytest.importorskip("filterpy.kalman")
    model, cell, steps, build = taught(), Cell(), [], StateSpace.step
    monkeypatch.setattr(StateSpace, "step", lambda *given: steps.append(build(*given)) or steps[-1])
    watch(model, cell.record(cell.moving(1.2)))
    space = StateSpace(model.regressor, model.settings, model.knowledge, model.arm)
    layout, prior = space.layout, space.begin(model.loads)
    bank = FilterBank(layout, Event(-np.inf, Cause(), *prior))
    theirs = kalman.KalmanFilter(layout.error.stop, 7)
    theirs.x, theirs.P = np.zeros(theirs.dim_x), np.zeros((theirs.dim_x,) * 2)
    theirs.x[layout.parameters], theirs.P[layout.parameters, layout.parameters] = prior
    for step in steps:
        step = replace(step, white=10 * step.white)  # so that no innovation is an outlier
        bank.predict(step)
        bank.update(step, lambda mean, _: np.zeros(len(mean)))
        decay, noise = np.ones(theirs.dim_x), np.zeros((theirs.dim_x,) * 2)
        decay[layout.error], noise[layout.error, layout.error] = step.decay, step.error_noise
        noise[layout.drift, layout.drift] = step.drift_noise * np.eye(21)
        theirs.predict(F=np.diag(decay), Q=noise)
        theirs.update(step.residual, np.diag(step.white), np.hstack([step.columns, np.eye(7)]))
    assert len(steps) > 20
    np.testing.assert_allclose(bank.parameters[0], theirs.x[layout.parameters], atol=1e-9)
    np.testing.assert_allclose(bank.parameters[1], theirs.P[layout.parameters, layout.parameters], atol=1e-9)
    np.testing.assert_allclose(bank.error, theirs.x[layout.error], atol=1e-9)
