"""What ``tfal reproduce`` does once its arguments are understood."""

import contextlib
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tfal.datasets.downloads import MissingData
from tfal.reproduce import environment, scheduling, text
from tfal.reproduce.cluster import ClusterPool
from tfal.reproduce.items import Item, PlannedRun
from tfal.reproduce.pools import LocalPool
from tfal.reproduce.records import RunRecord
from tfal.reproduce.store import Store
from tfal.reproduce.units import Unit


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def redraw(items: Sequence[Item], out: Path, *, may_skip: bool) -> int:
    """Return the exit status: 1 if an item has no stored result and ``may_skip`` is not set."""
    _say("Redrawing the stored results that ship with tfal; nothing is computed.")
    out.mkdir(parents=True, exist_ok=True)
    records = {item.name: RunRecord.read(item) for item in items}
    for name, record in records.items():
        if record:
            print(f"\n{_comparison(record, None)}\nWrote", *record.write(out, name))
        else:
            _say(f"{name} has no stored result.")
    return 0 if may_skip or all(records.values()) else 1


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
        _warn_of_other_versions([unit for name, unit in units.items() if name not in waiting], store)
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
        print(f"\n{_comparison(RunRecord.read(run.item), record)}\nWrote", *paths)
    for problem in problems_met:
        _say(problem)
    return 1 if failures or (skipped and not may_skip) else 0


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


def _warn_of_other_versions(reused: Sequence[Unit], store: Store) -> None:
    """A unit's key does not cover the code, so a reused one may hold what another version computed."""
    results = filter(None, map(store.get, reused))
    ours = environment.version_of(environment.describe())
    if others := Counter(version for each in results if (version := environment.version_of(each.environment)) != ours):
        made_by = "; ".join(f"{count} by {version}" for version, count in others.items())
        warnings.warn(
            f"some were made by another version ({made_by}). This is {ours}; a new --out computes them again",
            stacklevel=2,
        )


def _comparison(stored: RunRecord | None, yours: RunRecord | None) -> str:
    """The published numbers beside the stored ones and, unless this is a redraw, beside this run's."""
    shown = yours or stored
    assert shown
    earlier = {claim.text: claim for claim in stored.item.claims(stored.table)} if stored else {}
    rows = [["published", "stored", "stored verdict", *(["yours", "your verdict"] if yours else []), "claim"]]
    for claim in shown.item.claims(shown.table):
        old = earlier.get(claim.text)
        cells = [old.summary, old.verdict] if old else ["", ""]
        if yours:
            cells += [claim.summary, claim.verdict if yours.has_verdicts else ""]
        rows.append([claim.published, *(cell or "-" for cell in cells), claim.text])
    devices = ", ".join(sorted({each["device"] for each in shown.manifest["environments"]}))
    lines = [f"{shown.item.name} at {shown.manifest['scale']} scale, computed on {devices}"]
    if len(rows) > 1:
        lines.append(text.aligned(rows))
        if not shown.has_verdicts:
            lines.append("A quick or changed run gets no verdict.")
    return "\n".join(lines)
