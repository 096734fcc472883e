"""What ``--list`` and ``--show-protocol`` print."""

import csv
from collections.abc import Iterable

from tfal._internal.files import bundled
from tfal.reproduce import protocol, text
from tfal.reproduce.items import SCALES, Item, PlannedRun

RUN_TIMES = "run-times.csv"


def items(listed: Iterable[Item]) -> str:
    measured = csv.DictReader((bundled("results") / RUN_TIMES).read_text(encoding="utf-8").splitlines())
    times = {(row["item"], row["scale"]): text.duration(float(row["cpu_seconds"])) for row in measured}
    rows = [["item", "section", "data", *SCALES, "shows"]]
    for item in listed:
        data = ", ".join(item.datasets) if len(item.datasets) < 3 else f"{len(item.datasets)} sets"
        cells = (times.get((item.name, s), "not run") if item.at(s, {}).scale == s else "-" for s in SCALES)
        rows.append([item.name, item.section, data, *cells, item.title])
    return (
        f"{text.aligned(rows)}\n\nTimes are measured CPU time, which the workers share, without start-up. Items "
        "reuse each other's work.\nWhere two cores can run the full scale, desktop is the same (-)."
    )


def protocol_of(run: PlannedRun) -> str:
    rows = [("value", "", "from", "meaning"), *protocol.describe(run.protocol, run.item.protocol)]
    return f"{run.item.name} at {run.scale} scale: {run.item.title}\n{text.aligned(rows)}\n"
