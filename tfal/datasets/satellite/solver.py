"""Pontryagin's boundary-value problem: x(0) = x₀ and p(T) = x(T). Then V is the path's cost, and ∇V = p(0)."""

import functools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tfal._internal.checks import finite_array, positive
from tfal.datasets.satellite import dynamics
from tfal.datasets.split import Array

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

TOLERANCE = 1e-5
_MOST_NODES = 5000
_COARSE_TIMES = dynamics.HORIZON * np.linspace(0, 1, 20) ** 1.6
_COARSE_TOLERANCE = 0.03
_STAGES = 8


def solve(states: ArrayLike, *, tolerance: float = TOLERANCE) -> tuple[Array, Array]:
    """The value V ``[N]`` and its gradient ``[N, 6]`` at the initial states ``[N, 6]``.

    A state whose problem could not be solved gets NaN, which no learner accepts as a label, and a warning names it.

    Args:
        tolerance: of ``scipy.integrate.solve_bvp``, on the relative residual.
    """
    rows, tolerance = finite_array("states", states), positive("tolerance", tolerance)
    if rows.ndim != 2 or rows.shape[1] != 6:
        raise ValueError(f"states must have shape [N, 6], three angles and three velocities, not {list(rows.shape)}")
    value, gradient = np.full(len(rows), np.nan), np.full(rows.shape, np.nan)
    for i, state in enumerate(rows):
        if path := optimal_path(state, tolerance):
            value[i], gradient[i] = _cost(path), path.y[6:, 0]
    if failed := np.flatnonzero(np.isnan(value)).tolist():
        first = ", ".join(map(str, failed[:10])) + (", ..." if len(failed) > 10 else "")
        warnings.warn(f"the solver failed on {len(failed)} states (rows {first}); they get NaN", stacklevel=2)
    return value, gradient


def optimal_path(state: Array, tolerance: float = TOLERANCE) -> "OptimizeResult | None":
    """``solve_bvp``'s result for (x, p), or None.

    The first guess is the linearised problem's solution, and time marching takes over where Newton's method
    fails from there. Both work on coarse meshes, so the fine one is usually needed once.
    """
    with np.errstate(all="ignore"):
        for start in (from_linearised, by_time_marching):
            coarse = start(state)
            if coarse and (path := _refined(state, coarse, tolerance)):
                return path
    return None


def from_linearised(state: Array) -> "OptimizeResult | None":
    """A path on the coarse mesh, starting from the solution of the problem linearised at rest."""
    return _collocate(state, _COARSE_TIMES, (_linear_response() @ state).T, _COARSE_TOLERANCE, most_nodes=200)


def by_time_marching(state: Array) -> "OptimizeResult | None":
    """Lengthen the horizon in stages, each starting from the last one's path (Kang and Wilcox, 2016)."""
    times, guess, path = np.zeros(1), np.r_[state, np.zeros(6)][:, None], None
    for stage in range(1, _STAGES + 1):
        times, guess = np.r_[times, dynamics.HORIZON * stage / _STAGES], np.c_[guess, guess[:, -1]]
        if not (path := _collocate(state, times, guess, 0.1 / 2**stage)):
            break
        times, guess = path.x, path.y
    return path


def _refined(state: Array, coarse: "OptimizeResult", tolerance: float) -> "OptimizeResult | None":
    """Solve again from a coarse path, on a mesh that is fine enough for ``tolerance``.

    The residual falls with the cube of the step, which says how many nodes each interval needs.
    """
    nodes = np.r_[0, np.cumsum(np.cbrt(coarse.rms_residuals / (0.3 * tolerance)) + 0.1)]
    count = int(min(nodes[-1] + 2, _MOST_NODES))
    times = np.interp(np.linspace(0, nodes[-1], count), nodes, coarse.x)
    return _collocate(state, times, coarse.sol(times), tolerance)


def _collocate(
    state: Array, times: Array, guess: Array, tolerance: float, most_nodes: int = _MOST_NODES
) -> "OptimizeResult | None":
    """One run of ``solve_bvp`` from a guess of (x, p) at these times. Returns None if it does not converge."""
    from scipy.integrate import solve_bvp

    one, none = np.eye(6), np.zeros((6, 6))
    at_start, at_end = np.block([[one, none], [none, none]]), np.block([[none, none], [-one, one]])
    path = solve_bvp(
        lambda _, y: dynamics.optimal_flow(y),
        lambda first, last: np.r_[first[:6] - state, last[6:] - last[:6]],
        times,
        guess,
        fun_jac=lambda _, y: dynamics.optimal_flow_jacobian(y),
        bc_jac=lambda *_: (at_start, at_end),
        tol=tolerance,
        max_nodes=most_nodes,
    )
    return path if path.success and np.isfinite(path.rms_residuals).all() else None


@functools.cache
def _linear_response() -> Array:
    """``[times, 12, 6]``: (x, p) for each unit initial state, under the regulator of the problem near rest."""
    from scipy.linalg import expm, schur

    flow = dynamics.optimal_flow_jacobian(np.zeros((12, 1)))[..., 0]
    form, basis, _ = schur(flow, sort="lhp")
    return basis[:, :6] @ expm(_COARSE_TIMES[:, None, None] * form[:6, :6]) @ np.linalg.inv(basis[:6, :6])


def _cost(path: "OptimizeResult") -> float:
    """The path's cost by Simpson's rule. Collocation would use that rule if the cost were one more equation."""
    middles = path.sol((path.x[1:] + path.x[:-1]) / 2)
    ends, middle = (dynamics.running_cost(y[:6], dynamics.control(y[6:])) for y in (path.y, middles))
    return float(np.diff(path.x) @ (ends[:-1] + 4 * middle + ends[1:]) / 6 + dynamics.final_cost(path.y[:6, -1]))


def steer(states: Array, gradient: Callable[[Array], Array], times: Array) -> tuple[Array, Array]:
    """Follow the feedback law of an estimate of ∇V, ``[N, 6] -> [N, 6]``, from each of the states.

    Returns the states ``[times, N, 6]``, and each path's cost up to the last time.
    """
    from scipy.integrate import solve_ivp

    def flow(_: float, flat: Array) -> Array:
        x = flat.reshape(7, -1)[:6]
        u = dynamics.control(gradient(x.T).T)
        return np.vstack([dynamics.motion(x, u), dynamics.running_cost(x, u)]).ravel()

    start = np.vstack([states.T, np.zeros(len(states))]).ravel()
    paths = solve_ivp(flow, (0, times[-1]), start, t_eval=times, rtol=1e-7, atol=1e-7)
    if not paths.success:
        raise ValueError(f"the feedback law could not be followed: {paths.message}")
    y = paths.y.reshape(7, len(states), len(times))
    return y[:6].T, y[6, :, -1] + dynamics.final_cost(y[:6, :, -1])
