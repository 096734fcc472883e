"""Time and memory of whole ``tfal suggest`` commands, start-up included, and how soon mistakes are refused.

    python benchmarks/suggest.py [--earlier CHECKOUT]

The table is California Housing with 500 labels. The tenfold pool repeats its rows with a slight jitter, which
serves for timing only. The commands use every core, as they do for a user.
"""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from tfal._internal.files import bundled
from tfal.tables.formats import MAX_BYTES, MAX_ROWS

TARGET = "MedHouseVal"
CHECKOUT = Path(__file__).resolve().parents[1]
LABELS, POOL, PICKS = 500, 20_000, 50


def run(
    table: Path,
    target: str = TARGET,
    *,
    status: int = 0,
    says: str = "Suggested",
    options: Sequence[str] = ("-n", str(PICKS)),
    checkout: Path = CHECKOUT,
) -> dict[str, float]:
    command = [sys.executable, "-m", "tfal", "suggest", str(table), "--target", target, *options]
    environment = {name: value for name, value in os.environ.items() if name not in harness.ONE_THREAD}
    environment["PYTHONPATH"] = str(checkout)
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=table.parent, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr
        messages = process.stderr.read()
        _, ending, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if os.waitstatus_to_exitcode(ending) != status or says not in messages or "Traceback" in messages:
        raise RuntimeError(f"{table.name} did not end as expected:\n{messages}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": seconds, "cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_memory_mb": peak / 1e6}


def write_tables(folder: Path) -> None:
    rng = np.random.default_rng(0)
    housing = pd.read_csv(bundled("data") / "california_housing.csv.gz").sample(frac=1, random_state=0)
    labelled, pool = housing[:LABELS], housing[LABELS : LABELS + POOL].drop(columns=TARGET)
    pd.concat([labelled, pool]).to_csv(folder / "base.csv", index=False)
    pd.concat([labelled, pool]).to_excel(folder / "base.xlsx", index=False)
    larger = [(pool + rng.normal(0, 1e-3, pool.shape)).round(6) for _ in range(10)]
    pd.concat([labelled, *larger]).to_csv(folder / "tenfold.csv", index=False)
    (folder / "noise.csv").write_bytes(rng.bytes(100_000))
    (folder / "long.csv").write_text(f"x,{TARGET}\n" + "1,2\n" * MAX_ROWS)
    with gzip.open(folder / "large.csv.gz", "wb") as file:
        for _ in range(2 * MAX_BYTES // 2**20):
            file.write(b"1" * 2**20)


def small_rounds(folder: Path, earlier: Path | None) -> dict[str, float]:
    """The best of three: the README's example, and a search among ranges with as many labels, with a report or not."""
    example, space = bundled("data") / "fullerenes.csv", folder / "space.toml"
    table = pd.read_csv(example).drop(columns="run")
    table.dropna().to_csv(folder / "runs.csv", index=False)
    ranges = (f"{name} = {{ from = {table[name].min()}, to = {table[name].max()} }}" for name in table.columns[:-1])
    space.write_text("\n".join(["[settings]", *ranges]))
    readme, search = ["--id", "run", "-n", "8"], ["--space", str(space), "--maximize", "-n", "8"]
    cases = {
        "readme": (example, readme, CHECKOUT),
        "search": (folder / "runs.csv", search, CHECKOUT),
        "search_with_report": (folder / "runs.csv", [*search, "--report", "report.html"], CHECKOUT),
    } | ({"readme_earlier": (example, readme, earlier.resolve())} if earlier else {})
    return {
        name: min(run(file, "mole_fraction", options=options, checkout=checkout)["seconds"] for _ in range(3))
        for name, (file, options, checkout) in cases.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--earlier", type=Path, help="a checkout of release 0.1, to time the README's example in")
    earlier = parser.parse_args().earlier
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_tables(folder)
        base, tenfold = run(folder / "base.csv"), run(folder / "tenfold.csv")
        rounds = small_rounds(folder, earlier)
        mistakes = {
            "misspelt_column": ("base.csv", "MedHausVal", f"nearest is '{TARGET}'"),
            "misspelt_column_tenfold": ("tenfold.csv", "MedHausVal", f"nearest is '{TARGET}'"),
            "misspelt_column_xlsx": ("base.xlsx", "MedHausVal", f"nearest is '{TARGET}'"),
            "missing_file": ("absent.csv", TARGET, "absent.csv"),
            "unreadable_file": ("noise.csv", TARGET, "not a table"),
            "too_many_rows": ("long.csv", TARGET, "over the limit"),
            "too_large_unpacked": ("large.csv.gz", TARGET, "over the limit"),
        }
        refusals = {
            mistake: run(folder / file, target, status=2, says=says)["seconds"]
            for mistake, (file, target, says) in mistakes.items()
        }
    harness.record(
        "suggest",
        {
            "labels": LABELS,
            "picks": PICKS,
            "command_threads": os.cpu_count(),
            "base": {"pool": POOL} | base,
            "tenfold": {"pool": 10 * POOL} | tenfold,
            "tenfold_over_base": {figure: tenfold[figure] / base[figure] for figure in base},
            "small_rounds": rounds,
            "refusal_seconds": refusals,
        },
    )


if __name__ == "__main__":
    main()
