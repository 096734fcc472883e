"""The report's sections, and the page that holds them."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import tfal
from tfal import plots
from tfal._internal.files import atomic
from tfal._internal.messages import as_precise_as, counted
from tfal.campaign import selection
from tfal.campaign.campaign import Campaign, place
from tfal.campaign.predictor import interval
from tfal.campaign.problem import Problem
from tfal.campaign.report import claims, figures
from tfal.campaign.report.effects import Effects
from tfal.campaign.validation import Validation, cross_validate

_MOST_ROWS, _MOST_CURVES = 200, 6
_SHARES = (0.25, 0.5)
"""The shares of the labels with which the model is also cross-validated, to see whether more runs pay."""


@dataclass(frozen=True)
class Block:
    """A paragraph, perhaps with a picture as a data address, or with a table whose first row is its header."""

    text: str
    picture: str = ""
    table: Sequence[Sequence[str]] = ()
    warning: bool = False


def write_report(path: Path, campaign: Campaign, picks: pd.DataFrame | None, source: str) -> None:
    problem = campaign.problem
    sections = {"Warnings": [Block(text[0].upper() + text[1:], warning=True) for text in campaign.warnings]}
    sections |= {"What to run next": [*_suggested(campaign, picks)], "The best so far": [*_best(campaign)]}
    pool = len(problem.pool) + (0 if picks is None else len(picks))
    summary = f"{counted(len(problem.measured), 'run')} measured, and {pool:,} to choose from."
    if not problem.obstacle:
        summary += f" The model is {problem.model_title}."
        smaller = [cross_validate(problem, campaign.seed, share) for share in _SHARES]
        sections |= {
            "How well the model predicts": [*_accuracy(problem, campaign.validation, sized=campaign.needs_calibration)],
            "Which settings matter": [*_effects(campaign)],
            "Do more runs still pay?": [*_learning(problem, [*smaller, campaign.validation])],
        }
    template = resources.files("tfal.campaign.report").joinpath("page.html").read_text("utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template)
    title = ", ".join(problem.goals.names) + (source and f" in {source}")
    with atomic(path) as draft:
        draft.write_text(
            page.render(title=title, summary=summary, sections=sections, version=tfal.__version__), "utf-8"
        )


def _picture(sheet: Figure) -> str:
    """An SVG picture whose text stays text, so that the reader's browser finds a font for any script."""
    plots.keep_text_literal(sheet)
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "tfal"}
    with io.BytesIO() as image, warnings.catch_warnings(), matplotlib.rc_context(style):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        sheet.savefig(image, format="svg", dpi=200, metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()


def _label(problem: Problem, target: int) -> str:
    name, unit = problem.targets[target].name, problem.targets[target].unit
    return f"{name} ({unit})" if unit else name


def _runs(problem: Problem, rows: pd.DataFrame, results: dict[str, list[str]]) -> list[list[str]]:
    """A table of the first rows: their results, their settings, and where they stand."""
    cells = problem.cells(rows[:_MOST_ROWS])
    lines = [
        [*(column[i] for column in results.values()), *row.values(), place(rows.index[i])]
        for i, row in enumerate(cells)
    ]
    return [[*results, *cells[0], "Where"], *lines]


def _predictions(campaign: Campaign, rows: pd.DataFrame) -> dict[str, list[str]]:
    problem, found, columns = campaign.problem, campaign.predictor.predict(rows[:_MOST_ROWS]), {}
    for i, name in enumerate(() if problem.obstacle else problem.goals.names):
        predicted = found[f"predicted_{name}"].to_numpy()
        if problem.classes:
            chances = found[f"probability_{name}"]
            cells = [f"{kind} ({chance:.0%})" for kind, chance in zip(predicted, chances, strict=True)]
        else:
            std = found[f"std_{name}"].to_numpy()
            ends = interval(predicted, std, problem.goals.bounds[i : i + 1])
            cells = [_with_interval(*values) for values in zip(predicted, std, *ends, strict=True)]
        columns[f"Predicted {_label(problem, i)}"] = cells
    return columns


def _with_interval(value: float, std: float, low: float, high: float) -> str:
    """All three to the second digit of the standard deviation."""
    return "{} ({} to {})".format(*(as_precise_as(number, std) for number in (value, low, high)))


def _suggested(campaign: Campaign, picks: pd.DataFrame | None) -> Iterator[Block]:
    problem = campaign.problem
    if problem.obstacle:
        yield Block(f"{problem.obstacle}, so there is no model yet, and there are no predictions.", warning=True)
    if picks is None:
        yield Block("No runs have been suggested." if len(problem.pool) else "No candidate is left to choose from.")
        return
    purpose = selection.purpose(problem, campaign.sampler)
    text = f"The suggested runs are {purpose}. If you cannot do all {len(picks)}, start at the top."
    if not problem.obstacle:
        brackets = "the probability of the class" if problem.classes else "the range that should hold 9 of 10 results"
        text += f" The sampler is {selection.title(campaign.sampler)}. In brackets is {brackets}."
    if len(picks) > _MOST_ROWS:
        text += f" The first {_MOST_ROWS} are shown."
    ranks = {"Rank": [str(rank + 1) for rank in range(len(picks))]}
    yield Block(text, table=_runs(problem, picks, ranks | _predictions(campaign, picks)))


def _best(campaign: Campaign) -> Iterator[Block]:
    problem, values = campaign.problem, campaign.problem.values
    if not len(values):
        yield Block("Nothing has been measured yet.")
    elif problem.classes:
        table = [["Class", "Measured runs"], *([name, str((values == name).sum())] for name in problem.classes)]
        yield Block("Classes have no best value. These have been found:", table=table)
    elif not problem.goals.sought:
        for i, target in enumerate(problem.targets):
            rows = problem.measured.iloc[[values[:, i].argmax(), values[:, i].argmin()]]
            results = {"": ["Highest", "Lowest"], _label(problem, i): target.spell(rows[target.name])}
            text = f"No goal was set, so these are the extremes of {target.name}."
            yield Block(text, table=_runs(problem, rows, results))
    else:
        yield from _towards_goals(campaign)


def _towards_goals(campaign: Campaign) -> Iterator[Block]:
    problem, goals = campaign.problem, campaign.problem.goals
    single = len(goals.sought) == 1
    best = campaign.best()[: 1 if single else None]
    results = {_label(problem, i): target.spell(best[target.name]) for i, target in enumerate(problem.targets)}
    what = "This is the best measured run." if single else "No other measured run beats one of these in every goal."
    if len(best):
        yield Block(f"The goal is {goals}. {what}", table=_runs(problem, best, results))
    else:
        yield Block(f"The goal is {goals}. No measured run lies inside the space, so none is best yet.")
    if not problem.obstacle and not campaign.validation.confirmed[goals.sought].all():
        yield Block("tfal cannot tell yet which candidate is best: held-out runs do not confirm the model.")
    elif not problem.obstacle and len(rows := campaign.best(predicted=True)[: 1 if single else None]):
        text = "Of all measured runs and candidates, the model expects most of " + ("this one." if single else "these.")
        yield Block(text, table=_runs(problem, rows, _predictions(campaign, rows)))
    if len(goals.sought) == 2:
        front, labels = best[goals.names].to_numpy(float), [_label(problem, i) for i in goals.sought]
        sheet = figures.front(problem.values[:, goals.sought], front[:, goals.sought], labels)
        yield Block("The trade-off between the two goals.", _picture(sheet))
    for i in goals.sought:
        sheet = figures.progress(problem.values[:, i], bool(goals.maximize[i]), _label(problem, i))
        yield Block(f"How {goals.names[i]} has developed.", _picture(sheet))


def _accuracy(problem: Problem, validation: Validation, *, sized: bool = False) -> Iterator[Block]:
    """If the intervals were ``sized`` on these very runs, the share that they hold shows nothing."""
    yield Block(f"Each of {len(validation.truth):,} runs was predicted by a model that had not seen it.")
    for i, name in enumerate(problem.goals.names):
        error, baseline = validation.error[i], validation.baseline[i]
        if validation.useless[i]:
            yield Block(f"The model predicts {name} no better than a constant. Do not rely on it yet.", warning=True)
        if problem.classes:
            text = f"It got {error:.0%} of the classes wrong. Always guessing the commonest gets {baseline:.0%} wrong."
            sheet = figures.confusion(validation, problem.classes)
        else:
            truth, predicted = validation.truth[:, i], validation.predicted[:, i]
            ends = interval(predicted, validation.std[:, i], problem.goals.bounds[i : i + 1])
            held = np.mean((ends[0] <= truth) & (truth <= ends[1]))
            text = (
                f"The typical error (RMSE) of {_label(problem, i)} is {error:.3g}. Always guessing the mean has "
                f"{baseline:.3g}. The 90% intervals "
                + ("were sized to hold 9 of 10 of these results." if sized else f"held {held:.0%} of the results.")
            )
            sheet = figures.parity(truth, predicted, ends, _label(problem, i))
        yield Block(text, _picture(sheet))
        if not (validation.confirmed[i] or validation.useless[i]):
            yield Block("That neither confirms the model nor rules it out: it takes more runs to tell.", warning=True)


def _effects(campaign: Campaign) -> Iterator[Block]:
    problem, classes = campaign.problem, campaign.problem.classes and campaign.model.classes
    effects = Effects.of(campaign.model, problem.active, campaign.seed)
    importance = effects.importance()
    importance = importance.loc[[name for name in importance.index if problem.active[name].nunique(dropna=False) > 1]]
    for i, name in enumerate(problem.goals.names):
        if not campaign.validation.confirmed[i]:
            yield Block(f"tfal cannot tell yet what matters for {name}: held-out runs do not confirm the model.")
            continue
        sizes = importance.sum(axis=1) / 2 if classes else importance[i]
        by_setting = {setting: effects.curve(setting) for setting in sizes.nlargest(_MOST_CURVES).index}
        if classes:
            common = np.argsort([-(problem.labels == kind).sum() for kind in classes])[: figures.MOST_CLASSES]
            lines = {
                key: table[common].set_axis([classes[c] for c in common], axis=1) for key, table in by_setting.items()
            }
        else:
            lines = {key: table[[i]] for key, table in by_setting.items()}
        label = "probability" if classes else _label(problem, i)
        yield Block(claims.what_matters(problem, campaign.validation, i, list(by_setting), campaign.seed))
        text = (
            "The pictures show what the model has learnt. Each setting is varied on its own, so settings that change "
            "together, such as the parts of a mixture, cannot be told apart."
        )
        yield Block(text, _picture(figures.importance(sizes, f"the predicted {label}")))
        text = f"How the prediction of {name} changes with a setting, on average over the other settings."
        yield Block(text, _picture(figures.curves(lines, f"Predicted {label}")))


def _learning(problem: Problem, validations: Sequence[Validation]) -> Iterator[Block]:
    for i, name in enumerate(problem.goals.names):
        label = "Wrong classes (%)" if problem.classes else f"RMSE of {_label(problem, i)}"
        yield Block(
            claims.whether_labels_pay(validations[-2], validations[-1], i, name),
            _picture(figures.learning(validations, i, label)),
        )
    if problem.goals.sought:
        yield Block("This is about the model's accuracy, and not about whether a better run is left to find.")
