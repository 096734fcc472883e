"""``--save-model`` and ``tfal predict``. The file is a saved learner whose pool is the measured rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfal.learner import ActiveLearner
from tfal.models.inputs.encoding import Categories
from tfal.tables import header
from tfal.tables.column import Column, read_column
from tfal.tables.estimates import estimates
from tfal.tables.messages import counted, listed, quoted, say, warn
from tfal.tables.output import check_destinations, write_rows
from tfal.tables.problem import Problem
from tfal.tables.request import Request
from tfal.tables.table import read_table


def save_model(path: Path, problem: Problem, model: Any, seed: int) -> None:
    targets = problem.targets
    labels = pd.DataFrame(targets.values[problem.measured], columns=targets.names)
    if targets.classes:  # The command numbers the classes, and the saved model names them.
        state = model.get_state()
        model = type(model)(**model.get_config() | {"classes": targets.classes})
        model.set_state(state)
        labels = labels.map(lambda number: model.classes[int(number)])
    learner = ActiveLearner(model, problem.inputs.iloc[problem.measured], seed=seed)
    learner.tell(range(len(labels)), labels.squeeze("columns"), trained=True)
    learner.save(path)


def predict(model_file: Path, request: Request, output: Path | None) -> None:
    """Write the model's predictions beside each row of the request's table."""
    assert request.table
    check_destinations([output] if output else [], [model_file, request.table])
    learner = ActiveLearner.load(model_file)
    model: Any = learner.model
    targets = learner.target_names or ["target"]
    # Only the default models have the attribute "succeeds".
    if not hasattr(model, "succeeds") or "encoding" not in model.get_state() or not model.encoding.names:
        raise ValueError(f"{model_file} holds no default model with named columns: save one with suggest --save-model")
    names = model.encoding.names
    table = read_table(request.table, request, required=names, sheet=next(iter(request.sheets), None))
    inputs = {
        name: _values(read_column(header.resolve(name, table.names, table.title), [table], request), encoded)
        for name, encoded in zip(names, model.encoding.columns, strict=True)
    }
    bounds = np.broadcast_to(np.array(model.get_config().get("bounds") or (None, None), object), (len(targets), 2))
    columns = estimates(model, pd.DataFrame(inputs), targets, getattr(model, "classes", None), bounds.tolist())
    write_rows(
        output, table, np.arange(len(table.cells)), {"row": table.cells.index.to_numpy()} | columns, request.decimal
    )
    say(f"Predicted {listed(map(quoted, targets))} for {counted(len(table.cells), 'row')}.")


def _values(column: Column, encoded: object) -> np.ndarray:
    """The column as the model takes it: numbers, or the model's own spellings of its levels."""
    everywhere = np.ones(len(column.text), bool)
    if not isinstance(encoded, Categories):
        if not column.filled.all():
            warn(f"{column.cite(~column.filled)}, which is no value; the column's median stands in.")
        return column.checked_numbers(everywhere, "empty the cell")
    spellings = {header.key(level): level for level in encoded.levels} | {level: level for level in encoded.levels}
    levels = np.array([spellings.get(text, spellings.get(header.key(text))) for text in column.written], object)
    if (unknown := pd.isna(levels)).any():
        known = listed(map(quoted, encoded.levels))
        warn(f"{column.cite(unknown)}, which counts as none of the model's levels ({known}).")
    return levels
