import shutil
import sys
from pathlib import Path

import pytest

from tfal._internal.files import bundled
from tfal.reproduce import items, protocol, report
from tfal.reproduce.records import RunRecord
from tfal.reproduce.store import Store
from tfal.reproduce.units import digest

ROOT = Path(__file__).parents[2]


STORED = [item for item in items.catalogue().values() if RunRecord.read(item)]


@pytest.mark.parametrize("item", STORED, ids=lambda item: item.name)
def test_each_stored_item_has_its_present_protocol(item):
    record = RunRecord.read(item)
    present = item.at(record.manifest["scale"], {}).protocol
    assert record.has_verdicts
    assert digest(record.manifest["protocol"]) == digest(protocol.values(present))
    assert record.table["seed"].nunique() == present.seeds
    assert all(len(each["commit"]) == 40 for each in record.manifest["environments"])


def test_every_figure_and_table_of_the_thesis_is_an_item_and_every_item_is_stored():
    names = [name.partition("-")[0] for name in items.catalogue()]
    assert (names.count("fig"), names.count("table")) == (22, 11)
    assert [item.name for item in items.catalogue().values() if item not in STORED] == []


def test_the_claims_and_the_report_follow_from_the_stored_numbers():
    stored = report.stored(bundled("results"))
    assert (ROOT / "results/claims.csv").read_text(encoding="utf-8") == report.claims_csv(stored)
    assert (ROOT / "docs/reproduction.md").read_text(encoding="utf-8") == report.page(stored)
    assert (ROOT / "results/conclusions.csv").read_text(encoding="utf-8") == report.conclusions_csv(stored)
    readme = " ".join((ROOT / "README.md").read_text(encoding="utf-8").split())
    assert [source for source in report.SOURCES if report.headline(stored, source) not in readme] == []


FOLDERS = """
from tfal._internal.files import bundled
print(*map(bundled, ("data", "experiments", "results")), sep="\\n")
"""


def test_the_bundled_folders_are_found_in_a_checkout_and_in_a_wheel(python, tmp_path, monkeypatch):
    names = ("data", "experiments", "results")
    assert python("-c", FOLDERS, cwd=tmp_path).stdout.splitlines() == [str(ROOT / name) for name in names]

    source, installed = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "out", "build", "*.egg-info", "*.p[nd][gf]"))
    python(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        installed,
        source,
    )
    monkeypatch.setenv("PYTHONPATH", str(installed))
    for folder in (tmp_path, ROOT):
        found = python("-P", "-c", FOLDERS, cwd=folder).stdout.splitlines()
        assert found == [str(installed / "tfal" / name) for name in names]
    script = installed / ("Scripts" if sys.platform == "win32" else "bin") / "tfal"
    python(script, "reproduce", "fig-6.9", "--redraw", "--out", tmp_path / "out", cwd=ROOT)
    assert (tmp_path / "out/fig-6.9.csv").read_text() == (ROOT / "results/fig-6.9.csv").read_text()
    shipped = ("data/california_housing.csv.gz", "data/satellite_validation.csv.gz", "py.typed")
    assert all((installed / "tfal" / name).exists() for name in shipped)
    modules = [{path.relative_to(root) for path in root.glob("tfal/**/*.py")} for root in (ROOT, installed)]
    assert modules[0] <= modules[1]


def test_a_run_and_a_unit_of_format_1_open_whole(tmp_path):
    formats = ROOT / "tests/formats"
    record = RunRecord.read(items.catalogue()["fig-6.5"], formats)
    assert (record.manifest["version"], len(record.table)) == (1, 402)
    assert [path.suffix for path in record.write(tmp_path, "again")] == [".csv", ".png", ".pdf"]

    unit = items.catalogue()["fig-1.1"].at("full", {}).units[0].after
    result = Store(formats).get(unit)
    assert (result.rows[-1]["epoch"], result.arrays["weight_2"].shape) == (2500, (100, 100))
