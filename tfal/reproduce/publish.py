"""``python -m tfal.reproduce.publish [FOLDER...]``: make finished runs the stored results of a checkout.

Unchanged runs at full or desktop scale are copied to results/, and quick ones give their run times. Then every figure,
the claims, the conclusions and the report are made again from results/.
"""

import sys
from pathlib import Path

import pandas as pd

from tfal._internal.files import atomic, bundled
from tfal.reproduce import listing, report
from tfal.reproduce.items import SCALES, catalogue
from tfal.reproduce.records import RunRecord


def publish(folders: list[Path]) -> None:
    results = bundled("results")
    path = results / listing.RUN_TIMES
    times = pd.read_csv(path, index_col=[0, 1])["cpu_seconds"].to_dict() if path.exists() else {}
    for item in catalogue().values():
        records = [record for folder in (results, *folders) if (record := RunRecord.read(item, folder))]
        timed = [record.manifest for record in records if record.manifest["cpu_seconds"] is not None]
        times |= {(item.name, manifest["scale"]): manifest["cpu_seconds"] for manifest in timed}
        if judged := [record for record in reversed(records) if record.has_verdicts]:
            max(judged, key=lambda record: SCALES.index(record.manifest["scale"])).write(results, item.name)
    (results / ".lock").unlink(missing_ok=True)
    pd.Series(times, name="cpu_seconds").sort_index().rename_axis(["item", "scale"]).to_csv(path)
    stored = report.stored(results)
    for name, made in {
        "results/claims.csv": report.claims_csv(stored),
        "results/conclusions.csv": report.conclusions_csv(stored),
        "docs/reproduction.md": report.page(stored),
    }.items():
        with atomic(results.parent / name) as draft:
            draft.write_text(made, encoding="utf-8")


if __name__ == "__main__":
    publish([Path(folder) for folder in sys.argv[1:]])
