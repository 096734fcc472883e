"""What all built-in models share: their state, the cache of networks, dropout masks and the check for divergence.

Compiling takes seconds, and building Keras models in a loop leaks memory. So a model keeps its weights as arrays,
and loads them into the one network of its architecture for the length of a call.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfal._internal import device
from tfal._internal.tensorflow import tf
from tfal.models._keras import keras

Floats = NDArray[np.float32]
State = dict[str, NDArray[Any]]

_VARIANCE_ROWS = 20_000


class SharedNetwork:
    """The Keras network of one architecture, which its models use in turn. Subclasses add a way to train it."""

    def __init__(self, network: keras.Model) -> None:
        self.network = network
        self._lock = threading.RLock()

    @classmethod
    def of(cls, build: Callable[..., keras.Model], *architecture: object, **options: object) -> Any:
        """An instance around the network ``build(*architecture, **options)``, made once for each device."""
        return cls._on(device.current(), build, *architecture, **options)

    @classmethod
    @functools.lru_cache(maxsize=32)
    def _on(cls, device: str, build: Callable[..., keras.Model], *architecture: object, **options: object) -> Any:
        with tf.init_scope(), tf.device(device):
            return cls(build(*architecture, **options))

    @contextlib.contextmanager
    def loaded(self, weights: Floats | list[Floats]) -> Iterator[keras.Model]:
        """Yield the network with these weights, given as one flat vector or as one array for each variable."""
        with self._lock:
            self.network.set_weights(weights if isinstance(weights, list) else shaped(weights, self.network.weights))
            yield self.network


class StatefulModel:
    """A model whose ``_state`` holds all that training changes, as arrays that are never changed in place."""

    def __init__(self, **config: Any) -> None:
        self._config = config
        self._state: State = {}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(self._config)

    def get_state(self) -> State:
        """Everything that training changes, as named arrays."""
        return {name: np.array(value) for name, value in self._state.items()}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model with the same architecture returned."""
        with self._all_or_nothing():
            self._state = {name: np.array(value) for name, value in state.items()}
            if not self._weights_fit_network():
                raise ValueError("the state belongs to another architecture: its weights do not fit this model")

    def _trainer(self) -> SharedNetwork:
        """This architecture's entry in the cache of networks."""
        raise NotImplementedError

    def _weights_fit_network(self) -> bool:
        return "weights" not in self._state or len(self._state["weights"]) == self._trainer().network.count_params()

    def _trained(self, name: str = "weights") -> NDArray[Any]:
        if name not in self._state:
            raise ValueError("the model has not been trained yet: call fit first")
        return self._state[name]

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Put the state back if the block fails or is interrupted."""
        before = dict(self._state)
        try:
            yield
        except BaseException:
            self._state = before
            raise


def refuse_divergence(weights: ArrayLike, errors: ArrayLike, remedy: str, *, limit: float = math.inf) -> None:
    """Raise ValueError unless the weights are finite and every training error is finite and below ``limit``."""
    if not (np.isfinite(weights).all() and np.isfinite(errors).all() and np.less(errors, limit).all()):
        raise ValueError(
            f"training diverged, to an error of {np.max(errors):.3g}: {remedy}. The model keeps its earlier weights"
        )


def variance_of_draws(model: Any, rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """The variance of 100 fixed draws at each row, computed for a bounded number of rows at a time."""
    parts = np.split(rows, range(_VARIANCE_ROWS, len(rows), _VARIANCE_ROWS))
    return np.concatenate([model.draws(part, 100, seed=0).var(axis=0, ddof=1) for part in parts])


def dropout_mask(rng: np.random.Generator, shape: Sequence[int], rate: float, dtype: type = np.float32) -> Floats:
    """Zero with probability ``rate``, and otherwise the value that makes the mean one."""
    return (rng.random(shape, dtype) >= rate) * dtype(1 / (1 - rate))


def dropout_masks(rng: np.random.Generator, count: int, widths: Sequence[int], rate: float) -> list[Floats]:
    """A mask ``[count, width]`` for each layer."""
    return np.split(dropout_mask(rng, (count, sum(widths)), rate), np.cumsum(widths)[:-1], axis=1)


def flat(arrays: Sequence[ArrayLike]) -> Floats:
    """All values in one vector."""
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float32)


def shaped(vector: Floats, variables: Sequence[tf.Variable]) -> list[Floats]:
    """The inverse of ``flat``."""
    ends = np.cumsum([math.prod(variable.shape) for variable in variables])
    return [part.reshape(v.shape) for part, v in zip(np.split(vector, ends[:-1]), variables, strict=True)]


def glorot_uniform(shape: Sequence[int], rng: np.random.Generator) -> NDArray[np.float64]:
    """Initial values for a dense or convolutional kernel, or zeros for a bias."""
    if len(shape) < 2:
        return np.zeros(shape)
    limit = math.sqrt(6 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1])))
    return rng.uniform(-limit, limit, shape)
