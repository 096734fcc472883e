"""Beyond the thesis: searches for the best conditions, replayed on complete tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal.datasets import tables
from tfal.experiments.report import searches as report
from tfal.experiments.studies.default_models import SharedTable
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import Protocol, ours
from tfal.reproduce.units import Result, Row, Rows, Unit

MINIMISED = ("agnp", "perovskite", "photo_pce10", "oer_plate_3496")
OTHER_TABLES = tuple(name for name in tables.NAMES["lab"] if name not in ("direct_arylation", "crossed_barrel"))


@dataclass(frozen=True)
class Search(Protocol):
    """Direct arylation (Shields et al., 2021), from the names of base, ligand and solvent alone."""

    seeds: int = ours(50, "campaigns")
    dataset: str = ours("direct_arylation", "the table; replicates are averaged", choices=tables.NAMES["lab"])
    batch: int = ours(5, "experiments in each round")
    rounds: int = ours(8, "batches")


@dataclass(frozen=True)
class Searches(Protocol):
    """The other lab tables. Each gets the campaign of ``Search``."""

    seeds: int = ours(5, "campaigns on each table")
    datasets: tuple[str, ...] = ours(OTHER_TABLES, "the tables", choices=tables.NAMES["lab"])
    batch: int = ours(Search.batch, "experiments in each round")
    rounds: int = ours(Search.rounds, "batches")


def whole_pool(dataset: str, labels: int) -> SharedTable:
    """Every row of the table as the pool, with none held out."""
    return SharedTable(dataset, labels, pool=10**6, validation=0)


def order_of_runs(rows: Rows, seed: int, sampler: str, maximize: bool, batch: int, rounds: int) -> NDArray[Any]:
    """The rows in the order in which a campaign measures them, as in ``tfal simulate --maximize``."""
    import pandas as pd

    from tfal.campaign.replay import replay

    inputs = pd.DataFrame(rows.x)
    numbers = list(inputs.select_dtypes("number"))
    kinds = {"categorical": [name for name in inputs if name not in numbers], "task": "regression"}
    goal = {"maximize" if maximize else "minimize": "result"}
    return replay(inputs.assign(result=rows.y), ["result"], [batch] * rounds, seed, sampler=sampler, **kinds, **goal)


def progress(y: NDArray[Any], found: NDArray[Any], maximize: bool) -> Row:
    """The best value among the rows ``found``, and how many of them are among the table's best 5%."""
    top = np.argsort(-y if maximize else y, kind="stable")[: len(y) // 20]
    best = y[found].max() if maximize else y[found].min()
    return {"labels": len(found), "best": best, "top_found": int(np.isin(found, top).sum())}


def campaign(rows: Rows, seed: int, start: None, *, sampler: str, maximize: bool, batch: int, rounds: int) -> Result:
    order = order_of_runs(rows, seed, sampler, maximize, batch, rounds)
    return Result([progress(rows.y, order[:count], maximize) for count in range(batch, len(order) + 1, batch)])


def plan_search(p: Search, seed: int) -> Iterator[Unit]:
    data = whole_pool(p.dataset, p.batch * p.rounds)
    for sampler, cost in (("random", 0.01), ("expected_improvement", 0.5 * p.rounds)):
        work = partial(campaign, sampler=sampler, maximize=p.dataset not in MINIMISED, batch=p.batch, rounds=p.rounds)
        yield Unit("campaign", work, data, seed, columns={"sampler": sampler}, cost=cost)


def plan_searches(p: Searches, seed: int) -> Iterator[Unit]:
    for dataset in p.datasets:
        for unit in plan_search(Search(dataset=dataset, batch=p.batch, rounds=p.rounds), seed):
            yield replace(unit, columns={"dataset": dataset, **unit.columns})


ITEMS = [
    Item(
        "search-arylation",
        "beyond",
        "Seeking the highest yield of direct arylation",
        Search(),
        {"seeds": 5},
        plan_search,
        report.show_search,
        report.arylation_targets,
        "{spread} Batches of {batch}.",
    ),
    Item(
        "search-barrel",
        "beyond",
        "Seeking the toughest crossed barrels",
        Search(seeds=20, dataset="crossed_barrel", rounds=20),
        {"seeds": 3},
        plan_search,
        report.show_search,
        report.barrel_targets,
        "{spread} Batches of {batch}.",
    ),
    Item(
        "search-others",
        "beyond",
        "Seeking the best conditions on nine more tables",
        Searches(),
        {"seeds": 1},
        plan_searches,
        report.show_searches,
        note="After {rounds} batches of {batch}; means ± standard deviations over {seeds} campaigns.",
    ),
]
