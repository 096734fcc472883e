"""Our ablations of BALanCe on Repeated-MNIST, which ask where its results depart from the authors' logs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tfal.experiments import balance
from tfal.experiments.report import balance_ablations as report
from tfal.reproduce.items import Item
from tfal.reproduce.protocol import ours
from tfal.reproduce.units import Unit

PARTS = {
    "nothing": (),
    "network": ("channels",),
    "training": ("examples", "epochs", "learning_rate", "test_draws"),
    "pairs": ("pairs",),
    "pool": ("pool",),
}
"""The parts of the authors' protocol, with the fields that each of them sets."""


@dataclass(frozen=True)
class Unreduced(balance.Repeated):
    """The first rounds of panel (c), with the authors' whole protocol."""

    seeds: int = ours(3)
    rounds: int = ours(8, "rounds, up to 100 labels")
    samplers: tuple[str, ...] = ours(("random", "balance"))
    checkpoint: int = ours(2)


@dataclass(frozen=True)
class Reductions(Unreduced):
    """Panel (c) with every part reduced, and with one part at a time restored to the authors' values.

    The validation and reference sets stay small, so that a seed has the same initial labels in all variants.
    """

    pairs: int = ours(50)
    pool: int = ours(3000)
    validation: int = ours(1000)
    reference: int = ours(1000)
    test_draws: int = ours(0)
    channels: tuple[int, ...] = ours((16, 32))
    learning_rate: float = ours(2e-3)
    examples: int = ours(2048)
    epochs: int = ours(12)
    checkpoint: int = ours(4)
    restored: tuple[str, ...] = ours(tuple(PARTS), "the part that each variant restores", choices=tuple(PARTS))


def plan_reductions(p: Reductions, seed: int) -> Iterator[Unit]:
    authors = balance.Repeated()
    for part in p.restored:
        variant = replace(p, **{field: getattr(authors, field) for field in PARTS[part]})
        for unit in balance.plan(variant, seed):
            yield replace(unit, columns={**unit.columns, "restored": part})


ITEMS = [
    Item(
        "balance-reductions",
        "balance",
        "Repeated-MNIST, with one part at a time of the authors' protocol",
        Reductions(),
        balance.QUICK | {"restored": ("nothing", "network")},
        plan_reductions,
        report.show_reductions,
        report.reduction_claims,
        "B = {per_round}. The reduced protocol has {channels} channels, up to {epochs} epochs of {examples} images, "
        "K = {pairs} and {pool} distinct images. {spread}",
    ),
    Item(
        "balance-unreduced",
        "balance",
        "Repeated-MNIST up to 100 labels, with the authors' whole protocol",
        Unreduced(),
        balance.QUICK,
        balance.plan,
        report.show_unreduced,
        report.unreduced_claims,
        f"{balance.CURVES} Diamonds: the authors' logged trials.",
        desktop=balance.REPEATED,
    ),
]
