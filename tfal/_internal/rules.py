"""Samplers by name: the thin adapters between a model and the pure functions of ``tfal.samplers``."""

import contextlib
import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

import tfal
from tfal._internal import memory
from tfal._internal.checks import plain_classes, positive, whole_number
from tfal._internal.draws import KERNELS, PREDICTION, Draws
from tfal._internal.rows import is_sparse, row_count, take
from tfal._internal.sampler_table import SAMPLERS, Input
from tfal.models.protocol import HasCoordinates, MayLackSpread, NamesClasses

if TYPE_CHECKING:
    from tfal.samplers import Selection

Sampler = Callable[[Any, Any, Any, int, int], "Selection"]
"""``(model, x_candidates, x_labelled, n, seed) -> Selection``"""

DATA_OPTIONS = ("reference", "validation")
_REFERENCE_ROWS = 2_000
_PART_BYTES = 2**27
"""The size of the draws that are held at a time, where those of the whole pool do not fit."""
_SPARE_BYTES = 2**29
"""Room for a block of draws and for the intermediate results of the model and the sampler."""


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
            others = " or ".join(f'sampler="{name}"' for name, row in SAMPLERS.items() if unknown[0] in row.options)
            remedy = f". For that option, pass {others}" if others else ""
            raise ValueError(f"the sampler {self.name!r} has no option {unknown[0]!r}; it has {known}{remedy}")
        if self.options.get("kernel", "sampled") not in KERNELS:
            raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {self.options['kernel']!r}")
        if self.options.get("kernel") == "exact" and "n_draws" in self.options:
            raise ValueError("the exact kernel has a fixed number of draws; leave n_draws out")
        whole_number("n_draws", self.options.get("n_draws", 2), 2 if SAMPLERS[self.name].needs_spread else 1)
        positive("noise_variance", self.options.get("noise_variance", 1))
        if "validation" in self.options:
            if "tau" in self.options:
                raise ValueError("give either tau, or validation to anneal it by, not both")
            given = self.options["validation"]
            if not isinstance(given, tuple | list) or len(given) != 2 or not row_count(given[0]) == len(given[1]) > 0:
                raise ValueError("validation must be a pair of inputs and as many labels")
            plain_classes("validation's y", given[1])

    def check(self, model: Any) -> None:
        """Refuse a model that this rule cannot use, before any training is spent on it."""
        row, suited = SAMPLERS[self.name], names(model.task)
        if self.name not in suited:
            raise ValueError(f"the sampler {self.name!r} does not suit {model.task}; choose from {', '.join(suited)}")
        if row.needs_spread and isinstance(model, MayLackSpread) and (cause := model.no_spread):
            others = " or ".join(repr(name) for name in suited if not SAMPLERS[name].needs_spread)
            raise ValueError(
                f"the sampler {self.name!r} selects by the spread between draws, but {cause}. Or pass sampler={others}"
            )
        needs = [KERNELS[self.options.get("kernel", "sampled")]]
        if Input.NOISE_VARIANCE in row.inputs:
            needs.append("noise_variance")
        for method in needs:
            if not hasattr(model, method):
                raise ValueError(f"the sampler {self.name!r} needs {method}, which {type(model).__name__} lacks")

    def check_size(self, candidates: int, labelled: int, outputs: int) -> None:
        """Refuse, before training, a round that a dense form has no memory for. The others work in parts."""
        if SAMPLERS[self.name].dense:
            from tfal.samplers.dense import check_memory

            check_memory((candidates + (labelled if self.options.get("condition", True) else 0)) * outputs)

    def __call__(self, model: Any, x_candidates: Any, x_labelled: Any, n: int, seed: int) -> "Selection":
        row, total = SAMPLERS[self.name], row_count(x_candidates)
        arguments = {name: value for name, value in self.options.items() if name in row.arguments}
        if Input.SEED in row.inputs:
            arguments["seed"] = seed
        if Input.POOL not in row.inputs:  # The sampler reads only the pool's size, so the model makes no draws.
            return getattr(tfal.samplers, self.name)(np.broadcast_to([[0.0], [1.0]], (2, total)), n, **arguments)

        # Herding needs only mean probabilities, which a model with coordinates gives directly.
        by_prediction = Input.FEATURES in row.inputs and isinstance(model, HasCoordinates)
        by_prediction &= "n_draws" not in self.options
        kernel = PREDICTION if by_prediction else self.options.get("kernel", "sampled")
        draws = Draws(model, kernel, self.options.get("n_draws", 100), seed, x_candidates)
        if Input.FEATURES in row.inputs and row_count(x_labelled):
            arguments["labelled_features"] = _coordinates(model, x_labelled, x_candidates)
        if Input.LABELLED in row.inputs:
            conditioned = self.options.get("condition", True) and row_count(x_labelled) > 0
            arguments["labelled"] = draws.at(x_labelled) if conditioned else None
        if Input.REFERENCE in row.inputs:
            draws = draws.paired()
        if _fits_in_memory(draws, total):
            return self._select(draws, x_candidates, n, arguments)
        return self._select_in_parts(draws, x_candidates, n, arguments)

    def _select(self, draws: Draws, x: Any, n: int, arguments: dict[str, Any], *, bars: bool = True) -> "Selection":
        row, select = SAMPLERS[self.name], getattr(tfal.samplers, self.name)
        with self._bar("drawing", row_count(x), "row", shown=bars) as advance_to:
            pool = draws.at(x, advance_to)
        # Herding can still tell the candidates apart, by where they lie.
        if row_count(x) > n and Input.FEATURES not in row.inputs and all((draw == draw[0]).all() for draw in pool):
            warnings.warn(
                f"the model predicts the same for all {row_count(x):,} candidates, so they are picked at random: "
                "it may need more labels, or other settings, to learn anything",
                stacklevel=5,
            )
            return Rule("random", {})(draws.model, x, None, n, draws.seed)
        if Input.NOISE_VARIANCE in row.inputs:
            noise = draws.model.noise_variance(x) / np.square(draws.model.target_scale)
            arguments = arguments | {"noise_variance": noise}
        if Input.FEATURES in row.inputs:
            arguments = arguments | {"features": _coordinates(draws.model, x, draws.example)}
        if Input.REFERENCE in row.inputs and "reference" not in arguments:
            arguments = arguments | self._reference_and_tau(draws, x, pool)
        if Input.PROGRESS not in row.inputs:
            return select(pool, n, **arguments)
        with self._bar("selecting", n, "pick", shown=bars) as advance_to:
            return select(pool, n, progress=advance_to, **arguments)

    def _select_in_parts(self, draws: Draws, x: Any, n: int, arguments: dict[str, Any]) -> "Selection":
        """Go through random parts of the pool, and each time select among one part and the picks so far."""
        total, step = row_count(x), max(draws.rows_within(_PART_BYTES), n)
        warnings.warn(
            f"the draws for {total:,} rows take {total * draws.of_one_row.nbytes / 1e9:.1f} GB, too much for the free "
            f"memory, so {self.name!r} selects among up to {step:,} rows at a time and the best so far. "
            "With more memory or fewer candidates it compares all at once, and may pick other rows",
            stacklevel=5,
        )
        if Input.REFERENCE in SAMPLERS[self.name].inputs:
            arguments = arguments | self._reference_and_tau(draws, x)
        order, best = np.random.default_rng((draws.seed, 1)).permutation(total), np.empty(0, np.intp)
        parts = np.array_split(order, math.ceil(total / step))
        with self._bar("selecting", total, "row") as advance_to:
            for done, part in enumerate(parts):
                rows = np.sort(np.r_[best, part])
                seed = {"seed": draws.seed + done} if "seed" in arguments else {}
                with warnings.catch_warnings():
                    if part is not parts[-1]:  # Only the last selection is the result, so only its warnings apply.
                        warnings.simplefilter("ignore")
                    picks = self._select(draws, take(x, rows), min(n, len(rows)), arguments | seed, bars=False)
                best = rows[picks.indices]
                advance_to(min((done + 1) * step, total))
        return tfal.samplers.Selection(best, picks.scores)

    def _reference_and_tau(self, draws: Draws, x: Any, pool: NDArray[Any] | None = None) -> dict[str, Any]:
        """BALanCe's reference draws, and its threshold: a quarter of the present error.

        ``pool`` holds the draws at the candidates ``x``, if they have been made.
        """
        if "reference" in self.options:
            reference = draws.at(self.options["reference"])
        else:
            some = np.random.default_rng(draws.seed).permutation(row_count(x))[:_REFERENCE_ROWS]
            reference = draws.at(take(x, some)) if pool is None else pool[:, some]
        if "validation" in self.options:
            error = _error_rate(draws.model, *self.options["validation"])
        else:
            error = max(1 - reference.mean(axis=0).max(axis=1).mean(), 0)
        return {"reference": reference, "tau": self.options.get("tau", error / 4)}

    @contextlib.contextmanager
    def _bar(self, title: str, total: int, unit: str, *, shown: bool = True) -> Iterator[Callable[[int], Any]]:
        """By default a bar appears only on a terminal, once the work has taken two seconds."""
        wanted = self.options.get("progress") if shown else False
        hidden = None if wanted is None else not wanted
        with tqdm(desc=title, total=total, unit=unit, disable=hidden, delay=0 if wanted else 2) as bar:
            yield lambda done: bar.update(done - bar.n)


def _fits_in_memory(draws: Draws, rows: int) -> bool:
    """Whether the draws of so many rows fit on the host and the device, with the copy that some samplers keep."""
    from tfal._internal import device

    copies = 2 if draws.model.task == "regression" else 1
    room = (min(memory.free_bytes(), device.free_bytes()) - _SPARE_BYTES) / copies
    return rows <= draws.rows_within(max(room, _PART_BYTES))


def _coordinates(model: Any, x: Any, x_candidates: Any) -> NDArray[Any]:
    """Rows as points for ``herding``: the model's own ``coordinates``, or else what the rows themselves offer.

    A table is encoded as the default models would, and images count by their pixels. For anything else, such as
    texts, the mean probabilities stand in.
    """
    if isinstance(model, HasCoordinates):
        return model.coordinates(x)
    axes = len(getattr(x, "shape", ()))
    if axes == 2 and not is_sparse(x):
        from tfal.models.inputs.encoding import Encoding

        return Encoding.of(x_candidates).apply(x)
    if axes > 2:
        return np.reshape(x, (len(x), -1))
    return np.mean(model.draws(x, 10, seed=0), axis=0)


def _error_rate(model: Any, x: Any, y: ArrayLike) -> float:
    """The share of validation rows whose likeliest class is wrong. One-hot labels follow the model's classes."""
    probabilities, labels = model.predict(x), plain_classes("validation's y", y)
    predicted = probabilities.argmax(axis=1)
    if np.ndim(y) > 1 and np.shape(y)[1] > 1:
        if np.shape(y) != probabilities.shape:
            counts = f"{np.shape(y)[1]} columns, but the model has {probabilities.shape[1]} classes"
            raise ValueError(f"validation's one-hot labels have {counts}: give the classes themselves")
        return float(np.mean(predicted != labels))
    classes = np.asarray(model.classes if isinstance(model, NamesClasses) else range(probabilities.shape[1]), object)
    if isinstance(labels[0], str) != isinstance(classes[0], str):
        raise ValueError(f"validation has labels such as {labels.tolist()[0]!r}, but the classes are {list(classes)}")
    return float(np.mean(classes[predicted] != labels.astype(object)))
