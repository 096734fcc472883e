"""What balance.py runs: the split of an image set, the rounds of a long run, and a map of one network's draws."""

import functools
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal import simulation
from tfal._internal import rules
from tfal._internal.sampler_table import SAMPLERS, Input
from tfal.datasets import image_files, images
from tfal.experiments.common.checkpoints import checkpoint, resumed_learner
from tfal.experiments.common.learners import Epochs, ModelRecipe, PoolRows, SamplerChoice, initial_learner
from tfal.reproduce.units import Result, Rows, Values

MARGINAL_BATCHBALD = "marginal_batchbald"
"""BatchBALD with the estimator of BALanCe's authors. It is biased, so it is no sampler of tfal's."""

_load = functools.lru_cache(maxsize=8)(images.load)


@dataclass(frozen=True, kw_only=True)
class ImageSets(Rows):
    """Adds the unlabelled images on which two networks are compared, and the test set."""

    x_reference: NDArray[np.uint8]
    x_test: NDArray[np.uint8]
    y_test: NDArray[np.intp]


@dataclass(frozen=True, kw_only=True)
class ImageRows(PoolRows):
    """An image set, split into initial labels, pool, validation set, reference set and test set."""

    repeats: int
    reference: int
    test: int

    def whole(self) -> images.Images:
        return _load(self.name)

    def check(self) -> None:
        distinct_picks = -(-self.picks // max(self.repeats, 1))
        replace(self, picks=distinct_picks).pool_size(len(self.whole().y_train) - self.validation - self.reference)

    def cut_from(self, whole: Sequence[NDArray[Any]], seed: int) -> ImageSets:
        """The initial labels are spread evenly over the classes. The pool is repeated only after the split."""
        x, y, x_test, y_test = whole
        rng, classes = np.random.default_rng(seed), images.CLASSES[self.name]
        held_out, reference, rest = np.split(rng.permutation(len(y)), np.cumsum([self.validation, self.reference]))
        first = np.concatenate([rest[y[rest] == c][: self.labels // classes] for c in range(classes)])
        if len(first) < self.labels:
            raise ValueError(f"{self.name} has too few images of some class for {self.labels} initial labels")
        pool, test = rest[~np.isin(rest, first)][: self.pool], rng.permutation(len(y_test))[: self.test]
        x_pool, y_pool = x[pool], y[pool]
        if self.repeats:
            x_pool, y_pool = images.repeated(x_pool, y_pool, self.repeats, seed=seed)
        x_all, y_all = np.concatenate([x[first], x_pool]), np.concatenate([y[first], y_pool])
        sets: dict[str, Any] = {"x_reference": x[reference], "x_test": x_test[test], "y_test": y_test[test]}
        return ImageSets(x_all, y_all, x[held_out], y[held_out], self.labels, self.picks, **sets)


class PretrainedImageRows(ImageRows):
    """The same rows, for a network that starts from VGG-16's weights. The command fetches those before any worker."""

    @property
    def source(self) -> object:
        return self.name, image_files.VGG16

    def check(self) -> None:
        super().check()
        self.files()

    def files(self) -> dict[str, Path]:
        return {image_files.VGG16: image_files.vgg16_weights()}


@dataclass(frozen=True)
class EarlyStopping(Epochs):
    """A training of at most ``epochs``, each of ``examples`` images, as ``ImageClassifier.fit`` takes it."""

    examples: int
    patience: int


@dataclass(frozen=True)
class Stage(Values):
    """The network, its training, the draws averaged in the test, and the sizes of one unit's rounds."""

    inline = True
    model: ModelRecipe
    fit: EarlyStopping
    test_draws: int
    batches: Sequence[int] = ()


def image_rounds(
    rows: ImageSets, seed: int, start: Result | None, *, stage: Stage, choice: SamplerChoice | None = None
) -> Result:
    """The first training, or else the stage's rounds. Every training starts from new weights."""
    from tfal.samplers._balance import NoFarPairWarning

    model, validation = stage.model.build(seed, start), (rows.x_validation, rows.y_validation)
    if start and choice:
        learner = resumed_learner(model, rows, seed, start, _sampler(choice, rows, seed))
    else:
        learner = initial_learner(model, rows, seed, trained=False)
    learner.fit_options = asdict(stage.fit) | {"validation": validation, "restart": True}
    table = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NoFarPairWarning)
        for step, _ in enumerate(simulation.rounds(learner, rows.y, stage.batches)):
            if step or not start:
                no_far_pair = int(any(warning.category is NoFarPairWarning for warning in caught))
                scores = _test_scores(model, rows, stage.test_draws, seed)
                table.append({"labels": len(learner.labelled), **scores, "no_far_pair": no_far_pair})
                caught.clear()
    return checkpoint(learner, start, table)


def _sampler(choice: SamplerChoice, rows: ImageSets, seed: int) -> rules.Sampler:
    """The sampler, seeded by the count of labels, so that checkpoints do not change the run."""
    options = dict(choice.sampler_options)
    if choice.own:
        rule = choice.own
    elif choice.sampler == MARGINAL_BATCHBALD:
        rule = functools.partial(_marginal_batchbald, **options)
    else:
        if Input.REFERENCE in SAMPLERS[choice.sampler].inputs:
            options |= {"reference": rows.x_reference, "validation": (rows.x_validation, rows.y_validation)}
        rule = rules.Rule(choice.sampler, options)
    return lambda model, x, x_labelled, n, _: rule(model, x, x_labelled, n, seed * 1_000_003 + len(x_labelled))


def _marginal_batchbald(
    model: "tfal.models.Model", x: Any, x_labelled: Any, n: int, seed: int, *, n_draws: int, labellings: int
) -> "tfal.samplers.Selection":
    from tfal.experiments.parts._marginal_batchbald import marginal_batchbald

    return marginal_batchbald(model.draws(x, n_draws, seed=seed), n, seed=seed, labellings=labellings)


def _test_scores(model: "tfal.models.Model", rows: ImageSets, n_draws: int, seed: int) -> dict[str, float]:
    from sklearn.metrics import f1_score

    x, truth = rows.x_test, rows.y_test
    predicted = (model.draws(x, n_draws, seed=seed).mean(axis=0) if n_draws else model.predict(x)).argmax(axis=1)
    return {"accuracy": np.mean(predicted == truth), "f1": f1_score(truth, predicted, average="macro", zero_division=0)}


def network_map(rows: ImageSets, seed: int, start: Result, *, stage: Stage, networks: int) -> Result:
    """t-SNE of sampled networks by their disagreement on the reference set, with each one's test accuracy."""
    from scipy.spatial.distance import pdist, squareform
    from sklearn.manifold import TSNE

    model = stage.model.build(seed, start)
    votes, answers = (model.draws(x, networks, seed=seed).argmax(axis=2) for x in (rows.x_reference, rows.x_test))
    distances, accuracy = squareform(pdist(votes, "hamming")), (answers == rows.y_test).mean(axis=1)
    embed = TSNE(metric="precomputed", init="random", perplexity=min(30, networks / 4), random_state=seed)
    nearest = np.where(np.eye(networks, dtype=bool), np.inf, distances).argmin(axis=1)
    table = np.column_stack([embed.fit_transform(distances), accuracy, accuracy[nearest], distances.mean(axis=1)])
    names = ("first", "second", "accuracy", "neighbour_accuracy", "mean_distance")
    return Result([dict(zip(names, row, strict=True)) for row in table.round(4).tolist()])
