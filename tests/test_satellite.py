import gzip
import runpy
import sys

import numpy as np
import pytest
from scipy.integrate import simpson, solve_ivp
from scipy.spatial.transform import Rotation
from scipy.stats import qmc

from tfal._internal.files import bundled
from tfal.datasets import downloads, satellite
from tfal.datasets.satellite import dynamics, solver, states

STATES = satellite.sample(3, seed=5)
J, B = np.diag([2.0, 3, 4]), np.array([[1, 1 / 20, 1 / 10], [1 / 15, 1, 1 / 10], [1 / 10, 1 / 15, 1]])


def motion(x, u):
    (phi, theta, psi), omega = x[:3], x[3:]
    s, c = np.sin(phi), np.cos(phi)
    e = [[1, s * np.tan(theta), c * np.tan(theta)], [0, c, -s], [0, s / np.cos(theta), c / np.cos(theta)]]
    momentum = Rotation.from_euler("ZYX", [psi, theta, phi]).inv().apply(np.ones(3))
    return np.r_[e @ omega, np.linalg.solve(J, np.cross(momentum, omega) + B @ u)]


def torque(p):
    return -2 * B.T @ np.linalg.solve(J, p[3:])


def running_cost(x, u):
    return x[:3] @ x[:3] / 2 + 5 * x[3:] @ x[3:] + u @ u / 4


def differences(function, at, step=1e-6):
    return np.stack([(function(at + step * e) - function(at - step * e)) / (2 * step) for e in np.eye(len(at))], -1)


@pytest.mark.parametrize("seed", range(3))
def test_the_flow_is_the_hamiltonians_and_the_jacobian_is_the_flows(seed):
    def hamiltonian(y):
        return running_cost(y[:6], torque(y[6:])) + y[6:] @ motion(y[:6], torque(y[6:]))

    def flow(y):
        return dynamics.optimal_flow(y[:, None])[:, 0]

    y = np.random.default_rng(seed).uniform(-1, 1, 12)
    slopes = differences(hamiltonian, y)
    np.testing.assert_allclose(flow(y), np.r_[slopes[6:], -slopes[:6]], atol=1e-7)
    np.testing.assert_allclose(dynamics.optimal_flow_jacobian(y[:, None])[..., 0], differences(flow, y), atol=1e-7)


def test_values_and_gradients_agree_with_the_published_ones():
    if not (path := downloads.find("satellite/reference.csv")):
        pytest.skip("needs satellite/reference.csv under TFAL_DATA")
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    np.testing.assert_allclose(np.column_stack(satellite.solve(table[:, :6])), table[:, 6:], rtol=1e-5)


@pytest.mark.parametrize("state", STATES)
def test_the_gradient_is_the_values_and_the_value_is_the_integrated_cost(state):
    (value,), (gradient,) = satellite.solve([state])
    np.testing.assert_allclose(gradient, differences(lambda x: satellite.solve([x])[0][0], state, 1e-3), atol=2e-4)
    path, times = solver.optimal_path(state), np.linspace(0, 20, 801)
    x = solve_ivp(lambda t, x: motion(x, torque(path.sol(t)[6:])), (0, 20), state, t_eval=times, rtol=1e-8, atol=1e-9).y
    costs = [running_cost(x[:, i], torque(path.sol(t)[6:])) for i, t in enumerate(times)]
    assert simpson(costs, x=times) + x[:, -1] @ x[:, -1] / 2 == pytest.approx(value, rel=1e-5)


def test_time_marching_takes_over_and_finds_the_same_solution(monkeypatch):
    direct = np.column_stack(satellite.solve(STATES))
    monkeypatch.setattr(solver, "from_linearised", lambda state: None)
    np.testing.assert_allclose(np.column_stack(satellite.solve(STATES)), direct, rtol=1e-5, atol=1e-6)


def test_a_failed_solve_is_named_and_the_others_are_kept(monkeypatch):
    monkeypatch.setattr(solver._collocate, "__defaults__", (300,))
    with pytest.warns(UserWarning, match=r"1 states \(rows 1\)"):
        value, gradient = satellite.solve([STATES[0], [0, np.pi / 2, 0, 30, 30, 30], np.zeros(6)])
    assert np.isnan(np.column_stack([value, gradient])).all(axis=1).tolist() == [False, True, False]
    assert value[2] == 0


@pytest.mark.parametrize(
    ("given", "cause"), [(np.zeros(6), "shape"), ([[np.nan] * 6], "row 0"), ([["a"] * 6], "numbers")]
)
def test_bad_states_are_refused(given, cause):
    with pytest.raises(ValueError, match=cause):
        satellite.solve(given)


def test_the_regulator_of_small_motions_steers_at_nearly_the_optimal_cost():
    small = STATES / 50
    curvature = satellite.solve(1e-4 * np.eye(6))[1] / 1e-4
    paths, costs = solver.steer(small, lambda x: x @ curvature, np.linspace(0, 20, 5))
    np.testing.assert_allclose(paths[0], small)
    np.testing.assert_allclose(costs, satellite.solve(small)[0], rtol=2e-3)


def test_sequences_fill_the_box_and_extend_their_beginnings():
    spread = {}
    for sequence in states.SEQUENCES:
        many = satellite.sample(512, sequence=sequence, seed=1)
        np.testing.assert_array_equal(satellite.sample(100, sequence=sequence, seed=1), many[:100])
        assert not np.allclose(satellite.sample(512, sequence=sequence, seed=2), many)
        spread[sequence] = qmc.discrepancy((many / states.LIMITS + 1) / 2, method="WD")
    assert max(spread["lattice"], spread["sobol"]) < spread["uniform"] / 4


def test_the_bundled_validation_states_are_what_their_command_makes(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(tmp_path / "again.csv.gz"), "--states", "5"])
    runpy.run_module("tfal.datasets.satellite", run_name="__main__")
    again = np.loadtxt(tmp_path / "again.csv.gz", delimiter=",", skiprows=1)
    np.testing.assert_allclose(np.column_stack(satellite.validation())[:5], again, atol=1e-6)
    assert gzip.decompress((bundled("data") / states.VALIDATION_FILE).read_bytes()).count(b"\n") == 5001
