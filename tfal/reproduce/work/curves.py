"""Training the first network, and active learning from it."""

import math
from typing import Any

import numpy as np

from tfal import simulation
from tfal.learner import ActiveLearner
from tfal.reproduce.store import Result
from tfal.reproduce.work.task import Task


class _Trace:
    """Validation errors, taken ``evaluations`` times during each training."""

    def __init__(self, task: Task, learner: ActiveLearner) -> None:
        self._task, self._learner = task, learner
        self.rows = list(task.start.rows) if task.start else []

    def options(self, epochs: int) -> dict[str, Any]:
        """Options for the next ``fit``, which then adds to the rows."""
        task, before = self._task, self.rows[-1]["epoch"] if self.rows else 0

        def record(done: int) -> None:
            errors = simulation.errors(self._learner.model.predict(task.x_validation), task.y_validation)
            self.rows.append({"labels": len(self._learner.labelled), "epoch": before + done, **errors})

        every = math.ceil(task["fit"]["epochs"] / task["evaluations"])
        return task["fit"] | {"epochs": epochs, "callback": record, "callback_every": every}


def network(task: Task) -> Result:
    learner = task.learner()
    trace = _Trace(task, learner)
    learner.fit_options = trace.options(task["fit"]["epochs"])
    learner.fit()
    model: Any = learner.model
    return Result(trace.rows, model.get_state())


def curve(task: Task) -> Result:
    """Algorithm 1. With ``fine_tune_epochs``, that part of each round's epochs sees the new rows alone."""
    learner = task.learner()
    trace, epochs, tuning = _Trace(task, learner), task["fit"]["epochs"], task["fine_tune_epochs"]

    def before_fit(rows: Any) -> None:
        if tuning:
            options = trace.options(tuning) | {"total_labels": len(learner.labelled)}
            learner.model.fit(task.x[rows], task.y[rows], **options)
        learner.fit_options = trace.options(epochs - tuning)

    for _ in simulation.rounds(learner, task.y, task["batches"], before_fit=before_fit):
        pass
    return Result(trace.rows)


def errors(task: Task) -> Result:
    """Algorithm 1 from an untrained model, with the validation errors after each round."""
    learner = task.learner()
    rows = []
    for step, _ in enumerate(simulation.rounds(learner, task.y, task["batches"])):
        found = simulation.errors(learner.model.predict(task.x_validation), task.y_validation)
        rows.append({"round": step, "labels": len(learner.labelled), **found})
    return Result(rows)


def toy(task: Task) -> Result:
    """Each round's error on the remaining pool; with ``detail`` also its prediction and the pool's points."""
    learner = task.learner()
    grid = np.linspace(task.x.min(), task.x.max(), 250)
    rows: list[dict[str, Any]] = []
    added = np.full(len(task.x), -1)
    for step, new in enumerate(simulation.rounds(learner, task.y, task["batches"])):
        added[new] = step
        rest, at = learner.available, {"round": step, "labels": len(learner.labelled)}
        rmse = simulation.errors(learner.model.predict(task.x[rest]), task.y[rest])["rmse"]
        rows.append({"part": "error", **at, "rmse": rmse})
        rows += [{"part": "label", **at, "x": task.x[i, 0], "y": task.y[i]} for i in new]
        if task["detail"]:
            line = zip(grid, learner.model.predict(grid[:, None]), strict=True)
            rows += [{"part": "prediction", **at, "x": x, "y": y} for x, y in line]
    if task["detail"]:
        rows += [{"part": "pool", "x": task.x[i, 0], "y": task.y[i]} for i in np.flatnonzero(added < 0)]
    return Result(rows)
