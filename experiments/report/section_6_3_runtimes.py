"""Figures 6.1 to 6.4 and A.1 to A.3: their plots, and what the thesis says of them."""

from collections.abc import Iterator
from functools import partial

from tfal import plots
from tfal._internal.hints import DataFrame, Figure, Series
from tfal.reproduce.claims import Claim, above, between, by_seed, where


def show(table: DataFrame, x: str) -> Figure:
    sheet, (ax,) = plots.figure(panel=(9.5, 4.4))
    for other in {"picks", "pool", "labels"} - {x}:
        table = table[table[other] == table[other].max()]
    plots.curves(ax, table, x, "seconds", variants={"batch_size": "batch {}"})
    for line in ax.lines:
        if str(line.get_label()).startswith(f"{plots.name('gpa')},"):
            line.set_label(f"Our addition: tuned {line.get_label()}")
    name = {"picks": "Picks requested", "pool": "Pool size (rows)", "labels": "Labelled rows"}[x]
    ax.set(xlabel=name, ylabel="Time from draws to picks (s)", yscale="log")
    ax.legend(frameon=False, fontsize=9, loc="center left", bbox_to_anchor=(1, 0.5))
    return sheet


def seconds(table: DataFrame, line: str, **at: object) -> Series:
    name, size = line.split(":")
    return by_seed(table, "seconds", sampler=name, batch_size=int(size), **at)


def few_picks_claims(table: DataFrame) -> Iterator[Claim]:
    time = partial(seconds, table, picks=100)
    fast = time("fast_gpa:1")
    yield above("Batch GPA with batch 1 over Fast GPA (time ratio)", time("batch_gpa:1") / fast, 25, "more than 25")
    yield above(
        "The Gaussian process over Fast GPA (time ratio)", time("gaussian_process:1") / fast, 25, "more than 25"
    )
    yield above("Batch GPA with batch 10 is slower than Fast GPA (time ratio)", time("batch_gpa:10") / fast, 1)


def slow_baseline_claims(table: DataFrame) -> Iterator[Claim]:
    time = partial(seconds, table, picks=100)
    for line, control in (("rebuilding_gpa", "batch_gpa"), ("gaussian_process_afresh", "gaussian_process")):
        ratio = time(f"{line}:1") / time("fast_gpa:1")
        yield above(f"{plots.name(line)}, over Fast GPA (time ratio)", ratio, 25, "more than 25")
        yield above(
            f"Reusing nothing slows {control} (time ratio)", time(f"{line}:1") / time(f"{control}:1"), 1, "none"
        )


def many_picks_claims(table: DataFrame) -> Iterator[Claim]:
    time = partial(seconds, table, picks=500)
    ratio = time("batch_gpa:10") / time("fast_gpa:1")
    yield between("Batch GPA with batch 10 takes about as long as Fast GPA (ratio)", "similar", ratio, 0.5, 2)
    ratio = time("batch_gpa:10") / time("batch_gpa:25")
    yield between("The batch size shows directly in the time (batch 10 over batch 25)", "2.5", ratio, 1.875, 3.125)
    for line in ("fast_gpa:1", "batch_gpa:10"):
        yield above(f"Fast Batch GPA beats {line} by a large margin (ratio)", time(line) / time("fast_batch_gpa:25"), 3)
    for line in ("fast_gpa:1", "batch_gpa:10", "batch_gpa:25", "fast_batch_gpa:25"):
        early, middle, late = (seconds(table, line, picks=picks) for picks in (100, 300, 500))
        claim = f"The time of {line} is linear in the picks (slope from 300 to 500, over that from 100 to 300)"
        yield between(claim, "1", (late - middle) / (middle - early), 0.75, 1.25)


def scaling_claims(table: DataFrame, x: str) -> Iterator[Claim]:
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
