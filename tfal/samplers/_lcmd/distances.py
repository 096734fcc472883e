"""Squared distances between a pool's points and some centres: bounded in float32, and computed where it matters."""

import math

import numpy as np

from tfal._tensorflow import tf
from tfal.samplers import kernel, store
from tfal.samplers.graphs import graph
from tfal.samplers.placement import Points, Values, extremes, select
from tfal.samplers.selection import TIE, positions, replaced, rounding

_ZERO = 1e-13  # A squared distance below this share of the point's squared norm is a rounding error.
_UNDERFLOW = 1e-35
_GROUP = 32
_CHUNK_DISTANCES = 2**20


class Distances:
    """The pool's features in float32, with all outputs side by side. Exact features are made from the draws again.

    Attributes:
        unit: what features are divided by, so that none overflows in float32. It is a power of two.
        first: each point's squared distance to the nearest of the first centres, and which centre that is.
    """

    def __init__(self, draws: Values, first_centres: Values) -> None:
        (count, points, outputs), ends = draws.shape, (*extremes(draws), *extremes(first_centres))
        self._draws, self.unit = draws, math.ldexp(1, math.frexp(max(ends) - min(ends))[1])
        # In float32, ‖φ‖² + ‖c‖² - 2 φ·c is off by less than this share of ‖φ‖² + ‖c‖².
        self._slack = 2 * rounding((count - 1) * outputs)
        self._rough = store.allocate(points, (count - 1) * outputs + 1, dtype=tf.float32)
        centres = self.features(first_centres)
        terms, found = _terms(centres, self._slack), []
        step = int(np.clip(_CHUNK_DISTANCES // len(terms), 256, 4096))
        for start in range(0, points, step):
            rows = self.features(draws[:, start : start + step])
            rough, *results = _attach(rows, centres, terms, self._slack)
            store.write(self._rough, start, rough)
            found.append(results)
        self._norms, nearest, cluster = (tf.concat(column, 0) for column in zip(*found, strict=True))
        self.first = nearest, cluster

    def features(self, draws: Values) -> tf.Tensor:
        """``[points, outputs * R]`` in float64."""
        return tf.reshape(_rows(kernel.differences(draws), 1 / self.unit), [draws.shape[1], -1])

    def features_at(self, points: Points) -> tf.Tensor:
        return self.features(select(self._draws, points))

    def exact(self, centres: tf.Tensor, points: tf.Tensor) -> tf.Tensor:
        """``[centres, points]``"""
        return tf.concat([_between(centres, self.features_at(piece)) for piece in store.pieces(points, 2)], 1)

    def within_reach(self, centres: tf.Tensor, nearest: tf.Tensor, cluster: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
        """Flags for all points that may be closer to one of ``centres`` than to their own, which is among ``old``."""
        terms, possible = _terms(centres, self._slack)[: len(centres)], _triangle(centres, old, nearest, cluster)
        limits, points = nearest - (1 - self._slack) * self._norms + _UNDERFLOW, positions(possible)
        if 3 * len(points) > len(nearest):  # Gathering the rows would cost more than it saves.
            step = _CHUNK_DISTANCES // 64
            least = [_least(terms, self._rough[start : start + step]) for start in range(0, len(nearest), step)]
            return possible & (tf.concat(least, 0) <= limits)
        if not len(points):
            return possible
        least = [_least(terms, tf.gather(self._rough, piece)) for piece in store.pieces(points, 2)]
        return replaced(possible, points, tf.concat(least, 0) <= tf.gather(limits, points))


@graph
def _rows(differences: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    return tf.transpose(kernel.centre(differences, factor))


def _squared_norms(rows: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.square(rows), 1)


def _zeroed(distances: tf.Tensor, norms: tf.Tensor) -> tf.Tensor:
    return tf.where(distances < _ZERO * norms, tf.zeros_like(distances), distances)


def _all_pairs(centres: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    norms = _squared_norms(rows)
    return _zeroed(tf.matmul(-2 * centres, rows, transpose_b=True) + _squared_norms(centres)[:, None] + norms, norms)


_between = graph(_all_pairs)


@graph
def _terms(centres: tf.Tensor, slack: tf.Tensor) -> tf.Tensor:
    """Rows (-2c, (1 - slack) ‖c‖²) in float32, filled up to whole groups with centres that are far from everything.

    Their product with (φ, 1), plus (1 - slack) ‖φ‖², is a lower bound on the squared distance.
    """
    missing = -tf.shape(centres)[0] % _GROUP
    squares = tf.pad((1 - slack) * _squared_norms(centres), [[0, missing]], constant_values=np.float64(1e30))
    return tf.cast(tf.concat([tf.pad(-2 * centres, [[0, missing], [0, 0]]), squares[:, None]], 1), tf.float32)


@graph
def _least(terms: tf.Tensor, rough: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reduce_min(tf.matmul(terms, rough, transpose_b=True), 0), tf.float64)


@graph
def _triangle(centres: tf.Tensor, old: tf.Tensor, nearest: tf.Tensor, cluster: tf.Tensor) -> tf.Tensor:
    """A new centre cannot take a point if it is more than twice as far from the point's centre as the point is."""
    apart = tf.reduce_min(_all_pairs(centres, old), 0) * (1 - 1e-6) - _ZERO * _squared_norms(old)
    return tf.gather(tf.nn.relu(apart) / 4, cluster) < nearest


@graph
def _attach(rows: tf.Tensor, centres: tf.Tensor, terms: tf.Tensor, slack: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The rows as (φ, 1) in float32, their squared norms, and the squared distance and number of their nearest centre.

    A minimum is vectorised and an argmin is not, so the argmin looks only at the best group of centres.
    """
    rough, norms = tf.pad(tf.cast(rows, tf.float32), [[0, 0], [0, 1]], constant_values=1), _squared_norms(rows)
    groups = tf.reshape(tf.matmul(rough, terms, transpose_b=True), [tf.shape(rows)[0], -1, _GROUP])
    minima = tf.reduce_min(groups, 2)
    group = tf.argmin(minima, 1)
    members = tf.gather(groups, group, batch_dims=1)
    cluster = group * _GROUP + tf.argmin(members, 1)
    nearest = tf.reduce_sum(tf.math.squared_difference(rows, tf.gather(centres, cluster)), 1)

    # The chosen centre is below the limit twice, as a member and as its group's minimum. Any other is a rival.
    limits = nearest * (1 + TIE) - (1 - slack) * norms + _UNDERFLOW
    below = tf.cast(tf.concat([minima, members], 1), tf.float64) <= limits[:, None]
    doubtful = positions(tf.reduce_sum(tf.cast(below, tf.float32), 1) > 2)
    exact = _all_pairs(centres, tf.gather(rows, doubtful))
    nearest = replaced(_zeroed(nearest, norms), doubtful, tf.reduce_min(exact, 0))
    return rough, norms, nearest, replaced(cluster, doubtful, tf.argmin(exact, 0))
