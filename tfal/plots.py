"""The one plot style: a fixed colour for each sampler, and curves that show their spread over seeds."""

import functools
import itertools
import textwrap
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from tfal._internal import own_sampler
from tfal._internal.files import atomic
from tfal._internal.hints import Axes, Axis, DataFrame, Figure
from tfal._internal.sampler_table import SAMPLERS

_OTHER_LINES = {  # The experiments draw these beside the samplers.
    "gpa-pool-only": ("GPA, not conditioned on labels", "#56B4E9"),
    "gpa-last-layer": ("GPA on the last layer's features", "#332288"),
    "gaussian_process": ("Refitted Gaussian process", "#000000"),
    "gaussian_process_afresh": ("Gaussian process, fitted afresh", "#882255"),
    "rebuilding_gpa": ("Batch GPA, rebuilding all covariances", "#d8b365"),
    "sobol": ("Sobol points", "#777777"),
    "scikit_learn_sobol": ("scikit-learn's process on Sobol points", "#000000"),
    "marginal_batchbald": ("BatchBALD, with the authors' estimator", "#7fbf7b"),
    "gradient_norm": ("Gradient norm", "#4d9221"),
}
_STYLES = {name: (row.title, row.colour) for name, row in SAMPLERS.items()} | _OTHER_LINES
_OWN_COLOURS = itertools.cycle(("#E6007E", "#6a00f4", "#00c2a8", "#5c3a00", "#86c400", "#00264d"))
_DASHES = ("-", "--", ":", "-.")


@functools.cache
def _style(sampler: str) -> tuple[str, str]:
    """Users' own samplers take their colours in the order in which they are first drawn, and keep them."""
    if not own_sampler.is_own(sampler):
        return _STYLES.get(sampler, (sampler, "#444444"))
    file, function = own_sampler.split(sampler)
    # A Windows path takes both kinds of slash. A legend would hide a title that begins with an underscore.
    return f"{function.lstrip('_')} ({PureWindowsPath(file).name})", next(_OWN_COLOURS)


def name(sampler: str) -> str:
    """A sampler's title, such as ``far (mine.py)`` for ``mine.py:far``; an unknown name is its own title."""
    return _style(sampler)[0]


def colour(sampler: str) -> str:
    """A sampler's colour in every figure, as ``#rrggbb``; dark grey for an unknown name."""
    return _style(sampler)[1]


def shades(sampler: str) -> list[str]:
    """A sampler's colour, then a lighter and a darker one, for variants that share a panel with other samplers'."""
    from matplotlib.colors import to_hex, to_rgb

    red, green, blue = to_rgb(colour(sampler))
    lighter, darker = ((1 + red) / 2, (1 + green) / 2, (1 + blue) / 2), (red / 2, green / 2, blue / 2)
    return [colour(sampler), to_hex(lighter), to_hex(darker)]


def figure(
    rows: int = 1, columns: int = 1, *, panel: tuple[float, float] = (7.0, 4.4), **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure and a flat list of its axes. It needs no display and touches none of pyplot's state."""
    from tfal._internal.sheet import Sheet

    sheet = Sheet(figsize=(panel[0] * columns, panel[1] * rows + 0.5), layout="constrained")
    axes = list(sheet.subplots(rows, columns, squeeze=False, **shared).flat)
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.25)
        ax.set_axisbelow(True)
    return sheet, axes


def curves(
    ax: Axes, table: DataFrame, x: str, y: str, *, variants: Mapping[str, str] | None = None, legend: bool = True
) -> None:
    """For each ``sampler`` in a tidy table, the mean of ``y`` over seeds, and a band from least to greatest.

    ``variants`` maps further columns that split a sampler's line to a format for the legend, such as
    ``{"batch_size": "batch {}"}``. They differ by dashes, so a sampler keeps its colour.
    """
    variants = variants or {}
    for sampler, rows in table.groupby("sampler", sort=False):
        groups = rows.groupby(list(variants), sort=False) if variants else [((), rows)]
        for i, (values, group) in enumerate(groups):
            label = [name(sampler), *(v.format(k) for v, k in zip(variants.values(), values, strict=True))]
            line = group.groupby(x)[y].agg(["mean", "min", "max"])
            style: dict[str, Any] = {
                "color": colour(sampler),
                "linestyle": _DASHES[i % 4],
                "marker": "o" if len(line) < 25 else "",
            }
            ax.plot(line.index, line["mean"], label=", ".join(label), markersize=3.5, linewidth=1.6, **style)
            ax.fill_between(line.index, line["min"], line["max"], color=colour(sampler), alpha=0.13, linewidth=0)
    if legend:
        ax.legend(frameon=False, fontsize=9)


def fine_logarithmic(axis: Axis) -> None:
    """Label a logarithmic axis that spans less than two powers of ten, in plain digits."""
    from matplotlib import ticker

    plain_logarithmic(axis)
    axis.set_major_locator(ticker.LogLocator(subs=(1, 1.2, 1.5, 2, 3, 4, 5, 6, 7, 8)))


def plain_logarithmic(axis: Axis) -> None:
    """Label a logarithmic axis at 1, 2 and 5 in plain digits."""
    from matplotlib import ticker

    axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


def spread_note(table: DataFrame) -> str:
    """What ``curves`` draws, for a figure's note."""
    seeds = table["seed"].nunique()
    return f"Lines: mean of {seeds} seeds. Bands: least to greatest." if seeds > 1 else "One seed."


def keep_text_literal(sheet: Figure) -> None:
    """Stop Matplotlib from reading what stands between dollar signs as mathematics."""
    from matplotlib.text import Text

    for text in sheet.findobj(Text):
        if "$" in text.get_text() and not text.get_text().startswith("$\\mathdefault"):
            text.set_parse_math(False)


def caption(sheet: Figure, title: str, note: str) -> None:
    """Put a title above the figure and a note below it. Text is never read as mathematics."""
    width = sheet.get_figwidth()
    if title:
        sheet.suptitle(textwrap.fill(title, int(width * 10.5)), fontsize=11.5)
    if note:
        sheet.supxlabel(textwrap.fill(note, int(width * 15)), fontsize=8, color="#333333")
    keep_text_literal(sheet)


def save(sheet: Figure, path: Path, *, title: str = "", note: str = "") -> None:
    """Write the figure atomically, with its ``caption``."""
    caption(sheet, title, note)
    metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
    with atomic(path) as draft:
        sheet.savefig(draft, dpi=130, metadata=metadata)
