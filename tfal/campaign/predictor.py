"""A trained model with the descriptions of its columns: all that predicting needs, and what a saved model holds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tfal._internal import saving
from tfal._internal.messages import listed, quoted, warn
from tfal.campaign.goals import Bounds, limits
from tfal.learner import ActiveLearner
from tfal.models.inputs.columns import Categories, level_name
from tfal.tables.description import Description

DEVIATIONS = 1.645
"""The prediction plus and minus this many standard deviations is a 90% interval."""


def predicted(model: Any, inputs: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Predictions and standard deviations, ``[rows, targets]``; or the likeliest classes and their probabilities."""
    if model.task == "regression":
        mean, std = model.predict(inputs, return_std=True)
        return np.c_[mean], np.c_[std]
    probabilities = model.predict(inputs)
    return np.c_[np.array(model.classes, object)[probabilities.argmax(axis=1)]], np.c_[probabilities.max(axis=1)]


def interval(mean: np.ndarray, std: np.ndarray, bounds: Sequence[Bounds]) -> np.ndarray:
    """The ends ``[2, rows, targets]`` of the 90% intervals."""
    return np.clip([mean - DEVIATIONS * std, mean + DEVIATIONS * std], *limits(bounds))


@dataclass(frozen=True)
class Predictor:
    """``columns`` describes the settings and the targets, and ``bounds`` has an entry for each target, in order."""

    model: Any  # None before there are enough runs to train one
    columns: Mapping[str, Description]
    bounds: Mapping[str, Bounds]

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The output's columns for typed rows. Without a model they are empty.

        A target with bounds also gets its interval, which then no longer follows from the standard deviation.
        """
        bounds = list(self.bounds.values())
        mean = spread = np.full((len(rows), len(bounds)), np.nan)
        if self.model and len(rows):
            mean, spread = predicted(self.model, rows)
        columns: dict[str, np.ndarray] = {}
        for i, (name, ends) in enumerate(self.bounds.items()):
            if self.columns[name].kind == "categorical":
                columns |= {f"predicted_{name}": mean[:, i], f"probability_{name}": spread[:, i]}
                continue
            within = np.clip(mean[:, i], *limits([ends]))
            columns |= {f"predicted_{name}": within, f"std_{name}": spread[:, i]}
            if tuple(ends) != (None, None):
                columns[f"lower_{name}"], columns[f"upper_{name}"] = interval(within, spread[:, i], [ends])
        return pd.DataFrame(columns, rows.index).infer_objects()

    def warn_of_untried(self, rows: pd.DataFrame) -> None:
        """Name the values among these rows about which the measured runs say nothing."""
        encoding, untried = self.model.encoding, []
        for name, unknown in zip(encoding.names, encoding.unknown(rows).T, strict=True):
            cells = self.columns[name].spell(rows[name][unknown >= 1].drop_duplicates().sort_values())
            cells = [quoted(cell) if cell else "no value" for cell in cells]
            if self.columns[name].kind == "numeric" and len(cells) > 3:
                cells = [f"values from {cells[0]} to {cells[-1]}"]
            if cells:
                untried.append(f"{quoted(name)} = {listed(cells, 4)}")
        if untried:
            effect = (
                "The intervals there are wide" if self.model.task == "regression" else "The model can only guess there"
            )
            warn(f"not tried in any measured run: {listed(untried, 6, '; ')}. {effect}.")

    def save(self, path: str | os.PathLike[str], measured: pd.DataFrame, seed: int) -> None:
        """Write a saved learner whose pool is the measured runs. It holds nothing of any other row."""
        settings, columns = measured[self.model.encoding.names].reset_index(drop=True), []
        for name in [*settings, *self.bounds]:
            column = self.columns[name]
            if column.kind == "categorical":
                levels = measured[name].astype(object).map(level_name, na_action="ignore")
                tried = set(levels)
                spellings = {text: level for text, level in column.spellings.items() if level_name(level) in tried}
                column = replace(column, spellings=spellings)
                if name in settings:
                    settings[name] = pd.Categorical(levels)
            columns.append(asdict(replace(column, meaning="")) | {"bounds": self.bounds.get(name)})
        learner = ActiveLearner(self.model.without_pool(), settings, seed=seed)
        learner.tell(range(len(measured)), measured[list(self.bounds)].infer_objects().squeeze("columns"), trained=True)
        learner.save(path, columns=columns)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        from tfal.models.table_model import TableModel

        learner, stored = ActiveLearner.load(path), saving.read(path).header["columns"]
        model = learner.model
        if not isinstance(model, TableModel) or not isinstance(learner.x_pool, pd.DataFrame):
            raise ValueError(f"{path} holds no default model with named columns: save one with suggest --save-model")
        learner.fit()
        stored = stored or _columns_of(model, learner.x_pool, learner.target_names or ["target"])
        bounds = {column["name"]: column.pop("bounds") for column in stored}
        columns = {column["name"]: Description(**column) for column in stored}
        return cls(model, columns, {name: bounds[name] for name in learner.target_names or ["target"]})


def _columns_of(model: Any, rows: pd.DataFrame, targets: Sequence[str]) -> list[dict[str, Any]]:
    """For a file without descriptions, as much of them as its model shows. Units are not among that."""
    columns: list[dict[str, Any]] = []
    for name, encoded in zip(model.encoding.names, model.encoding.columns, strict=True):
        column = {"name": name, "role": "setting", "bounds": None}
        if isinstance(encoded, Categories):
            column |= {"kind": "categorical", "spellings": {level: level for level in encoded.levels}}
        else:
            column["span"] = rows[name].min(), rows[name].max()
        columns.append(column)
    bounds = np.broadcast_to(np.array(model.get_config().get("bounds") or (None, None), object), (len(targets), 2))
    kind = "numeric" if model.task == "regression" else "categorical"
    for name, ends in zip(targets, bounds.tolist(), strict=True):
        columns.append({"name": name, "role": "target", "kind": kind, "bounds": ends})
    return columns
