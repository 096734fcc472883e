"""The rounds of ``balance_work.image_rounds`` in NumPy around the graphs, with the same random numbers."""

import math
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax
from sklearn.metrics import euclidean_distances, f1_score

from tfal.datasets.images import CLASSES
from tfal.experiments import balance, balance_work
from tfal.reproduce.units import digest

Array = NDArray[Any]
CONTENDERS = 64
"""The points of each block that are scored again in float64."""
_TINY = np.finfo(np.float64).tiny


@dataclass(frozen=True)
class Sizes:
    """All that the graphs depend on. Panels with equal sizes share their graphs.

    Attributes:
        labels: room for the labelled images.
        block: the images that one call takes. They are drawn ``chunk`` at a time.
    """

    classes: int
    blocks: tuple[tuple[int, int, bool], ...]
    dense: int
    dropout_rate: float
    learning_rate: float
    steps: int
    minibatch: int
    pairs: int
    test_draws: int
    labellings: int
    image: tuple[int, ...] = (28, 28, 1)
    labels: int = 400
    block: int = 10_000
    chunk: int = 500
    witnesses: int = 2000
    draw_precision: str = "float16"

    @classmethod
    def of(cls, p: balance.Digits, **others: Any) -> "Sizes":
        blocks, steps = tuple(zip(p.channels, p.kernels, p.pooled, strict=True)), math.ceil(p.examples / p.minibatch)
        training = (p.dropout_rate, p.learning_rate, steps, p.minibatch)
        return cls(CLASSES[p.dataset], blocks, p.dense, *training, p.pairs, p.test_draws, p.labellings, **others)

    @property
    def name(self) -> str:
        return digest(vars(self))[:8]

    @property
    def widths(self) -> list[int]:
        return [*(block[0] for block in self.blocks), self.dense]

    @property
    def labelling_counts(self) -> tuple[int, int]:
        """BatchBALD's labellings are padded to one of these counts."""
        return self.labellings // 10, self.labellings


class Device(Protocol):
    """Runs the graphs of one ``Sizes``. ``shapes`` are those of the network's weights."""

    sizes: Sizes
    shapes: list[list[int]]

    def put(self, values: Array) -> Any: ...

    def __call__(self, graph: str, *arguments: Any) -> list[Any]: ...


def _padded(values: Array, length: int) -> Array:
    return np.pad(values, [(0, length - len(values))] + [(0, 0)] * (values.ndim - 1))


def _blocks(values: Array, length: int) -> list[Array]:
    return [_padded(values[start : start + length], length) for start in range(0, len(values), length)]


def _joined(results: list[list[Any]], count: int) -> Array:
    return np.concatenate([np.asarray(result[0]) for result in results], axis=-1)[..., :count]


def _initial(shape: list[int], rng: np.random.Generator) -> Array:
    if len(shape) < 2:
        return np.zeros(shape)
    limit = math.sqrt(6 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1])))
    return rng.uniform(-limit, limit, shape).ravel()


class Run:
    """One seed of a panel on a device. The labelled rows of ``rows.x`` are all the state that a round needs."""

    def __init__(self, p: balance.Digits, rows: balance_work.ImageSets, seed: int, device: Device) -> None:
        self._p, self._rows, self._seed, self._device, self._sizes = p, rows, seed, device, device.sizes
        pixels = rows.x[:: math.ceil(len(rows.x) / 2000)].astype(np.float64)
        self._scaling = device.put(np.array([pixels.mean(), pixels.std()], np.float32))
        self._pool, self._validation, self._reference, self._test = (
            [device.put(block) for block in _blocks(x[..., None], self._sizes.block)]
            for x in (rows.x, rows.x_validation, rows.x_reference, rows.x_test)
        )

    def _kept(self, rng: np.random.Generator, *shape: int) -> Any:
        return self._device.put(rng.random((*shape, sum(self._sizes.widths)), np.float32) >= self._p.dropout_rate)

    def _accuracy(self, weights: Any) -> float:
        predicted = [self._device("predicted", weights, x, self._scaling) for x in self._validation]
        return float(np.mean(_joined(predicted, len(self._rows.y_validation)) == self._rows.y_validation))

    def trained(self, labelled: list[int]) -> Array:
        """The weights that ``ImageClassifier.fit`` gives after a restart."""
        p, sizes, device, rows = self._p, self._sizes, self._device, np.sort(labelled)
        rng = np.random.default_rng((self._seed, (len(rows) - self._rows.labels) // p.per_round))
        weights = np.concatenate([_initial(shape, rng) for shape in device.shapes], dtype=np.float32)
        adam, labels = np.zeros(2 * len(weights) + 1, np.float32), self._rows.y[rows].astype(np.int32)
        x, y = (device.put(_padded(each, sizes.labels)) for each in (self._rows.x[rows][..., None], labels))
        by_class = (1 / np.bincount(labels)[labels]).astype(np.float32)
        best, best_accuracy, best_epoch = weights, -1.0, 0
        for epoch in range(p.epochs):
            steps = rng.integers(len(rows), size=(sizes.steps, sizes.minibatch))
            shares = by_class[steps] / by_class[steps].sum(axis=1, keepdims=True)
            batches = shares, steps.astype(np.int32), self._kept(rng, *steps.shape)
            weights, adam = device("epoch", weights, adam, x, self._scaling, y, *batches)
            if (accuracy := self._accuracy(weights)) > best_accuracy:
                best, best_accuracy, best_epoch = weights, accuracy, epoch
            elif epoch - best_epoch >= p.patience:
                break
        return np.asarray(best)

    def test_scores(self, weights: Array) -> dict[str, float]:
        truth, kept = self._rows.y_test, self._kept(np.random.default_rng(self._seed), self._p.test_draws)
        predicted = _joined([self._device("tested", weights, x, self._scaling, kept) for x in self._test], len(truth))
        f1 = f1_score(truth, predicted, average="macro", zero_division=0)
        return {"accuracy": float(np.mean(predicted == truth)), "f1": float(f1)}

    def draws(self, weights: Array, blocks: list[Any], seed: int) -> list[Any]:
        on_device, kept = self._device.put(weights), self._kept(np.random.default_rng(seed), 2 * self._p.pairs)
        return [self._device("drawn", on_device, x, self._scaling, kept)[0] for x in blocks]

    def picks(self, sampler: str, weights: Array, labelled: list[int]) -> tuple[list[int], bool]:
        """The next batch, and whether BALanCe found no far pair."""
        seed, free = self._seed * 1_000_003 + len(labelled), np.ones(len(self._rows.x), bool)
        free[labelled] = False
        rng, n = np.random.default_rng(seed), self._p.per_round
        if sampler == "random":
            return np.flatnonzero(free)[rng.permutation(free.sum())[:n]].tolist(), False
        pool = self.draws(weights, self._pool, seed)
        if sampler == "balance":
            votes = [self._device("votes", p) for p in self.draws(weights, self._reference, seed)]
            first, second = np.split(_joined(votes, len(self._rows.x_reference)), 2)
            far = (first != second).mean(axis=1) > (1 - self._accuracy(weights)) / 4
            return self._balance(pool, free, far if far.any() else ~far), not far.any()
        if sampler in ("batchbald", balance_work.MARGINAL_BATCHBALD):
            return self._batchbald(pool, free, rng, marginal=sampler != "batchbald"), False
        scores = _joined([self._device("margin" if sampler == "herding" else sampler, p) for p in pool], len(free))
        if sampler == "herding":
            return self._herding(scores, free), False
        return np.argsort(np.where(free, -scores, np.inf), kind="stable")[:n].tolist(), False

    def _take_best(self, graph: str, pool: list[Any], free: Array, *given: Array) -> tuple[int, Array]:
        """The best free point, which is then no longer free, and its draws ``[S, classes]``."""
        length, placed = self._sizes.block, [self._device.put(each) for each in given]
        results = [self._device(graph, p, part, *placed) for p, part in zip(pool, _blocks(free, length), strict=True)]
        found = np.array([np.asarray(result[0]) for result in results])
        block = int(found[:, 0].argmax())
        point = block * length + int(found[block, 1])
        free[point] = False
        return point, found[block, 2:].reshape(-1, self._sizes.classes)

    def _balance(self, pool: list[Any], free: Array, far: Array) -> list[int]:
        picks, weights = [], np.outer(far, np.ones(2 * len(far)))
        for _ in range(self._p.per_round):
            weights = weights / weights.sum()
            point, p = self._take_best("balance", pool, free, weights)
            first, second = np.split(p / p.max(axis=1, keepdims=True), 2)
            weights = weights * ((first * second) @ p.T)
            picks.append(point)
        return picks

    def _batchbald(self, pool: list[Any], free: Array, rng: np.random.Generator, *, marginal: bool) -> list[int]:
        picks, chosen = [], np.empty((2 * self._p.pairs, 0, self._sizes.classes))
        for _ in range(self._p.per_round):
            labels, sampled = _labellings(chosen, self._p.labellings, rng, marginal=marginal)
            logarithms = np.zeros((labels.shape[1], len(chosen)))
            for point, label in enumerate(labels):
                logarithms += np.log(chosen[:, point] + _TINY).T[label]
            shares = np.ones(len(logarithms)) if sampled else np.exp(logsumexp(logarithms, axis=1))
            rows = min(count for count in self._sizes.labelling_counts if count >= len(shares))
            given = _padded(softmax(logarithms, axis=1), rows), _padded(shares / shares.sum(), rows)
            point, p = self._take_best(f"batchbald-{rows}", pool, free, *given)
            picks, chosen = [*picks, point], np.concatenate([chosen, p[:, None]], axis=1)
        return picks

    def _herding(self, closeness: Array, free: Array) -> list[int]:
        pixels, count = self._rows.x.reshape(len(free), -1), self._sizes.witnesses
        candidates = np.flatnonzero(free)
        along = pixels[candidates] @ np.random.default_rng(0).standard_normal(pixels.shape[1])
        rows = candidates[np.argsort(along, kind="stable")[((np.arange(count) + 0.5) * len(along) / count).astype(int)]]
        nearest = euclidean_distances(pixels[rows], pixels[~free], squared=True).min(axis=1)
        width = np.median(np.sqrt(nearest[nearest > 0]))
        witnesses, weights = self._device.put(self._rows.x[rows][..., None]), np.maximum(closeness[rows], 1e-6) / count
        picks = []
        for _ in range(self._p.per_round):
            given = witnesses, np.array(width), np.exp(-nearest / width**2), weights
            gains = _joined([self._device("herding", x, *given) for x in self._pool], len(free))
            picks.append(int(np.where(free, gains, -np.inf).argmax()))
            free[picks[-1]] = False
            nearest = np.minimum(nearest, euclidean_distances(pixels[picks[-1:]], pixels[rows], squared=True)[0])
        return picks


def _labellings(chosen: Array, most: int, rng: np.random.Generator, *, marginal: bool) -> tuple[Array, bool]:
    """Labellings ``[chosen points, M]``, and whether they are a sample."""
    count, points, classes = chosen.shape
    if points < 2 if marginal else classes**points <= most:
        return np.indices((classes,) * points).reshape(points, classes**points), False
    if marginal:
        return np.array([rng.choice(classes, most, p=each / each.sum()) for each in chosen.mean(axis=0)]), True
    bounds = chosen.cumsum(axis=2) / chosen.sum(axis=2, keepdims=True)
    uniform = rng.random((max(most // count, 1), count, points, 1))
    return (uniform >= bounds[..., :-1]).sum(axis=3).reshape(-1, points).T, True
