"""What the learner asks of a model."""

from typing import Any, Protocol

from numpy.typing import NDArray


class Model(Protocol):
    """Any object with these members can be given to ``ActiveLearner``; no base class is needed.

    Optional members, used where they exist:

    - ``adapt(x_pool)``: sees the whole pool, also after ``extend``, to check it and to fix the inputs' scaling.
    - ``check_labels(y)``: raises ValueError for labels that ``fit`` would refuse, so that ``tell`` does.
    - ``classes``: the labels in the order of the probabilities, if they are not 0, 1, ...
    - ``coordinates(x)``: a classifier's rows as ``[points, features]``. Its default sampler is then ``"herding"``.
    - ``no_spread``: for a model with a single draw, a text that says why. Samplers that need draws to differ then
      refuse the model before it is trained, and a classifier's default sampler is ``"margin"``.
    - ``noise_variance(x)``: observation noise in the target's squared units, for ``"infogain"``.
    - ``get_state() -> dict[str, ndarray]`` and ``set_state(state)``: a saved learner then resumes exactly.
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
