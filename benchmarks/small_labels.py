"""``tfal suggest`` at a lab's size: what its picks gain over random ones, and how often its interval holds.

    pip install --no-deps olymp==0.0.1b0    # only its CSV files are read
    python benchmarks/small_labels.py [--seeds N]

For each real table and number of labels, a random set of that size is measured and a quarter of the rows is
held out. The labels are then doubled in three ways: by the model's picks, by the spread-out batch that stands
in when labels are too few, and at random. A new model is trained on each and judged on the held-out rows.
"""

import argparse
import json
import math
import warnings
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from unittest import mock

import harness
import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from tqdm import tqdm

from tfal import Campaign, defaults, simulation
from tfal._internal.files import bundled
from tfal.campaign import problem as problems
from tfal.campaign.learning_curves import split
from tfal.campaign.predictor import DEVIATIONS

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


def trial(table: pd.DataFrame, labels: int, seed: int) -> dict[str, float]:
    target = table.columns[-1]
    pool, test = (table.iloc[rows] for rows in split(Campaign(table, target).problem, seed))
    measured, rest = pool[:labels], pool[labels:]

    def campaign(runs: pd.DataFrame) -> Campaign:
        return Campaign(runs, target, candidates=pool.drop(index=runs.index, columns=target), seed=seed)

    def rmse(runs: pd.DataFrame) -> float:
        return simulation.errors(campaign(runs).predict(test).iloc[:, 0], test[target])["rmse"]

    with mock.patch.object(problems, "MIN_LABELS", math.inf):
        spread = campaign(measured).suggest(labels).index
    with mock.patch.object(problems, "MIN_LABELS", 2):
        modelled = campaign(measured)
        predicted, std = modelled.predict(test).to_numpy().T
        return {
            "coverage": float(np.mean(np.abs(predicted - test[target]) <= DEVIATIONS * std)),
            "rmse": simulation.errors(predicted, test[target])["rmse"],
            "rmse_constant": simulation.errors(measured[target].mean(), test[target])["rmse"],
            "rmse_after_picks": rmse(pd.concat([measured, rest.loc[modelled.suggest(labels).index]])),
            "rmse_after_spread": rmse(pd.concat([measured, rest.loc[spread]])),
            "rmse_after_random": rmse(pool[: 2 * labels]),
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
    warnings.simplefilter("ignore", UserWarning)
    for name, table in tqdm(list(tables()), unit="table", disable=None):
        trials += [
            {"table": name, "labels": labels, "seed": seed} | trial(table, labels, seed)
            for labels in LABELS
            for seed in range(seeds)
        ]
    by_labels = {str(labels): summary(rows) for labels, rows in pd.DataFrame(trials).groupby("labels")}
    figures = {"sampler": defaults.sampler(), "threshold": problems.MIN_LABELS, "labels": by_labels, "trials": trials}
    harness.record("small_labels", figures)


if __name__ == "__main__":
    main()
