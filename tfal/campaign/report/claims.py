"""The report's sentences that claim something. Each is said only where held-out runs support it."""

from collections.abc import Sequence

import numpy as np

from tfal._internal.messages import listed
from tfal.campaign.predictor import predicted
from tfal.campaign.problem import Problem
from tfal.campaign.validation import LEVEL, Validation

_WORTHWHILE = 0.05
"""The least relative fall of the error, from half of the labels to all, for which more runs are said to pay."""
_ERRORS_TO_JUDGE = 10
"""An error that rests on fewer runs than this, such as a few of a rare class, cannot be shown to have levelled off."""
_SWAPS = 8


def what_matters(problem: Problem, validation: Validation, target: int, settings: Sequence[str], seed: int) -> str:
    """Which of these settings the held-out predictions need, and whether they need one of them most."""
    name, usual = problem.goals.names[target], validation.losses(validation.predicted)
    costs = {setting: (_losses_without(setting, problem, validation, seed) - usual)[:, target] for setting in settings}
    needed = [setting for setting in settings if validation.least(costs[setting], LEVEL / len(settings)) > 0]
    if not needed:
        return f"The runs so far cannot tell which settings matter for {name}."
    first, *others = needed = sorted(needed, key=lambda setting: -costs[setting].mean())
    if len(settings) == 1:
        return f"{name} depends on {first}."
    if all(validation.least(costs[first] - costs[other]) > 0 for other in settings if other != first):
        return f"{name} depends most on {first}" + (f", and also on {listed(others)}." if others else ".")
    return f"{name} depends on {listed(needed)}. The runs so far cannot tell which setting matters most."


def _losses_without(setting: str, problem: Problem, validation: Validation, seed: int) -> np.ndarray:
    """The held-out runs' losses, when the setting is taken from other measured runs (Breiman, 2001)."""
    rng, parts = np.random.default_rng(seed), []
    values = problem.inputs[setting][: len(problem.measured)].sort_values().array
    for model, test in validation.models:
        rows = problem.inputs.iloc[np.tile(test, _SWAPS)].copy()
        rows[setting] = values[rng.integers(len(values), size=len(rows))]
        parts.append(predicted(model, rows)[0].reshape(_SWAPS, len(test), -1))
    return validation.losses(np.concatenate(parts, axis=1)).mean(axis=0)


def whether_labels_pay(half: Validation, whole: Validation, target: int, name: str) -> str:
    """A sentence on the error's fall from half of the labels to all. The two are compared run by run."""
    before, after = half.losses(half.predicted)[:, target], whole.losses(whole.predicted)[:, target]
    fall = 1 - whole.error[target] / half.error[target] if before.any() else -float(after.any())
    change = f"from {half.labels} to {whole.labels} runs its error {'fell' if fall > 0 else 'rose'} by {abs(fall):.0%}"
    if whole.confirmed[target]:
        if fall > _WORTHWHILE and whole.least(before - after, 2 * LEVEL) > 0:
            return f"More runs still pay for predicting {name}: {change}."
        # The losses are squared errors, which fall by about twice the share by which the RMSE falls.
        small = -whole.least(after - before, 2 * LEVEL) < (1 if whole.classes else 2) * _WORTHWHILE * before.mean()
        if small and after.sum() ** 2 > _ERRORS_TO_JUDGE * np.sum(after**2) and len(after) >= 30:
            return f"More runs no longer pay much for predicting {name}: {change}."
    return f"tfal cannot tell yet whether more runs pay for predicting {name}: {change}, which may be chance."
