"""What ``tfal reproduce`` does once its arguments are understood."""

import contextlib
import sys
from collections.abc import Sequence
from pathlib import Path

from tfal.datasets.downloads import MissingData
from tfal.reproduce import scheduling, text
from tfal.reproduce.items import Item, PlannedRun
from tfal.reproduce.pools import ClusterPool, LocalPool
from tfal.reproduce.records import RunRecord
from tfal.reproduce.store import Store


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def redraw(items: Sequence[Item], out: Path, *, may_skip: bool) -> int:
    _say("Redrawing the stored results that ship with tfal; nothing is computed.")
    out.mkdir(parents=True, exist_ok=True)
    records = {item.name: RunRecord.read(item) for item in items}
    for name, record in records.items():
        if record:
            print("Wrote", *record.write(out, name))
        else:
            _say(f"{name} has no stored result.")
    return int(not may_skip and any(record is None for record in records.values()))


def reproduce(
    runs: Sequence[PlannedRun], out: Path, *, jobs: int | None, device: str, scheduler: str | None, may_skip: bool
) -> int:
    """Return the exit status: 1 if a unit failed, or if data was missing and ``may_skip`` is not set."""
    runs, skipped = _with_data(runs)
    out.mkdir(parents=True, exist_ok=True)
    store = Store(out / "units")
    units = scheduling.distinct(unit for run in runs for unit in run.units)
    waiting = scheduling.missing((unit for run in runs for unit in run.units), store)
    failures: dict[str, str] = {}
    if len(waiting) < len(units):
        _say(f"{len(units) - len(waiting)} of {len(units)} units are already in {store.folder}.")
    if waiting or device == "gpu":
        _say("Starting TensorFlow in the workers.")
        pool = ClusterPool(scheduler, device) if scheduler else LocalPool(jobs, device, len(waiting))
        with contextlib.closing(pool):
            _say(f"Device: {pool.description}")
            failures = scheduling.run(waiting, store, pool) if waiting else {}

    problems_met = [f"Skipped {', '.join(names)}: {cause}" for cause, names in skipped.items()]
    for run in runs:
        if failed := [name for name in scheduling.distinct(run.units) if name in failures]:
            first = f"{units[failed[0]]}: {failures[failed[0]]}"
            problems_met.append(f"{run.item.name} is incomplete: {len(failed)} units failed, first {first}")
            continue
        record = RunRecord.collect(run, store)
        paths = record.write(out, run.stem)
        print(f"\n{_comparison(record)}\nWrote", *paths)
    for problem in problems_met:
        _say(problem)
    return int(bool(failures or (skipped and not may_skip)))


def _with_data(runs: Sequence[PlannedRun]) -> tuple[list[PlannedRun], dict[str, list[str]]]:
    """The runs whose data is at hand, and the others' names by cause. A missing set is tried once."""
    ready, skipped, missing = [], dict[str, list[str]](), dict[object, str]()
    for run in runs:
        for data in (unit.data for unit in run.units):
            if data.source not in missing:
                try:
                    data.check()
                    continue
                except MissingData as error:
                    missing[data.source] = str(error)
            skipped.setdefault(missing[data.source], []).append(run.item.name)
            break
        else:
            ready.append(run)
    return ready, skipped


def _comparison(record: RunRecord) -> str:
    """The published, the stored and this run's numbers, side by side."""
    shipped = RunRecord.read(record.item)
    stored = {claim.text: claim for claim in record.item.claims(shipped.table)} if shipped else {}
    rows = [["published", "stored", "stored verdict", "yours", "your verdict", "claim"]]
    for claim in record.item.claims(record.table):
        old = stored.get(claim.text)
        rows.append(
            [
                claim.published,
                text.with_spread(old.mean, old.spread) if old else "-",
                old.verdict if old else "-",
                text.with_spread(claim.mean, claim.spread) or "-",
                claim.verdict if record.has_verdicts else "-",
                claim.text,
            ]
        )
    devices = ", ".join(sorted({each["device"] for each in record.manifest["environments"]}))
    lines = [f"{record.item.name} at {record.manifest['scale']} scale, computed on {devices}"]
    if len(rows) > 1:
        lines.append(text.aligned(rows))
        if not record.has_verdicts:
            lines.append("A quick or changed run gets no verdict.")
    return "\n".join(lines)
