"""A long run is a chain of units. Each stores all that the next one needs, so an interruption loses one at most."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tfal import ActiveLearner
from tfal._internal.rules import Sampler
from tfal.reproduce.units import Result, Row, Rows


def checkpoint(learner: ActiveLearner, start: Result | None, new_rows: list[Row]) -> Result:
    """The table of ``start`` with the new rows added, the model's state, and the labels."""
    model: Any = learner.model
    arrays = model.get_state() | {"labelled": learner.labelled, "labels": learner.labels}
    return Result([*(start.rows if start else ()), *new_rows], arrays)


def resumed_learner(
    model: Any, rows: Rows, seed: int, start: Result, sampler: str | Sampler, options: Mapping[str, Any] | None = None
) -> ActiveLearner:
    """A learner that goes on where the checkpoint ``start`` left off, with a model that is already trained."""
    labelled, labels = start.arrays["labelled"], start.arrays["labels"]
    round_seed = int(np.random.SeedSequence((seed, len(labelled))).generate_state(1)[0])
    learner = ActiveLearner(model, rows.x, sampler, round_seed, sampler_options=options)
    learner.tell(labelled, labels, trained=True)
    return learner
