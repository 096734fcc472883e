"""The BALanCe poster (Zhang, Khan, Grossman and Chen): panels (a) to (h), the repeat counts and the t-SNE picture.

This script states the protocols. The functions that run them are in parts/balance_work.py.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from tfal._internal import rules
from tfal.datasets.images import CLASSES
from tfal.experiments.common.learners import ModelRecipe, SamplerChoice
from tfal.experiments.parts import balance_work as work
from tfal.experiments.report import balance as report
from tfal.reproduce.items import Claims, Item
from tfal.reproduce.protocol import OWN, Protocol, code, ours, poster
from tfal.reproduce.script import main
from tfal.reproduce.units import Unit

DATASETS = tuple(name for name in CLASSES if name != "repeated-mnist")
SAMPLERS = (*rules.names("classification"), work.MARGINAL_BATCHBALD)
RIVALS = ("random", "bald", "batchbald")


@dataclass(frozen=True)
class Digits(Protocol):
    """The authors' protocol for MNIST. Each panel changes some of its values."""

    seeds: int = code(6, "runs, each with its own split and networks")
    dataset: str = poster("mnist", "the data", choices=DATASETS)
    repeats: int = poster(0, "noisy copies of the pool; 0 is the plain pool", least=0)
    per_class: int = code(2, "initial labels of each class")
    per_round: int = poster(10, "the batch size B")
    rounds: int = poster(26, "rounds that make up the budget")
    pairs: int = poster(100, "pairs of draws K")
    samplers: tuple[str, ...] = code((*RIVALS, "balance"), "compared", choices=(*SAMPLERS, OWN))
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


@dataclass(frozen=True)
class Sequential(Digits):
    """Panel (a)."""

    per_round: int = poster(1)
    rounds: int = poster(260)
    samplers: tuple[str, ...] = code(("random", "bald", "balance"))


@dataclass(frozen=True)
class Batches(Digits):
    """Panel (b)."""

    samplers: tuple[str, ...] = ours((*RIVALS, "balance", *report.OUR_SAMPLERS), "the authors' four, and two of ours")


@dataclass(frozen=True)
class Repeated(Digits):
    """Repeated-MNIST, and the poster's comparison of repeat counts."""

    repeats: int = poster(3)
    rounds: int = code(27, "as in the authors' logs")


@dataclass(frozen=True)
class RepeatedThrice(Repeated):
    """Panel (c)."""

    samplers: tuple[str, ...] = ours(
        (*RIVALS, work.MARGINAL_BATCHBALD, "balance"), "the authors' four, with BatchBALD by both estimators"
    )


@dataclass(frozen=True)
class Fashion(Digits):
    """Panel (d)."""

    dataset: str = poster("fashion-mnist")
    rounds: int = poster(35)
    channels: tuple[int, ...] = code((32, 64, 128))
    kernels: tuple[int, ...] = code((3, 3, 3))
    pooled: tuple[int, ...] = code((1, 0, 1))
    dense: int = code(512)
    examples: int = code(20_224)


@dataclass(frozen=True)
class Balanced(Fashion):
    """Panel (e)."""

    dataset: str = poster("emnist-balanced")
    per_class: int = ours(1, "initial labels of each class; the authors' scripts seem to have none")
    per_round: int = poster(5)
    rounds: int = poster(120)
    pairs: int = poster(10)
    pool: int = ours(400_000, "unlabelled images, or all that there are; the authors take all")
    validation: int = code(18_800)
    reference: int = code(18_800)
    test_draws: int = code(10)


@dataclass(frozen=True)
class Merged(Balanced):
    """Panels (g) and (h)."""

    dataset: str = poster("emnist-bymerge")
    validation: int = code(180_000)
    reference: int = code(180_000)


@dataclass(frozen=True)
class Objects(Digits):
    """Panel (f)."""

    dataset: str = poster("cinic-10")
    per_class: int = code(20)
    rounds: int = poster(140)
    pairs: int = poster(50)
    pool: int = code(120_000)
    validation: int = code(20_000)
    reference: int = code(40_000)
    test_draws: int = code(50)
    backbone: str = code("vgg16")
    dense: int = code(512)
    learning_rate: float = code(1e-4)
    minibatch: int = code(128)
    examples: int = ours(4096, "images in an epoch, as for MNIST")


@dataclass(frozen=True)
class LargeBatch(Digits):
    """Our comparison of the exact batch with the power-sampled one."""

    repeats: int = ours(3)
    per_round: int = ours(200)
    rounds: int = ours(4, "active learning rounds")
    samplers: tuple[str, ...] = ours(("random", "power_bald", "power_balance", "balance"))


@dataclass(frozen=True)
class Map(Digits):
    """The t-SNE picture."""

    seeds: int = ours(3, "trained networks")
    per_class: int = ours(10, "labels a class")
    networks: int = ours(500, "draws")


def first_stage(p: Digits, seed: int) -> tuple[work.Stage, work.ImageRows, Unit]:
    """The training on the initial labels, its images, and its unit. All samplers start from it."""
    if not len(p.channels) == len(p.kernels) == len(p.pooled):
        raise ValueError("channels, kernels and pooled must have one value for each convolution")
    classes, sizes = CLASSES[p.dataset], {"validation": p.validation, "reference": p.reference, "test": p.test}
    rows = work.PretrainedImageRows if p.backbone == "vgg16" else work.ImageRows
    data = rows(p.dataset, p.per_class * classes, p.pool, repeats=p.repeats, **sizes)
    blocks = list(zip(p.channels, p.kernels, p.pooled, strict=True)) if p.backbone == "own" else p.backbone
    model = ModelRecipe(
        "ImageClassifier",
        classes=classes,
        blocks=blocks,
        dense=p.dense,
        rate=p.dropout_rate,
        learning_rate=p.learning_rate,
    )
    stage = work.Stage(model, work.EarlyStopping(p.epochs, p.minibatch, p.examples, p.patience), p.test_draws)
    return stage, data, Unit("image-stage", partial(work.image_rounds, stage=stage), data, seed, cost=5)


def _choice(p: Digits, sampler: str) -> SamplerChoice:
    options = {"n_draws": 2 * p.pairs, "labellings": p.labellings}
    if sampler == work.MARGINAL_BATCHBALD:
        return SamplerChoice(sampler, options)
    return SamplerChoice.of(sampler, **options)


def plan(p: Digits, seed: int) -> Iterator[Unit]:
    """For each sampler, the last of a chain of units with ``checkpoint`` rounds each."""
    stage, data, start = first_stage(p, seed)
    for sampler in p.samplers:
        unit, columns = start, {"sampler": sampler, "dataset": p.dataset}
        choice = _choice(p, sampler)
        for done in range(0, p.rounds, p.checkpoint):
            batches = [p.per_round] * min(p.checkpoint, p.rounds - done)
            rounds = partial(work.image_rounds, stage=replace(stage, batches=batches), choice=choice)
            picks, cost = done * p.per_round + sum(batches), len(batches) * (5 if sampler == "random" else 9)
            unit = Unit("image-stage", rounds, replace(data, picks=picks), seed, unit, columns, cost)
        yield unit


def plan_map(p: Map, seed: int) -> Iterator[Unit]:
    stage, data, start = first_stage(p, seed)
    yield Unit("network-map", partial(work.network_map, stage=stage, networks=p.networks), data, seed, start, cost=30)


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
    protocol: Digits,
    desktop: Mapping[str, object],
    metric: str = "accuracy",
    claims: Claims | None = None,
) -> Item:
    stand_in = report.STAND_INS.get(str(desktop.get("dataset")))
    deviation = (STAND_IN.format(*stand_in) if stand_in else "") + (
        NO_BATCH_NORM if protocol.backbone == "vgg16" else ""
    )
    note = CURVES + (" F1 is macro-averaged over the classes." if metric == "f1" else "")
    show, claims = partial(report.show, metric=metric), claims or partial(report.leads, metric=metric)
    return Item(f"balance-{name}", "balance", title, protocol, QUICK, plan, show, claims, note, deviation, desktop)


MERGED = LETTERS | {"dataset": "emnist-part-merged"}
ITEMS = [
    panel("a", "MNIST, one label at a time", Sequential(), DESKTOP | {"pool": 3000}, claims=report.single_pick_claims),
    panel("b", "MNIST, in batches", Batches(), DESKTOP),
    panel("c", "Repeated-MNIST", RepeatedThrice(), REPEATED, claims=report.repeated_claims),
    panel("d", "Fashion-MNIST", Fashion(), FASHION),
    panel("e", "F1 on balanced letters and digits", Balanced(), LETTERS | {"dataset": "emnist-part-balanced"}, "f1"),
    panel(
        "f",
        "Photographs of objects",
        Objects(),
        FASHION | {"dataset": "cifar-10-part", "backbone": "own", "rounds": 20},
    ),
    panel("g", "Accuracy on imbalanced letters and digits", Merged(), MERGED),
    panel("h", "F1 on imbalanced letters and digits", Merged(), MERGED, "f1"),
    panel("repeat-1", "MNIST with 1 noisy copy", Repeated(repeats=1), REPEATED),
    panel("repeat-2", "MNIST with 2 noisy copies", Repeated(repeats=2), REPEATED),
    panel(
        "repeat-3",
        "MNIST with 3 noisy copies (the run of panel c)",
        RepeatedThrice(),
        REPEATED,
        claims=lambda table: (),
    ),
    panel(
        "large-batch", "Exact and power-sampled large batches", LargeBatch(), DESKTOP, claims=report.large_batch_claims
    ),
    Item(
        "balance-tsne",
        "balance",
        "Networks sampled from one dropout posterior on MNIST",
        Map(),
        QUICK | {"networks": 100},
        plan_map,
        report.show_map,
        report.map_claims,
        "{networks} draws of the first seed's network, with {per_class} labels a class, placed by their disagreement.",
        desktop=DESKTOP | {"test": 2000},
    ),
]

if __name__ == "__main__":
    raise SystemExit(main(__doc__, "balance"))
