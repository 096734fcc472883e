"""Section 6.3.2 and appendix A.1: run times of the literal algorithms, with the tuned ``gpa`` as one more line."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

import tfal
from tfal.datasets.split import Array
from tfal.experiments.common.learners import APRIL, SamplerChoice
from tfal.experiments.report import section_6_3_runtimes as report
from tfal.experiments.section_6_3 import Sampling, Setup, pool_and_labelled, rows_of, sampling_of, trained_bnn
from tfal.reproduce.items import Claims, Item
from tfal.reproduce.protocol import ours, thesis
from tfal.reproduce.units import Result, Rows, Unit

LINES = (
    *(f"{name}:{size}" for name in ("batch_gpa", "fast_batch_gpa", "gpa") for size in (1, 5, 10, 25, 50)),
    "fast_gpa:1",
    "gaussian_process:1",
    "gaussian_process_afresh:1",
    "rebuilding_gpa:1",
    "rebuilding_gpa:10",
)


@dataclass(frozen=True)
class FewPicks(Setup):
    """Figure 6.1. The labels and the pool are lists here, because figures 6.3 and 6.4 vary them."""

    labels: tuple[int, ...] = thesis((250,), "labelled rows")  # type: ignore[assignment]
    pool: tuple[int, ...] = ours((1000,), "unlabelled rows; the thesis does not say, and its times suggest this size")  # type: ignore[assignment]
    picks: tuple[int, ...] = thesis(tuple(range(10, 101, 10)), "the numbers of picks timed")
    samplers: tuple[str, ...] = thesis(
        ("fast_gpa:1", "batch_gpa:1", "batch_gpa:10", "gaussian_process:1", "gpa:1"),
        "sampler:batch size; gpa is our addition",
        choices=LINES,
    )


@dataclass(frozen=True)
class SlowBaselines(FewPicks):
    """Figure 6.1, with baselines that reuse nothing from one pick to the next."""

    seeds: int = ours(5)
    samplers: tuple[str, ...] = ours(
        ("fast_gpa:1", "batch_gpa:1", "rebuilding_gpa:1", "gaussian_process:1", "gaussian_process_afresh:1"),
        "sampler:batch size; rebuilding_gpa works as the author's code does",
    )


@dataclass(frozen=True)
class ManyPicks(FewPicks):
    """Figure 6.2, and figure A.1 on Airline."""

    labels: tuple[int, ...] = thesis((1000,))
    epochs: int = thesis(2000)
    picks: tuple[int, ...] = thesis(tuple(range(50, 501, 50)))
    samplers: tuple[str, ...] = thesis(("fast_gpa:1", "batch_gpa:10", "batch_gpa:25", "fast_batch_gpa:25", "gpa:1"))


@dataclass(frozen=True)
class PoolSizes(FewPicks):
    """Figure 6.3, and figure A.2 on Airline."""

    labels: tuple[int, ...] = thesis((1000,))
    pool: tuple[int, ...] = ours((500, 1000, 2000, 4000), "the pool sizes timed")
    picks: tuple[int, ...] = thesis((250,), "the number of picks")
    samplers: tuple[str, ...] = thesis(("batch_gpa:25", "fast_batch_gpa:25", "gpa:1"))


@dataclass(frozen=True)
class LabelledSizes(PoolSizes):
    """Figure 6.4, and figure A.3 on Airline."""

    labels: tuple[int, ...] = ours((250, 500, 1000, 2000), "the numbers of labelled rows timed")
    pool: tuple[int, ...] = thesis((2500,), "unlabelled rows")


def rebuilding_gpa(
    draw: Callable[[int], Array],
    rows: Rows,
    n: int,
    *,
    batch_size: int,
    noise_variance: float,
    progress: Callable[[int], None] | None = None,
) -> list[int]:
    """Algorithm 3 as the author's code has it: new draws and the pool's whole posterior covariance for each batch.

    ``draw`` takes a seed, and gives joint draws on all rows.
    """
    from tfal.samplers.dense import posterior_covariance

    known, pool = np.arange(rows.labels), np.arange(rows.labels, len(rows.x))
    for done in range(0, n, batch_size):
        draws = draw(done)
        variances = np.diag(posterior_covariance(draws[:, pool], draws[:, known], noise_variance))
        best = np.argsort(-variances)[: min(batch_size, n - done)]
        known, pool = np.r_[known, pool[best]], np.delete(pool, best)
        if progress:
            progress(done + len(best))
    return (known[rows.labels :] - rows.labels).tolist()


def runtime(
    rows: Rows, seed: int, start: Result, *, gpa: Sampling, sampler: str, batch_size: int, counts: Sequence[int]
) -> Result:
    """The time for each of ``counts`` picks, after an untimed call that compiles and warms the caches.

    The literal algorithms and the Gaussian process never look ahead, so one run gives all counts. The tuned
    path does, and runs once for each.
    """
    from tfal.experiments.parts import _gaussian_process as gaussian_process

    model = gpa.model.build(seed, start)
    pool, labelled = pool_and_labelled(model, rows, gpa.n_draws, seed)

    def draw(seed: int) -> Array:
        return model.draws(rows.x, gpa.n_draws, seed=seed)

    select: Callable[..., object]
    if sampler in ("gaussian_process", "gaussian_process_afresh"):
        select = partial(gaussian_process.select, rows.x, rows.y, rows.labels, afresh=sampler != "gaussian_process")
    elif sampler == "rebuilding_gpa":
        select = partial(rebuilding_gpa, draw, rows, batch_size=batch_size, noise_variance=gpa.noise_variance)
    else:
        options = SamplerChoice.of(sampler, noise_variance=gpa.noise_variance, batch_size=batch_size).sampler_options
        select = partial(getattr(tfal.samplers, sampler), pool, labelled=labelled, **options)

    looks_ahead = sampler == "gpa"
    seconds: dict[int, float] = {}

    def record_time(done: int) -> None:
        seconds[done] = time.perf_counter() - began

    began = time.perf_counter()
    select(max(counts) if looks_ahead else min(batch_size, max(counts)))
    warm_up = time.perf_counter() - began
    for n in counts if looks_ahead else [max(counts)]:
        began = time.perf_counter()
        select(n, progress=None if looks_ahead else record_time)
        record_time(n)
    at = {"labels": rows.labels, "pool": pool.shape[1], "warm_up_seconds": warm_up}
    # A count that falls within a batch gets the time at that batch's end.
    return Result([{"picks": n, "seconds": seconds[min(k for k in seconds if k >= n)], **at} for n in counts])


def plan(p: FewPicks, seed: int) -> Iterator[Unit]:
    work = partial(runtime, gpa=sampling_of(p), counts=p.picks)
    for labels, pool, line in itertools.product(p.labels, p.pool, p.samplers):
        one = replace(p, labels=labels, pool=pool)  # type: ignore[arg-type]
        sampler, size = line.split(":")
        arm = partial(work, sampler=sampler, batch_size=int(size))
        columns = {"sampler": sampler, "batch_size": int(size)}
        cost = 0.3 if sampler == "gpa" else 3
        yield Unit("runtime", arm, rows_of(one, max(p.picks)), seed, trained_bnn(one, seed), columns, cost, alone=True)


def figure(number: str, title: str, protocol: FewPicks, x: str, claims: Claims) -> Item:
    """``x`` is the column on the horizontal axis."""
    name, title = f"fig-{number}", f"Run time {title} on {protocol.dataset.title()}"
    note = "One thread, after warm-up, with no other unit running. {spread}"
    show, deviation = partial(report.show, x=x), APRIL if protocol.dataset == "airline" else ""
    return Item(name, "6.3", title, protocol, {"seeds": 1, "epochs": 100}, plan, show, claims, note, deviation)


BY_POOL, BY_LABELS = partial(report.scaling_claims, x="pool"), partial(report.scaling_claims, x="labels")
ITEMS = [
    figure("6.1", "for up to 100 picks", FewPicks(), "picks", report.few_picks_claims),
    figure("6.2", "for up to 500 picks", ManyPicks(), "picks", report.many_picks_claims),
    figure("6.3", "by the size of the pool", PoolSizes(), "pool", BY_POOL),
    figure("6.4", "by the number of labels", LabelledSizes(), "labels", BY_LABELS),
    figure("A.1", "for up to 500 picks", ManyPicks(dataset="airline"), "picks", report.many_picks_claims),
    figure("A.2", "by the size of the pool", PoolSizes(dataset="airline"), "pool", BY_POOL),
    figure("A.3", "by the number of labels", LabelledSizes(dataset="airline"), "labels", BY_LABELS),
    replace(
        figure("6.1", "with slower baselines", SlowBaselines(), "picks", report.slow_baseline_claims),
        name="ablation-fig-6.1",
        section="ablation",
    ),
]
