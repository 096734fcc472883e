"""How good the default model is on this table, from models that were trained without some of its rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from tfal.tables.problem import Problem

FOLDS = 5
_ROWS_TO_JUDGE = 45
_ENOUGH_ROWS = 100
"""No further fold is trained once this many rows have been held out."""


@dataclass(frozen=True)
class Validation:
    """Arrays are ``[held-out rows, targets]``. For classes they hold positions among the classes."""

    folds: int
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

    @property
    def useless(self) -> np.ndarray:
        """For each target, whether the model has been shown to be no better than the constant.

        Rows that were chosen to teach the model are the hardest to predict from each other. While they are few, a
        working model can lose to the constant on them.
        """
        return (self.error >= self.baseline) & (len(self.truth) >= _ROWS_TO_JUDGE)

    def _summary(self, prediction: np.ndarray) -> np.ndarray:
        return self.losses(prediction).mean(axis=0) ** (1 if self.classes else 0.5)


def cross_validate(problem: Problem, seed: int, share: float = 1.0) -> Validation:
    """Each fold's model is trained on a ``share`` of the other folds' settings.

    Replicates share a fold, since a model that has seen one would find the others too easy.
    """
    targets, measured, settings = problem.targets, problem.measured, problem.settings
    splits = GroupKFold(min(FOLDS, settings.max() + 1), shuffle=True, random_state=seed).split(
        measured, groups=settings
    )
    pool, parts, sizes = problem.inputs.iloc[problem.active], list[np.ndarray](), []
    for train, test in tqdm(list(splits), desc="Cross-validating", unit="fold", leave=False, disable=None):
        if sum(part.shape[1] for part in parts) >= _ENOUGH_ROWS:
            break
        offered = np.random.default_rng(seed).permutation(np.unique(settings[train]))
        rows = measured[train[np.isin(settings[train], offered[: max(round(share * len(offered)), 2)])]]
        model, held_out = problem.new_model(seed), problem.inputs.iloc[measured[test]]
        model.adapt(pool)
        model.fit(problem.inputs.iloc[rows], targets.labels(rows))
        if targets.classes is None:
            predicted, std = (np.reshape(part, (len(test), -1)) for part in model.predict(held_out, return_std=True))
            constant = targets.values[rows].mean(axis=0)
        else:
            predicted, std = model.predict(held_out).argmax(axis=1)[:, None], np.full(1, np.nan)
            # Over all labels: a fold's own commonest class tends to be the one that it did not hold out.
            constant = np.bincount(targets.labels(measured)).argmax()
        parts.append(np.array(np.broadcast_arrays(targets.values[measured[test]], predicted, std, constant)))
        sizes.append(len(rows))
    truth, predicted, std, constant = np.concatenate(parts, axis=1)
    return Validation(len(parts), round(np.mean(sizes)), truth, predicted, std, constant, targets.classes is not None)
