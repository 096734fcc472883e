"""L-BFGS as one TensorFlow loop, with the memory, Wolfe conditions and stopping tests of SciPy's L-BFGS-B.

It is our own because an iteration of SciPy's or of TFP's takes at least twice as long on the value network, as
benchmarks/lbfgs.py measures. TFP's also cannot be paused.
"""

from collections.abc import Callable
from typing import NamedTuple

from tfal._internal.tensorflow import tf

Objective = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]

MEMORY = 15
_LEAST_DESCENT, _LEAST_GRADIENT = 1e-11, 1e-6
_ARMIJO, _CURVATURE, _TRIALS = 1e-3, 0.9, 20


class State(NamedTuple):
    """``steps`` and ``changes`` are rings of the latest ``pairs`` differences of position and gradient."""

    position: tf.Tensor
    value: tf.Tensor
    gradient: tf.Tensor
    steps: tf.Tensor
    changes: tf.Tensor
    products: tf.Tensor
    pairs: tf.Tensor
    iterations: tf.Tensor
    finished: tf.Tensor


def start(position: tf.Tensor) -> State:
    """With no gradient yet, the first pass through the loop stays in place and only evaluates the objective."""
    zero, ring = tf.zeros((), position.dtype), tf.zeros((MEMORY, len(position)), position.dtype)
    return State(
        position=position,
        value=zero + float("inf"),
        gradient=0 * position,
        steps=ring,
        changes=ring,
        products=ring[:, 0],
        pairs=tf.constant(0),
        iterations=tf.constant(-1),
        finished=tf.constant(False),
    )


def advance(objective: Objective, state: State, until: tf.Tensor) -> State:
    """Iterate until the count reaches ``until``, or the search has finished."""

    def iterate(old: State) -> list[State]:
        position, value, gradient = _line_search(objective, old, _direction(old))
        step, change, moved = position - old.position, gradient - old.gradient, value < old.value
        product, slot = _dot(step, change), tf.reshape(old.pairs % MEMORY, [1, 1])
        usable = moved & (product > 0)
        rings = [
            tf.tensor_scatter_nd_update(ring, slot, new[None])
            for ring, new in ((old.steps, step), (old.changes, change), (old.products, product))
        ]
        settled = (old.value - value <= _LEAST_DESCENT * tf.maximum(tf.abs(value), 1)) | (
            tf.reduce_max(tf.abs(gradient)) <= _LEAST_GRADIENT
        )
        # After a failed search the memory is dropped, and steepest descent gets one try.
        finished = tf.where(moved, settled, old.pairs == 0)
        point = (tf.where(moved, *pair) for pair in zip((position, value, gradient), old, strict=False))
        pairs, count = tf.where(usable, old.pairs + 1, 0), old.iterations + tf.cast(moved, tf.int32)
        return [State(*point, *rings, pairs, count, finished)]  # type: ignore[call-arg]

    return tf.while_loop(lambda now: ~now.finished & (now.iterations < until), iterate, [state])[0]


def _dot(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    return tf.reshape(tf.matmul(a[None], b[:, None]), [])


def _direction(state: State) -> tf.Tensor:
    """Nocedal's two-loop recursion. Without pairs it is the steepest descent, of length one."""
    count = tf.minimum(state.pairs, MEMORY)

    def pair(age: tf.Tensor) -> list[tf.Tensor]:
        slot = (state.pairs - 1 - age) % MEMORY
        return [tf.gather(ring, slot) for ring in (state.steps, state.changes, state.products)]

    def backward(age: tf.Tensor, q: tf.Tensor, alphas: tf.Tensor) -> tuple[tf.Tensor, ...]:
        step, change, product = pair(age)
        alpha = _dot(step, q) / product
        return age + 1, q - alpha * change, tf.where(tf.range(MEMORY) == age, alpha, alphas)

    def forward(age: tf.Tensor, q: tf.Tensor) -> tuple[tf.Tensor, ...]:
        step, change, product = pair(age)
        return age - 1, q + (tf.gather(alphas, age) - _dot(change, q) / product) * step

    _, q, alphas = tf.while_loop(lambda age, *_: age < count, backward, (0, -state.gradient, state.products))
    _, change, product = pair(0)
    q *= tf.where(count > 0, product / _dot(change, change), tf.math.reciprocal_no_nan(tf.sqrt(_dot(q, q))))
    return tf.while_loop(lambda age, _: age >= 0, forward, (count - 1, q))[1]


def _line_search(objective: Objective, state: State, direction: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """A point that meets the strong Wolfe conditions, or the last one tried.

    The step grows until a bracket holds the minimum, and then goes to the zero of the slope's secant within it.
    The bracket's ends ``low`` and ``high`` are each a step length with the slope there. ``high`` is zero until found.
    """
    first_slope = _dot(state.gradient, direction)
    zero = tf.zeros_like(first_slope)

    def trial(
        tries: tf.Tensor, _: tf.Tensor, step: tf.Tensor, low: tf.Tensor, high: tf.Tensor, *__: tf.Tensor
    ) -> tuple:
        position = state.position + step * direction
        value, gradient = objective(position)
        slope, fell = _dot(gradient, direction), value <= state.value + _ARMIJO * step * first_slope
        accepted, short = fell & (tf.abs(slope) <= -_CURVATURE * first_slope), fell & (slope < 0)
        low, high = tf.where(short, tf.stack([step, slope]), low), tf.where(short, high, tf.stack([step, slope]))
        share = tf.where(high[1] > 0, tf.clip_by_value(low[1] / (low[1] - high[1]), 0.1, 0.9), 0.3)
        following = tf.where(high[0] > 0, low[0] + share * (high[0] - low[0]), 4 * step)
        return tries + 1, accepted, following, low, high, position, value, gradient

    first = (0, False, zero + 1, tf.stack([zero, first_slope]), tf.stack([zero, zero]), *state[:3])
    return tuple(tf.while_loop(lambda tries, accepted, *_: ~accepted & (tries < _TRIALS), trial, first)[-3:])
