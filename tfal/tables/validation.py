"""How good the default model is on this table, from models that were trained without some of its rows."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold
from tqdm import tqdm

from tfal.tables.problem import Problem

FOLDS = 5
_ROWS_TO_JUDGE = 45
"""With fewer held-out rows than this, a model is not called useless."""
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
        mean_loss = self.losses(prediction).mean(axis=0)
        return mean_loss if self.classes else np.sqrt(mean_loss)


def cross_validate(problem: Problem, seed: int, share: float = 1.0) -> Validation:
    """Each fold's model is trained on a ``share`` of the other folds' settings.

    Replicates share a fold, since a model that has seen one would find the others too easy.
    """
    targets, measured, settings = problem.targets, problem.measured, problem.settings
    folds = GroupKFold(min(FOLDS, settings.max() + 1), shuffle=True, random_state=seed)
    splits, pool = list(folds.split(measured, groups=settings)), problem.inputs.iloc[problem.active]
    parts: list[np.ndarray] = []  # each fold's truth, prediction, std and constant: [4, held-out rows, targets]
    sizes = []
    for train, test in tqdm(splits, desc="Cross-validating", unit="fold", leave=False, disable=None):
        if sum(part.shape[1] for part in parts) >= _ENOUGH_ROWS:
            break
        offered = np.random.default_rng(seed).permutation(np.unique(settings[train]))
        taken = offered[: max(round(share * len(offered)), 2)]
        rows = measured[train[np.isin(settings[train], taken)]]
        model, held_out = problem.new_model(seed), problem.inputs.iloc[measured[test]]
        model.adapt(pool)
        model.fit(problem.inputs.iloc[rows], targets.labels(rows))
        if targets.classes is None:
            predicted, std = (np.reshape(part, (len(test), -1)) for part in model.predict(held_out, return_std=True))
            constant = targets.values[rows].mean(axis=0)
        else:
            predicted, std = model.predict(held_out).argmax(axis=1)[:, None], np.full(1, np.nan)
            # The commonest of all labels. A fold's own would tend to be the class that is rare in its held-out rows.
            constant = np.bincount(targets.labels(measured)).argmax()
        parts.append(np.array(np.broadcast_arrays(targets.values[measured[test]], predicted, std, constant)))
        sizes.append(len(rows))
    truth, predicted, std, constant = np.concatenate(parts, axis=1)
    return Validation(len(parts), round(np.mean(sizes)), truth, predicted, std, constant, targets.classes is not None)
