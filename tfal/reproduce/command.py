"""Making items: ``run`` for Python, and what the command does once its arguments are understood."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tfal._internal.checks import whole_number
from tfal._internal.files import bundled
from tfal.datasets.downloads import MissingData
from tfal.reproduce import environment, items, protocol, scheduling
from tfal.reproduce.cluster import ClusterPool
from tfal.reproduce.items import Item, PlannedRun
from tfal.reproduce.pools import LocalPool
from tfal.reproduce.records import RunRecord
from tfal.reproduce.store import Store


@dataclass(frozen=True)
class Options:
    """Where a run writes and computes. The fields are the command's options of the same names."""

    out: Path
    jobs: int | None
    device: str
    scheduler: str | None
    reuse: bool

    def __post_init__(self) -> None:
        if self.out.resolve().is_relative_to(bundled("results").resolve()):
            raise ValueError(f"{self.out} holds the stored results that ship with tfal: choose another --out")
        if self.out.exists() and not self.out.is_dir():
            raise ValueError(f"--out {self.out} is a file, not a folder")
        if self.jobs is not None and whole_number("jobs", self.jobs, 1) and self.scheduler:
            raise ValueError("--jobs sets the number of local workers, so it does not go with --scheduler")
        if self.device not in ("auto", "cpu", "gpu"):
            raise ValueError(f"device takes auto, cpu or gpu, not {self.device!r}")


def run(
    item: str,
    scale: str = "quick",
    seeds: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    reuse: bool = False,
    **values: object,
) -> RunRecord:
    """Make one figure or table as ``tfal reproduce`` does. The result has its ``table``, ``figure`` and ``claims``.

    The named arguments are the command's options, and ``values`` are those of ``--set``, such as ``rounds=5`` or
    ``samplers=["random", "mine.py:far"]``. The files go to ``out``, by default ``out/SCALE``, so a second call
    reuses the work. Raises ValueError for a bad argument or a failed unit, and OSError for missing data.
    """
    values |= {} if seeds is None else {"seeds": seeds}
    runs = items.plan([item], scale, {name: protocol.text(value) for name, value in values.items()})
    if len(runs) > 1:
        raise ValueError(f"{item} names several items; run takes one, such as {runs[0].item.name}")
    options = Options(Path(out or f"out/{scale}"), jobs, device, scheduler, reuse)
    for unit in runs[0].units:
        unit.data.check()
    records, failures = _compute(runs, options)
    if failures:
        raise ValueError(failures[0])
    records[0].write(options.out, records[0].stem)
    return records[0]


def reproduce(runs: Sequence[PlannedRun], options: Options, *, may_skip: bool) -> int:
    """Return the exit status: 1 if a unit failed, or if data was missing and ``may_skip`` is not set."""
    runs, skipped = _with_data(runs)
    records, failures = _compute(runs, options)
    for record in records:
        paths = record.write(options.out, record.stem)
        print(f"\n{record.comparison(RunRecord.read(record.item))}\nWrote", *paths)
    for problem in [*(f"Skipped {', '.join(names)}: {cause}" for cause, names in skipped.items()), *failures]:
        _say(problem)
    return 1 if failures or (skipped and not may_skip) else 0


def redraw(chosen: Sequence[Item], out: Path, *, may_skip: bool) -> int:
    """Return the exit status: 1 if an item has no stored result and ``may_skip`` is not set."""
    _say("Redrawing the stored results that ship with tfal; nothing is computed.")
    records = {item.name: RunRecord.read(item) for item in chosen}
    for name, record in records.items():
        if record:
            print(f"\n{record.comparison(record)}\nWrote", *record.write(out, name))
        else:
            _say(f"{name} has no stored result.")
    return 0 if may_skip or all(records.values()) else 1


def _compute(runs: Sequence[PlannedRun], options: Options) -> tuple[list[RunRecord], list[str]]:
    """The records of the runs that could be finished, and a sentence on each of the others."""
    (options.out / "units").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tfal-") as scratch:
        store = Store(options.out / "units", None if options.reuse else environment.source(), Path(scratch))
        units = scheduling.distinct(unit for run in runs for unit in run.units)
        if stored := sum(store.get(unit) is not None for unit in units.values()):  # Other source stops the run here.
            _say(f"{stored} of {len(units)} units are already in {store.folder}.")
        waiting = scheduling.missing((unit for run in runs for unit in run.units), store)
        causes: dict[str, str] = {}
        if waiting or options.device == "gpu":
            _say("Starting TensorFlow in the workers.")
            address, device = options.scheduler, options.device
            pool = ClusterPool(address, device) if address else LocalPool(options.jobs, device, len(waiting))
            with contextlib.closing(pool):
                _say(f"Device: {pool.description}")
                causes = scheduling.run(waiting, store, pool) if waiting else {}

        records, failures = [], []
        for run in runs:
            if failed := [name for name in scheduling.distinct(run.units) if name in causes]:
                first = f"{units[failed[0]]}: {causes[failed[0]]}"
                failures.append(f"{run.item.name} is incomplete: {len(failed)} units failed, first {first}")
            else:
                records.append(RunRecord.collect(run, store))
        return records, failures


def _with_data(runs: Sequence[PlannedRun]) -> tuple[list[PlannedRun], dict[str, list[str]]]:
    """The runs whose data is at hand, and the others' names by cause. A missing set is tried once."""
    missing: dict[object, str] = {}

    def why_missing(run: PlannedRun) -> str | None:
        for data in (unit.data for unit in run.units):
            if data.source not in missing:
                try:
                    data.check()
                except MissingData as error:
                    missing[data.source] = str(error)
            if data.source in missing:
                return missing[data.source]
        return None

    ready: list[PlannedRun] = []
    skipped: dict[str, list[str]] = {}
    for run in runs:
        if (cause := why_missing(run)) is None:
            ready.append(run)
        else:
            skipped.setdefault(cause, []).append(run.item.name)
    return ready, skipped


def _say(message: str) -> None:
    print(message, file=sys.stderr)
