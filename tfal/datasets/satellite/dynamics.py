"""The satellite's equations of motion, its costs, and Pontryagin's conditions with their Jacobian.

The state is x = (v, ω), with v̇ = E(v) ω and J ω̇ = g(v) × ω + B u, where g is the wheels' momentum (1, 1, 1) in
the body frame. The cost is ∫ ½|v|² + 5|ω|² + ¼|u|² dt + ½|x(T)|². Arrays are ``[components, times]``.
"""

import numpy as np

from tfal.datasets.split import Array

HORIZON = 20.0
INERTIA = np.array([[2.0], [3.0], [4.0]])
WHEELS = np.array([[1, 1 / 20, 1 / 10], [1 / 15, 1, 1 / 10], [1 / 10, 1 / 15, 1]])

_GAIN = -2 * (WHEELS / INERTIA).T


def control(costate: Array) -> Array:
    """The torque that minimises the Hamiltonian, u = -2 Bᵀ J⁻¹ p_ω. The costate p is V's gradient."""
    return _GAIN @ costate[3:]


def running_cost(x: Array, u: Array) -> Array:
    return (x[:3] ** 2 / 2 + 5 * x[3:] ** 2 + u**2 / 4).sum(axis=0)


def final_cost(x: Array) -> Array:
    return (x**2).sum(axis=0) / 2


def motion(x: Array, u: Array) -> Array:
    """ẋ under the torque ``u``."""
    return _Attitude(x).motion(u)


def optimal_flow(y: Array) -> Array:
    """(ẋ, ṗ) = (∂H/∂p, -∂H/∂x) at y = (x, p), under the optimal torque."""
    at, (p1, p2, p3), q = _Attitude(y[:6]), y[6:9], y[9:] / INERTIA
    r = p1 * at.tan + p3 * at.sec
    by_angle = y[:3] + (at.g_by_angle() * _cross(at.omega, q)[:, None]).sum(axis=0)
    by_angle[0] += at.beta * r - at.alpha * p2
    by_angle[1] += at.alpha * at.sec * (p1 * at.sec + p3 * at.tan)
    by_velocity = 10 * at.omega + at.rolled(p1, p2, r) + _cross(q, at.g)
    return np.concatenate([at.motion(control(y[6:])), -by_angle, -by_velocity])


def optimal_flow_jacobian(y: Array) -> Array:
    """``[12, 12, times]``. Like every Hamiltonian flow's it has the blocks [[A, C], [-∂²H/∂x², -Aᵀ]]."""
    at, zero = _Attitude(y[:6]), np.zeros(y.shape[1])
    (g1, g2, g3), tan, sec = at.g, at.tan, at.sec
    jacobian = np.zeros((12, 12, y.shape[1]))
    a = jacobian[:6, :6]
    a[:3, 0] = tan * at.beta, -at.alpha, sec * at.beta
    a[:3, 1] = sec**2 * at.alpha, zero, sec * tan * at.alpha
    a[:3, 3:] = at.rolled(zero + 1, zero, tan), at.rolled(zero, zero + 1, zero), at.rolled(zero, zero, sec)
    a[3:, :3] = _cross(at.g_by_angle(), at.omega) / INERTIA[:, None]
    a[3:, 3:] = np.array([[zero, -g3, g2], [g3, zero, -g1], [-g2, g1, zero]]) / INERTIA[:, None]
    jacobian[3:6, 9:] = (WHEELS / INERTIA @ _GAIN)[..., None]
    jacobian[6:, :6] = -_hessian(at, y[6:])
    jacobian[6:, 6:] = -a.swapaxes(0, 1)
    return jacobian


def _hessian(at: "_Attitude", p: Array) -> Array:
    """∂²H/∂x². H's terms in v are ½|v|² + α r(θ) + β p₂ + g · w, with w = ω × J⁻¹p_ω."""
    (p1, p2, p3), q, tan, sec, zero = p[:3], p[3:] / INERTIA, at.tan, at.sec, np.zeros(p.shape[1])
    r, r1, r2 = p1 * tan + p3 * sec, sec * (p1 * sec + p3 * tan), sec * (2 * p1 * sec * tan + p3 * (tan**2 + sec**2))
    w, g_by_angle = _cross(at.omega, q), at.g_by_angle()
    h = np.zeros((6, 6, p.shape[1]))
    h[0, :3] = g_by_angle[2] * w[1] - g_by_angle[1] * w[2]
    h[0, 0] -= at.alpha * r + at.beta * p2
    h[0, 1] += at.beta * r1
    h[1, 1] = at.alpha * r2 - (at.rolled(at.d, zero, at.e) * w).sum(axis=0)
    h[1, 2] = (at.rolled(-at.b * at.sin[1], zero, at.b * at.cos[1]) * w).sum(axis=0)
    h[2, 2] = -(at.rolled(at.a * at.cos[1], at.b, at.a * at.sin[1]) * w).sum(axis=0)
    h[:3, 3:] = _cross(q, g_by_angle).swapaxes(0, 1)
    h[0, 3:] += at.rolled(zero, r, -p2)
    h[1, 3:] += at.rolled(zero, zero, r1)
    rows, columns = np.triu_indices(6, 1)
    h[columns, rows] = h[rows, columns]
    return h + np.diag([1, 1, 1, 10, 10, 10])[..., None]


class _Attitude:
    """The terms of a state that the equations share.

    The angles are v = (φ, θ, ψ), and ``tan`` and ``sec`` are those of θ. With α = ω₂ sin φ + ω₃ cos φ and
    β = ω₂ cos φ - ω₃ sin φ, v̇ = (ω₁ + α tan θ, β, α sec θ). The wheels' momentum (1, 1, 1) becomes (a, b, 1) after
    the yaw ψ, (d, b, e) after the pitch θ, and g after the roll φ.
    """

    def __init__(self, x: Array) -> None:
        self.sin, self.cos, self.omega = np.sin(x[:3]), np.cos(x[:3]), x[3:]
        self.sec = 1 / self.cos[1]
        self.tan = self.sin[1] * self.sec
        self.alpha = self.sin[0] * x[4] + self.cos[0] * x[5]
        self.beta = self.cos[0] * x[4] - self.sin[0] * x[5]
        self.a, self.b = self.cos[2] + self.sin[2], self.cos[2] - self.sin[2]
        self.d, self.e = self.a * self.cos[1] - self.sin[1], self.a * self.sin[1] + self.cos[1]
        self.g = self.rolled(self.d, self.b, self.e)

    def rolled(self, first: Array, second: Array, third: Array) -> Array:
        """The vector with these components, in a frame that is turned by φ about the first axis."""
        sin, cos = self.sin[0], self.cos[0]
        return np.array([first, second * cos + third * sin, third * cos - second * sin])

    def g_by_angle(self) -> Array:
        """∂g/∂v, ``[component, angle, times]``."""
        zero = np.zeros_like(self.a)
        by_roll = np.array([zero, self.g[2], -self.g[1]])
        by_yaw = self.rolled(self.b * self.cos[1], -self.a, self.b * self.sin[1])
        return np.stack([by_roll, self.rolled(-self.e, zero, self.d), by_yaw], axis=1)

    def motion(self, u: Array) -> Array:
        angles = [self.omega[0] + self.tan * self.alpha, self.beta, self.sec * self.alpha]
        return np.concatenate([angles, (_cross(self.g, self.omega) + WHEELS @ u) / INERTIA])


def _cross(a: Array, b: Array) -> Array:
    """Along the first axis. ``np.cross`` takes several times as long on arrays this small."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])
