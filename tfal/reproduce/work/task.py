"""A unit as its work sees it."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tfal import models
from tfal.datasets.split import Array
from tfal.learner import ActiveLearner
from tfal.reproduce.store import Result


class IndependentDraws:
    """A model whose draws have the right mean and variance at each point but no covariance between points.

    The thesis author's published code draws this way. It serves the ablation only.
    """

    def __init__(self, model: models.BNN) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def draws(self, x: Array, n_draws: int, *, seed: int = 0) -> Array:
        exact = self._model.exact_draws(x)
        rng = np.random.default_rng((seed, zlib.crc32(x.tobytes())))
        return rng.normal(exact.mean(axis=0), exact.std(axis=0, ddof=1), (n_draws, len(x)))


@dataclass(frozen=True)
class Task:
    """``x`` and ``y`` hold the initial labelled rows, then the pool. ``start`` is the result to go on from."""

    values: dict[str, Any]
    seed: int
    x: Array
    y: Array
    x_validation: Array
    y_validation: Array
    start: Result | None
    more: dict[str, Any] = field(default_factory=dict)
    """Further sets of rows that the problem has."""

    @classmethod
    def of(cls, values: dict[str, Any], seed: int, data: dict[str, Any], start: Result | None) -> "Task":
        """From the arrays that ``problems.arrays`` gives."""
        more = dict(data)
        usual = {name: more.pop(name) for name in ("x", "y", "x_validation", "y_validation")}
        return cls(values, seed, start=start, more=more, **usual)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def labels(self) -> int:
        return self["data"]["labels"]

    def model(self) -> Any:
        """The first trained network, or a new one for the unit that trains it."""
        options = dict(self["model"])
        kind, members = getattr(models, options.pop("name")), options.pop("members", 1)
        if members > 1:
            return models.Ensemble([kind(seed=self.seed * members + i, **options) for i in range(members)])
        model = kind(seed=self.seed, **options)
        if self.start:
            model.set_state({k: v for k, v in self.start.arrays.items() if k not in ("labelled", "labels")})
        return IndependentDraws(model) if self.values.get("draws") == "independent" else model

    def learner(self) -> ActiveLearner:
        """A learner that knows the initial labels."""
        sampler, options = self.values.get("sampler", "random"), self.values.get("sampler_options")
        learner = ActiveLearner(self.model(), self.x, sampler, self.seed, self["fit"], sampler_options=options)
        learner.tell(np.arange(self.labels), self.y[: self.labels], trained=self.start is not None)
        return learner

    def resumed(self, model: Any, sampler: Any, options: dict[str, Any] | None = None) -> ActiveLearner:
        """A learner that goes on where ``start``, a ``checkpoint``, left off."""
        assert self.start
        rows, labels = self.start.arrays["labelled"], self.start.arrays["labels"]
        seed = int(np.random.SeedSequence((self.seed, len(rows))).generate_state(1)[0])
        learner = ActiveLearner(model, self.x, sampler, seed, self["fit"], sampler_options=options)
        learner.tell(rows, labels, trained=True)
        return learner

    def checkpoint(self, learner: ActiveLearner, rows: list[dict[str, Any]]) -> Result:
        """The rows so far with these added, and all that the next unit of a long run needs."""
        model: Any = learner.model
        arrays = model.get_state() | {"labelled": learner.labelled, "labels": learner.labels}
        return Result([*(self.start.rows if self.start else ()), *rows], arrays)

    def options_in_units(self, model: Any) -> dict[str, Any]:
        """The sampler's options, for a protocol that states λ in the target's squared unit."""
        options = dict(self["sampler_options"])
        if "noise_variance" in options:
            options["noise_variance"] /= model.target_scale**2
        return options

    def pool_and_labelled(self, n_draws: int) -> tuple[Array, Array]:
        """The first network's draws on the pool and on the labelled rows."""
        draws = self.model().draws(self.x, n_draws, seed=self.seed)
        return np.ascontiguousarray(draws[:, self.labels :]), np.ascontiguousarray(draws[:, : self.labels])
