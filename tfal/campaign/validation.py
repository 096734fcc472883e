"""How good a campaign's model is, from copies of it that were trained without some of the runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from tfal._internal.messages import in_command
from tfal.campaign.predictor import DEVIATIONS, predicted
from tfal.campaign.problem import Problem

FOLDS = 5
LEVEL = 0.05
"""How often a claim may be made by chance."""
_ROWS_TO_JUDGE = 45
"""With fewer held-out rows than this, a model is not called useless."""
_ENOUGH_ROWS = 100
"""No further fold is trained once this many rows have been held out."""


@dataclass(frozen=True)
class Validation:
    """Arrays are ``[held-out rows, targets]``. For classes they hold their names, and ``std`` the probability."""

    models: Sequence[tuple[Any, np.ndarray]]  # each fold's model, and the positions of its held-out runs
    settings: np.ndarray  # for each held-out run a number, which replicates share
    labels: int  # the mean number of rows trained on
    truth: np.ndarray
    predicted: np.ndarray
    std: np.ndarray
    constant: np.ndarray  # the training rows' mean, or the commonest class
    classes: bool

    def losses(self, prediction: np.ndarray) -> np.ndarray:
        """Each row's squared error, or whether its class is wrong."""
        return (prediction != self.truth).astype(float) if self.classes else (prediction - self.truth) ** 2

    @property
    def error(self) -> np.ndarray:
        """For each target the RMSE, or the share of wrong classes."""
        return self._summary(self.predicted)

    @property
    def baseline(self) -> np.ndarray:
        """The same for the constant."""
        return self._summary(self.constant)

    def least(self, gains: np.ndarray, level: float = LEVEL) -> float:
        """A lower confidence bound on the mean of the runs' gains, by Student's t. Replicates count once."""
        import scipy.stats

        means = pd.Series(gains).groupby(self.settings).mean()
        return float(means.mean() - scipy.stats.t.ppf(1 - level, len(means) - 1) * means.sem())

    @property
    def confirmed(self) -> np.ndarray:
        """For each target, whether the model has been shown to be better than the constant."""
        gains = self.losses(self.constant) - self.losses(self.predicted)
        return np.array([self.least(each) > 0 for each in gains.T])

    @property
    def useless(self) -> np.ndarray:
        """For each target, whether the model has been shown to be no better than the constant.

        Rows that were chosen to teach the model are the hardest to predict from each other. While they are few, a
        working model can lose to the constant on them.
        """
        return (self.error >= self.baseline) & (len(self.truth) >= _ROWS_TO_JUDGE)

    @property
    def calibration(self) -> tuple[np.ndarray, np.ndarray]:
        """For each target a factor and a floor, with which factor · √(std² + floor²) gives intervals that hold 90%.

        The floor is the RMSE. Without it, the few rows of which a network is far too sure would widen every interval.
        Of n held-out errors in those units, the factor follows the ⌈0.9 (n + 1)⌉-th, as in conformal prediction.
        """
        scale = np.hypot(self.std, self.error)
        misses = np.sort(np.abs(self.predicted - self.truth) / scale, axis=0)
        return misses[min(math.ceil(0.9 * (len(misses) + 1)), len(misses)) - 1] / DEVIATIONS, self.error

    def calibrated(self) -> "Validation":
        factor, floor = self.calibration
        return replace(self, std=factor * np.hypot(self.std, floor))

    def _summary(self, prediction: np.ndarray) -> np.ndarray:
        mean_loss = self.losses(prediction).mean(axis=0)
        return mean_loss if self.classes else np.sqrt(mean_loss)


def cross_validate(problem: Problem, seed: int, share: float = 1.0) -> Validation:
    """Each fold's model is trained on a ``share`` of the other folds' settings.

    Replicates share a fold, since a model that has seen one would find the others too easy.
    """
    from sklearn.model_selection import GroupKFold

    settings, classes = problem.settings, problem.classes is not None
    splits = list(GroupKFold(FOLDS, shuffle=True, random_state=seed).split(settings, groups=settings))
    parts: list[tuple[np.ndarray, ...]] = []  # each fold's truth, prediction, std and constant
    models, sizes = [], []
    for train, test in tqdm(
        splits, "Cross-validating", unit="fold", leave=False, disable=None if in_command() else True
    ):
        if sum(len(part[0]) for part in parts) >= _ENOUGH_ROWS:
            break
        offered = np.random.default_rng(seed).permutation(np.unique(settings[train]))
        rows = train[np.isin(settings[train], offered[: max(round(share * len(offered)), 2)])]
        models.append((problem.trained(seed, rows), test))
        mean, std = predicted(models[-1][0], problem.inputs.iloc[test])
        # The commonest of all labels. A fold's own would tend to be the class that is rare in its held-out rows.
        constant = problem.measured[problem.goals.names].mode()[:1] if classes else problem.values[rows].mean(axis=0)
        parts.append((problem.values[test], mean, std, np.broadcast_to(constant, mean.shape)))
        sizes.append(len(rows))
    truth, mean, std, constant = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    held_out = settings[np.concatenate([test for _, test in models])]
    return Validation(models, held_out, round(np.mean(sizes)), truth, mean, std, constant, classes)
