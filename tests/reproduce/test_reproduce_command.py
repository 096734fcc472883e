"""``tfal reproduce`` as a user runs it, on real data at a tiny size."""

import contextlib
import json
import os
import queue
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil
import pytest

from tfal._internal.files import bundled
from tfal.cli import main
from tfal.experiments.parts.balance_example import Thresholds
from tfal.reproduce import cluster, environment, items, worker

TINY = ["fig-6.9", "--seeds=2", "--set=hidden=8", "--set=epochs=60", "--set=rounds=3", "--set=pool=2000"]
UNITS = 10


def command(out, *more):
    return [sys.executable, "-m", "tfal", "reproduce", *TINY, f"--out={out}", *more]


def numbers(out):
    (path,) = Path(out).glob("fig-6.9*.csv")
    return path.read_text()


def finished(out):
    return len(list(Path(out).glob("units/[!.]*.npz")))


def wait_until(condition):
    deadline = time.monotonic() + 1800
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def local(tmp_path_factory, python):
    """A finished run's folder, and what it printed."""
    out = tmp_path_factory.mktemp("local")
    return out, python(bundled("experiments") / "section_6_4.py", *TINY, f"--out={out}", "--jobs=1")


def test_a_run_writes_its_numbers_origin_and_figures_without_noise(local):
    out, process = local
    assert sorted(path.suffix for path in out.glob("fig-6.9-changed-*")) == [".csv", ".json", ".pdf", ".png"]
    table = pd.read_csv(next(out.glob("*.csv")))
    assert sorted(table["labels"].unique()) == [500, 750, 1000, 1250]
    assert table[table["labels"] == 500].groupby(["seed", "epoch"])["rmse"].nunique().eq(1).all()
    assert table[table["epoch"] == 240]["rmse"].nunique() == 8
    manifest = json.loads(next(out.glob("*.json")).read_text())
    assert (manifest["seeds"], manifest["changes"]["epochs"], manifest["version"]) == ([0, 1], 60, 2)
    assert {"commit", "source", "versions", "processor", "onednn", "device"} <= set(manifest["environments"][0])
    assert all(word in process.stdout for word in ("published", "stored", "yours", "gets no verdict"))
    assert re.search(r"\d ± \S+ +- +GPA reaches a validation RMSE", process.stdout), "the last of three rounds counts"
    assert b"/Type3" not in next(out.glob("*.pdf")).read_bytes()
    said = [line for line in process.stderr.splitlines() if line and " spent" not in line]
    assert [line.split()[0] for line in said] == ["Starting", "Device:"]


def test_after_a_kill_two_commands_at_once_finish_with_the_same_numbers(local, tmp_path):
    first = subprocess.Popen(command(tmp_path, "--jobs=2"), stderr=subprocess.DEVNULL)
    wait_until(lambda: finished(tmp_path) >= 3)
    workers = psutil.Process(first.pid).children()
    first.kill()
    first.wait()
    assert finished(tmp_path) < UNITS
    wait_until(lambda: not any(alive(worker) for worker in workers))
    both = [subprocess.Popen(command(tmp_path, "--jobs=1"), stderr=subprocess.PIPE, text=True) for _ in range(2)]
    for process in both:
        assert f"of {UNITS} units are already" in process.communicate()[1]
        assert process.returncode == 0
    assert numbers(tmp_path) == numbers(local[0])


@pytest.mark.skipif(sys.platform == "win32", reason="sends Ctrl-C to a POSIX process group")
@pytest.mark.parametrize("delay", [0, 1])
def test_ctrl_c_while_the_workers_start_ends_them_without_a_traceback(delay, tmp_path):
    def accept_ctrl_c():  # A shell's background job ignores it, and hands that on to its children.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True, "preexec_fn": accept_ctrl_c}
    run = subprocess.Popen(command(tmp_path, "--jobs=2"), **options)

    def workers():
        return [child for child in psutil.Process(run.pid).children() if "LokyProcess" in " ".join(child.cmdline())]

    wait_until(workers)
    started = workers()
    time.sleep(delay)
    os.killpg(run.pid, signal.SIGINT)
    assert run.communicate()[1].splitlines()[1:] == ["tfal: interrupted"]
    assert run.returncode == 130
    assert not any(map(alive, started))


def test_other_source_stops_the_command_before_any_work_unless_its_units_are_reused(tmp_path, capsys, monkeypatch):
    example = replace(items.catalogue()["balance-example"], protocol=Thresholds(hypotheses=(8,)))
    monkeypatch.setitem(items.catalogue(), "balance-example", example)
    arguments = ["reproduce", "balance-example", "--scale=full", "--jobs=1", f"--out={tmp_path}"]
    assert main([*arguments, "--seeds=2"]) == 0
    assert main([*arguments, "--seeds=2"]) == 0
    said = capsys.readouterr().out
    assert re.search(r"reproduced .* reproduced +BALD needs", said)
    assert "gets no verdict" not in said

    edited = environment.source() | {"tfal/samplers": "edited"}
    monkeypatch.setattr(environment, "source", lambda: edited)
    before = finished(tmp_path)
    assert main([*arguments, "--seeds=3"]) == 2
    assert re.fullmatch(r"tfal: error: .*\(it differs in tfal/samplers\).*--out.*--reuse.*\n", capsys.readouterr().err)
    assert finished(tmp_path) == before
    assert main([*arguments, "--seeds=2", "--reuse"]) == 0


def test_redrawing_prints_the_comparison(tmp_path, capsys):
    assert main(["reproduce", "table-6.2", "--redraw", f"--out={tmp_path}"]) == 0
    assert re.search(r"0\.38 +\S+ ± \S+ +\w+ +Correlation at 500 labels, λ = 0.0001", capsys.readouterr().out)
    assert re.search(r"\| 500 \| \S+ ± \S+ \[0\.38\] ", (tmp_path / "table-6.2.md").read_text(encoding="utf-8"))


def test_a_script_that_calls_the_command_needs_no_main_guard(tmp_path, python):
    arguments = ["reproduce", "balance-example", "--set=hypotheses=4", "--jobs=1", f"--out={tmp_path}"]
    (tmp_path / "mine.py").write_text(f"from tfal.cli import main\nprint('began')\nassert main({arguments!r}) == 0\n")
    assert python(tmp_path / "mine.py").stdout.count("began") == 1


def alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_cluster_without_a_shared_disk_survives_a_killed_worker_and_names_a_lost_scheduler(local, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    common = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    elsewhere = tmp_path / "cluster"
    elsewhere.mkdir()
    commands = [["scheduler", f"--port={port}"], *[["worker", address, "--nthreads=1", "--no-nanny"]] * 2]
    servers = [subprocess.Popen([*dask, *c, *common], cwd=elsewhere, stderr=subprocess.DEVNULL) for c in commands]

    def start(out):
        return subprocess.Popen(command(tmp_path / out, f"--scheduler={address}"), stderr=subprocess.PIPE, text=True)

    try:
        with distributed.Client(address, timeout=600) as client:
            client.wait_for_workers(2, timeout=600)
            run, pids = start("out"), client.run(os.getpid)
            victim = next(name for name, pid in pids.items() if pid == servers[1].pid)
            wait_until(lambda: run.poll() is not None or (finished(tmp_path / "out") and client.processing()[victim]))
            tasks = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
            servers[1].kill()
            assert finished(tmp_path / "out") < UNITS
        assert "2 workers of a Dask cluster" in run.communicate(timeout=1800)[1]
        cut_off = start("cut")
        wait_until(lambda: cut_off.poll() is not None or finished(tmp_path / "cut"))
        servers[0].kill()
        said = cut_off.communicate(timeout=1800)[1]
    finally:
        for process in servers:
            process.kill()
            process.wait()
    assert (run.returncode, cut_off.returncode) == (0, 2)
    assert sum(key.startswith("data-") for key in tasks) == 1 < len(tasks)
    assert numbers(tmp_path / "out") == numbers(local[0])
    assert not list(elsewhere.rglob("*.npz"))
    assert "repeat the command to continue" in said
    assert "Traceback" not in said


def test_the_thread_that_waits_for_a_cluster_ends_with_the_pool():
    """A thread that outlives the pool can wait for its closed client forever, and keep the command from exiting."""
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    data = items.catalogue()["fig-6.9"].at("quick", {}).units[0].data
    threads = queue.Queue()
    with (
        distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as empty,
        contextlib.closing(cluster.ClusterPool(empty.scheduler_address, "cpu")) as pool,
    ):
        result = pool.submit(print, data, 0, None)
        result.add_done_callback(lambda _: threads.put(threading.current_thread()))
        pool._client.cancel([distributed.Future(key, pool._client) for key in list(pool._client.futures)])
        waiting = threads.get(timeout=600)
    waiting.join(timeout=60)
    assert not waiting.is_alive()
    assert isinstance(result.exception(), CancelledError)


def test_a_worker_keeps_the_files_that_it_is_sent_and_reads_no_data_set(tmp_path, monkeypatch):
    monkeypatch.setenv("TFAL_CACHE", str(tmp_path))
    monkeypatch.setattr(worker, "prepare", lambda *_, **__: None)
    monkeypatch.setattr(worker, "execute", lambda device, function, rows, seed, start: rows)
    data = items.catalogue()["fig-6.9"].at("quick", {}).units[0].data
    contents, expected = (data.whole(), {"weights/file.h5": b"weights"}), data.rows(3)
    monkeypatch.setattr(type(data), "whole", None)
    assert (cluster._execute("cpu", None, data, 3, None, contents).x == expected.x).all()
    assert (tmp_path / "weights/file.h5").read_bytes() == b"weights"


def test_a_failing_unit_is_named_and_the_rest_is_finished(tmp_path, capsys):
    """Information gain needs a noise head, which DET lacks."""
    arguments = ["fig-6.9", "fig-6.10", "--seeds=1", "--set=models=DET", "--set=epochs=21", "--set=rounds=1"]
    assert main(["reproduce", *arguments, "--set=hidden=8", "--jobs=1", f"--out={tmp_path}"]) == 1
    assert "fig-6.9 is incomplete: 1 units failed, first curve, sampler infogain" in capsys.readouterr().err
    assert [path.name[:8] for path in tmp_path.glob("*.png")] == ["fig-6.10"]
    assert finished(tmp_path) == 5


def test_asking_for_a_gpu_that_is_not_there_is_an_error(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert main(["reproduce", "fig-6.9", "--device=gpu", "--jobs=1", f"--out={tmp_path}"]) == 2
    assert "finds no GPU" in capsys.readouterr().err
