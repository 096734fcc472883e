"""What the learner asks of a model, and a protocol for each optional member that it uses."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from numpy.typing import NDArray


class Model(Protocol):
    """Any object with these members can be given to ``ActiveLearner``; no base class is needed.

    The other protocols of ``tfal.models.protocol`` state the optional members, which are used where they exist.
    """

    @property
    def task(self) -> str:
        """``"regression"`` or ``"classification"``."""

    @property
    def target_scale(self) -> Any:
        """The target's standard deviation, one for each output. Draws are divided by it before selection."""

    def fit(self, x: Any, y: Any) -> Any:
        """Train on all labelled rows. The learner's ``fit_options`` arrive as keyword arguments."""

    def predict(self, x: Any) -> NDArray[Any]:
        """The predictive mean ``[points]`` or ``[points, outputs]``, or probabilities ``[points, classes]``."""

    def draws(self, x: Any, n_draws: int, *, seed: int = 0) -> NDArray[Any]:
        """Joint draws, with a leading axis of draws. One seed means the same functions on any ``x``."""


class _ByLookup(type(Protocol)):  # type: ignore[misc]
    """From Python 3.12 on, a plain protocol overlooks the members that a wrapper forwards by ``__getattr__``."""

    def __instancecheck__(cls, model: object) -> bool:
        return all(hasattr(model, name) for name in vars(cls) if not name.startswith("_"))


@runtime_checkable
class Adapts(Protocol, metaclass=_ByLookup):
    def adapt(self, x: Any) -> None:
        """See the whole pool, also after ``extend``, to check it and to fix the inputs' scaling."""


@runtime_checkable
class ChecksLabels(Protocol, metaclass=_ByLookup):
    def check_labels(self, y: Any) -> None:
        """Raise ValueError for labels that ``fit`` would refuse, so that ``tell`` does."""


@runtime_checkable
class HasCoordinates(Protocol, metaclass=_ByLookup):
    def coordinates(self, x: Any) -> NDArray[Any]:
        """A classifier's rows as ``[points, features]``. Its default sampler is then ``"herding"``."""


@runtime_checkable
class NamesClasses(Protocol, metaclass=_ByLookup):
    @property
    def classes(self) -> Sequence[Any]:
        """The labels in the order of the probabilities, if they are not 0, 1, ..."""


@runtime_checkable
class MayLackSpread(Protocol, metaclass=_ByLookup):
    @property
    def no_spread(self) -> str | None:
        """Why the model has a single draw, if it has. Samplers that need draws to differ then refuse it."""


@runtime_checkable
class DrawsSomeOutputs(Protocol, metaclass=_ByLookup):
    @property
    def drawn_outputs(self) -> int:
        """The number of outputs in a draw, where a label has more."""


@runtime_checkable
class KnowsNoise(Protocol, metaclass=_ByLookup):
    def noise_variance(self, x: Any) -> NDArray[Any]:
        """Observation noise in the target's squared units, for ``"infogain"``."""


@runtime_checkable
class Stateful(Protocol, metaclass=_ByLookup):
    def get_state(self) -> dict[str, NDArray[Any]]:
        """All that training changes, so that a saved learner resumes exactly."""

    def set_state(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Take over what ``get_state`` returned."""
