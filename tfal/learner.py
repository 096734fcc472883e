"""Algorithm 1 of the thesis, as ask and tell."""

import os
import warnings
from collections.abc import Mapping, Sized
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tfal import defaults
from tfal._internal import repeats, saving
from tfal._internal.checks import finite_array, whole_number
from tfal._internal.rows import (
    as_rows_of,
    column_names,
    in_order,
    is_frame,
    is_series,
    is_sparse,
    joined,
    named_rows,
    positions,
    row_count,
    take,
)
from tfal._internal.rules import DATA_OPTIONS, Rule, Sampler
from tfal.models.protocol import Adapts, ChecksLabels, DrawsSomeOutputs, HasCoordinates, MayLackSpread

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from tfal.models import Model
    from tfal.samplers import Selection


class ActiveLearner:
    """Keeps track of which rows of a pool are labelled, trains a model on them, and picks the next ones.

    A row is always named by its position in ``x_pool`` as first given, whatever a DataFrame's index says.

    Args:
        model: a built-in model, anything that follows ``tfal.models.Model``, or a scikit-learn estimator or
            pipeline. That one stays as it is: the learner trains a copy, ``learner.model.estimator``.
        x_pool: all rows, labelled or not: an array, a DataFrame, a sparse matrix, or anything with ``len``
            and row selection.
        sampler: a name, or a callable ``(model, x_candidates, x_labelled, n, seed) -> Selection``.
            By default, ``tfal.defaults.sampler`` of the model's task. A classifier without ``coordinates`` gets
            ``"balance"``, or ``"margin"`` if it is scikit-learn's or has a single draw.
        fit_options: keyword arguments for ``model.fit``. The attribute may be changed between rounds.
        sampler_options: options of a named sampler, such as ``{"noise_variance": 0.01}``.
    """

    def __init__(
        self,
        model: "Model | BaseEstimator",
        x_pool: Any,
        sampler: str | Sampler | None = None,
        seed: int = 0,
        fit_options: Mapping[str, Any] | None = None,
        *,
        sampler_options: Mapping[str, Any] | None = None,
    ) -> None:
        self.seed = whole_number("seed", seed, 0)
        self.model = _as_model(model, self.seed)
        self._wrapped = self.model is not model
        self.x_pool = _as_pool(x_pool)
        self.fit_options = dict(fit_options or {})
        if isinstance(self.model, Adapts):
            self.model.adapt(self.x_pool)
        if callable(sampler):
            if sampler_options:
                raise ValueError("sampler_options go with a sampler's name, not with a callable")
            self.sampler = sampler
        else:
            self.sampler = Rule(self._default_sampler() if sampler is None else sampler, dict(sampler_options or {}))
            self.sampler.check(self.model)
        self._rows: NDArray[np.intp] = np.empty(0, np.intp)
        self._labels: NDArray[Any] = np.empty(0)
        self._pending = np.zeros(row_count(self.x_pool), bool)
        self._outputs: list[str] = []
        self._asks = 0
        self._up_to_date = False

    @property
    def labelled(self) -> NDArray[np.intp]:
        """The labelled rows, in ascending order."""
        return self._rows.copy()

    @property
    def labels(self) -> NDArray[Any]:
        """Their labels, in the same order."""
        return self._labels.copy()

    @property
    def target_names(self) -> list[str]:
        """The names of the labels' columns, if they were told as a DataFrame or as a named Series."""
        return list(self._outputs)

    @property
    def pending(self) -> NDArray[np.intp]:
        """The rows that were asked for and have been neither told nor released."""
        return np.flatnonzero(self._pending)

    @property
    def available(self) -> NDArray[np.intp]:
        """The rows that ``ask`` can still offer."""
        return np.flatnonzero(~self._taken())

    def ask(self, n: int, among: Any = None) -> "Selection":
        """Train if the labels changed, and pick ``n`` rows that are neither labelled nor pending.

        Pending rows count as labelled inputs, so a second batch avoids what the first will already teach.
        A DataFrame's row that repeats a labelled row, a pending row or an earlier candidate is picked only when no
        other is left. Until two labels differ the picks are random, and the pool's last batch may be short; both warn.

        Args:
            among: limits this round to some rows.
        """
        n = whole_number("n", n, 1)
        size = row_count(self.x_pool)
        offered = np.arange(size) if among is None else np.sort(positions("among", among, size))
        taken = self._taken()
        candidates = offered[~taken[offered]]
        counts = f"{n} rows were asked for, but {len(candidates)} of {len(offered)} are left to choose from"
        if n > len(offered) or not len(candidates):
            raise ValueError(f"{counts} ({len(self._rows)} labelled, {self._pending.sum()} pending)")
        if n > len(candidates):
            warnings.warn(f"{counts}: this batch is the last", stacklevel=2)
            n = len(candidates)

        known = np.flatnonzero(taken)
        tiers = repeats.tiers(self.x_pool, candidates, known) if is_frame(self.x_pool) else [candidates]
        sampler = self.sampler
        if self._up_to_date or (self._labels != self._labels[:1]).any():
            if isinstance(sampler, Rule):
                outputs = np.size(self._labels[:1])
                if isinstance(self.model, DrawsSomeOutputs):
                    outputs = self.model.drawn_outputs
                sampler.check_size(len(next(filter(len, tiers))), len(known), outputs)
            self.fit()
        elif not (isinstance(sampler, Rule) and sampler.name == "random"):
            warnings.warn("no two labels differ yet, so there is nothing to train on: picking at random", stacklevel=2)
            sampler = Rule("random", {})
        seed = int(np.random.SeedSequence((self.seed, self._asks)).generate_state(1)[0] >> 1)
        picks = self._select(sampler, tiers, known, n, seed)
        self._pending[picks.indices] = True
        self._asks += 1
        return picks

    def tell(self, rows: Any, y: Any, *, replace: bool = False, trained: bool = False) -> None:
        """Give the labels ``y`` of any rows, asked for or not, in any order. A refused call changes nothing.

        Several outputs are matched by name where ``y`` has names, as a DataFrame, a dict or one row's Series has.

        Args:
            replace: allow rows that already have a label, to correct it.
            trained: the model has already been trained on exactly the labels the learner now has. This cannot
                hold for the learner's own copy of a scikit-learn estimator, which is trained regardless.
        """
        single = np.ndim(rows) == 0
        rows = positions("rows", rows, row_count(self.x_pool))
        labels, outputs = self._by_name(y.toarray() if is_sparse(y) else y, single)
        if labels.ndim == 0 or len(labels) != len(rows):
            raise ValueError(f"there are {len(rows)} rows but {len(labels) if labels.ndim else 'one'} labels")
        if not len(rows):
            return
        labels = self._checked(labels)
        again = np.isin(self._rows, rows)
        if again.any() and not replace:
            raise ValueError(f"row {self._rows[again][0]} already has a label; pass replace=True to correct it")
        self._pending[rows] = False
        self._outputs = outputs
        if len(self._rows):
            rows, labels = np.r_[self._rows[~again], rows], np.concatenate([self._labels[~again], labels])
        order = np.argsort(rows)
        self._rows, self._labels = rows[order], labels[order]
        self._up_to_date = trained and not self._wrapped

    def extend(self, x_new: Any) -> NDArray[np.intp]:
        """Add rows to the end of the pool, and return their positions. A refused call changes nothing.

        The rows are candidates until they are told. For runs that were made elsewhere, pass the result to ``tell``.
        A DataFrame's columns are matched by name, and one row for it may be a Series or a dict.
        """
        pool, size = joined(self.x_pool, _as_pool(as_rows_of(self.x_pool, x_new), "x_new")), len(self._pending)
        if isinstance(self.model, Adapts):
            self.model.adapt(pool)
        self.x_pool, self._pending = pool, np.pad(self._pending, (0, row_count(pool) - size))
        return np.arange(size, len(self._pending))

    def reserve(self, rows: Any) -> None:
        """Make unlabelled rows pending without asking for them, such as runs that are already under way."""
        rows = positions("rows", rows, row_count(self.x_pool))
        if (known := np.intersect1d(rows, self._rows)).size:
            raise ValueError(f"row {known[0]} already has a label")
        self._pending[rows] = True

    def release(self, rows: Any) -> None:
        """Return pending rows, whose labels will not come, to the pool. They may be offered again."""
        rows = positions("rows", rows, row_count(self.x_pool))
        if not self._pending[rows].all():
            raise ValueError(f"row {rows[~self._pending[rows]][0]} is not pending")
        self._pending[rows] = False

    def fit(self) -> None:
        """Train the model on all labels, unless it is up to date."""
        if self._up_to_date:
            return
        if not len(self._rows):
            raise ValueError("there are no labels to train on: call tell first")
        self.model.fit(take(self.x_pool, self._rows), self.labels, **self.fit_options)
        self._up_to_date = True

    def save(self, path: str | os.PathLike[str], *, pool: bool = True, columns: list[Any] | None = None) -> None:
        """Write the learner to one file, without pickle. An earlier file stays whole until this one is.

        Args:
            pool: whether to store the pool. An array, a DataFrame or a Series is stored whole, or the call is refused.
                A sparse matrix, a list of your own objects and a pool of your own type are never stored.
            columns: a description of the table's columns in plain JSON values, which the file's header keeps.
        """
        rule = self.sampler if isinstance(self.sampler, Rule) else None
        options = dict(rule.options) if rule else {}
        header = {
            "sampler": rule.name if rule else None,
            "sampler_options": {name: value for name, value in options.items() if name not in DATA_OPTIONS},
            "data_options": [name for name in DATA_OPTIONS if name in options],
            "seed": self.seed,
            "fit_options": saving.if_plain(self.fit_options),
            "outputs": self._outputs,
            "columns": columns,
            "asks": self._asks,
            "up_to_date": self._up_to_date,
        }
        arrays = {"rows": self._rows, "labels": self._labels, "pending": self._pending}
        saving.write(path, header, arrays, self.model, self.x_pool if pool else None)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        model: "Model | BaseEstimator | None" = None,
        sampler: str | Sampler | None = None,
        *,
        x_pool: Any = None,
        fit_options: Mapping[str, Any] | None = None,
        sampler_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Read a saved learner, which makes the same next picks as the one that was saved.

        Pass back what is your own: a model that is not built in, a sampler that is a callable, a pool that was
        not stored, ``fit_options`` that hold objects such as callbacks, or the
        ``sampler_options`` that are data. A model without ``set_state`` is trained again at the next ``ask``.
        """
        saved = saving.read(path)
        header = saved.header
        if sampler is None and header["sampler"] is None:
            raise ValueError("this learner was saved with your own sampler: pass it back as sampler=")
        if fit_options is None and header["fit_options"] is None:
            raise ValueError(
                "this learner's fit_options are more than numbers and text: pass them back as fit_options="
            )
        same_sampler = sampler is None or sampler == header["sampler"]
        options = {**(header["sampler_options"] if same_sampler else {}), **(sampler_options or {})}
        if same_sampler and (absent := [name for name in header.get("data_options", ()) if name not in options]):
            raise ValueError(f"this learner's sampler was given {absent[0]} data: pass it back in sampler_options=")
        model = saved.new_model() if model is None else model
        learner = cls(
            model,
            saved.pool(x_pool),
            header["sampler"] if same_sampler else sampler,
            header["seed"],
            saved.fit_options(model) if fit_options is None else fit_options,
            sampler_options=options,
        )
        learner._rows, learner._labels = saved.arrays["rows"], saved.arrays["labels"]
        learner._pending, learner._asks, learner._outputs = saved.arrays["pending"], header["asks"], header["outputs"]
        if not saved.has_earlier_default(model):
            learner._up_to_date = saved.restore(learner.model) and header["up_to_date"]
        elif len(learner._rows):
            warnings.warn(
                f"{path} holds release 0.1's default model, a dropout network. The present default is trained on its "
                f"{len(learner._rows):,} labelled rows instead, so predictions and picks differ",
                stacklevel=2,
            )
            learner.fit()
        return learner

    def _select(
        self, sampler: Sampler, tiers: list[NDArray[np.intp]], known: NDArray[np.intp], n: int, seed: int
    ) -> "Selection":
        """Pick from each tier of candidates in turn, until there are ``n`` picks or the sampler stops early."""
        from tfal.samplers import Selection
        from tfal.samplers.checks import EqualDraws

        rows, scores = np.empty(0, np.intp), np.empty(0)
        for place, tier in enumerate(tiers):
            if not len(tier):
                continue
            wanted = min(n - len(rows), len(tier))
            x_candidates, x_labelled = take(self.x_pool, tier), take(self.x_pool, np.union1d(known, rows))
            try:
                picks = sampler(self.model, x_candidates, x_labelled, wanted, (seed + place) % 2**31)
            except EqualDraws:
                if place == 0 and wanted < len(tier):
                    raise
                # A model may well be sure of all repeats, or of the last few rows. Any choice is then as good.
                picks = Rule("random", {})(self.model, x_candidates, x_labelled, wanted, seed)
            rows = np.r_[rows, tier[positions("the sampler's selection", picks.indices, len(tier))]]
            scores = np.r_[scores, picks.scores]
            if len(rows) >= n or len(picks.indices) < wanted:
                break
        return Selection(rows, scores)

    def _default_sampler(self) -> str:
        if self.model.task == "regression" or isinstance(self.model, HasCoordinates):
            return defaults.sampler(self.model.task)
        single_draw = isinstance(self.model, MayLackSpread) and self.model.no_spread
        return "margin" if self._wrapped or single_draw else "balance"

    def _taken(self) -> NDArray[np.bool_]:
        """For each row of the pool, whether it is labelled or pending."""
        taken = self._pending.copy()
        taken[self._rows] = True
        return taken

    def _by_name(self, y: Any, single: bool) -> tuple[NDArray[Any], list[str]]:
        """``y`` as an array whose outputs are in the order of the earlier labels, and the outputs' names."""
        table = named_rows("y", y, self._outputs, one=single)
        if table is None:
            name = [y.name] if is_series(y) and isinstance(y.name, str) and not single else []
            return np.array([y] if single else y), self._outputs or name
        outputs = self._outputs or column_names(table)
        labels = np.array(in_order("y", table, outputs, "earlier labels had"))
        flat = len(outputs) == 1 and len(self._rows) and self._labels.ndim == 1
        return labels[:, 0] if flat else labels, outputs

    def _checked(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Refuse labels now that would make every later round fail."""
        if labels.dtype == object:
            kinds = {Real if isinstance(value, Real) else type(value) for value in labels.flat}
            labels = np.array(labels.tolist()) if len(kinds) == 1 else labels
        if labels.dtype == object and any(value is None or value != value for value in labels.flat):
            raise ValueError("y has a missing value: leave its row out, or release it")
        if isinstance(self.model, ChecksLabels):
            self.model.check_labels(labels)
        elif labels.dtype.kind == "f":
            finite_array("y", labels)
        if len(self._rows) and labels.shape[1:] != self._labels.shape[1:]:
            shapes = f"{list(labels.shape[1:])}, but earlier ones have {list(self._labels.shape[1:])}"
            raise ValueError(f"each of these labels has shape {shapes}")
        if len(self._rows) and (labels.dtype.kind == "U") != (self._labels.dtype.kind == "U"):
            raise ValueError("labels must be all text or all numbers, as the earlier ones were")
        return labels


def _as_model(model: Any, seed: int) -> "Model":
    """The model itself if it follows the protocol, or the adapter of a scikit-learn estimator."""
    if isinstance(model, type):
        raise ValueError(f"{model.__name__} is a class: pass an instance, such as {model.__name__}()")
    if not (missing := [name for name in ("fit", "draws", "task") if not hasattr(model, name)]):
        return model
    if hasattr(model, "get_params") and not hasattr(model, "draws"):
        from tfal.models.adapters.sklearn_models import wrapped

        return wrapped(model, seed)
    raise ValueError(
        f"the model has no {missing[0]!r}: wrap a Keras network in tfal.models.KerasModel and a list of estimators "
        "in tfal.models.Ensemble, or follow the protocol tfal.models.Model"
    )


def _as_pool(x: Any, name: str = "x_pool") -> Any:
    """The pool in a form whose rows can be selected."""
    if isinstance(x, dict | str) or not (isinstance(x, Sized) or is_sparse(x)):
        raise ValueError(f"{name} is a {type(x).__name__}, not rows: pass one array, DataFrame, list or sparse matrix")
    if is_sparse(x):
        x = x.tocsr()
    elif hasattr(x, "numpy"):  # A tensor.
        x = np.asarray(x)
    if not row_count(x):
        raise ValueError(f"{name} has no rows")
    return x
