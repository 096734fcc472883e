import dataclasses
import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from tfal import defaults
from tfal._internal.files import bundled
from tfal.cli import main
from tfal.experiments.common.learners import TableRows
from tfal.reproduce import claims, items, protocol, scheduling, worker
from tfal.reproduce.forecast import Forecast
from tfal.reproduce.pools import LocalPool
from tfal.reproduce.store import Store
from tfal.reproduce.units import Problem, Result, Unit, digest

CATALOGUE = items.catalogue()


def keys(name, **settings):
    return set(scheduling.distinct(CATALOGUE[name].at("full", settings).units))


def test_figure_6_9_is_the_thesis_protocol():
    run = CATALOGUE["fig-6.9"].at("full", {})
    assert [(u.values["sampler"], u.seed) for u in run.units[-4:]] == [
        (s, 4) for s in ("random", "variance", "infogain", "gpa")
    ]
    values = run.units[-1].values
    assert (values["data"]["labels"], values["batches"], values["fit"]) == (
        500,
        [250] * 10,
        {"epochs": 1000, "batch_size": 16},
    )
    assert (values["model"]["hidden"], values["model"]["learning_rate"]) == ([100, 100], 1e-4)


UNUSED_BY_THE_BNN = {"dropout_rate", "ncp_input_std", "ncp_weight", "ncp_kl_weight", "validation_month"}


@pytest.mark.parametrize("field", dataclasses.fields(CATALOGUE["fig-6.9"].protocol), ids=lambda field: field.name)
def test_a_changed_value_changes_the_units_it_bears_on(field):
    first = field.default[0] if isinstance(field.default, tuple) else field.default
    others = [
        choice for choice in protocol.about(CATALOGUE["fig-6.9"].protocol, field.name).choices if choice != first
    ] or [first + 1]
    run = CATALOGUE["fig-6.9"].at("full", {field.name: str(others[0])})

    def described(units):
        return {digest([unit.values, unit.seed]) for unit in units}

    same = described(run.units) == described(CATALOGUE["fig-6.9"].at("full", {}).units)
    assert same == (field.name in UNUSED_BY_THE_BNN)
    assert list(run.changes) == [field.name]


def test_items_share_equal_work_and_nothing_else():
    assert len(keys("fig-6.10") - keys("fig-6.9")) == 5 + 15 * 4  # Five seeds share all but the fine-tuning.
    assert {name for name in keys("ablation-table-6.4") if name.startswith("network")} <= keys("fig-6.2")
    assert not keys("fig-6.9") & keys("fig-6.9", epochs="999")
    assert not CATALOGUE["fig-6.9"].at("full", {"epochs": "1000"}).changes


def test_other_data_under_the_same_name_has_another_key(monkeypatch):
    before = keys("fig-6.9")
    monkeypatch.setattr(Problem, "fingerprint", lambda data: "other")
    assert not keys("fig-6.9") & before


def test_two_readings_of_one_source_have_their_own_fingerprints():
    """Otherwise a unit's key would depend on which other items the command makes."""

    class Zeros(Problem):
        def whole(self):
            return [np.zeros(3)]

    class Ones(Problem):
        def whole(self):
            return [np.ones(3)]

    assert Zeros("one table").fingerprint() != Ones("one table").fingerprint()


def test_labelled_rows_and_pool_are_disjoint_and_independent_of_each_others_size():
    small, whole = (TableRows("housing", 500, pool=size).rows(1).x for size in (100, 10**6))
    np.testing.assert_array_equal(small, whole[:600])
    assert len(np.unique(whole, axis=0)) == 14_448


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_value_can_be_set_to_what_show_protocol_prints(name):
    run = CATALOGUE[name].at("quick", {})
    shown = protocol.describe(run.protocol, run.item.protocol)
    assert not CATALOGUE[name].at("quick", {row[0]: row[1] for row in shown}).changes


def test_show_protocol_marks_only_what_differs_from_the_items_own_full_protocol():
    run = CATALOGUE["search-barrel"].at("quick", {})
    origins = {name: origin for name, _, origin, _ in protocol.describe(run.protocol, run.item.protocol)}
    assert origins == {"seeds": "changed from 20 (ours)", "dataset": "ours", "batch": "ours", "rounds": "ours"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name an item"),
        (["fig-6.99"], "did you mean fig-6.9"),
        (["fig-6.9", "--set=epoch=3"], "did you mean epochs"),
        (["fig-6.9", "--set=epochs"], "KEY=VALUE"),
        (["fig-6.9", "--set=epochs=1.5"], "whole number"),
        (["fig-6.9", "--set=noise_variance=0"], "must be positive"),
        (["fig-6.9", "--set=learning_rate=nan"], "must be positive"),
        (["fig-6.9", "--set=samplers=gpa,gap"], "not 'gap'"),
        (["fig-6.9", "--set=samplers=gpa,random,gpa"], "gpa twice"),
        (["fig-6.9", "--set=samplers=random,absent.py:far"], "there is no file"),
        (["balance-example", "--set=samplers=absent.py:far"], "not 'absent.py:far'"),
        (["fig-6.9", "--set=pool=100"], "2500 rows from a pool of 100"),
        (["fig-6.9", "--set=labels=14000"], "14448 training rows"),
        (["fig-6.9", "--seeds=2", "--set=seeds=3"], "twice"),
        (["fig-6.9", "--redraw", "--scale=full"], "stored results"),
        (["fig-6.9", "--redraw", "--seeds=2"], "stored results"),
        (["fig-6.9", f"--out={bundled('results')}"], "choose another"),
    ],
)
def test_argument_errors(arguments, cause, capsys):
    assert main(["reproduce", *arguments]) == 2
    assert cause in capsys.readouterr().err


NO_ITEMS = {"balance-a-other-rounding", "authors-code"}
LIGHT = """
import sys
from tfal.cli import main
main(["reproduce", "--list"]), main(["reproduce", "all", "--show-protocol"]), main(["reproduce", "fig-0"])
assert not {"pandas", "matplotlib", "sklearn", "scipy", "tensorflow"} & set(sys.modules)
from tfal import plots
save = plots.save  # The PDFs would double the time, and test_every_item.py writes each item's.
plots.save = lambda sheet, path, **texts: path.suffix == ".pdf" or save(sheet, path, **texts)
assert main(["reproduce", "all", "--redraw"]) == 0
assert "tensorflow" not in sys.modules
"""


def test_listing_imports_nothing_heavy_and_redrawing_no_tensorflow(python, tmp_path):
    process = python("-c", LIGHT, cwd=tmp_path)
    assert "stored results that ship with tfal" in process.stderr
    assert "author's code" in process.stdout
    stored = {path.stem for path in bundled("results").glob("*.json")} - NO_ITEMS
    assert {path.stem for path in (tmp_path / "out/stored").glob("*.csv")} == stored


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([0.60, 0.61, 0.59], "reproduced"),
        ([0.70, 0.71, 0.69], "differs"),
        ([0.50, 0.70, 0.60], "inconclusive"),
        ([0.64, 0.65, 0.62], "inconclusive"),
        ([0.61], "reproduced"),
        ([0.60, math.nan], "inconclusive"),
        ([], "not run"),
    ],
)
def test_verdicts(values, verdict):
    assert claims.near("a claim", 0.6, values, 0.03).verdict == verdict


def unit(seed, **options):
    return Unit("network", partial(print), TableRows("toy", 5), seed, **options)


def test_a_damaged_unit_counts_as_missing(tmp_path):
    store = Store(tmp_path)
    store.put(unit(0), Result([{"rmse": 0.5}], {"weight": np.ones(3)}))
    assert store.get(unit(0)).rows == [{"rmse": 0.5}]
    path = tmp_path / f"{unit(0).key}.npz"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.warns(UserWarning, match="is damaged"):
        assert store.get(unit(0)) is None


def test_a_run_goes_on_from_its_latest_checkpoint_alone(tmp_path):
    chain = [unit(1)]
    for _ in range(3):
        chain.append(unit(1, after=chain[-1]))
    store = Store(tmp_path)
    assert list(scheduling.missing(chain[-1:], store).values()) == chain
    store.put(chain[1], Result([]))
    assert list(scheduling.missing(chain[-1:], store).values()) == chain[2:]


def test_the_time_left_comes_from_units_of_the_same_kind_and_counts_down():
    """The first networks of a quick run take far longer than their guess, since they compile."""
    networks = [unit(seed, cost=0.3) for seed in range(3)]
    curves = [unit(seed, cost=8, after=networks[0]) for seed in range(9)]
    forecast = Forecast()
    for each in networks:
        forecast.add(each, 4, elapsed=6)
    assert forecast.words(curves, 6) == ""
    for each in curves[:3]:
        forecast.add(each, 16, elapsed=30)
    assert [forecast.words(curves[3:], now) for now in (30, 40, 100)] == ["about 48 s left", "about 38 s left", ""]
    assert forecast.words([*curves[3:], dataclasses.replace(curves[0], work="other")], 30) == "at least 48 s left"


def test_every_data_set_can_be_cut_on_a_worker_without_files():
    kinds = {type(unit.data) for item in CATALOGUE.values() for unit in item.plan(item.protocol, 0)}
    assert all(kind.rows is Problem.rows for kind in kinds)


def test_a_derived_protocol_keeps_the_meaning_and_limits_of_a_field_that_it_states_again():
    about = protocol.about(CATALOGUE["ablation-fig-6.9"].protocol, "draws")
    assert about == ("ours", "one function for all rows, or not", ("joint", "independent"), None)
    with pytest.raises(ValueError, match="labels must be at least 2"):
        CATALOGUE["fig-6.8"].at("full", {"labels": "1"})


@pytest.mark.parametrize("flag", ["--help", "--list"])
def test_a_script_describes_itself(flag, python):
    said = python(bundled("experiments") / "section_6_4.py", flag).stdout
    assert [name for name in CATALOGUE if f"{name} " in said] == ["fig-6.8", "fig-6.9", "fig-6.10", "fig-6.11"]
    assert ("usage: section_6_4.py" in said and "Section 6.4: the complete" in said) == (flag == "--help")


@pytest.mark.parametrize("arguments", [["--list"], ["all", "--show-protocol"]])
def test_output_survives_a_windows_1252_pipe(arguments, python, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "with and without \\u03bb" in python("-m", "tfal", "reproduce", *arguments, encoding="cp1252").stdout


class Threads:
    """A pool that notes which seeds ran side by side. Seed 0 fails."""

    slots = 3

    def __init__(self):
        self.running, self.together, self.lock = set(), [], threading.Lock()
        self.executor = ThreadPoolExecutor(3)

    def submit(self, function, rows, seed, start):
        with self.lock:
            self.running.add(seed)
            self.together.append(set(self.running))
        return self.executor.submit(self.work, seed)

    def work(self, seed):
        time.sleep(0.1)
        with self.lock:
            self.running.remove(seed)
        return Result([{"inverse": 1 / seed}])


def test_timed_units_run_alone_and_a_failure_stops_only_its_followers(tmp_path):
    units = [
        unit(7, alone=True),
        unit(8, alone=True, after=unit(1)),
        unit(2, after=unit(0)),
        unit(3, after=unit(1)),
    ]
    pool, store = Threads(), Store(tmp_path)
    failures = scheduling.run(scheduling.distinct(units), store, pool)
    assert sorted(failures.values()) == [
        "ZeroDivisionError: division by zero",
        "the unit that it starts from failed",
    ]
    assert [store.get(each) is not None for each in units] == [True, True, False, True]
    assert [seeds for seeds in pool.together if seeds & {7, 8}] == [{7}, {8}]


def test_each_card_gets_one_worker_that_sees_only_it(monkeypatch):
    """With a stand-in for the executors, as there is no GPU to test on."""
    from concurrent.futures import Future

    from tfal.reproduce import pools

    started = []

    class Executor:
        def __init__(self, *_, initializer, initargs):
            started.append(initargs[1].get("CUDA_VISIBLE_DEVICES"))

        def submit(self, *_):
            future = Future()
            future.set_result(worker.Devices("GPU (mock)", 2))
            return future

        def shutdown(self, **_):
            pass

    monkeypatch.setattr(pools, "ProcessPoolExecutor", Executor)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    assert LocalPool(4, "auto", 20).slots == 2
    assert started[-2:] == ["3", "5"]


def test_the_benchmark_of_samplers_has_the_default_sampler():
    assert defaults.sampler() in CATALOGUE["label-efficiency"].protocol.samplers
