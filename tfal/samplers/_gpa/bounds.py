"""Upper bounds on every pool point's GPA score, kept just tight enough to draw up a shortlist.

A posterior variance only falls, so an old score is a valid bound. The choices made here decide only the
running time: the picks rest on the bounds being valid, not on their being tight.
"""

import numpy as np

from tfal._tensorflow import on_cpu, tf
from tfal.samplers import posterior, store
from tfal.samplers.store import CANCELLATION, MATRIX

# Costs are counted in products of one point's features with one vector.
_PASS_COST = 5
_SINGLE_PRECISION_COST = 0.4
_BULK_VECTORS = 24


class Bounds:
    """The pool's features, the present posterior, and what is known of each point's score under it.

    Attributes:
        features: ``[points, outputs, R]``, scaled so that the posterior before any pick has the root I.
        root: the posterior after the picks so far.
        upper: ``[points]`` bounds on the scores; -inf for picked points.
        blocks: ``[points, outputs, outputs]`` posterior covariances as of the last ``update_all``.
        trusted: a score in ``blocks`` that falls below this has lost too many digits.
    """

    def __init__(self, draws: np.ndarray, labelled: np.ndarray, noise_variance: float) -> None:
        self.noise_variance = noise_variance
        self.features, self.blocks = store.fill(draws, posterior.root(labelled, noise_variance))
        self.root = tf.eye(len(draws) - 1, dtype=tf.float64)
        self.upper = self.scores(self.blocks)
        self.trusted = CANCELLATION * self.upper.max()
        # A GPU may round float32 products further than the error bound in _estimate allows.
        single = draws.shape[2] == 1 and on_cpu()
        self._norms = np.sqrt(self.upper) if single else None
        self._pending: list[tf.Tensor] = []
        self._regret = 0.0

    def scores(self, blocks: tf.Tensor) -> np.ndarray:
        """Return GPA's score for each covariance block."""
        return np.array(posterior.equivalent_variance(blocks, self.noise_variance))

    def blocks_at(self, points: np.ndarray) -> tf.Tensor:
        """Compute some points' present covariance blocks afresh, in O(R²) each."""
        pieces = store.pieces(points, self.features.shape[1])
        return tf.concat([store.blocks_at(self.features, piece, self.root) for piece in pieces], 0)

    def shortlist(self, size: int) -> tuple[np.ndarray, float]:
        """Return the at most ``size`` points with the highest bounds, and the highest bound of the rest."""
        floor = _kth_highest(self.upper, size + 1)
        return np.flatnonzero(self.upper > floor), floor

    def note(self, picks: np.ndarray, root: tf.Tensor, directions: tf.Tensor) -> None:
        """Take note of new picks, and leave the other points' bounds as they are."""
        self.upper[picks] = -np.inf
        self.root = root
        self._pending.append(directions)

    def adopt(self, blocks: tf.Tensor) -> None:
        """Take every point's present covariance block, and so make every bound exact."""
        self.blocks, self._pending, self._regret = blocks, [], 0.0
        self.upper = np.where(self.upper < 0, -np.inf, self.scores(blocks))
        if self.upper.max() < self.trusted:
            self._recompute()

    def update_all(self) -> None:
        """Bring every point up to date, by products with the directions of the picks since the last time."""
        if sum(map(len, self._pending)) >= len(self.root):
            self._recompute()
        elif self._pending:
            blocks, directions = self.blocks, tf.concat(self._pending, 0)
            step = min(_BULK_VECTORS, len(self.root) // 4 + 1)
            for start in range(0, len(directions), step):
                blocks = _subtract(self.features, blocks, directions[start : start + step])
            self.adopt(blocks)

    def tighten(self, keep: int, recent: np.ndarray) -> bool:
        """Refresh bounds, highest first, until the ``keep`` highest are tight; ``recent`` scores say how far.

        Where that has cost more than bulk updates would have, by the price of catching up, all points are
        updated instead, and the result is true.
        """
        points, rank = len(self.upper), len(self.root)
        price = rank * (1 if self._norms is None else _SINGLE_PRECISION_COST)
        latest = len(self._pending[-1])
        catching_up = points * max(min(sum(map(len, self._pending)), rank) - latest, 0)
        self._regret -= points * (min(latest, rank) + _PASS_COST)

        fresh, size = np.zeros(0), 4 * keep
        cutoff = max(_kth_highest(recent, keep), 0.0)
        stale = np.flatnonzero(self.upper >= cutoff)
        while len(stale):
            if self._regret + price * (len(stale) if len(fresh) else min(size, len(stale))) > catching_up:
                self.update_all()
                return True
            values = self.upper[stale]
            due = values >= _kth_highest(values, size)
            chosen, stale = stale[due], stale[~due]
            self.upper[chosen] = np.fmin(self.upper[chosen], self._estimate(chosen))
            self._regret += price * len(chosen)
            fresh = np.r_[fresh, self.upper[chosen]]
            cutoff = max(cutoff, _kth_highest(fresh, keep))
            stale, size = stale[values[~due] >= cutoff], 16 * size
        self._regret = max(self._regret, 0.0)
        return False

    def _recompute(self) -> None:
        self.trusted = -np.inf
        self.adopt(self.blocks_at(np.arange(len(self.upper))))
        self.trusted = CANCELLATION * self.upper.max()

    def _estimate(self, points: np.ndarray) -> np.ndarray:
        """Return near-exact upper bounds on the present scores.

        In float32, ‖Wz‖ is off by at most (R + 4) ε ‖W‖_F ‖z‖, casts and sums included, unless it underflows.
        That much is added. Overflow gives inf or NaN, which leave the old bound in place.
        """
        if self._norms is None:
            return self.scores(self.blocks_at(points))
        root, single = tf.cast(self.root, tf.float32), np.finfo(np.float32)
        squares = tf.concat([_squares(self.features, piece, root) for piece in store.pieces(points, 1)], 0)
        slack = (len(root) + 4) * float(single.eps) * np.linalg.norm(self.root)
        underflow = len(root) * float(single.tiny) ** 0.5
        return (np.sqrt(squares, dtype=np.float64) + slack * self._norms[points] + underflow) ** 2


def _kth_highest(values: np.ndarray, k: int) -> float:
    return np.partition(values, -k)[-k] if len(values) >= k else -np.inf


@store.graph_per_outputs(lambda outputs: [store.block_spec(outputs), MATRIX])
def _subtract(features: tf.Tensor, blocks: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
    covariances = store.project(features, directions)
    return blocks - store.inner(covariances, covariances)


@store.graph_per_outputs(lambda _: [tf.TensorSpec([None], tf.int32), tf.TensorSpec([None, None], tf.float32)])
def _squares(features: tf.Tensor, points: tf.Tensor, root: tf.Tensor) -> tf.Tensor:
    projected = store.project(tf.cast(tf.gather(features, points), tf.float32), root)
    return tf.reduce_sum(tf.square(projected), [1, 2])
