"""Upper bounds on every pool point's GPA score, kept just tight enough to draw up a shortlist.

A posterior variance only falls, so an old score is a valid bound. The choices made here decide only the
running time: the picks rest on the bounds being valid, not on their being tight.
"""

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.samplers import posterior, store
from tfal.samplers._gpa.sketch import Sketch
from tfal.samplers.graphs import graph_per_outputs
from tfal.samplers.placement import Values, select
from tfal.samplers.selection import positions, replaced, without
from tfal.samplers.store import CANCELLATION

# Costs are for one point, in units of one product of its features with a vector.
_PASS_COST = 5
_SKETCH_COST_PER_RANK, _STORING_COST_PER_RANK = 0.3, 2
_BULK_VECTORS = 24
_LARGE_POOL = 4000
_SAMPLE = 256


class Bounds:
    """The present posterior, and what is known of each point's score under it.

    A large pool with one output starts with bounds from a ``Sketch``. Its features are stored only if those bounds
    prove too weak, or if ``exact`` asks for the first scores themselves.

    Attributes:
        features: ``[points, outputs, R]``, scaled so that the posterior had the root I when they were stored; or None.
        root: the posterior after the picks so far.
        upper: ``[points]`` bounds on the scores; -inf for picked points.
        blocks: ``[points, outputs, outputs]`` posterior covariances as of the last ``update_all``.
        trusted: a score in ``blocks`` that falls below this has lost too many digits.
    """

    def __init__(self, draws: Values, labelled: Values, noise_variance: float, *, exact: bool = False) -> None:
        count, points, outputs = draws.shape
        self.noise_variance, self._draws = noise_variance, draws
        self._basis, self.root = posterior.root(labelled, noise_variance), tf.eye(count - 1, dtype=tf.float64)
        self.features: tf.Tensor = None
        self.blocks: tf.Tensor = None
        self._pending: list[tf.Tensor] = []  # The directions of each run of picks that ``blocks`` does not reflect.
        self._regret = 0.0  # How much more the refreshing of single points has cost than updates of all would have.
        self.trusted = -np.inf
        self._sketch = Sketch(draws, self._basis) if outputs == 1 and points >= _LARGE_POOL and not exact else None
        self.upper = self._sketch.first_bounds if self._sketch else tf.zeros(points, tf.float64)
        if not self._sketch:
            self.update_all()

    def scores(self, blocks: tf.Tensor) -> tf.Tensor:
        """Return GPA's score for each covariance block."""
        return posterior.equivalent_variance(blocks, self.noise_variance)

    def at(self, points: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return some points' features, and compute their present covariance blocks afresh, in O(R²) each."""
        if self.features is None:
            features = store.fill(select(self._draws, points), self._basis)[0]
        else:
            features = tf.gather(self.features, points)
        return features, store.covariances(features, self.root)

    def shortlist(self, size: int) -> tuple[tf.Tensor, float]:
        """Return at most ``size`` points with the highest bounds, and a bound on all the others."""
        floor = _roughly_kth_highest(self.upper, 2 * size)
        points = positions(self.upper > floor)
        values = tf.gather(self.upper, points)
        floor = max(floor, _kth_highest(values, size + 1))
        return tf.gather(points, positions(values > floor)), floor

    def note(self, picks: tf.Tensor, root: tf.Tensor, directions: tf.Tensor) -> None:
        """Take note of new picks, and leave the other points' bounds as they are."""
        self.upper, self.root = without(self.upper, picks), root
        self._pending.append(directions)

    def adopt(self, blocks: tf.Tensor) -> None:
        """Take every point's present covariance block, and so make every bound exact."""
        self.blocks, self._pending, self._regret = blocks, [], 0.0
        self.upper = tf.where(self.upper < 0, self.upper, self.scores(blocks))
        if tf.reduce_max(self.upper) < self.trusted:
            self._start_afresh(self._blocks_at(tf.range(len(self.upper), dtype=tf.int64)))

    def update_all(self) -> None:
        """Bring every point up to date, by products with the directions of the picks since the last time."""
        if self.features is None:
            self._sketch = None
            self.features, blocks = store.fill(self._draws, self.root @ self._basis)
            self.root = tf.eye(len(self.root), dtype=tf.float64)
            self._start_afresh(blocks)
        elif sum(map(len, self._pending)) >= len(self.root):
            self._start_afresh(self._blocks_at(tf.range(len(self.upper), dtype=tf.int64)))
        elif self._pending:
            blocks, directions = self.blocks, tf.concat(self._pending, 0)
            step = min(_BULK_VECTORS, len(self.root) // 4 + 1)
            for start in range(0, len(directions), step):
                blocks = _subtract(self.features, blocks, directions[start : start + step])
            self.adopt(blocks)

    def tighten(self, keep: int, recent: tf.Tensor) -> bool:
        """Refresh single bounds, highest first, until the ``keep`` highest are tight.

        ``recent`` has the scores left on the last shortlist. Bounds below its ``keep``-th highest need no refreshing.
        Once the regret would exceed the cost of bringing every point up to date, that is done instead.

        Returns:
            Whether all points were updated.
        """
        points, rank, stored = len(self.upper), len(self.root), self.features is not None
        refresh_cost = rank * (1 if stored else _SKETCH_COST_PER_RANK)
        latest = len(self._pending[-1])
        catch_up_cost = (
            max(min(sum(map(len, self._pending)), rank) - latest, 0) if stored else _STORING_COST_PER_RANK * rank
        )
        self._regret -= points * (min(latest, rank) + _PASS_COST)

        fresh, size = recent[:0], 4 * keep
        cutoff = max(_kth_highest(recent, keep), 0.0)
        stale = positions(self.upper >= cutoff)
        while len(stale):
            refreshes = len(stale) if len(fresh) else min(size, len(stale))
            if self._regret + refresh_cost * refreshes > points * catch_up_cost:
                self.update_all()
                return True
            values = tf.gather(self.upper, stale)
            least = _roughly_kth_highest(values, size)
            chosen = tf.gather(stale, due := positions(values >= least))
            estimates = tf.minimum(tf.gather(values, due), self.estimate(chosen))
            self.upper, fresh = replaced(self.upper, chosen, estimates), tf.concat([fresh, estimates], 0)
            self._regret += refresh_cost * len(chosen)
            cutoff = max(cutoff, _kth_highest(tf.gather(fresh, positions(fresh >= cutoff)), keep))
            stale, size = tf.gather(stale, positions((values < least) & (values >= cutoff))), 16 * size
        self._regret = max(self._regret, 0.0)
        return False

    def estimate(self, points: tf.Tensor) -> tf.Tensor:
        """Return near-exact upper bounds on the present scores."""
        return self._sketch.bounds(points, self.root) if self._sketch else self.scores(self._blocks_at(points))

    def _blocks_at(self, points: tf.Tensor) -> tf.Tensor:
        return tf.concat([self.at(piece)[1] for piece in store.pieces(points, self._draws.shape[2])], 0)

    def _start_afresh(self, blocks: tf.Tensor) -> None:
        self.trusted = -np.inf
        self.adopt(blocks)
        self.trusted = CANCELLATION * float(tf.reduce_max(self.upper))


def _kth_highest(values: tf.Tensor, k: int) -> float:
    return float(tf.reduce_min(tf.math.top_k(values, k, sorted=False).values)) if len(values) >= k else -np.inf


def _roughly_kth_highest(values: tf.Tensor, k: int) -> float:
    stride = max(k // _SAMPLE, 1)
    return _kth_highest(values[::stride], k // stride)


@graph_per_outputs
def _subtract(features: tf.Tensor, blocks: tf.Tensor, directions: tf.Tensor) -> tf.Tensor:
    covariances = store.project(features, directions)
    return blocks - store.inner(covariances, covariances)
