"""Squared distances between a pool's points and some centres: bounded in float32, and computed where it matters."""

import math

import numpy as np

from tfal._internal.tensorflow import tf
from tfal.samplers import kernel, store
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Points, Values, extremes, select
from tfal.samplers.selection import TIE, positions, replaced, rounding

_ZERO = 1e-13  # A squared distance below this share of the point's squared norm is a rounding error.
_UNDERFLOW = 1e-35
_GROUP = 32
_ALIGNED_ROWS = 16  # TensorFlow slices a tensor without a copy only in steps of 64 bytes.
_CHUNK_DISTANCES = 2**21


class Distances:
    """The pool's features in float32, with all outputs side by side. Exact features are made from the draws again.

    Attributes:
        unit: what features are divided by, so that none overflows in float32. It is a power of two.
        first_clusters: the first centres' features, each point's squared distance to the nearest of them, and which
            centre that is.
    """

    def __init__(self, draws: Values, pool_extremes: tuple[float, float], first_centres: Values) -> None:
        count, points, outputs = draws.shape
        ends = (*pool_extremes, *extremes(first_centres))
        self._draws, self.unit = draws, math.ldexp(1, math.frexp(max(ends) - min(ends))[1])
        # In float32, ‖φ‖² + ‖c‖² - 2 φ·c is off by less than this share of ‖φ‖² + ‖c‖².
        self._slack = 2 * rounding((count - 1) * outputs)
        self._rough = store.allocate(points + -points % _ALIGNED_ROWS, (count - 1) * outputs + 1, dtype=tf.float32)
        store.write(self._rough, points, tf.zeros([len(self._rough) - points, self._rough.shape[1]]))
        centres = self.features(first_centres)
        terms, found = _terms(centres, self._slack), []
        step = int(np.clip(_CHUNK_DISTANCES // len(terms), 256, 4096))
        for start in range(0, points, step):
            rough, *results = _attach(self.features(draws[:, start : start + step]), centres, terms, self._slack)
            store.write(self._rough, start, rough)
            found.append(results)
        norms, nearest, cluster = (tf.concat(column, 0) for column in zip(*found, strict=True))
        self._least_norms = (1 - self._slack) * norms - _UNDERFLOW
        self.first_clusters = centres, nearest, cluster

    def features(self, draws: Values) -> tf.Tensor:
        """``[R * outputs, points]`` in float64."""
        columns, outputs = _centred(kernel.differences(draws), 1 / self.unit), draws.shape[2]
        if outputs == 1:
            return columns
        return tf.reshape(
            tf.transpose(tf.reshape(columns, [len(columns), -1, outputs]), [0, 2, 1]), [-1, draws.shape[1]]
        )

    def features_at(self, points: Points) -> tf.Tensor:
        return self.features(select(self._draws, points))

    def exact(self, centres: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        """``[centres, points]``"""
        return tf.concat([_between(centres, self.features_at(piece)) for piece in store.pieces(points, 2)], 1)

    def within_reach(self, centres: tf.Tensor, nearest: tf.Tensor, cluster: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
        """Flags for all points that may be closer to one of ``centres`` than to their own, which is among ``old``."""
        terms = _terms(centres, self._slack)[: centres.shape[1]]
        possible, points = _triangle(centres, old, nearest, cluster)
        if 3 * len(points) > len(nearest):  # Gathering the rows would cost more than it saves.
            step = _CHUNK_DISTANCES // len(terms) // _ALIGNED_ROWS
            least = [
                _least_in_run(self._rough, start, step, terms)
                for start in range(0, len(self._rough) // _ALIGNED_ROWS, step)
            ]
            return _reached(possible, tf.concat(least, 0), self._least_norms, nearest)
        flags = [
            _reached_at(self._rough, piece, terms, self._least_norms, nearest) for piece in store.pieces(points, 1)
        ]
        return replaced(possible, points, tf.concat(flags, 0))


_centred = graph(kernel.centre)


def _squared_norms(columns: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(columns), 0)


def _zeroed(distances: tf.Tensor, norms: tf.Tensor) -> tf.Tensor:
    """The squared distances, with zero for those that are mere rounding errors."""
    return distances * tf.cast(distances >= _ZERO * norms, tf.float64)


def all_pairs(centres: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
    """Squared distances ``[centres, points]`` between two sets of features."""
    norms = _squared_norms(points)
    products = tf.matmul(-2 * centres, points, transpose_a=True)
    return _zeroed(tf.nn.relu(products + _squared_norms(centres)[:, None] + norms), norms)


_between = graph(all_pairs)


@graph
def _terms(centres: tf.Tensor, slack: tf.Tensor) -> tf.Tensor:
    """Rows (-2c, (1 - slack) ‖c‖²) in float32, filled up to whole groups with centres that are far from everything.

    Their product with (φ, 1), plus (1 - slack) ‖φ‖², is a lower bound on the squared distance.
    """
    missing = -tf.shape(centres)[1] % _GROUP
    squares = tf.pad((1 - slack) * _squared_norms(centres), [[0, missing]], constant_values=np.float64(1e30))
    return tf.cast(
        tf.concat([tf.pad(-2 * tf.transpose(centres), [[0, missing], [0, 0]]), squares[:, None]], 1), tf.float32
    )


def _least(rough: tf.Tensor, terms: tf.Tensor) -> tf.Tensor:
    """For each row, a lower bound on the squared distance to the nearest centre, less the row's own squared norm."""
    return tf.cast(tf.reduce_min(tf.matmul(rough, terms, transpose_b=True), 1), tf.float64)


@graph
def _least_in_run(rough: tf.Tensor, start: tf.Tensor, length: tf.Tensor, terms: tf.Tensor) -> tf.Tensor:
    """``start`` and ``length`` count blocks of ``_ALIGNED_ROWS``."""
    width = tf.shape(rough)[1]
    blocks = tf.reshape(rough, [-1, _ALIGNED_ROWS * width])
    return _least(tf.reshape(blocks[start : start + length], [-1, width]), terms)


@graph
def _reached(possible: tf.Tensor, least: tf.Tensor, norms: tf.Tensor, nearest: tf.Tensor) -> tf.Tensor:
    return possible & (least[: tf.size(norms)] + norms <= nearest)


@graph
def _reached_at(
    rough: tf.Tensor, points: tf.Tensor, terms: tf.Tensor, norms: tf.Tensor, nearest: tf.Tensor
) -> tf.Tensor:
    return _least(tf.gather(rough, points), terms) + tf.gather(norms, points) <= tf.gather(nearest, points)


@graph
def _triangle(centres: tf.Tensor, old: tf.Tensor, nearest: tf.Tensor, cluster: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """Flags and positions of the points that a new centre may take over.

    It cannot if it is more than twice as far from the point's centre as the point is.
    """
    apart = tf.reduce_min(all_pairs(centres, old), 0) * (1 - 1e-6) - _ZERO * _squared_norms(old)
    possible = tf.gather(tf.nn.relu(apart) / 4, cluster) < nearest
    return possible, positions(possible)


@graph
def _attach(points: tf.Tensor, centres: tf.Tensor, terms: tf.Tensor, slack: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The points as float32 rows (φ, 1), their squared norms, and the nearest centre's squared distance and number.

    A minimum is vectorised and an argmin is not, so the argmin looks only at the best group of centres.
    """
    rows, norms = tf.transpose(points), _squared_norms(points)
    rough = tf.concat([tf.cast(rows, tf.float32), tf.ones([tf.shape(rows)[0], 1])], 1)
    groups = tf.reshape(tf.matmul(rough, terms, transpose_b=True), [tf.shape(rough)[0], -1, _GROUP])
    minima = tf.reduce_min(groups, 2)
    group = tf.argmin(minima, 1)
    members = tf.gather(groups, group, batch_dims=1)
    cluster = group * _GROUP + tf.argmin(members, 1)
    nearest = tf.reduce_sum(tf.math.squared_difference(rows, tf.gather(tf.transpose(centres), cluster)), 1)

    # The chosen centre is below the limit twice, as a member and as its group's minimum. Any other is a rival.
    limits = nearest * (1 + TIE) - (1 - slack) * norms + _UNDERFLOW
    below = tf.cast(tf.concat([minima, members], 1), tf.float64) <= limits[:, None]
    doubtful = positions(tf.reduce_sum(tf.cast(below, tf.float32), 1) > 2)
    exact = all_pairs(centres, tf.gather(points, doubtful, axis=1))
    nearest = replaced(_zeroed(nearest, norms), doubtful, tf.reduce_min(exact, 0))
    return rough, norms, nearest, replaced(cluster, doubtful, tf.argmin(exact, 0))
