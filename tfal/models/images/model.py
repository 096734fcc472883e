"""A convolutional classifier whose draws are dropout masks, trained as in the BALanCe experiments."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tfal._internal import device
from tfal._internal.checks import class_names, class_numbers, draw_generator, dropout_rate, positive, whole_number
from tfal.models.base import Floats, StatefulModel, dropout_masks
from tfal.models.images.networks import VGG, Block, ImageNetwork
from tfal.models.padding import padded_chunks
from tfal.models.scaling import Scaling
from tfal.models.stepwise_training import Step, StepwiseTrainer

_CHUNK_PIXELS = 2**18
_DRAWS_PER_PASS = 4
"""So many draws need about the memory of one plain pass."""
_SCALING_IMAGES = 2000
_IMAGENET_MEAN_BGR = np.array([103.939, 116.779, 123.68])


class ImageClassifier(StatefulModel):
    """Inputs are ``[images, height, width]`` or ``[images, height, width, channels]``, in any units.

    Dropout follows each convolution, where it drops whole channels, and the dense layer. A draw keeps one mask for
    all images.

    Args:
        classes: the number of classes, for labels 0, 1, ..., or the list of their names. A class need not have
            a label yet.
        blocks: for each unpadded convolution, its channels, its kernel size and whether 2 × 2 max-pooling follows.
            Or ``"vgg16"``, for RGB images from 0 to 255: Keras's VGG-16 with its ImageNet weights, which are
            downloaded unless present. ``"vgg16-random"`` starts from random ones.
        dense: the width of the dense layer.
    """

    task = "classification"
    target_scale = 1.0

    def __init__(
        self,
        classes: int | Sequence[Any],
        blocks: Sequence[Block] | str = ((32, 5, True), (64, 5, True)),
        dense: int = 128,
        *,
        seed: int = 0,
        learning_rate: float = 1e-3,
        rate: float = 0.5,
    ) -> None:
        super().__init__(
            classes=class_names(classes),
            blocks=_checked_blocks(blocks),
            dense=whole_number("dense", dense, 1),
            seed=whole_number("seed", seed, 0),
            learning_rate=positive("learning_rate", learning_rate),
            rate=dropout_rate(rate),
        )

    @property
    def classes(self) -> list[Any]:
        """The classes, in the order of the probabilities."""
        return list(self._config["classes"])

    def adapt(self, x: Any) -> None:
        """Fix each channel's scaling from ``x``, usually the whole pool. A trained model keeps its scaling."""
        images = self._images(x)
        if "weights" not in self._state:
            pixels = images[:: math.ceil(len(images) / _SCALING_IMAGES)].reshape(-1, images.shape[3])
            scaling = Scaling.of(pixels.astype(np.float64))
            if self._config["blocks"] == "vgg16":
                scaling = Scaling(_IMAGENET_MEAN_BGR[::-1], np.ones(3), 0)
            with self._all_or_nothing():
                self._state |= {"image": np.array(images.shape[1:]), "shift": scaling.shift, "scale": scaling.scale}
                self._trainer()

    def check_labels(self, y: Any) -> None:
        """Raise ValueError for a label that is none of the classes."""
        class_numbers(y, self.classes)

    def fit(
        self,
        x: Any,
        y: Any,
        epochs: int = 10,
        batch_size: int = 64,
        *,
        examples: int = 4096,
        validation: tuple[Any, Any] | None = None,
        patience: int = 4,
        restart: bool = False,
    ) -> Self:
        """Train with Adam on the cross-entropy, weighted by the inverse of each class's count.

        Args:
            x: ``[images, height, width]`` or ``[images, height, width, channels]``.
            y: ``[images]``, each one of the classes.
            examples: the images in an epoch, drawn with replacement.
            validation: inputs and labels. Training stops after ``patience`` epochs without a gain in their accuracy,
                and keeps the best weights.
            restart: begin from new weights, not the present ones.
        """
        images, labels = self._labelled(x, y)
        size, patience = whole_number("batch_size", batch_size, 1), whole_number("patience", patience, 1)
        steps = math.ceil(whole_number("examples", examples, 1) / size)
        truth = self._labelled(*validation)[1] if validation else None
        with self._all_or_nothing():
            if "image" not in self._state:
                self.adapt(images)
            state, fits = self._state, int(self._state.get("fits", 0))
            rng = np.random.default_rng((self._config["seed"], fits))
            if restart or "weights" not in state:
                state["weights"] = self._trainer().network.initial_weights(rng)
            scaled, adam, best, best_accuracy, best_epoch = self._scaled(images), None, state["weights"], -1.0, 0
            for epoch in range(whole_number("epochs", epochs, 0)):
                batches = self._batches(scaled, labels, rng.integers(len(labels), size=(steps, size)), rng)
                state["weights"], adam, _ = self._trainer().train(state["weights"], adam, batches)
                accuracy = np.mean(self.predict(validation[0]).argmax(axis=1) == truth) if validation else epoch
                if accuracy > best_accuracy:
                    best, best_accuracy, best_epoch = state["weights"], accuracy, epoch
                elif epoch - best_epoch >= patience:
                    break
            state |= {"weights": best, "fits": np.array(fits + 1)}
        return self

    def predict(self, x: Any) -> Floats:
        """Probabilities ``[images, classes]``, without dropout."""
        with self._trainer().loaded(self._trained()) as network:
            return np.concatenate([network.predicted(chunk)[:real] for chunk, real in self._chunks(x)])

    def draws(self, x: Any, n_draws: int = 100, *, seed: int = 0) -> Floats:
        """Probabilities ``[n_draws, images, classes]``. One seed gives the same networks on any ``x``."""
        count, rng = draw_generator(n_draws, seed)
        with self._trainer().loaded(self._trained()) as network:
            masks = dropout_masks(rng, count, network.widths, self._config["rate"])
            draws, done = np.empty((count, len(x), len(self.classes)), np.float32), 0
            if network.has_subnetworks and device.on_cpu():
                drawn, chunks = network.drawn_by_subnetworks, self._chunks(x)
            else:
                drawn, chunks = network.drawn, self._chunks(x, count)
            for chunk, real in chunks:
                draws[:, done : done + real] = drawn(chunk, *masks)[:, :real]
                done += real
        return draws

    def _trainer(self) -> StepwiseTrainer:
        image = tuple(self._trained("image").tolist())
        return StepwiseTrainer.of(ImageNetwork, image, len(self.classes), self._config["blocks"], self._config["dense"])

    def _images(self, x: Any) -> NDArray[Any]:
        images = np.asarray(x)
        if images.ndim not in (3, 4) or not images.size or images.dtype.kind not in "fiub":
            raise ValueError(f"x must hold numbers in the shape [images, height, width, channels], not {images.shape}")
        images = images[..., None] if images.ndim == 3 else images
        if "image" in self._state and list(images.shape[1:]) != self._state["image"].tolist():
            raise ValueError(f"x has images of shape {list(images.shape[1:])}, not {self._state['image'].tolist()}")
        if images.dtype.kind == "f" and (broken := np.flatnonzero(~np.isfinite(images).all(axis=(1, 2, 3)))).size:
            raise ValueError(f"x has a missing or infinite value in image {broken[0]}")
        return images

    def _labelled(self, x: Any, y: Any) -> tuple[NDArray[Any], NDArray[np.intp]]:
        images, labels = self._images(x), class_numbers(y, self.classes)
        if len(images) != len(labels):
            raise ValueError(f"there are {len(images)} images but {len(labels)} labels")
        return images, labels

    def _scaled(self, images: NDArray[Any]) -> Floats:
        shift, scale = (self._state[name].astype(np.float32) for name in ("shift", "scale"))
        scaled = (images.astype(np.float32) - shift) / scale
        return scaled[..., ::-1].copy() if self._config["blocks"] == "vgg16" else scaled

    def _chunks(self, x: Any, draws: int = 1) -> Iterator[tuple[Floats, int]]:
        images = self._images(x)
        step = max(1, _CHUNK_PIXELS // (images[0].size * math.ceil(draws / _DRAWS_PER_PASS)))
        return ((self._scaled(chunk), real) for chunk, real in padded_chunks(images, step))

    def _batches(
        self, images: Floats, labels: NDArray[np.intp], steps: NDArray[Any], rng: np.random.Generator
    ) -> Iterator[Step]:
        weights, widths = (1 / np.bincount(labels)[labels]).astype(np.float32), self._trainer().network.widths
        for rows in steps:
            masks = dropout_masks(rng, len(rows), widths, self._config["rate"])
            batch = (images[rows], labels[rows].astype(np.int32), weights[rows] / weights[rows].sum(), *masks)
            yield self._config["learning_rate"], batch


def _checked_blocks(blocks: Any) -> tuple[Block, ...] | str:
    if isinstance(blocks, str) and blocks in VGG:
        return blocks
    if isinstance(blocks, str) or not isinstance(blocks, Sequence) or np.shape(blocks)[1:] != (3,):
        raise ValueError(f"blocks must list (channels, kernel size, pooled), or be one of {VGG}, not {blocks!r}")
    return tuple((whole_number("channels", c, 1), whole_number("a kernel size", k, 1), bool(p)) for c, k, p in blocks)
