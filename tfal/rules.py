"""Samplers by name: the thin adapters between a model and the pure functions of ``tfal.samplers``."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import tfal
from tfal._checks import positive, whole_number
from tfal._rows import take
from tfal.sampler_table import SAMPLERS, Input

if TYPE_CHECKING:
    from tfal.samplers import Selection

Sampler = Callable[[Any, Any, Any, int, int], "Selection"]
"""``(model, x_candidates, x_labelled, n, seed) -> Selection``"""

DATA_OPTIONS = ("reference", "validation")
_KERNELS = {"sampled": "draws", "exact": "exact_draws", "gradient": "gradient_draws"}
_DRAW_ROWS = 50_000
_REFERENCE_ROWS = 2_000

NAMES = tuple(SAMPLERS)


def names(task: str) -> tuple[str, ...]:
    """The samplers that suit a task."""
    return tuple(name for name, row in SAMPLERS.items() if row.task in (None, task))


@dataclass(frozen=True)
class Rule:
    """A named sampler with its options, callable as a ``Sampler``. docs/python.md lists the options."""

    name: str
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        if self.name not in SAMPLERS:
            raise ValueError(f"unknown sampler {self.name!r}; choose from {', '.join(SAMPLERS)}")
        if unknown := sorted(set(self.options) - SAMPLERS[self.name].options):
            known = ", ".join(sorted(SAMPLERS[self.name].options))
            raise ValueError(f"the sampler {self.name!r} has no option {unknown[0]!r}; it has {known}")
        if self.options.get("kernel", "sampled") not in _KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(_KERNELS)}, not {self.options['kernel']!r}")
        if self.options.get("kernel") == "exact" and "n_draws" in self.options:
            raise ValueError("the exact kernel has a fixed number of draws; leave n_draws out")
        whole_number("n_draws", self.options.get("n_draws", 2), 2)
        positive("noise_variance", self.options.get("noise_variance", 1))
        if "validation" in self.options:
            if "tau" in self.options:
                raise ValueError("give either tau, or validation to anneal it by, not both")
            given = self.options["validation"]
            if not isinstance(given, tuple | list) or len(given) != 2 or not len(given[0]) == len(given[1]) > 0:
                raise ValueError("validation must be a pair of inputs and as many labels")

    def check(self, model: Any) -> None:
        """Refuse a model that this rule cannot use, before any training is spent on it."""
        if self.name not in names(model.task):
            suitable = ", ".join(names(model.task))
            raise ValueError(f"the sampler {self.name!r} does not suit {model.task}; choose from {suitable}")
        needs = [_KERNELS[self.options.get("kernel", "sampled")]]
        if Input.NOISE_VARIANCE in SAMPLERS[self.name].inputs:
            needs.append("noise_variance")
        for method in needs:
            if not hasattr(model, method):
                raise ValueError(f"the sampler {self.name!r} needs {method}, which {type(model).__name__} lacks")

    def __call__(self, model: Any, x_candidates: Any, x_labelled: Any, n: int, seed: int) -> "Selection":
        row, select = SAMPLERS[self.name], getattr(tfal.samplers, self.name)
        arguments = {name: value for name, value in self.options.items() if name in row.arguments}
        if Input.POOL in row.inputs:
            pool = self._draws(model, x_candidates, seed)
        else:
            pool = np.broadcast_to([[0.0], [1.0]], (2, len(x_candidates)))
        if Input.SEED in row.inputs:
            arguments["seed"] = seed
        if Input.NOISE_VARIANCE in row.inputs:
            arguments["noise_variance"] = model.noise_variance(x_candidates) / np.square(model.target_scale)
        if Input.LABELLED in row.inputs and self.options.get("condition", True) and len(x_labelled):
            arguments["labelled"] = self._draws(model, x_labelled, seed)
        if Input.REFERENCE in row.inputs:
            pool = pool[: len(pool) // 2 * 2]  # BALanCe pairs the draws, so an odd one is left out.
            arguments |= self._annealed(model, pool, seed)
        if Input.PROGRESS not in row.inputs:
            return select(pool, n, **arguments)
        with self._bar("selecting", n, "pick") as advance_to:
            return select(pool, n, progress=advance_to, **arguments)

    def _annealed(self, model: Any, pool: NDArray[Any], seed: int) -> dict[str, Any]:
        """BALanCe's reference draws, and its threshold: a quarter of the present error."""
        if "reference" in self.options:
            reference = self._draws(model, self.options["reference"], seed)[: len(pool)]
        else:
            reference = pool[:, np.random.default_rng(seed).permutation(pool.shape[1])[:_REFERENCE_ROWS]]
        if "validation" in self.options:
            x, y = self.options["validation"]
            predicted = model.predict(x)
            classes = np.asarray(getattr(model, "classes", range(predicted.shape[1])), object)
            error = np.mean(classes[predicted.argmax(axis=1)] != np.asarray(y, object).ravel())
        else:
            error = max(1 - reference.mean(axis=0).max(axis=1).mean(), 0)
        return {"reference": reference, "tau": self.options.get("tau", error / 4)}

    def _draws(self, model: Any, x: Any, seed: int) -> NDArray[Any]:
        """The model's draws in units of the target's scale, filled in a block of rows at a time."""
        kernel, count = self.options.get("kernel", "sampled"), self.options.get("n_draws", 100)
        draw = getattr(model, _KERNELS[kernel])
        scale = getattr(model, "target_scale", None) if model.task == "regression" else 1.0
        if scale is None:
            raise ValueError("a regression model needs target_scale, the standard deviation of its target")
        draws = np.empty(0)
        with self._bar("drawing", len(x), "row") as advance_to:
            for start in range(0, len(x), _DRAW_ROWS):
                stop = min(start + _DRAW_ROWS, len(x))
                rows = take(x, np.arange(start, stop))
                block = np.asarray(draw(rows) if kernel == "exact" else draw(rows, count, seed=seed))
                if block.ndim not in (2, 3) or block.shape[1] != stop - start:
                    raise ValueError(
                        f"the model's draws for {stop - start} rows have shape {list(block.shape)}, "
                        "not [draws, rows] or [draws, rows, outputs]"
                    )
                if not start:
                    single = model.task == "classification" and block.dtype == np.float32
                    draws = np.empty((len(block), len(x), *block.shape[2:]), np.float32 if single else np.float64)
                np.divide(block, scale, out=draws[:, start:stop], dtype=draws.dtype)
                advance_to(stop)
        return draws

    @contextlib.contextmanager
    def _bar(self, title: str, total: int, unit: str) -> Iterator[Callable[[int], Any]]:
        """By default a bar appears only on a terminal, once the work has taken two seconds."""
        wanted = self.options.get("progress")
        hidden = None if wanted is None else not wanted
        with tqdm(desc=title, total=total, unit=unit, disable=hidden, delay=0 if wanted else 2) as bar:
            yield lambda done: bar.update(done - bar.n)
