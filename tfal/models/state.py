"""The state of the models for states, molecules and images: named arrays, loaded into a shared Keras network."""

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class ArrayState:
    """A model whose ``_state`` holds all that training changes. Its ``weights`` are one flat vector."""

    def __init__(self, **config: Any) -> None:
        self._config = config
        self._state: dict[str, NDArray[Any]] = {}

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(self._config)

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Everything that training changes, as arrays."""
        return {name: np.array(value) for name, value in self._state.items()}

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` of a model with the same architecture returned."""
        with all_or_nothing(self):
            self._state = {name: np.array(value) for name, value in state.items()}
            if "weights" in state and len(state["weights"]) != self._network().count_params():
                raise ValueError(f"the state belongs to another architecture: it has {len(state['weights'])} weights")

    def _network(self) -> Any:
        """The Keras network that models of this architecture share."""
        raise NotImplementedError

    def _trained(self, name: str = "weights") -> NDArray[Any]:
        if name not in self._state:
            raise ValueError("the model has not been trained yet: call fit first")
        return self._state[name]


@contextlib.contextmanager
def all_or_nothing(model: Any) -> Iterator[None]:
    """Put the model's attributes back if the block fails or is interrupted. Its arrays are never changed in place."""
    before = {name: dict(value) if isinstance(value, dict) else value for name, value in vars(model).items()}
    try:
        yield
    except BaseException:
        vars(model).update(before)
        raise


def flat(arrays: Sequence[Any]) -> Floats:
    return np.concatenate([np.ravel(array) for array in arrays], dtype=np.float32)


def shaped(vector: Floats, variables: Sequence[Any]) -> list[Floats]:
    """The inverse of ``flat``."""
    ends = np.cumsum([math.prod(variable.shape) for variable in variables])
    return [part.reshape(v.shape) for part, v in zip(np.split(vector, ends[:-1]), variables, strict=True)]


def glorot_uniform(shape: Sequence[int], rng: np.random.Generator) -> NDArray[np.float64]:
    """For a dense or convolutional kernel; zeros for a bias."""
    if len(shape) < 2:
        return np.zeros(shape)
    limit = math.sqrt(6 / (math.prod(shape[:-2]) * (shape[-2] + shape[-1])))
    return rng.uniform(-limit, limit, shape)


def dropout_masks(rng: np.random.Generator, count: int, widths: Sequence[int], rate: float) -> list[Floats]:
    """``[count, width]`` for each layer, scaled so that their mean is one."""
    kept = rng.random((count, sum(widths)), np.float32) >= rate
    return np.split((kept / (1 - rate)).astype(np.float32), np.cumsum(widths)[:-1], axis=1)
