"""An item's output: ``ITEM.csv`` with its tidy numbers, ``ITEM.json`` with their origin, and what they show."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from tfal import plots
from tfal._internal.files import atomic, bundled
from tfal.reproduce import protocol
from tfal.reproduce.items import Item, PlannedRun
from tfal.reproduce.scheduling import distinct
from tfal.reproduce.store import Store

FORMAT, VERSION = "tfal-run", 1


@dataclass(frozen=True)
class RunRecord:
    """An item's tidy table, and the manifest that says how it was made."""

    item: Item
    table: pd.DataFrame
    manifest: dict[str, Any]

    @classmethod
    def collect(cls, run: PlannedRun, store: Store) -> "RunRecord":
        units = distinct(run.units)
        results = {name: result for name, unit in units.items() if (result := store.get(unit))}
        if any(unit.key not in results for unit in run.units):
            raise OSError(f"finished units have disappeared from {store.folder}: repeat the command")
        rows = [
            {**unit.columns, "seed": unit.seed, **row}
            for unit in run.units
            for row in results[unit.key].rows
            if not unit.parts or row["part"] in unit.parts
        ]
        environments = {json.dumps(result.environment): result.environment for result in results.values()}
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "item": run.item.name,
            "scale": run.scale,
            "changes": dict(run.changes),
            "protocol": protocol.values(run.protocol),
            "seeds": sorted({unit.seed for unit in run.units}),
            "data": {unit.data.name: unit.data.fingerprint() for unit in run.units},
            "cpu_seconds": round(sum(result.seconds for result in results.values()), 1),
            "environments": list(environments.values()),
        }
        return cls(run.item, pd.DataFrame(rows), manifest)

    @classmethod
    def read(cls, item: Item, folder: Path | None = None) -> "RunRecord | None":
        """The item's record in ``folder``; by default the one that ships with tfal."""
        path = (folder or bundled("results")) / f"{item.name}.json"
        if not path.exists():
            return None
        manifest = json.loads(path.read_text())
        if manifest["version"] > VERSION:
            raise ValueError(f"{path} was written by a newer tfal: upgrade it")
        return cls(item, pd.read_csv(path.with_suffix(".csv")), manifest)

    @property
    def has_verdicts(self) -> bool:
        """A reduced or changed protocol says nothing of the source's claims. Another number of seeds is no change."""
        return self.manifest["scale"] != "quick" and set(self.manifest["changes"]) <= {"seeds"}

    def write(self, folder: Path, stem: str) -> list[Path]:
        """Write the files under a lock, so that two commands cannot leave a mixed set."""
        with FileLock(folder / ".lock"):
            with atomic(folder / f"{stem}.csv") as draft:
                self.table.to_csv(draft, index=False, float_format="%.7g", lineterminator="\n")
            with atomic(folder / f"{stem}.json") as draft:
                draft.write_text(json.dumps(self.manifest, indent=1) + "\n")
            return [folder / f"{stem}.csv", *self._show(folder, stem)]

    def _show(self, folder: Path, stem: str) -> list[Path]:
        title, shown = self.item.title, self.item.show(self.table)
        if isinstance(shown, str):
            with atomic(folder / f"{stem}.md") as draft:
                draft.write_text(f"# {title}\n\n{shown}\n\n{self.note()}\n", encoding="utf-8")
            return [folder / f"{stem}.md"]
        paths = [folder / f"{stem}.png", folder / f"{stem}.pdf"]
        for path in paths:
            plots.save(shown, path, title=title, note=self.note())
        return paths

    def note(self) -> str:
        """The text below the figure or table: a reduced scale, the user's changes, and the item's own note."""
        changes = " ".join(f"{name}={protocol.text(value)}" for name, value in self.manifest["changes"].items())
        scale = self.manifest["scale"]
        sentences = [
            f"{scale.upper()} SCALE: a reduced protocol, not the source's." if scale != "full" else "",
            f"CHANGED PROTOCOL: {changes}." if changes else "",
            self.item.note.format(**self.manifest["protocol"], spread=plots.spread_note(self.table)),
        ]
        return " ".join(filter(None, sentences))
