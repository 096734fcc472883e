"""Runs the units that are not stored yet, each once, and stores each as it finishes."""

import sys
import time
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import takewhile

from tqdm import tqdm

from tfal.reproduce.forecast import Forecast
from tfal.reproduce.pools import Pool, PoolLostError
from tfal.reproduce.store import Store
from tfal.reproduce.units import Result, Unit


def distinct(units: Iterable[Unit]) -> dict[str, Unit]:
    """The units and those they start from, by key."""
    return {each.key: each for unit in units for each in unit.lineage()}


def missing(units: Iterable[Unit], store: Store) -> dict[str, Unit]:
    """The units that must still run, by key. A run goes on from its latest stored unit, and needs no earlier one."""
    waiting: dict[str, Unit] = {}
    for unit in units:
        latest_first = reversed([*unit.lineage()])
        unstored = list(takewhile(lambda each: store.get(each) is None, latest_first))
        waiting |= {each.key: each for each in reversed(unstored)}
    return waiting


def run(waiting: dict[str, Unit], store: Store, pool: Pool) -> dict[str, str]:
    """Return the cause of each failure, by key. A failure stops only the units that start from it."""
    parents = {name: unit.after and unit.after.key for name, unit in waiting.items()}
    needed = set(parents.values())
    # Units that others start from go first, and timed units last. Within each group the longest go first.
    queue = sorted(waiting, key=lambda name: (waiting[name].alone, name not in needed, -waiting[name].cost))
    running: dict[Future[Result], str] = {}
    unfinished, failures = set(waiting), dict[str, str]()
    layout = "|{bar:30}| {n}/{total} units, {elapsed} spent{postfix}"
    interval = 0.1 if sys.stderr.isatty() else 10
    forecast, began = Forecast(), time.monotonic()
    with tqdm(total=len(waiting), bar_format=layout, mininterval=interval, miniters=0) as bar:

        def finish(name: str, failure: str | None) -> None:
            unfinished.remove(name)
            if failure:
                failures[name] = failure
                bar.write(f"Failed: {waiting[name]}: {failure}", file=sys.stderr)

        while unfinished:
            for name in [name for name in queue if parents[name] not in unfinished]:
                unit = waiting[name]
                timed = any(waiting[each].alone for each in (name, *running.values()))
                if running and (len(running) >= pool.slots or timed):
                    break
                queue.remove(name)
                if parents[name] in failures:
                    finish(name, "the unit that it starts from failed")
                    continue
                start = store.get(unit.after) if unit.after else None
                running[pool.submit(unit.function, unit.data, unit.seed, start)] = name
            done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
            # Results come before errors, so that they are stored even if the pool is lost.
            for future in sorted(done, key=lambda each: each.exception() is not None):
                name, error = running.pop(future), future.exception()
                if isinstance(error, PoolLostError):
                    raise error
                if error is None:
                    store.put(waiting[name], future.result())
                    forecast.add(waiting[name], future.result().seconds, time.monotonic() - began)
                finish(name, None if error is None else f"{type(error).__name__}: {error}".strip())
            left = forecast.words((waiting[name] for name in unfinished), time.monotonic() - began)
            bar.set_postfix_str(left, refresh=False)
            bar.update(len(waiting) - len(unfinished) - bar.n)  # Adding none keeps the clock running.
    return failures
