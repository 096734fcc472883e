"""Section 6.3.5: the diversity of the picks, on a t-SNE map of the pool (figures 6.6 and 6.7)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

import tfal
from tfal.datasets.split import Array
from tfal.experiments.common.learners import DRAWS, with_draws
from tfal.experiments.report import section_6_3_diversity as report
from tfal.experiments.section_6_3 import (
    Sampling,
    Setup,
    pool_and_labelled,
    posterior_variance,
    rows_of,
    sampling_of,
    trained_bnn,
)
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import ours, thesis
from tfal.reproduce.units import Result, Row, Rows, Unit

SAMPLERS = ("random", "variance", "gaussian_process", "gpa")


@dataclass(frozen=True)
class Pool(Setup):
    seeds: int = ours(10, "runs behind the claims; the thesis has one, and the picture shows the first")
    labels: int = thesis(500, "labelled rows")
    epochs: int = thesis(2000)
    pool: int = thesis(5000, least=31)


@dataclass(frozen=True)
class Picks(Pool):
    """Figure 6.6."""

    picks: int = thesis(50, "picks requested", least=2)
    samplers: tuple[str, ...] = thesis(SAMPLERS, "compared", choices=SAMPLERS)
    draws: tuple[str, ...] = thesis(("joint",), "one function for all rows, or not", choices=DRAWS)


@dataclass(frozen=True)
class PicksAblation(Picks):
    draws: tuple[str, ...] = ours(DRAWS)


@dataclass(frozen=True)
class Steps(Pool):
    """Figure 6.7."""

    variance_picks: int = thesis(10, "picks of the variance sampler", least=2)
    gpa_picks: int = thesis(8, "picks of GPA, one panel each", least=2)
    shown: int = thesis(500, "the best candidates shown")


def spacing(rows: Rows, picks: NDArray[np.intp]) -> Array:
    """Each pick's distance to the nearest other, with features as quantiles so that outliers do not decide."""
    from scipy.spatial.distance import pdist, squareform
    from scipy.stats import rankdata

    pool = rows.x[rows.labels :]
    distances = squareform(pdist(rankdata(pool, axis=0)[picks] / len(pool)))
    np.fill_diagonal(distances, np.inf)
    return distances.min(axis=1)


def embedding(rows: Rows, seed: int, start: None) -> Result:
    """The pool in two dimensions, by t-SNE with scikit-learn's defaults."""
    from sklearn.manifold import TSNE

    points = TSNE(random_state=seed).fit_transform(rows.x[rows.labels :]).round(2).tolist()
    return Result([{"part": "map", "row": row, "u": u, "v": v} for row, (u, v) in enumerate(points)])


def map_of_pool(p: Pool, seed: int) -> Iterator[Unit]:
    if seed == 0:
        yield Unit("map", partial(embedding), rows_of(p, picks=0), seed, cost=p.pool / 150)


def one_batch(rows: Rows, seed: int, start: Result, *, gpa: Sampling, sampler: str, draws: str) -> Result:
    """Figure 6.6: one sampler's picks, and how far apart they lie."""
    from tfal.experiments.parts import _gaussian_process as gaussian_process

    pool, labelled = pool_and_labelled(with_draws(gpa.model.build(seed, start), draws), rows, gpa.n_draws, seed)
    if sampler == "gaussian_process":
        picks = np.array(gaussian_process.select(rows.x, rows.y, rows.labels, rows.picks))
    elif sampler == "gpa":
        picks = tfal.samplers.gpa(pool, rows.picks, labelled=labelled, noise_variance=gpa.noise_variance).indices
    elif sampler == "variance":
        picks = tfal.samplers.variance(pool, rows.picks).indices
    else:
        picks = tfal.samplers.random(pool, rows.picks, seed=seed).indices
    apart = spacing(rows, picks)
    return Result(
        [{"part": "pick", "step": i, "row": row, "spacing": apart[i]} for i, row in enumerate(picks.tolist())]
    )


def plan_picks(p: Picks, seed: int) -> Iterator[Unit]:
    yield from map_of_pool(p, seed)
    work = partial(one_batch, gpa=sampling_of(p))
    for sampler in p.samplers:
        for draws in p.draws if sampler in ("gpa", "variance") else ["joint"]:
            arm, columns = partial(work, sampler=sampler, draws=draws), {"sampler": sampler, "draws": draws}
            cost = 20 if sampler == "gaussian_process" else 0.3
            yield Unit("picks", arm, rows_of(p, p.picks), seed, trained_bnn(p, seed), columns, cost)


def pick_by_pick(
    rows: Rows, seed: int, start: Result, *, gpa: Sampling, sampler: str, shown: int, compared: int, detail: bool
) -> Result:
    """Figure 6.7: the first picks and how far each stood out; with ``detail`` also the best scores before it."""
    pool, labelled = pool_and_labelled(gpa.model.build(seed, start), rows, gpa.n_draws, seed)
    if sampler == "gpa":
        picks = tfal.samplers.gpa(pool, rows.picks, labelled=labelled, noise_variance=gpa.noise_variance).indices
    else:
        picks = tfal.samplers.variance(pool, rows.picks).indices
    # Fewer points lie further apart, so both samplers are measured on the same number of picks.
    apart, table = dict(enumerate(spacing(rows, picks[:compared]))), list[Row]()
    for step, row in enumerate(picks.tolist()):
        scores, earlier = pool.var(axis=0, ddof=1), picks[:step]
        if sampler == "gpa":
            scores = posterior_variance(pool, np.hstack([labelled, pool[:, earlier]]), gpa.noise_variance)
            scores[earlier] = 0
        best = np.argsort(-scores)[:shown].tolist()
        evenness = float(np.median(scores[best]) / scores[best[0]])
        table.append({"part": "pick", "step": step, "row": row, "spacing": apart.get(step), "evenness": evenness})
        if detail and (sampler == "gpa" or step == 0):
            table += [{"part": "candidate", "step": step, "row": i, "score": scores[i]} for i in best]
    return Result(table)


def plan_steps(p: Steps, seed: int) -> Iterator[Unit]:
    yield from map_of_pool(p, seed)
    work = partial(pick_by_pick, gpa=sampling_of(p), shown=p.shown, compared=min(p.variance_picks, p.gpa_picks))
    for sampler, picks in (("variance", p.variance_picks), ("gpa", p.gpa_picks)):
        arm = partial(work, sampler=sampler, detail=seed == 0)
        yield Unit("steps", arm, rows_of(p, picks), seed, trained_bnn(p, seed), {"sampler": sampler})


QUICK = {"seeds": 2, "epochs": 300, "pool": 2000}
NOTE = (
    "The map shows the first seed. Spacing: a pick's distance to the nearest other, with each feature as a "
    "quantile. A grey line joins the values of each of {seeds} seeds."
)

ITEMS = [
    Item(
        "fig-6.6",
        "6.3",
        "Where four samplers pick in the Housing pool",
        Picks(),
        QUICK,
        plan_picks,
        report.show_picks,
        report.pick_claims,
        NOTE,
    ),
    Item(
        "fig-6.7",
        "6.3",
        "GPA's scores, pick by pick",
        Steps(),
        QUICK,
        plan_steps,
        report.show_steps,
        report.step_claims,
        "The first seed. Coloured: the {shown} best candidates. Scores are variances in standardised units.",
    ),
    Item(
        "ablation-fig-6.6",
        "ablation",
        "Figure 6.6 with joint and with independent draws",
        PicksAblation(),
        QUICK,
        plan_picks,
        report.show_picks,
        report.ablation_claims,
        NOTE,
    ),
]
