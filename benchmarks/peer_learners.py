"""Whole learning loops of other libraries, run in the peers' environment: ``peer_learners.py JOB.npz...``.

A job holds encoded rows, the name of a function below, and its arguments. The result goes to ``JOB.json``.
"""

import contextlib
import io
import itertools
import json
import sys
import time
import warnings
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from bmdal_reg.data import DictDataset
from bmdal_reg.train import ModelTrainer
from botorch.acquisition.active_learning import qNegIntegratedPosteriorVariance
from botorch.acquisition.logei import qLogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf_discrete
from gpytorch.mlls import ExactMarginalLogLikelihood
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.ensemble import RandomForestClassifier

Rows = list[dict[str, Any]]
PACKAGES = ("bmdal_reg", "botorch", "scikit-activeml", "scikit-learn", "torch")


def in_unit_cube(pool: np.ndarray, x: np.ndarray) -> torch.Tensor:
    span = np.ptp(pool, axis=0)
    return torch.tensor((x - pool.min(axis=0)) / np.where(span > 0, span, 1))


def default_process(x: torch.Tensor, y: np.ndarray) -> SingleTaskGP:
    model = SingleTaskGP(x, torch.tensor(y, dtype=torch.float64)[:, None])
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


@torch.no_grad()
def least_integrated_variance(model: SingleTaskGP, x: torch.Tensor, taken: list[int], n: int) -> list[int]:
    """The greedy picks of qNegIntegratedPosteriorVariance over all of ``x``, from the model's own covariance.

    That class conditions a model of its own on each candidate, which is far slower and gives the same picks.
    """
    covariance = model.posterior(x).distribution.covariance_matrix.clone()
    noise = (model.posterior(x[:1], observation_noise=True).variance - model.posterior(x[:1]).variance).item()
    picks: list[int] = []
    for _ in range(n):
        gains = covariance.square().sum(dim=0) / (covariance.diagonal() + noise)
        gains[taken + picks] = -1
        picks.append(best := int(gains.argmax()))
        covariance -= torch.outer(covariance[best], covariance[best]) / (covariance[best, best] + noise)
    return picks


def check_against_qnipv(model: SingleTaskGP, x: torch.Tensor) -> None:
    """Fail unless both ways leave the same variance. Their picks may differ where candidates tie."""
    acquisition = qNegIntegratedPosteriorVariance(model, x)
    theirs = optimize_acqf_discrete(acquisition, 3, x)[0]
    ours = x[least_integrated_variance(model, x, [], 3)]
    torch.testing.assert_close(acquisition(ours[None]), acquisition(theirs[None]), rtol=1e-3, atol=0)


def botorch_curve(data: SimpleNamespace, labels: list[int], measured_at: list[int]) -> Rows:
    x, x_validation = (in_unit_cube(data.x, rows) for rows in (data.x, data.x_validation))
    taken, table = list(range(labels[0])), []
    for count, following in zip(labels, [*labels[1:], labels[-1]], strict=True):
        model = default_process(x[taken], data.y[taken])
        if count == measured_at[0]:
            check_against_qnipv(model, x[-50:])
        if count in measured_at:
            mean = model.posterior(x_validation[:, None]).mean.detach().numpy().ravel()
            table.append({"labels": count, "error": np.sqrt(np.mean((mean - data.y_validation) ** 2))})
        taken += least_integrated_variance(model, x, taken, following - count)
    return table


def botorch_search(data: SimpleNamespace, first: list[int], rounds: int) -> Rows:
    """Seeks the largest ``y`` by qLogExpectedImprovement, in batches as large as ``first``."""
    x, taken = in_unit_cube(data.x, data.x), list(first)
    for _ in range(rounds - 1):
        acquisition = qLogExpectedImprovement(default_process(x[taken], data.y[taken]), data.y[taken].max())
        free = np.delete(np.arange(len(x)), taken)
        picks = optimize_acqf_discrete(acquisition, len(first), x[free], max_batch_size=256)[0]
        taken += free[torch.cdist(picks, x[free], p=1).argmin(dim=1).numpy()].tolist()
    return [{"order": taken}]


def forest_curve(data: SimpleNamespace, labels: list[int], measured_at: list[int]) -> Rows:
    """scikit-learn's default random forest, with scikit-activeml's margin sampling."""
    forest = SklearnClassifier(
        RandomForestClassifier(random_state=data.seed), classes=np.unique(data.y), random_state=data.seed
    )
    sampler = UncertaintySampling(method="margin_sampling", random_state=data.seed)
    known, table = np.where(np.arange(len(data.y)) < labels[0], data.y, np.nan), []
    for count, following in zip(labels, [*labels[1:], None], strict=True):
        forest.fit(data.x, known)
        if count in measured_at:
            table.append({"labels": count, "error": np.mean(forest.predict(data.x_validation) != data.y_validation)})
        if following:
            picks = sampler.query(data.x, known, forest, fit_clf=False, batch_size=following - count)
            known[picks] = data.y[picks]
    return table


def bmdal_curve(data: SimpleNamespace, labels: list[int], pool: int) -> Rows:
    """bmdal_reg's own loop, with its paper's ReLU network and LCMD. The rows after the pool stop its training early."""
    x, y = np.vstack([data.x, data.x_validation]), np.r_[data.y, data.y_validation]
    x = 5 * np.tanh(0.2 * (x - x[:pool].mean(axis=0)) / (x[:pool].std(axis=0) + 1e-30))
    tensors = {"X": x, "y": (y[:, None] - y[:pool].mean()) / y[:pool].std()}
    parts = np.split(np.arange(len(y)), [labels[0], pool, len(data.y)])
    split = SimpleNamespace(
        id=data.seed,
        task_name="table",
        data=DictDataset({name: torch.tensor(values, dtype=torch.float32) for name, values in tensors.items()}),
        al_batch_sizes=[after - before for before, after in itertools.pairwise(labels)],
        **dict(zip(("train_idxs", "pool_idxs", "valid_idxs", "test_idxs"), parts, strict=True)),
    )
    network = {"weight_gain": 0.2, "bias_gain": 0.2, "lr": 0.375}
    kernel = {"base_kernel": "grad", "kernel_transforms": [("rp", [512])], "sel_with_train": True}
    with contextlib.redirect_stdout(io.StringIO()):
        results = ModelTrainer("lcmd", selection_method="lcmd", **network, **kernel)(split, "cpu")
    return [{"labels": labels[-1], "error": results["errors"]["rmse"][-1] * y[:pool].std()}]


if __name__ == "__main__":
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    loops = {loop.__name__: loop for loop in (botorch_curve, botorch_search, forest_curve, bmdal_curve)}
    versions = {package: metadata.version(package) for package in PACKAGES}
    for path in map(Path, sys.argv[1:]):
        with np.load(path) as stored:
            job = json.loads(str(stored["job"]))
            data = SimpleNamespace(seed=job["seed"], **stored)
        torch.manual_seed(data.seed)
        began = time.process_time()
        rows = loops[job["loop"]](data, **job["arguments"])
        result = {"rows": rows, "cpu_seconds": time.process_time() - began, "versions": versions}
        path.with_suffix(".json").write_text(json.dumps(result))
        print(f"{path.stem}: {result['cpu_seconds']:.0f} s", flush=True)
