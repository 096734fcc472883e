"""Turn the runs of run.py into the files that ``tfal reproduce`` writes, for each panel whose runs have all ended.

python benchmarks/hlo/collect.py RUNS.json OUT
"""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

from tfal.reproduce import records
from tfal.reproduce.items import Item, select


def record(item: Item, runs: dict[str, Any], environments: list[dict[str, Any]]) -> records.RunRecord | None:
    planned: Any = item.at("full", {})
    rows = []
    for unit in planned.units:
        found = runs.get(f"{item.name} {unit.seed} {unit.columns['sampler']}", {}).get("rows", [])
        if len(found) <= planned.protocol.rounds:
            return None
        rows += [{**unit.columns, "seed": unit.seed, **row} for row in found]
    manifest = records.manifest_of(planned) | {"cpu_seconds": None, "environments": environments}
    return records.RunRecord(item, pd.DataFrame(rows), manifest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    kept, panels = json.loads(options.runs.read_text()), select(["balance"])
    options.out.mkdir(parents=True, exist_ok=True)
    for item in select(sorted({name.split()[0] for name in kept["runs"]})):
        if not (made := record(item, kept["runs"], kept["environments"])):
            print(f"{item.name} is incomplete: repeat run.py")
            continue
        for same_run in (panel for panel in panels if panel.protocol == item.protocol):
            manifest = made.manifest | {"item": same_run.name}
            print("Wrote", *records.RunRecord(same_run, made.table, manifest).write(options.out, same_run.name))


if __name__ == "__main__":
    main()
