"""Why figures 6.8 and 6.9 differ from the thesis: other trainings, each with its control."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from tfal.experiments import section_6_4 as figures
from tfal.experiments.common import learners
from tfal.experiments.report import section_6_4_causes as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import ours, thesis
from tfal.reproduce.units import Unit

FIRST_SEED = "the ablation was chosen in trials on the first few seeds"
RATE = "that of section 6.3, the only one that the thesis states; the control has learning_rate"


@dataclass(frozen=True)
class HousingRate(figures.Housing):
    """Figure 6.9 at the thesis's learning rate."""

    first_seed: int = ours(10, FIRST_SEED, least=0)
    samplers: tuple[str, ...] = ours(("random", "variance", "gpa"))
    changed_learning_rate: float = thesis(1e-3, RATE)


@dataclass(frozen=True)
class AirlineRate(figures.Airline):
    """Figure 6.8 at that rate, and without the weights' KL term, as in Hafner et al.'s flight experiment."""

    seeds: int = ours(10, "runs, each with its own initial labels and network")
    first_seed: int = ours(10, FIRST_SEED, least=0)
    samplers: tuple[str, ...] = ours(("random", "variance", "gpa"))
    changed_learning_rate: float = thesis(1e-3, RATE)
    changed_kl_weight: float = ours(0.0, "the control has ncp_kl_weight", least=0)


def plan_arms(p: HousingRate | AirlineRate, seed: int) -> Iterator[Unit]:
    changed = replace(p, learning_rate=p.changed_learning_rate)
    if isinstance(changed, AirlineRate):
        changed = replace(changed, ncp_kl_weight=changed.changed_kl_weight)
    for arm, protocol in (("control", p), ("changed", changed)):
        for unit in figures.plan(protocol, p.first_seed + seed):
            yield replace(unit, columns={**unit.columns, "arm": arm})


ITEMS = [
    Item(
        "ablation-airline-training",
        "ablation",
        "Figure 6.8 at the thesis's learning rate, without the KL term",
        AirlineRate(),
        figures.QUICK_FEW_LABELS,
        plan_arms,
        partial(report.show_arms, changed="Rate 0.001, no KL term"),
        report.airline_claims,
        "{spread}",
        learners.APRIL,
    ),
    Item(
        "ablation-housing-rate",
        "ablation",
        "Figure 6.9 at the thesis's learning rate",
        HousingRate(),
        figures.QUICK | {"seeds": 2},
        plan_arms,
        partial(report.show_arms, changed="Rate 0.001"),
        report.housing_claims,
        "{spread}",
    ),
]
