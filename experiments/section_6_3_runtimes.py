"""Section 6.3.2 and appendix A.1: run times of the literal algorithms, with the tuned ``gpa`` as one more line."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tfal import plots
from tfal.cli.reproduce import script
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, above, between, by_seed, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import ours, thesis

LINES = (
    *(f"{name}:{size}" for name in ("batch_gpa", "fast_batch_gpa", "gpa") for size in (1, 5, 10, 25, 50)),
    "fast_gpa:1",
    "gaussian_process:1",
)


def lines(*names: str) -> Any:
    return thesis(names, "sampler:batch size; gpa is our addition", choices=LINES)


@dataclass(frozen=True)
class FewPicks(plans.Setup):
    """Figure 6.1."""

    labels: Any = thesis((250,), "labelled rows", least=2)
    pool: Any = ours((1000,), "unlabelled rows; the thesis does not say, and its times suggest this size")
    picks: tuple[int, ...] = thesis(tuple(range(10, 101, 10)), "the numbers of picks timed")
    samplers: tuple[str, ...] = lines("fast_gpa:1", "batch_gpa:1", "batch_gpa:10", "gaussian_process:1", "gpa:1")


@dataclass(frozen=True)
class ManyPicks(FewPicks):
    """Figure 6.2."""

    labels: Any = thesis((1000,), "labelled rows", least=2)
    epochs: int = thesis(2000, "epochs of training")
    picks: tuple[int, ...] = thesis(tuple(range(50, 501, 50)), "the numbers of picks timed")
    samplers: tuple[str, ...] = lines("fast_gpa:1", "batch_gpa:10", "batch_gpa:25", "fast_batch_gpa:25", "gpa:1")


@dataclass(frozen=True)
class PoolSizes(FewPicks):
    """Figure 6.3."""

    labels: Any = thesis((1000,), "labelled rows", least=2)
    pool: Any = ours((500, 1000, 2000, 4000), "the pool sizes timed")
    picks: tuple[int, ...] = thesis((250,), "the number of picks")
    samplers: tuple[str, ...] = lines("batch_gpa:25", "fast_batch_gpa:25", "gpa:1")


@dataclass(frozen=True)
class LabelledSizes(PoolSizes):
    """Figure 6.4."""

    labels: Any = ours((250, 500, 1000, 2000), "the numbers of labelled rows timed", least=2)
    pool: Any = thesis((2500,), "unlabelled rows")


def plan(p: FewPicks, seed: int) -> Iterator[Unit]:
    for labels in p.labels:
        start = plans.network(replace(p, labels=labels), seed)
        for pool in p.pool:
            for name, size in (line.split(":") for line in p.samplers):
                values: dict[str, Any] = {"sampler": name, "batch_size": int(size)}
                yield plans.after(
                    start,
                    "runtime",
                    values,
                    pool=pool,
                    picks=max(p.picks),
                    cost=0.3 if name == "gpa" else 3,
                    alone=True,
                    counts=p.picks,
                    n_draws=p.n_draws,
                    noise_variance=p.noise_variance,
                    **values,
                )


def show(table: Any, x: str) -> Any:
    sheet, (ax,) = plots.figure(panel=(9.5, 4.4))
    for other in {"picks", "pool", "labels"} - {x}:
        table = table[table[other] == table[other].max()]
    plots.curves(ax, table, x, "seconds", variants={"batch_size": "batch {}"})
    name = {"picks": "Picks requested", "pool": "Pool size (rows)", "labels": "Labelled rows"}[x]
    ax.set(xlabel=name, ylabel="Time from draws to picks (s)", yscale="log")
    ax.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return sheet


def seconds(table: Any, line: str, **at: Any) -> Any:
    name, size = line.split(":")
    return by_seed(table, "seconds", sampler=name, batch_size=int(size), **at)


def few_picks_claims(table: Any) -> Iterator[Claim]:
    time = partial(seconds, table, picks=100)
    fast = time("fast_gpa:1")
    yield between(
        "Fast GPA's time for 100 picks (s), within a factor of 3 on other hardware", "0.7", fast, 0.7 / 3, 2.1
    )
    yield above("Batch GPA with batch 1 over Fast GPA (time ratio)", time("batch_gpa:1") / fast, 25, "more than 25")
    yield above(
        "The Gaussian process over Fast GPA (time ratio)",
        time("gaussian_process:1") / fast,
        25,
        "more than 25",
    )
    yield above("Batch GPA with batch 10 is slower than Fast GPA (time ratio)", time("batch_gpa:10") / fast, 1)


def many_picks_claims(table: Any) -> Iterator[Claim]:
    time = partial(seconds, table, picks=500)
    ratio = time("batch_gpa:10") / time("fast_gpa:1")
    yield between("Batch GPA with batch 10 takes about as long as Fast GPA (ratio)", "similar", ratio, 0.5, 2)
    ratio = time("batch_gpa:10") / time("batch_gpa:25")
    yield between("The batch size shows directly in the time (batch 10 over batch 25)", "2.5", ratio, 1.875, 3.125)
    for line in ("fast_gpa:1", "batch_gpa:10"):
        yield above(
            f"Fast Batch GPA beats {line} by a large margin (ratio)",
            time(line) / time("fast_batch_gpa:25"),
            3,
        )
    for line in ("fast_gpa:1", "batch_gpa:10", "batch_gpa:25", "fast_batch_gpa:25"):
        ratio = time(line) / seconds(table, line, picks=250)
        yield between(f"The time of {line} is linear in the picks (500 over 250)", "2", ratio, 1.5, 2.5)


def scaling_claims(table: Any, x: str) -> Iterator[Claim]:
    size = table[x].max()
    growth = {}
    for line in ("batch_gpa:25", "fast_batch_gpa:25"):
        growth[line] = seconds(table, line, **{x: size}) / seconds(table, line, **{x: size / 2})
        yield above(f"The time of {line} grows worse than linearly (factor at the last doubling)", growth[line], 2)
    last = where(table, **{x: size})
    yield above(
        "Fast Batch GPA is the faster at the largest size (ratio)",
        seconds(last, "batch_gpa:25") / seconds(last, "fast_batch_gpa:25"),
        1,
    )
    if x == "labels":
        yield above(
            "The fast update flattens the curve (difference of those factors)",
            growth["batch_gpa:25"] - growth["fast_batch_gpa:25"],
        )


def on_airline(item: Item, name: str) -> Item:
    dataset = thesis("airline", "the data", choices=("housing", "airline"))
    protocol = plans.overridden(item.protocol, dataset=dataset)
    title = item.title.replace("Housing", "Airline")
    return replace(item, name=name, title=title, protocol=protocol, deviation=plans.APRIL)


NOTE = "One thread, after warm-up, with no other unit running. {spread}"
QUICK = {"seeds": 1, "epochs": 100}

HOUSING = [
    Item(
        "fig-6.1",
        "6.3",
        "Run time for up to 100 picks on Housing",
        FewPicks(),
        QUICK,
        plan,
        partial(show, x="picks"),
        few_picks_claims,
        NOTE,
    ),
    Item(
        "fig-6.2",
        "6.3",
        "Run time for up to 500 picks on Housing",
        ManyPicks(),
        QUICK,
        plan,
        partial(show, x="picks"),
        many_picks_claims,
        NOTE,
    ),
    Item(
        "fig-6.3",
        "6.3",
        "Run time by the size of the pool on Housing",
        PoolSizes(),
        QUICK,
        plan,
        partial(show, x="pool"),
        partial(scaling_claims, x="pool"),
        NOTE,
    ),
    Item(
        "fig-6.4",
        "6.3",
        "Run time by the number of labels on Housing",
        LabelledSizes(),
        QUICK,
        plan,
        partial(show, x="labels"),
        partial(scaling_claims, x="labels"),
        NOTE,
    ),
]
ITEMS = [*HOUSING, *(on_airline(item, f"fig-A.{i}") for i, item in enumerate(HOUSING[1:], 1))]

if __name__ == "__main__":
    raise SystemExit(script(ITEMS))
