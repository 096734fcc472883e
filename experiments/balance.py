"""The BALanCe poster (Zhang, Khan, Grossman and Chen): panels (a) to (h), the repeat counts and the t-SNE picture."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from tfal import plots, rules
from tfal.cli.reproduce import script
from tfal.datasets.images import CLASSES
from tfal.reproduce import plans
from tfal.reproduce.claims import Claim, above, below, by_seed, near, where
from tfal.reproduce.items import Item, Unit
from tfal.reproduce.protocol import code, ours, poster

DATASETS = tuple(name for name in CLASSES if name != "repeated-mnist")
SAMPLERS = rules.names("classification")
RIVALS = ("random", "bald", "batchbald")
STAND_INS = {
    "emnist-part-balanced": ("EMNIST-Balanced", "a balanced part of EMNIST-ByClass's test split"),
    "emnist-part-merged": ("EMNIST-ByMerge", "EMNIST-ByClass's test split with 47 merged classes"),
    "cifar-10-part": ("CINIC-10", "a part of CIFAR-10"),
}
LOGGED = {  # Medians of the authors' six logged trials: labels to 90%, and accuracy at 100, 200 and 290 labels.
    "balance": (100, 0.907, 0.945, 0.964),
    "batchbald": (160, 0.831, 0.923, 0.949),
    "random": (170, 0.868, 0.915, 0.931),
}


@dataclass(frozen=True)
class Digits:
    """Panel (b). The other panels change some of its values."""

    seeds: int = code(6, "runs, each with its own split and networks")
    dataset: str = poster("mnist", "the data", choices=DATASETS)
    repeats: int = poster(0, "noisy copies of the pool; 0 is the plain pool", least=0)
    per_class: int = code(2, "initial labels of each class")
    per_round: int = poster(10, "the batch size B")
    rounds: int = poster(26, "rounds that make up the budget")
    pairs: int = poster(100, "pairs of draws K")
    samplers: tuple[str, ...] = code((*RIVALS, "balance"), "compared", choices=SAMPLERS)
    labellings: int = code(10_000, "BatchBALD enumerates up to this many, and then samples as many")
    pool: int = code(40_000, "unlabelled images before any repeats, or all that there are")
    validation: int = code(10_000, "images that stop the training and anneal the threshold")
    reference: int = code(10_000, "unlabelled images on which two networks are compared")
    test: int = ours(120_000, "test images, or all that there are; the authors take all")
    test_draws: int = code(100, "draws averaged in the test; 0 turns dropout off", least=0)
    backbone: str = code("own", "convolutions as below, or VGG-16", choices=("own", "vgg16", "vgg16-random"))
    channels: tuple[int, ...] = code((32, 64), "of each convolution")
    kernels: tuple[int, ...] = code((5, 5), "their sizes")
    pooled: tuple[int, ...] = code((1, 1), "whether max-pooling follows them", choices=(0, 1), least=0)
    dense: int = code(128, "the dense layer's width")
    dropout_rate: float = code(0.5, "after each layer")
    learning_rate: float = code(1e-3, "of Adam")
    minibatch: int = code(64, "images in a training step")
    examples: int = code(4096, "images in an epoch")
    patience: int = code(4, "epochs without a gain in validation accuracy that end a training")
    epochs: int = ours(50, "the most epochs in a training")
    checkpoint: int = ours(10, "rounds between checkpoints")


def variant(protocol: Any, **values: Any) -> Any:
    """The protocol with other values, each from the same source as the one it replaces."""
    return plans.overridden(protocol, **{k: plans.like(protocol, k, value) for k, value in values.items()})


Fashion = variant(
    Digits(),
    dataset="fashion-mnist",
    rounds=35,
    channels=(32, 64, 128),
    kernels=(3, 3, 3),
    pooled=(1, 0, 1),
    dense=512,
    examples=20_224,
)
Letters = plans.overridden(
    variant(Fashion, per_round=5, rounds=120, pairs=10, test_draws=10),
    pool=ours(400_000, "unlabelled images, or all that there are; the authors take all"),
    per_class=ours(1, "initial labels of each class; the authors' scripts seem to have none"),
)
Balanced = variant(Letters, dataset="emnist-balanced", validation=18_800, reference=18_800)
Merged = variant(Letters, dataset="emnist-bymerge", validation=180_000, reference=180_000)
Objects = variant(
    plans.overridden(Digits(), examples=ours(4096, "images in an epoch, as for MNIST")),
    **{"dataset": "cinic-10", "per_class": 20, "rounds": 140, "pairs": 50, "test_draws": 50, "pool": 120_000},
    **{"validation": 20_000, "reference": 40_000, "backbone": "vgg16", "dense": 512},
    **{"learning_rate": 1e-4, "minibatch": 128},
)
LargeBatch = plans.overridden(
    Digits(),
    repeats=ours(3, "noisy copies of the pool; 0 is the plain pool", least=0),
    per_round=ours(200, "the batch size B"),
    rounds=ours(4, "active learning rounds"),
    samplers=ours(("random", "power_bald", "power_balance", "balance"), "compared", choices=SAMPLERS),
)
Map = plans.overridden(
    Digits(), seeds=ours(3, "trained networks"), per_class=ours(10, "labels a class"), networks=ours(500, "draws")
)


def first_network(p: Digits, seed: int) -> Unit:
    if not len(p.channels) == len(p.kernels) == len(p.pooled):
        raise ValueError("channels, kernels and pooled must have one value for each convolution")
    classes = CLASSES[p.dataset]
    data = plans.data(p.dataset, p.per_class * classes, pool=p.pool, validation=p.validation)
    blocks = list(zip(p.channels, p.kernels, p.pooled, strict=True)) if p.backbone == "own" else p.backbone
    model = {"classes": classes, "blocks": blocks, "dense": p.dense, "rate": p.dropout_rate}
    values = {
        "data": data | {"repeats": p.repeats, "reference": p.reference, "test": p.test},
        "model": {"name": "ImageClassifier", "learning_rate": p.learning_rate, **model},
        "fit": {"epochs": p.epochs, "batch_size": p.minibatch, "examples": p.examples, "patience": p.patience},
        "test_draws": p.test_draws,
        "batches": [],
    }
    return Unit("image-stage", values, seed, cost=5)


def plan(p: Digits, seed: int) -> Iterator[Unit]:
    start = first_network(p, seed)
    for sampler in p.samplers:
        unit, columns = start, {"sampler": sampler, "dataset": p.dataset}
        chosen = plans.sampler(sampler, n_draws=2 * p.pairs, labellings=p.labellings)
        for done in range(0, p.rounds, p.checkpoint):
            batches = [p.per_round] * min(p.checkpoint, p.rounds - done)
            data = start.values["data"] | {"picks": done * p.per_round + sum(batches)}
            values = {**start.values, **chosen, "data": data, "batches": batches}
            unit = Unit("image-stage", values, seed, unit, columns, cost=len(batches) * (5 + 4 * (sampler != "random")))
        yield unit


def plan_map(p: Any, seed: int) -> Iterator[Unit]:
    start = first_network(p, seed)
    yield Unit("network-map", {**start.values, "networks": p.networks}, seed, start, cost=30)


def show(table: Any, metric: str) -> Any:
    sheet, (ax,) = plots.figure()
    plots.curves(ax, table, "labels", metric)
    ax.set(xlabel="Labels, with the initial ones", ylabel="Test accuracy" if metric == "accuracy" else "Macro F1")
    if (dataset := table["dataset"].iloc[0]) in STAND_INS:
        ax.set_title("Not {}, but {}".format(*STAND_INS[dataset]), fontsize=10, fontweight="bold")
    return sheet


def show_map(table: Any) -> Any:
    sheet, (ax,) = plots.figure(panel=(6.4, 5.0))
    rows = where(table, seed=table["seed"].min())
    sheet.colorbar(ax.scatter(rows["first"], rows["second"], 16, rows["accuracy"]), label="Test accuracy")
    ax.set(xlabel="First t-SNE coordinate (no unit)", ylabel="Second t-SNE coordinate (no unit)")
    return sheet


def leads(table: Any, metric: str = "accuracy") -> Iterator[Claim]:
    """The poster's text gives no numbers; what it implies is that BALanCe leads."""
    later, place = table[table["labels"] > table["labels"].min()], ""
    if (dataset := table["dataset"].iloc[0]) in STAND_INS:
        published, used = STAND_INS[dataset]
        yield above(f"BALanCe leads on {published} itself", [], published="implied")
        place = f"On {used}: "
    for rival in [name for name in table["sampler"].unique() if name != "balance"]:
        lead = by_seed(later, metric, sampler="balance") - by_seed(later, metric, sampler=rival)
        yield above(f"{place}BALanCe leads {rival} (difference in mean {metric} over the run)", lead, 0, "implied")


def labels_to_90(table: Any, sampler: str) -> Any:
    """For each seed; a run that never gets there counts as its last round."""

    def needed(run: Any) -> float:
        return min([*run["labels"][run["accuracy"] >= 0.9], run["labels"].max()])

    return where(table, sampler=sampler).groupby("seed")[["labels", "accuracy"]].apply(needed).to_numpy().ravel()


def repeated_claims(table: Any) -> Iterator[Claim]:
    yield from leads(table)
    for sampler, (labels, *accuracies) in LOGGED.items():
        yield near(
            f"{sampler}: labels to 90% accuracy, or all if it never gets there",
            labels,
            labels_to_90(table, sampler),
            labels / 4,
        )
        for count, accuracy in zip((100, 200, 290), accuracies, strict=True):
            found = by_seed(table, "accuracy", sampler=sampler, labels=count)
            yield near(f"{sampler}: accuracy at {count} labels", accuracy, found, 0.02)
    if {"balance", "batchbald"} <= set(table["sampler"]):
        saved = labels_to_90(table, "batchbald") - labels_to_90(table, "balance")
        yield above("BALanCe needs fewer labels to 90% than an unbiased BatchBALD (difference)", saved, 0, "60")


def large_batch_claims(table: Any) -> Iterator[Claim]:
    later = table[table["labels"] > table["labels"].min()]
    for rival in ("random", "power_balance"):
        gap = by_seed(later, "accuracy", sampler=rival) - by_seed(later, "accuracy", sampler="balance")
        yield below(f"Target: the exact batch beats {rival} (its mean accuracy less BALanCe's)", gap, 0, "none")


def map_claims(table: Any) -> Iterator[Claim]:
    alike = [rows["accuracy"].corr(rows["neighbour_accuracy"]) for _, rows in table.groupby("seed")]
    yield above("Networks that agree are alike in accuracy (correlation with the nearest one)", alike, 0, "implied")


DESKTOP = {
    **{"seeds": 3, "pairs": 25, "labellings": 1000, "pool": 6000, "validation": 1000, "reference": 1000},
    **{"test": 10_000, "test_draws": 0, "channels": (16, 32), "examples": 2048, "epochs": 12, "learning_rate": 2e-3},
}
REPEATED = DESKTOP | {"pairs": 50, "pool": 3000}
FASHION = DESKTOP | {"kernels": (5, 5), "pooled": (1, 1), "dense": 128}
LETTERS = FASHION | {"pairs": 10, "rounds": 40}
QUICK = {"seeds": 1, "rounds": 5, "pairs": 10, "pool": 1500, "validation": 500, "reference": 500, "epochs": 5}
CURVES = "B = {per_round}, K = {pairs}, a pool of up to {pool} distinct images. {spread}"
STAND_IN = "Below full scale this runs on {1}, not on {0}."
NO_BATCH_NORM = " At full scale the network is Keras's VGG-16, which lacks the authors' batch normalisation."


def panel(
    name: str,
    title: str,
    protocol: Any,
    desktop: dict[str, Any],
    metric: str = "accuracy",
    claims: Callable[[Any], Iterator[Claim]] | None = None,
) -> Item:
    stand_in = STAND_INS.get(desktop.get("dataset", ""))
    return Item(
        f"balance-{name}",
        "balance",
        title,
        protocol,
        QUICK,
        plan,
        functools.partial(show, metric=metric),
        claims or functools.partial(leads, metric=metric),
        CURVES + " F1 is macro-averaged over the classes." * (metric == "f1"),
        (STAND_IN.format(*stand_in) if stand_in else "") + NO_BATCH_NORM * (protocol.backbone == "vgg16"),
        desktop,
    )


def repeated(name: str, title: str, repeats: int, **options: Any) -> Item:
    protocol = plans.overridden(variant(Digits(), repeats=repeats), rounds=code(27, "as in the authors' logs"))
    return panel(name, title, protocol, REPEATED, **options)


Sequential = variant(Digits(), per_round=1, rounds=260, samplers=("random", "bald", "balance"))
MERGED = LETTERS | {"dataset": "emnist-part-merged"}
ITEMS = [
    panel("a", "MNIST, one label at a time", Sequential, DESKTOP | {"rounds": 80, "pool": 3000}),
    panel("b", "MNIST, in batches", Digits(), DESKTOP),
    repeated("c", "Repeated-MNIST", 3, claims=repeated_claims),
    panel("d", "Fashion-MNIST", Fashion, FASHION),
    panel("e", "F1 on balanced letters and digits", Balanced, LETTERS | {"dataset": "emnist-part-balanced"}, "f1"),
    panel(
        "f", "Photographs of objects", Objects, FASHION | {"dataset": "cifar-10-part", "backbone": "own", "rounds": 20}
    ),
    panel("g", "Accuracy on imbalanced letters and digits", Merged, MERGED),
    panel("h", "F1 on imbalanced letters and digits", Merged, MERGED, "f1"),
    *(repeated(f"repeat-{n}", f"MNIST with {n} noisy {'copies' if n > 1 else 'copy'}", n) for n in (1, 2, 3)),
    panel("large-batch", "Exact and power-sampled large batches", LargeBatch, DESKTOP, claims=large_batch_claims),
    Item(
        "balance-tsne",
        "balance",
        "Networks sampled from one dropout posterior on MNIST",
        Map,
        QUICK | {"networks": 100},
        plan_map,
        show_map,
        map_claims,
        "{networks} draws of the first seed's network, with {per_class} labels a class, placed by their disagreement.",
        desktop=DESKTOP | {"test": 2000},
    ),
]

if __name__ == "__main__":
    raise SystemExit(script("balance"))
