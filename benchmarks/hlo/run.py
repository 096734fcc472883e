"""Run BALanCe panels at full scale under JAX, from the graphs that export.py wrote.

    python benchmarks/hlo/run.py FOLDER RUNS.json balance-a balance-b ... [--seeds 0 1 2] [--minutes 9]

RUNS.json keeps every run's picks and scores, and repeating the command continues them.
"""

import argparse
import json
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import jax_device
import numpy as np
from rounds import Run, Sizes

from tfal.experiments import balance
from tfal.reproduce import environment

PROTOCOLS: dict[str, Any] = {item.name: item.protocol for item in balance.ITEMS}


class Runner:
    """Each of its threads takes the next run, and has a stream of the GPU to itself."""

    def __init__(self, folder: Path, runs: dict[str, Any], deadline: float, streams: int) -> None:
        self._folder, self.runs, self._deadline, self._streams = folder, runs, deadline, streams
        self._clients: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for _ in range(streams):
            self._clients.put(jax_device.new_client())
        self._starts: dict[tuple[str, int], Any] = {}
        self._locks: dict[tuple[str, int], threading.Lock] = {}
        self._programs: dict[Sizes, dict[str, bytes]] = {}

    def run(self, jobs: list[tuple[str, int, str]]) -> None:
        with ThreadPoolExecutor(self._streams) as threads:
            for sizes in {Sizes.of(PROTOCOLS[item]) for item, _, _ in jobs}:
                paths = {path.stem: path for path in (self._folder / sizes.name).glob("*.mlir")}
                self._programs[sizes] = dict(zip(paths, threads.map(jax_device.compiled, paths.values()), strict=True))
            list(threads.map(lambda job: self._continue(*job), jobs))

    def _continue(self, item: str, seed: int, sampler: str) -> None:
        p, began = PROTOCOLS[item], time.monotonic()
        state = self.runs.setdefault(f"{item} {seed} {sampler}", {"labelled": [], "rows": [], "seconds": 0})
        if len(state["rows"]) > p.rounds or began > self._deadline:
            return
        sizes, client = Sizes.of(p), self._clients.get()
        try:
            device = jax_device.JaxDevice(client, sizes, self._folder / sizes.name, self._programs[sizes])
            with self._locks.setdefault((item, seed), threading.Lock()):  # All samplers share the first network.
                if (item, seed) not in self._starts:
                    rows = balance.first_stage(p, seed)[1].rows(seed)
                    self._starts[item, seed] = rows, Run(p, rows, seed, device).trained(list(range(rows.labels)))
            rows, weights = self._starts[item, seed]
            run = Run(p, rows, seed, device)

            def record(labelled: list[int], no_far_pair: bool) -> None:
                state["rows"].append({"labels": len(labelled), **run.test_scores(weights), "no_far_pair": +no_far_pair})
                state["labelled"] = labelled

            if state["rows"]:
                weights = run.trained(state["labelled"])
            else:
                record(list(range(rows.labels)), False)
            while len(state["rows"]) <= p.rounds and time.monotonic() < self._deadline:
                picks, no_far_pair = run.picks(sampler, weights, state["labelled"])
                weights = run.trained(state["labelled"] + picks)
                record(state["labelled"] + picks, no_far_pair)
        finally:
            self._clients.put(client)
            state["seconds"] += time.monotonic() - began
        print(item, seed, sampler, state["rows"][-1]["labels"], "labels", round(state["seconds"]), "s", flush=True)


def _environment(folder: Path) -> dict[str, Any]:
    """The commit and the packages that made the graphs, and the machine that runs them."""
    exporter = json.loads(next(folder.glob("*/index.json")).read_text())["exported_by"]
    return {
        "commit": exporter["commit"],
        "versions": exporter["versions"] | {"jax": jax.__version__, "numpy": np.__version__},
        "processor": environment.processor(),
        "device": f"{jax.devices()[0].device_kind}, with tfal's graphs exported as HLO and run under JAX",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("items", nargs="+", choices=PROTOCOLS)
    parser.add_argument("--seeds", type=int, nargs="+", help="default: those of the protocol")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="stop after the rounds then under way")
    parser.add_argument("--streams", type=int, default=8, help="runs side by side")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes
    kept = json.loads(options.runs.read_text()) if options.runs.exists() else {"environments": [], "runs": {}}
    if (here := _environment(options.folder)) not in kept["environments"]:
        kept["environments"].append(here)
    jobs = [
        (item, seed, sampler)
        for item in options.items
        for seed in options.seeds or range(PROTOCOLS[item].seeds)
        for sampler in PROTOCOLS[item].samplers
    ]
    try:
        Runner(options.folder, kept["runs"], deadline, options.streams).run(jobs)
    finally:
        options.runs.write_text(json.dumps(kept))


if __name__ == "__main__":
    main()
