"""An item's output: ``ITEM.csv`` with its tidy numbers, ``ITEM.json`` with their origin, and what they show."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from tfal import plots
from tfal._internal import own_sampler
from tfal._internal.files import atomic, bundled
from tfal._internal.hints import Figure
from tfal.reproduce import protocol, text
from tfal.reproduce.items import Item, PlannedRun
from tfal.reproduce.scheduling import distinct
from tfal.reproduce.store import Store
from tfal.reproduce.units import digest

FORMAT, VERSION = "tfal-run", 2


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
        timed_on = {results[unit.key].environment["device"] for unit in run.units if unit.alone}
        if len(timed_on) > 1:
            devices = " and ".join(sorted(timed_on))
            raise ValueError(f"{run.item.name} would compare timings from {devices}: make it anew in another folder")
        rows = [
            {**unit.columns, "seed": unit.seed, **row}
            for unit in run.units
            for row in results[unit.key].rows
            if not unit.parts or row["part"] in unit.parts
        ]
        environments = {json.dumps(result.environment): result.environment for result in results.values()}
        seconds = round(sum(result.seconds for result in results.values()), 1)
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "item": run.item.name,
            "scale": run.scale,
            "changes": dict(run.changes),
            "protocol": protocol.values(run.protocol),
            "seeds": sorted({unit.seed for unit in run.units}),
            "data": {unit.data.name: unit.data.fingerprint() for unit in run.units},
            "cpu_seconds": seconds if len(results) == len(units) else None,  # Deleted checkpoints leave it unknown.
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
    def stem(self) -> str:
        """The name of its files. A changed protocol has its own."""
        changes = self.manifest["changes"]
        return self.item.name + (f"-changed-{digest(changes)[:8]}" if changes else "")

    @property
    def has_verdicts(self) -> bool:
        """A reduced or changed protocol says nothing of the source's claims.

        Another number of seeds is no change, unless it is one, which leaves no spread to judge by.
        """
        changes = self.manifest["changes"]
        return self.manifest["scale"] != "quick" and set(changes) <= {"seeds"} and changes.get("seeds") != 1

    @property
    def claims(self) -> pd.DataFrame:
        """One row a claim, with our mean and standard deviation over the seeds. The verdict may be empty."""
        own = list(filter(own_sampler.is_own, self.manifest["protocol"].get("samplers", ())))
        rows = []
        for claim in self.item.claims(self.table):
            published = "none" if any(name in claim.text for name in own) else claim.published
            verdict = claim.verdict if self.has_verdicts or not claim.values else ""
            rows.append([claim.text, published, claim.mean, claim.spread, claim.tolerance, verdict])
        return pd.DataFrame(rows, columns=["claim", "published", "ours", "spread", "tolerance", "verdict"])

    @functools.cached_property
    def figure(self) -> Figure | str:
        """The Matplotlib figure with its title and note. For an item that is a table, it is Markdown text."""
        return self._show()

    def _show(self) -> Figure | str:
        shown = self.item.show(self.table)
        if isinstance(shown, str):
            return f"# {self.item.title}\n\n{shown}\n\n{self.note()}\n"
        plots.caption(shown, self.item.title, self.note())
        return shown

    def write(self, folder: Path, stem: str) -> list[Path]:
        """Write the files under a lock, so that two commands cannot leave a mixed set."""
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".lock"):
            with atomic(folder / f"{stem}.csv") as draft:
                self.table.to_csv(draft, index=False, float_format="%.7g", lineterminator="\n")
            with atomic(folder / f"{stem}.json") as draft:
                draft.write_text(json.dumps(self.manifest, indent=1) + "\n")
            shown = self._show()  # Not the cached one, or a command that makes all items would keep every figure.
            if isinstance(shown, str):
                with atomic(folder / f"{stem}.md") as draft:
                    draft.write_text(shown, encoding="utf-8")
                return [folder / f"{stem}.csv", folder / f"{stem}.md"]
            pictures = [folder / f"{stem}.png", folder / f"{stem}.pdf"]
            for path in pictures:
                plots.save(shown, path)
            return [folder / f"{stem}.csv", *pictures]

    def comparison(self, stored: "RunRecord | None") -> str:
        """The published numbers beside the stored ones and, unless these are the stored ones, beside this run's."""

        def cells(record: RunRecord) -> dict[str, list[str]]:
            return {c.claim: [text.with_spread(c.ours, c.spread), c.verdict] for c in record.claims.itertuples()}

        earlier, yours = cells(stored) if stored else {}, {} if self is stored else cells(self)
        rows = [["published", "stored", "stored verdict", *(["yours", "your verdict"] if yours else []), "claim"]]
        for row in self.claims.itertuples():
            both = [*earlier.get(row.claim, ["", ""]), *yours.get(row.claim, [])]
            rows.append([row.published, *(cell or "-" for cell in both), row.claim])
        devices = ", ".join(sorted({each["device"] for each in self.manifest["environments"]}))
        lines = [f"{self.item.name} at {self.manifest['scale']} scale, computed on {devices}"]
        if len(rows) > 1:
            lines.append(text.aligned(rows))
            if not self.has_verdicts:
                lines.append("A quick or changed run, or one with a single seed, gets no verdict.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.comparison(RunRecord.read(self.item))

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
