"""What a unit records of its source, and what a run's record may say."""

import importlib.util
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import tfal
from tfal._internal import archive
from tfal.cli import main
from tfal.reproduce import environment, items, scheduling
from tfal.reproduce.records import RunRecord
from tfal.reproduce.store import Store
from tfal.reproduce.units import Result

FORMATS = Path(__file__).parents[1] / "formats"
CATALOGUE = items.catalogue()


def test_only_code_that_computes_counts_as_source(tmp_path, monkeypatch):
    in_place = environment.source()
    package, python_only = tmp_path / "tfal", shutil.ignore_patterns("__pycache__", "data", "results", "experiments")
    shutil.copytree(Path(tfal.__file__).parent, package, ignore=python_only)
    shutil.copytree(environment.bundled("experiments"), package / "experiments", ignore=python_only)
    monkeypatch.setattr(tfal, "__file__", str(package / "__init__.py"))
    monkeypatch.setattr(environment, "bundled", lambda name: package / name)

    def changed_by(*names):
        for name in names:
            with (package / name).open("a") as file:
                file.write("edited = True\n")
        return {part for part, value in environment.source().items() if value != in_place[part]}

    assert not changed_by("plots.py", "experiments/report/section_6_4.py", "cli/data.py", "samplers/.#dense.py")
    assert changed_by("samplers/dense.py", "experiments/balance.py") == {"tfal/samplers", "tfal/experiments"}


def test_numba_counts_as_source(monkeypatch):
    pytest.importorskip("numba", reason="needs the fast extra")
    assert environment.source()["numba"]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert environment.source()["numba"] is None


def test_a_unit_of_version_1_stops_the_command_and_opens_for_reuse(tmp_path, capsys):
    network = CATALOGUE["fig-1.1"].at("full", {}).units[0].after
    (tmp_path / "units").mkdir()
    shutil.copy(FORMATS / f"{network.key}.npz", tmp_path / "units")
    assert main(["reproduce", "fig-1.1", "--scale=full", f"--out={tmp_path}"]) == 2
    assert "did not record its source" in capsys.readouterr().err
    assert Store(tmp_path / "units", source=None).get(network).rows[-1]["epoch"] == 2500


def test_a_run_and_a_unit_of_version_2_open_whole():
    example = CATALOGUE["balance-example"]
    record = RunRecord.read(example, FORMATS)
    (source,) = (each["source"] for each in record.manifest["environments"])
    (unit,) = example.at("quick", {"hypotheses": "4", "samplers": "bald"}).units
    assert record.manifest["version"] == archive.read(FORMATS / f"{unit.key}.npz")[0]["version"] == 2
    assert [row["to_end"] for row in Store(FORMATS, source).get(unit).rows] == list(record.table["to_end"]) == [2] * 4


def test_a_result_from_a_worker_with_other_source_is_not_stored(tmp_path):
    unit = CATALOGUE["fig-6.9"].at("quick", {}).units[0]
    with pytest.raises(ValueError, match=r"a worker runs other source code .*differs in numba"):
        Store(tmp_path, {"numba": None}).put(unit, Result([], environment={"source": {"numba": "0.61"}}))
    assert not list(tmp_path.iterdir())


def filled(folder, run, device=lambda unit: "CPU"):
    store = Store(folder)
    for unit in scheduling.distinct(run.units).values():
        store.put(unit, Result([], seconds=2, environment={"device": device(unit)}))
    return store


def test_deleted_checkpoints_leave_the_cpu_time_unknown(tmp_path):
    run = CATALOGUE["fig-6.9"].at("quick", {"seeds": "1"})
    store = filled(tmp_path, run)
    assert RunRecord.collect(run, store).manifest["cpu_seconds"] == 10
    (tmp_path / f"{run.units[0].after.key}.npz").unlink()
    assert RunRecord.collect(run, store).manifest["cpu_seconds"] is None


def test_timings_from_two_devices_are_not_compared(tmp_path):
    run = CATALOGUE["fig-6.3"].at("quick", {"seeds": "2"})
    with pytest.raises(ValueError, match="timings from CPU and GPU"):
        RunRecord.collect(run, filled(tmp_path, run, lambda unit: "GPU" if unit.seed else "CPU"))


@pytest.mark.parametrize("seeds", [1, 2])
def test_a_single_seed_gets_no_verdict(seeds):
    stored = RunRecord.read(CATALOGUE["fig-6.9"])
    table, manifest = stored.table[stored.table["seed"] < seeds], stored.manifest | {"changes": {"seeds": seeds}}
    assert set(replace(stored, table=table, manifest=manifest).claims["verdict"] != "") == {seeds > 1}
