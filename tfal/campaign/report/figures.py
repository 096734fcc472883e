"""The pictures of the report."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from tfal import plots
from tfal.campaign.validation import Validation

MAIN, ACCENT, GREY = "#0072B2", "#D55E00", "#7f7f7f"
_CLASS_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MOST_CLASSES = len(_CLASS_COLOURS)
_MOST_BARS, _MOST_MATRIX_CLASSES, _MOST_SHAPES = 15, 12, 2000


def fitted(texts: Iterable[object], width: int = 32) -> list[str]:
    """Users' texts in a few lines each. Long ones lose their middle, and get a number if they are then alike."""
    whole = [str(text) for text in texts]
    cut = [text if len(text) <= 3 * width else f"{text[: 2 * width - 1]}…{text[-width:]}" for text in whole]
    apart = [f"{text} ({i + 1})" if cut.count(text) > 1 else text for i, text in enumerate(cut)]
    return [textwrap.fill(text, width) for text in apart]


def _axis(text: str, width: int = 44) -> str:
    return fitted([text], width)[0]


def parity(truth: np.ndarray, predicted: np.ndarray, ends: np.ndarray, label: str) -> Figure:
    sheet, (ax,) = plots.figure(panel=(5.4, 4.4))
    ax.vlines(truth, *ends, color=MAIN, alpha=0.3, label="90% interval")
    ax.plot(truth, predicted, "o", color=MAIN, markersize=4, label="Prediction")
    span = [truth.min(), truth.max()]
    ax.plot(span, span, "--", color=GREY, label="Perfect prediction")
    ax.set(xlabel=_axis(f"Measured {label}"), ylabel=_axis(f"Predicted {label}"))
    sheet.legend(frameon=False, loc="outside upper center", ncols=3, fontsize=9)
    return sheet


def confusion(validation: Validation, classes: Sequence[str]) -> Figure:
    """The commonest classes have a row and a column each, and the others share one."""
    truth, predicted = (pd.Index(classes).get_indexer(each[:, 0]) for each in (validation.truth, validation.predicted))
    shown = np.sort(np.argsort(-np.bincount(truth, minlength=len(classes)), kind="stable")[:_MOST_MATRIX_CLASSES])
    names = fitted((classes[i] for i in shown), 20)
    if len(shown) < len(classes):
        names.append("(the others)")
    places, counts = np.full(len(classes), len(shown)), np.zeros((len(names), len(names)), int)
    places[shown] = range(len(shown))
    np.add.at(counts, (places[truth], places[predicted]), 1)
    sheet, (ax,) = plots.figure(panel=(5.4, 4.4))
    ax.imshow(counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        ax.text(
            column, row, str(count), ha="center", va="center", color="white" if count > counts.max() / 2 else "black"
        )
    ax.set_xticks(range(len(names)), names, rotation=40, ha="right")
    ax.set_yticks(range(len(names)), names)
    ax.set(xlabel="Predicted class", ylabel="Measured class", title="Number of runs")
    ax.grid(False)
    return sheet


def importance(effects: pd.Series, label: str) -> Figure:
    largest = effects.nlargest(_MOST_BARS)[::-1]
    sheet, (ax,) = plots.figure(panel=(6.4, 0.5 + 0.4 * len(largest)))
    ax.barh(range(len(largest)), largest, color=MAIN, tick_label=fitted(largest.index))
    ax.set(xlabel=_axis(f"Typical change in {label}"))
    return sheet


def curves(by_setting: Mapping[str, pd.DataFrame], label: str) -> Figure:
    """Each table has a row for each value of a setting, and a column for each line."""
    across = min(len(by_setting), 3)
    sheet, axes = plots.figure(math.ceil(len(by_setting) / across), across, panel=(3.2, 3.2), sharey=True)
    for ax in axes[len(by_setting) :]:
        ax.remove()
    for ax, name, table in zip(axes, fitted(by_setting), by_setting.values(), strict=False):
        levels = table.index.dtype.kind != "f"
        x = np.arange(len(table)) if levels else table.index.to_numpy()
        for (_, values), colour in zip(table.items(), _CLASS_COLOURS, strict=False):
            ax.plot(x, values.to_numpy(), "o" if levels else "-", color=colour)
        if levels:
            ax.set_xticks(x, fitted(table.index, 20), rotation=60, ha="right", fontsize=8)
            ax.set_xlim(-0.5, len(x) - 0.5)
        elif x[0] > 0 and np.median(x) < x[-1] / 10:
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
        ax.set_xlabel(name)
    for ax in axes[::across]:
        ax.set_ylabel(_axis(label, 28))
    if table.shape[1] > 1:
        sheet.legend(axes[0].lines, fitted(table.columns), frameon=False, loc="outside upper center", ncols=3)
    return sheet


def progress(values: np.ndarray, maximize: bool, label: str) -> Figure:
    sheet, (ax,) = plots.figure(panel=(6.4, 3.0))
    runs, best = np.arange(1, len(values) + 1), (np.maximum if maximize else np.minimum).accumulate(values)
    ax.plot(runs, values, "o", color=GREY, markersize=4, label="Each run", rasterized=len(values) > _MOST_SHAPES)
    ax.step(runs, best, where="post", color=ACCENT, label=f"{'Highest' if maximize else 'Lowest'} so far")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Measured runs, in the table's order", ylabel=_axis(label, 30))
    sheet.legend(frameon=False, loc="outside upper center", ncols=2)
    return sheet


def front(values: np.ndarray, best: np.ndarray, labels: Sequence[str]) -> Figure:
    """Both arrays are ``[runs, 2]``."""
    sheet, (ax,) = plots.figure(panel=(5.4, 4.0))
    ax.plot(*values.T, "o", color=GREY, markersize=4, label="Measured runs", rasterized=len(values) > _MOST_SHAPES)
    ax.plot(*best.T, "o", color=ACCENT, label="Beaten by no other run")
    ax.set(xlabel=_axis(labels[0]), ylabel=_axis(labels[1]))
    sheet.legend(frameon=False, loc="outside upper center", ncols=2)
    return sheet


def learning(validations: Sequence[Validation], target: int, label: str) -> Figure:
    sheet, (ax,) = plots.figure(panel=(6.4, 3.0))
    labels, scale = [each.labels for each in validations], 100 if validations[0].classes else 1
    ax.plot(labels, [scale * each.error[target] for each in validations], "o-", color=MAIN, label="The model")
    ax.plot(labels, [scale * each.baseline[target] for each in validations], "--", color=GREY, label="A constant guess")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="Runs that the model was trained on", ylabel=_axis(label, 30), ylim=(0, 1.1 * ax.get_ylim()[1]))
    sheet.legend(frameon=False, loc="outside upper center", ncols=2)
    return sheet
