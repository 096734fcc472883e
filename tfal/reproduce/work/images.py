"""Image classification: some rounds of a long run, and a map of one network's draws."""

import warnings
from typing import Any

import numpy as np

from tfal import rules, simulation
from tfal.reproduce.store import Result
from tfal.reproduce.work.task import Task


def stage(task: Task) -> Result:
    """The first training, or else the rounds in ``batches``. Every training starts from new weights."""
    validation = task.x_validation, task.y_validation
    if task.start:
        options = task["sampler_options"]
        if "tau" in rules.OPTIONS[task["sampler"]]:
            options = options | {"reference": task.more["x_reference"], "validation": validation}
        rule = rules.Rule(task["sampler"], options)

        def sampler(model: Any, x_candidates: Any, x_labelled: Any, n: int, _: int) -> Any:
            """Seeded by the count of labels, so that checkpoints do not change the run."""
            return rule(model, x_candidates, x_labelled, n, task.seed * 1_000_003 + len(x_labelled))

        learner = task.resumed(task.model(), sampler)
    else:
        learner = task.learner()
    learner.fit_options = task["fit"] | {"validation": validation, "restart": True}
    rows = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", "no pair")
        for step, _ in enumerate(simulation.rounds(learner, task.y, task["batches"])):
            if step or not task.start:
                fell_back = any("no pair" in str(warning.message) for warning in caught)
                rows.append(
                    {"labels": len(learner.labelled), **_scores(task, learner.model), "no_far_pair": +fell_back}
                )
                caught.clear()
    return task.checkpoint(learner, rows)


def _scores(task: Task, model: Any) -> dict[str, float]:
    from sklearn.metrics import f1_score

    x, truth, count = task.more["x_test"], task.more["y_test"], task["test_draws"]
    predicted = (model.draws(x, count, seed=task.seed).mean(axis=0) if count else model.predict(x)).argmax(axis=1)
    return {"accuracy": np.mean(predicted == truth), "f1": f1_score(truth, predicted, average="macro", zero_division=0)}


def network_map(task: Task) -> Result:
    """t-SNE of sampled networks by their disagreement on the reference set, with each one's test accuracy."""
    from scipy.spatial.distance import pdist, squareform
    from sklearn.manifold import TSNE

    model, count = task.model(), task["networks"]
    votes, answers = (
        model.draws(task.more[x], count, seed=task.seed).argmax(axis=2) for x in ("x_reference", "x_test")
    )
    distances, accuracy = squareform(pdist(votes, "hamming")), (answers == task.more["y_test"]).mean(axis=1)
    embed = TSNE(metric="precomputed", init="random", perplexity=min(30, count / 4), random_state=task.seed)
    nearest = np.where(np.eye(count, dtype=bool), np.inf, distances).argmin(axis=1)
    table = np.column_stack([embed.fit_transform(distances), accuracy, accuracy[nearest], distances.mean(axis=1)])
    names = ("first", "second", "accuracy", "neighbour_accuracy", "mean_distance")
    return Result([dict(zip(names, row, strict=True)) for row in table.round(4).tolist()])
