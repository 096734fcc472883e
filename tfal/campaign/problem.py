"""A campaign at one moment, as the models and samplers see it."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import tfal
from tfal._internal import repeats
from tfal._internal.messages import option, quoted
from tfal.campaign.goals import Goals
from tfal.campaign.space import Space
from tfal.models.inputs.columns import Declared, level_name
from tfal.models.inputs.encoding import Encoding
from tfal.tables.description import Description

MIN_LABELS = 10
"""Fewer measured settings than this train no model. ``benchmarks/small_labels.py`` measures why."""
MAX_INPUTS = 100_000_000
MODELS = {
    "default": "a blend of Gaussian processes and trees, with a network from 200 settings on",
    "process": "a Gaussian process",
    "bnn": "the thesis's Bayesian neural network",
    "ncp": "a Bayesian neural network with a noise contrastive prior",
    "dropout": "a dropout network",
}


@dataclass(frozen=True)
class Problem:
    """The measured runs, the candidates and the running runs, each with all of the campaign's columns."""

    columns: Mapping[str, Description]
    goals: Goals
    model: Any  # a key of MODELS, or an untrained model
    space: Space | None
    measured: pd.DataFrame
    pool: pd.DataFrame
    running: pd.DataFrame

    @property
    def targets(self) -> list[Description]:
        return [self.columns[name] for name in self.goals.names]

    @cached_property
    def classes(self) -> list[Any] | None:
        if self.targets[0].kind == "numeric":
            return None
        return sorted(set(self.labels), key=lambda name: (str(name).casefold(), str(name)))

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    @cached_property
    def values(self) -> np.ndarray:
        """The measured results, ``[runs, targets]``: numbers, or the names of classes."""
        return self.measured[self.goals.names].to_numpy(float if self.targets[0].kind == "numeric" else object)

    @property
    def labels(self) -> np.ndarray:
        """The same as a model takes them, which is ``[runs]`` for one target."""
        return self.values if len(self.targets) > 1 else self.values[:, 0]

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """The settings of the measured runs, then of the pool, and then of the running runs.

        The columns are sorted by name, so that their order in a table cannot change a pick.
        """
        rows = pd.concat([self.measured, self.pool, self.running], ignore_index=True)
        names = [name for name, column in self.columns.items() if column.role == "setting"]
        return pd.DataFrame(
            {
                name: repeats.denoised(rows[name].astype(float))
                if self.columns[name].kind == "numeric"
                else _levels(rows[name])
                for name in sorted(names, key=lambda name: (name.casefold(), name))
            }
        )

    @property
    def active(self) -> pd.DataFrame:
        """The inputs of the measured runs and of the pool."""
        return self.inputs[: len(self.measured) + len(self.pool)]

    def cells(self, rows: pd.DataFrame) -> list[dict[str, str]]:
        """Each row's name and settings, as a table shows them."""
        shown = [column for column in self.columns.values() if column.role in ("identifier", "setting")]
        shown = [column for column in shown if column.constant is None]
        return pd.DataFrame({column.name: column.spell(rows[column.name]) for column in shown}).to_dict("records")

    @cached_property
    def declared(self) -> dict[str, Declared]:
        """The space's ranges. A column that is to be used as it is gets only a logarithm that the space asks for."""
        ranges = self.space.declared() if self.space else {}
        as_given = [name for name, column in self.columns.items() if column.declared and column.kind == "numeric"]
        return ranges | {name: Declared(bool(ranges.get(name, Declared()).log)) for name in as_given}

    @cached_property
    def _pool_encoding(self) -> Encoding:
        return Encoding.of(self.inputs, declared=self.declared)

    @cached_property
    def encoding(self) -> Encoding:
        """The model's encoding, or while there is no model, that of the first batch."""
        if len(np.unique(self.settings)) < MIN_LABELS:
            return self._pool_encoding
        return self._pool_encoding.fitted_to(self.inputs[: len(self.measured)], self.declared)

    @cached_property
    def x(self) -> np.ndarray:
        """The inputs as points, ``[rows, features]``, on a scale that all rows set."""
        if len(self.inputs) * len(self.encoding.groups) > MAX_INPUTS:
            remedy = f"drop columns with {option('--ignore')}"
            raise ValueError(f"rows times inputs is over the limit of {MAX_INPUTS:,}; {remedy}")
        return self._pool_encoding.apply(self.inputs).astype(np.float32)

    @cached_property
    def settings(self) -> np.ndarray:
        """For each measured run a number from 0, which replicates share. It does not depend on the runs' order."""
        measured = self.inputs[: len(self.measured)]
        return measured.groupby(list(measured), dropna=False, observed=True).ngroup().to_numpy(int)

    def allows(self, rows: pd.DataFrame) -> np.ndarray:
        """Whether each row could be run again: with a space, whether it lies inside."""
        return self.space.contains(rows) if self.space else np.ones(len(rows), bool)

    @property
    def obstacle(self) -> str | None:
        """Why no model can be trained yet."""
        settings = len(np.unique(self.settings))
        if settings < MIN_LABELS:
            distinct = " distinct" if settings < len(self.measured) else ""
            return f"Too few labels to train on ({settings}{distinct} rows measured, {MIN_LABELS} needed)"
        varies = (self.values != self.values[0]).any(axis=0)
        if not varies.any():
            return "Every measured row has the same result"
        if not varies.all():
            name = quoted(self.goals.names[varies.argmin()])
            raise ValueError(f"the target {name} is the same in every measured row; leave it out until it varies")
        return None

    @property
    def model_title(self) -> str:
        if not isinstance(self.model, str):
            return f"your {type(self.model).__name__}"
        if self.model == "default" and self.classes is not None:
            return "'default' (a blend of trees and a dropout network)"
        return f"{self.model!r} ({MODELS[self.model]})"

    def new_model(self, seed: int) -> Any:
        from tfal.models.table_model import TableModel

        if isinstance(self.model, TableModel):
            model = copy.deepcopy(self.model)
        elif self.model == "default":
            options: dict[str, Any] = {"bounds": self.goals.bounds} if self.goals.bounded else {}
            model = tfal.defaults.model(self.task, seed, classes=self.classes, **options)
        elif self.model == "process":
            model = tfal.models.GaussianProcess(seed)
        else:
            model = tfal.models.Encoded(self.model, seed, classes=self.classes)
        if model.task != self.task:
            raise ValueError(f"the model {self.model_title} does not suit {self.task}")
        model.declare(self.declared)
        return model

    def trained(self, seed: int, runs: np.ndarray | None = None) -> Any:
        """A new model, trained on the measured runs at these positions, or on all."""
        model = self.new_model(seed)
        model.adapt(self.inputs)
        runs = np.arange(len(self.measured)) if runs is None else runs
        return model.fit(self.inputs.iloc[runs], self.labels[runs])


def _levels(values: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(values)
    names = [level_name(value) for value in distinct]
    return pd.Categorical(np.array([*names, None], object)[codes], sorted(set(names), key=str.casefold))
