"""What the two default models share: the encoding, ``fit``'s arguments, and the states of the earlier defaults."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike, NDArray

from tfal._internal.checks import whole_number
from tfal.models.dense.model import DenseModel
from tfal.models.inputs.encoding import Encoding
from tfal.models.scaling import Array
from tfal.models.table_model import Fitted, TableModel

_NETWORK = "network/"


@dataclass(frozen=True)
class NetworkTraining:
    """The arguments of ``fit`` that concern the network. None stands for the model's own choice."""

    epochs: int | None = None
    batch_size: int | None = None
    callback: Callable[[int], None] | None = None
    callback_every: int = 1


class DefaultModel(TableModel[Fitted]):
    """The base of ``Blend`` and ``BlendClassifier``, whose states include that of a network.

    Release 0.1's defaults were plain dropout networks, and users have stored their states. A model that is given
    such a state hands all calls to that network, its predecessor, until its next ``fit``.
    """

    succeeds: ClassVar[str]
    """The name of that network's class."""

    def __init__(self, seed: int, as_given: Collection[str], **config: Any) -> None:
        super().__init__(seed, as_given=[as_given] if isinstance(as_given, str) else list(as_given), **config)

    def _new_predecessor(self) -> DenseModel:
        raise NotImplementedError

    def _train(self, training: NetworkTraining) -> None:
        """Fit everything to the rows in the state."""
        raise NotImplementedError

    def fit(
        self,
        x: Any,
        y: ArrayLike,
        epochs: int | None = None,
        batch_size: int | None = None,
        *,
        total_labels: int | None = None,
        callback: Callable[[int], None] | None = None,
        callback_every: int = 1,
    ) -> Self:
        """Train afresh on all labelled rows. If that fails or is interrupted, the model stays as it was.

        Args:
            epochs: of the network's training; by default the model chooses.
            batch_size: likewise.
            total_labels: if this exceeds the rows of ``x``, they are added to the rows of the last ``fit``.
            callback: called with the network's epochs so far, every ``callback_every`` epochs and at the end.
                It may use the model, and does not change the result.
        """
        if epochs is not None:
            whole_number("epochs", epochs, 0)
        if batch_size is not None:
            whole_number("batch_size", batch_size, 1)
        count = len(self._labels(y))
        add = total_labels is not None and whole_number("total_labels", total_labels, count) > count
        with self._all_or_nothing():
            self._state = {name: value for name, value in self._state.items() if not name.startswith(_NETWORK)}
            self._store_rows(x, y, add=add and "x" in self._state)
            self._train(
                NetworkTraining(epochs, batch_size, callback, whole_number("callback_every", callback_every, 1))
            )
        return self

    def get_state(self) -> dict[str, NDArray[Any]]:
        """Everything that training changes, as named arrays. They include the labelled rows."""
        return predecessor.get_state() if (predecessor := self._predecessor()) else super().get_state()

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` returned, also that of release 0.1's default model."""
        if "fits" not in state:  # Only a plain network's state has that key.
            super().set_state(state)
            return
        network = self._new_predecessor()
        network.set_state(state)
        self._state = {name: value for name, value in self._state.items() if name == "pool_encoding"}
        if "weight_0" in state:
            self._store_network(network)

    @property
    def target_scale(self) -> float | Array:
        """The labels' standard deviation: a number, or ``[outputs]``."""
        return predecessor.target_scale if (predecessor := self._predecessor()) else super().target_scale

    def _measure(self, x: Any, name: str) -> Encoding:
        return Encoding.of(x, name, as_given=self._config["as_given"])

    def _predecessor(self) -> Any:
        """The earlier default, if the state is its own, and otherwise None."""
        return None if "x" in self._state else self._stored_network(self._new_predecessor)

    def _store_network(self, network: DenseModel) -> None:
        self._state |= {_NETWORK + name: value for name, value in network.get_state().items()}

    def _stored_network(self, new: Callable[[], DenseModel]) -> Any:
        """A model from ``new`` with the network that the state holds, or None if it holds none."""
        state = {name.removeprefix(_NETWORK): v for name, v in self._state.items() if name.startswith(_NETWORK)}
        if not state:
            return None
        network = new()
        network.set_state(state)
        return network

    def _train_network(self, network: DenseModel, y: NDArray[Any], training: NetworkTraining, **defaults: int) -> None:
        """Train on all rows, and keep the state up to date for the callback. ``defaults`` replace None."""

        def report(done: int) -> None:
            self._store_network(network)
            assert training.callback
            training.callback(done)

        given = {name: value for name in ("epochs", "batch_size") if (value := getattr(training, name)) is not None}
        watch = {"callback": report, "callback_every": training.callback_every} if training.callback else {}
        options: dict[str, Any] = defaults | given | watch
        network.fit(self._state["x"], y, **options)
        self._store_network(network)
