"""``tfal suggest`` at a lab's size: what its picks gain over random ones, and how often its interval holds.

    pip install --no-deps olymp==0.0.1b0    # only its CSV files are read
    python benchmarks/small_labels.py [--seeds N]

For each real table and number of labels, a random set of that size is measured and a quarter of the rows is
held out. The labels are then doubled in three ways: by the model's picks, by the spread-out batch that stands
in when labels are too few, and at random. A new model is trained on each and judged on the held-out rows.
"""

import argparse
import contextlib
import io
import json
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import harness
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from tqdm import tqdm

from tfal import defaults, simulation
from tfal._internal.files import bundled
from tfal.tables.advice import MIN_LABELS, first_batch, modelled_batch
from tfal.tables.estimates import DEVIATIONS
from tfal.tables.problem import Problem, read_problem
from tfal.tables.request import Request
from tfal.tables.simulate import split

LABELS = (5, 10, 20, 50)
OLYMPUS = ("suzuki", "alkox", "colors_bob", "photo_pce10", "hplc")
MOST_ROWS = 2_000


def tables() -> Iterator[tuple[str, pd.DataFrame]]:
    """Real tables whose last column is the target."""
    yield "fullerenes", pd.read_csv(bundled("data") / "fullerenes_complete.csv")
    housing = pd.read_csv(bundled("data") / "california_housing.csv.gz")
    yield "california_housing", housing.sample(MOST_ROWS, random_state=0)
    yield "diabetes", load_diabetes(as_frame=True, scaled=False).frame
    for name in OLYMPUS:
        folder = Path(str(metadata.distribution("olymp").locate_file(f"olympus/datasets/dataset_{name}")))
        about = json.loads((folder / "config.json").read_text())
        columns = [column["name"] for column in about["parameters"] + about["measurements"]]
        yield name, pd.read_csv(folder / "data.csv", names=columns)


def trial(whole: Problem, labels: int, seed: int) -> dict[str, float]:
    pool, test = split(whole, seed)
    problem = replace(whole, measured=pool[:labels], pool=np.sort(pool[labels:]))
    truth = whole.targets.labels(test)

    def rmse_with(picks: np.ndarray) -> float:
        rows, model = np.concatenate([problem.measured, picks]), whole.new_model(seed)
        model.adapt(whole.inputs.iloc[problem.active])
        model.fit(whole.inputs.iloc[rows], whole.targets.labels(rows))
        return simulation.errors(model.predict(whole.inputs.iloc[test]), truth)["rmse"]

    advice = modelled_batch(problem, labels, seed)
    predicted, std = (values[test] for values in advice.estimates.values())
    return {
        "coverage": float(np.mean(np.abs(predicted - truth) <= DEVIATIONS * std)),
        "rmse": simulation.errors(predicted, truth)["rmse"],
        "rmse_constant": simulation.errors(whole.targets.labels(problem.measured).mean(), truth)["rmse"],
        "rmse_after_picks": rmse_with(advice.picks),
        "rmse_after_spread": rmse_with(first_batch(problem, labels, seed).picks),
        "rmse_after_random": rmse_with(pool[labels : 2 * labels]),
    }


def summary(trials: pd.DataFrame) -> dict[str, Any]:
    """Ratios of RMSE are geometric means over tables and seeds, with the standard error of the log."""

    def ratio(numerator: str, denominator: str) -> dict[str, float]:
        logs = np.log(trials[numerator] / trials[denominator])
        return {
            "ratio": np.exp(logs.mean()),
            "log_standard_error": logs.sem(),
            "share_below_one": (logs < 0).mean(),
        }

    return {
        "trials": len(trials),
        "coverage": trials["coverage"].agg(["mean", "sem", "min", "max"]).to_dict(),
        "model_over_constant": ratio("rmse", "rmse_constant"),
        "picks_over_random": ratio("rmse_after_picks", "rmse_after_random"),
        "spread_over_random": ratio("rmse_after_spread", "rmse_after_random"),
        "picks_over_spread": ratio("rmse_after_picks", "rmse_after_spread"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1, help="repetitions for each table (default: 1)")
    seeds = parser.parse_args().seeds
    trials = []
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tqdm(list(tables()), unit="table", disable=None):
            table.to_csv(Path(folder, "table.csv"), index=False)
            with contextlib.redirect_stderr(io.StringIO()):
                whole = read_problem(Request(Path(folder, "table.csv"), [table.columns[-1]]))
                trials += [
                    {"table": name, "labels": labels, "seed": seed} | trial(whole, labels, seed)
                    for labels in LABELS
                    for seed in range(seeds)
                ]
    by_labels = {str(labels): summary(rows) for labels, rows in pd.DataFrame(trials).groupby("labels")}
    figures = {"sampler": defaults.sampler(), "threshold": MIN_LABELS, "labels": by_labels, "trials": trials}
    harness.record("small_labels", figures)


if __name__ == "__main__":
    main()
