"""QM9: one stretch of a long run. A run is a chain of these, so an interruption loses one at most."""

from typing import Any

import numpy as np

from tfal import simulation
from tfal.datasets import qm9
from tfal.reproduce.store import Result
from tfal.reproduce.work.task import Task


def stage(task: Task) -> Result:
    """Add ``batch`` labels, if any, and train for the ``part`` of that round's epochs."""
    if task.start:
        model = task.model()
        learner = task.resumed(model, task["sampler"], task.options_in_units(model))
    else:
        learner = task.learner()
        model = learner.model
    rows: list[dict[str, Any]] = []
    epochs = task["fit"]["epochs"]

    def record(epoch: int, loss: float) -> None:
        rows.append({"labels": len(learner.labelled), "epoch": task["round"] * epochs + epoch, "train_mse": loss})
        if epoch % task["evaluate_every"] == 0 or epoch == epochs:
            errors = simulation.errors(model.predict(task.x_validation), task.y_validation)
            rows[-1] |= {"mse": errors["rmse"] ** 2, "mae": errors["mae"] * qm9.KCAL_PER_MOL}
        if epoch == epochs:
            rows[-1]["linear_mae"] = _linear_error(task, learner.labelled) * qm9.KCAL_PER_MOL

    options = task["fit"] | {"part": task["part"], "callback": record}
    learner.fit_options = options | ({"validation": (task.x_validation, task.y_validation)} if task["plateau"] else {})
    if task["part"][0]:
        model.fit(task.x[learner.labelled], learner.labels, **learner.fit_options)
    else:
        list(simulation.rounds(learner, task.y, [task["batch"]] if task["batch"] else []))
    return task.checkpoint(learner, rows)


def _linear_error(task: Task, rows: Any) -> float:
    """The validation MAE of least squares on the counts of each element."""

    def counts(x: Any) -> Any:
        return (x[..., :1] == list(qm9.REFERENCES)).sum(axis=1)

    weights = np.linalg.lstsq(counts(task.x[rows]), task.y[rows])[0]
    return simulation.errors(counts(task.x_validation) @ weights, task.y_validation)["mae"]
