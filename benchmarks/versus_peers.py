"""Other libraries on the rows, seeds and numbers of labels of the default models' items.

    python benchmarks/versus_peers.py --peer-python PATH [COMPARISON...]

Repeating the command continues it. tfal's own errors are those stored in results/. Only ``thousand`` runs tfal
too, on the first seed, to compare the processor time.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import harness
import numpy as np
import pandas as pd

from tfal.experiments.studies import default_models, searches
from tfal.experiments.studies.default_models import SharedTable
from tfal.reproduce.units import Rows

EARLY_STOPPING_LABELS = 1024


class Job(NamedTuple):
    """A call of the function ``loop`` in peer_learners.py."""

    dataset: str
    seed: int
    rows: Rows
    loop: str
    arguments: dict[str, Any]

    def write(self, path: Path) -> None:
        """Text columns become one column for each level."""
        table = pd.DataFrame(np.concatenate([self.rows.x, self.rows.x_validation]))
        x, x_validation = np.split(pd.get_dummies(table).to_numpy(float), [len(self.rows.x)])
        job = json.dumps({"seed": self.seed, "loop": self.loop, "arguments": self.arguments})
        np.savez(path, job=job, x=x, y=self.rows.y, x_validation=x_validation, y_validation=self.rows.y_validation)


def curves(p: default_models.Lab, loop: str, more_rows: int = 0, **arguments: Any) -> Iterator[Job]:
    for seed in range(p.seeds):
        for name in p.datasets:
            rows = SharedTable(name, p.label_counts[-1], p.pool + more_rows, p.validation).rows(seed)
            yield Job(name, seed, rows, loop, {"labels": p.label_counts, **arguments})


def campaigns(p: searches.Searches) -> Iterator[Job]:
    """Each starts from the batch that tfal starts from."""
    for seed in range(p.seeds):
        for name in p.datasets:
            rows = searches.whole_pool(name, p.batch * p.rounds).rows(seed)
            first = searches.order_of_runs(rows, seed, "expected_improvement", True, p.batch, 1).tolist()
            rows = replace(rows, y=-rows.y if name in searches.MINIMISED else rows.y)
            yield Job(name, seed, rows, "botorch_search", {"first": first, "rounds": p.rounds})


def jobs(comparison: str) -> Iterator[Job]:
    lab, classes, thousand = default_models.Lab(), default_models.Classes(), default_models.Thousand()
    return {
        "lab": curves(lab, "botorch_curve", measured_at=lab.measured_at),
        "classes": curves(classes, "forest_curve", measured_at=classes.measured_at),
        "thousand": curves(thousand, "bmdal_curve", EARLY_STOPPING_LABELS, pool=thousand.pool),
        "searches": campaigns(searches.Searches()),
    }[comparison]


def measured(job: Job, result: dict[str, Any]) -> list[dict[str, Any]]:
    if job.loop != "botorch_search":
        return result["rows"]
    sign = -1 if job.dataset in searches.MINIMISED else 1
    return [searches.progress(sign * job.rows.y, np.array(result["rows"][0]["order"]), sign > 0)]


def own_seconds() -> dict[str, float]:
    """The processor time of tfal's whole loop on each large table, compilation included."""
    p, seconds = default_models.Thousand(), {}
    for job in curves(default_models.Thousand(seeds=1), "tfal"):
        began = time.process_time()
        default_models.learning_curve(
            job.rows, 0, None, learner="default", labels=p.label_counts, measured_at=p.measured_at
        )
        seconds[job.dataset] = time.process_time() - began
    return seconds


def compare(comparison: str, python: Path, folder: Path) -> None:
    paths = {folder / f"{comparison}-{job.dataset}-{job.seed}.npz": job for job in jobs(comparison)}
    waiting = [path for path in paths if not path.with_suffix(".json").exists()]
    for path in waiting:
        paths[path].write(path)
    subprocess.run([python, Path(__file__).with_name("peer_learners.py"), *waiting], check=True)
    rows = []
    for path, job in paths.items():
        result = json.loads(path.with_suffix(".json").read_text())
        which = {"dataset": job.dataset, "seed": job.seed, "cpu_seconds": round(result["cpu_seconds"], 1)}
        rows += [which | row for row in measured(job, result)]
    own = {"tfal_cpu_seconds": own_seconds()} if comparison == "thousand" else {}
    harness.record(f"peers_{comparison}", {"peer_versions": result["versions"], **own, "rows": rows})


def main() -> None:
    names = ("lab", "classes", "thousand", "searches")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("comparisons", nargs="*", default=names, metavar="COMPARISON", help=", ".join(names))
    parser.add_argument("--peer-python", type=Path, required=True, help="the peers' interpreter")
    parser.add_argument("--out", type=Path, default=Path("out/peers"), help="keeps the finished runs")
    arguments = parser.parse_args()
    if unknown := set(arguments.comparisons) - set(names):
        parser.error(f"there is no comparison {min(unknown)!r}; choose from {', '.join(names)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for comparison in arguments.comparisons:
        compare(comparison, arguments.peer_python, arguments.out)


if __name__ == "__main__":
    main()
