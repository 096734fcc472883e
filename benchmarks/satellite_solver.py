"""Time the satellite's solver beside plain time marching, and hold both against a much tighter solve."""

import harness
import numpy as np
from scipy.integrate import solve_bvp

from tfal.datasets import satellite
from tfal.datasets.satellite import dynamics

STATES = 40


def plain(state: np.ndarray) -> np.ndarray:
    """V and ∇V as Nakamura-Zimmerer et al. solve for them: 13 equations, eight horizons and no Jacobians."""

    def flow(_: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.vstack([dynamics.optimal_flow(y[:12]), -dynamics.running_cost(y[:6], dynamics.control(y[6:12]))])

    def ends(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        return np.r_[first[:6] - state, last[6:12] - last[:6], last[12]]

    times, y = np.zeros(1), np.r_[state, np.zeros(7)][:, None]
    for stage in range(1, 9):
        tolerance = 0.1 / 2**stage if stage < 8 else 1e-5
        path = solve_bvp(flow, ends, np.r_[times, 2.5 * stage], np.c_[y, y[:, -1]], tol=tolerance, max_nodes=5000)
        times, y = path.x, path.y
    return np.r_[y[12, 0] + dynamics.final_cost(y[:6, -1]), y[6:12, 0]]


if __name__ == "__main__":
    states = satellite.sample(STATES, seed=0)
    truth = np.column_stack(satellite.solve(states, tolerance=1e-8))
    timings = {
        "tfal": harness.measure(lambda: np.column_stack(satellite.solve(states))),
        "plain": harness.measure(
            lambda: np.array([plain(s) for s in states]), repeats=1, warm_up=lambda: plain(states[0])
        ),
    }
    figures = {
        name: {
            "seconds_a_state": timing.seconds / STATES,
            "value_error": np.abs(timing.result[:, 0] / truth[:, 0] - 1).max(),
            "gradient_error": max(
                np.linalg.norm((timing.result - truth)[:, 1:], axis=1) / np.linalg.norm(truth[:, 1:], axis=1)
            ),
        }
        for name, timing in timings.items()
    }
    harness.record("satellite_solver", {"states": STATES, **figures})
