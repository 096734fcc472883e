"""The TensorFlow graphs of a BALanCe panel with fixed sizes, built from tfal's own network and samplers."""

from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from rounds import CONTENDERS, Sizes

from tfal._tensorflow import tf
from tfal.models import compiled_loops
from tfal.models._keras import keras
from tfal.models.image_networks import ImageNetwork
from tfal.models.stepwise_training import StepwiseTrainer
from tfal.samplers import _balance, _bald, _batchbald, _herding, _margin, probabilities

Spec = tf.TensorSpec


def _assign(variables: list[tf.Variable], vector: tf.Tensor) -> None:
    parts = tf.split(vector, [variable.shape.num_elements() for variable in variables])
    for variable, part in zip(variables, parts, strict=True):
        variable.assign(tf.cast(tf.reshape(part, variable.shape), variable.dtype))


def _flat(variables: list[tf.Variable]) -> tf.Tensor:
    return tf.concat([tf.cast(tf.reshape(variable, [-1]), tf.float32) for variable in variables], 0)


class Network:
    """``ImageClassifier``'s network. Each graph takes the weights as one vector, and images as bytes."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        self._trainer = StepwiseTrainer(self._built("float32"))
        self._drawing = self._built(sizes.draw_precision)
        self._drawing.head = keras.layers.Dense(sizes.classes)  # The probabilities stay in float32.
        self._drawing.head.build([None, sizes.dense])
        self.shapes = [variable.shape.as_list() for variable in self._trainer.network.weights]

    def _built(self, precision: str) -> ImageNetwork:
        sizes = self._sizes
        keras.mixed_precision.set_global_policy(precision)
        try:
            with mock.patch.object(compiled_loops, "available", return_value=False):
                return ImageNetwork(sizes.image, sizes.classes, sizes.blocks, sizes.dense)
        finally:
            keras.mixed_precision.set_global_policy("float32")

    def _masks(self, kept: tf.Tensor, dtype: str = "float32") -> list[tf.Tensor]:
        return tf.split(tf.cast(kept, dtype) / (1 - self._sizes.dropout_rate), self._sizes.widths, axis=-1)

    def epoch(self, weights: Any, adam: Any, x: Any, scaling: Any, y: Any, shares: Any, rows: Any, kept: Any) -> Any:
        """A step of Adam for each row of ``rows``. Returns the weights and Adam's state."""
        variables, optimizer = self._trainer.network.weights, self._trainer._optimizer
        _assign(variables, weights)
        _assign(optimizer.weights, adam)
        optimizer.learning_rate.assign(self._sizes.learning_rate)
        images, labels = tf.gather(_scaled(x, scaling), rows), tf.gather(y, rows)

        def step(i: tf.Tensor) -> list[tf.Tensor]:
            self._trainer._take_step(images[i], labels[i], shares[i], *self._masks(kept[i]))
            return [i + 1]

        tf.while_loop(lambda i: i < rows.shape[0], step, [0])
        return _flat(variables), _flat(optimizer.weights)

    def predicted(self, weights: tf.Tensor, x: tf.Tensor, scaling: tf.Tensor) -> list[tf.Tensor]:
        """The likeliest classes without dropout."""
        _assign(self._trainer.network.weights, weights)
        return [tf.argmax(self._trainer.network(_scaled(x, scaling)), 1, tf.int32)]

    def drawn(self, weights: tf.Tensor, x: tf.Tensor, scaling: tf.Tensor, kept: tf.Tensor) -> list[tf.Tensor]:
        """Probabilities ``[draws, images, classes]``."""
        sizes = self._sizes
        _assign(self._drawing.weights, weights)
        masks = self._masks(kept, sizes.draw_precision)
        chunks = tf.reshape(tf.cast(_scaled(x, scaling), sizes.draw_precision), [-1, sizes.chunk, *sizes.image])
        p = tf.map_fn(lambda chunk: self._drawing._drawn(chunk, *masks), chunks, fn_output_signature=tf.float32)
        return [tf.reshape(tf.transpose(p, [1, 0, 2, 3]), [kept.shape[0], x.shape[0], sizes.classes])]


def _scaled(x: tf.Tensor, scaling: tf.Tensor) -> tf.Tensor:
    return (tf.cast(x, tf.float32) - scaling[0]) / scaling[1]


def _of_all_points(score: Callable[[tf.Tensor], tf.Tensor], p: tf.Tensor) -> list[tf.Tensor]:
    """Without the chunks that serve a CPU's cache."""
    with mock.patch.object(probabilities, "_CHUNK_NUMBERS", p.shape.num_elements()):
        return [score(p)]


def _best(score: Callable[[tf.Tensor], tf.Tensor], p: tf.Tensor, free: tf.Tensor) -> list[tf.Tensor]:
    """The best free point's score, position and draws. As in tfal, the best in float32 are scored again in float64."""
    rough = tf.where(free, score(p), -tf.float32.max)
    contenders = tf.math.top_k(rough, min(CONTENDERS, free.shape[0])).indices
    draws = tf.cast(tf.gather(p, contenders, axis=1), tf.float64)
    exact = tf.where(tf.gather(free, contenders), score(draws), -tf.float64.max)
    by_contender = tf.reshape(tf.transpose(draws, [1, 0, 2]), [contenders.shape[0], -1])
    found = tf.concat([exact[:, None], tf.cast(contenders[:, None], tf.float64), by_contender], 1)
    return [tf.gather(found, tf.argmax(exact))]


def _best_by_balance(p: tf.Tensor, free: tf.Tensor, weights: tf.Tensor) -> list[tf.Tensor]:
    """``weights`` has a row for every pair, with zeros for a pair that is not far."""
    pairs = tf.reshape(tf.range(p.shape[0], dtype=tf.int64), [2, -1])

    def score(draws: tf.Tensor) -> tf.Tensor:
        return -_balance._left.__wrapped__(draws, _balance._peaks(draws, pairs), tf.cast(weights, draws.dtype), pairs)

    return _best(score, p, free)


def _best_by_batchbald(p: tf.Tensor, free: tf.Tensor, posteriors: tf.Tensor, shares: tf.Tensor) -> list[tf.Tensor]:
    def score(draws: tf.Tensor) -> tf.Tensor:
        given = tf.cast(posteriors, draws.dtype), tf.cast(shares, draws.dtype)
        noise = tf.reduce_mean(_bald.entropy(tf.cast(draws, tf.float64)), 0)
        return _batchbald._next_entropy.__wrapped__(draws, *given) - tf.cast(noise, draws.dtype)

    return _best(score, p, free)


def _coverage_gains(x: Any, witnesses: Any, width: Any, covered: Any, weights: Any) -> list[tf.Tensor]:
    points, witnesses = (tf.reshape(tf.cast(each, tf.float64), [each.shape[0], -1]) / width for each in (x, witnesses))
    return [_herding._gains.__wrapped__(points, witnesses, covered, weights)]


def graphs(sizes: Sizes) -> tuple[dict[str, tuple[Any, list[tf.TensorSpec]]], list[list[int]]]:
    """Each graph with its arguments' types, by name, and the shapes of the network's weights."""
    network, draws, steps = Network(sizes), 2 * sizes.pairs, [sizes.steps, sizes.minibatch]
    count, width = sum(tf.TensorShape(shape).num_elements() for shape in network.shapes), sum(sizes.widths)
    weights, scaling, images = Spec([count]), Spec([2]), Spec([sizes.block, *sizes.image], tf.uint8)
    labelled = [Spec([sizes.labels, *sizes.image], tf.uint8), scaling, Spec([sizes.labels], tf.int32)]
    batches = [Spec(steps), Spec(steps, tf.int32), Spec([*steps, width], tf.bool)]
    p, free = Spec([draws, sizes.block, sizes.classes]), Spec([sizes.block], tf.bool)
    witnesses, by_witness = Spec([sizes.witnesses, *sizes.image], tf.uint8), Spec([sizes.witnesses], tf.float64)

    def tested(*arguments: tf.Tensor) -> list[tf.Tensor]:
        return [tf.argmax(tf.reduce_mean(network.drawn(*arguments)[0], 0), 1, tf.int32)]

    found = {
        "epoch": (network.epoch, [weights, Spec([2 * count + 1]), *labelled, *batches]),
        "predicted": (network.predicted, [weights, images, scaling]),
        "drawn": (network.drawn, [weights, images, scaling, Spec([draws, width], tf.bool)]),
        "tested": (tested, [weights, images, scaling, Spec([sizes.test_draws, width], tf.bool)]),
        "votes": (lambda p: [tf.cast(tf.argmax(p, 2), tf.uint8)], [p]),
        "bald": (partial(_of_all_points, _bald.information), [p]),
        "margin": (partial(_of_all_points, _margin.closeness), [p]),
        "balance": (_best_by_balance, [p, free, Spec([sizes.pairs, draws], tf.float64)]),
        "herding": (_coverage_gains, [images, witnesses, Spec([], tf.float64), by_witness, by_witness]),
    }
    for rows in sizes.labelling_counts:
        given = [Spec([rows, draws], tf.float64), Spec([rows], tf.float64)]
        found[f"batchbald-{rows}"] = (_best_by_batchbald, [p, free, *given])
    compiled = {
        name: (tf.function(function, autograph=False, jit_compile=True), specs)
        for name, (function, specs) in found.items()
    }
    return compiled, network.shapes
