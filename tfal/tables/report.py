"""``--report``: one self-contained page about a round, for someone who will not read a terminal."""

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import jinja2
import numpy as np
import scipy.stats
from matplotlib.figure import Figure

import tfal
from tfal import plots
from tfal._internal.files import atomic
from tfal.tables import report_figures as figures
from tfal.tables.advice import Advice, best_rows, obstacle
from tfal.tables.effects import Effects
from tfal.tables.estimates import interval
from tfal.tables.messages import counted
from tfal.tables.problem import Problem
from tfal.tables.validation import Validation, cross_validate

_MOST_ROWS, _MOST_CURVES = 200, 6
_SHARES = (0.25, 0.5)
"""The shares of the labels with which the model is also cross-validated, to see whether more runs pay."""
_WORTHWHILE = 0.05
"""The least relative fall of the error, from half of the labels to all, for which more runs are said to pay."""


@dataclass(frozen=True)
class Block:
    """A paragraph, perhaps with a picture as a data address, or with a table whose first row is its header."""

    text: str
    picture: str = ""
    table: Sequence[Sequence[str]] = ()
    warning: bool = False


def write_report(path: Path, problem: Problem, advice: Advice, seed: int) -> None:
    sections = {"What to run next": [*_suggested(problem, advice)], "The best so far": [*_best(problem, advice)]}
    if advice.validation:
        smaller = [cross_validate(problem, seed, share) for share in _SHARES]
        sections |= {
            "How well the model predicts": [*_accuracy(problem, advice.validation)],
            "Which settings matter": [*_effects(problem, advice, seed)],
            "Do more runs still pay?": [*_learning(problem, [*smaller, advice.validation])],
        }
    template = resources.files("tfal.tables").joinpath("report.html").read_text("utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(template)
    summary = f"{counted(len(problem.measured), 'run')} measured, and {len(problem.pool):,} to choose from."
    title = f"{', '.join(problem.targets.names)} in {problem.tables[0].title}"
    with atomic(path) as draft:
        draft.write_text(
            page.render(title=title, summary=summary, sections=sections, version=tfal.__version__), "utf-8"
        )


def _picture(sheet: Figure) -> str:
    plots.keep_text_literal(sheet)
    with io.BytesIO() as image, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The page's text has the name in the reader's font.
        sheet.savefig(image, format="png", dpi=120)
        return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _label(problem: Problem, target: int) -> str:
    name, unit = figures.short(problem.targets.names[target]), problem.targets.units[target]
    return f"{name} ({unit})" if unit else name


def _runs(problem: Problem, rows: np.ndarray, results: dict[str, list[str]]) -> list[list[str]]:
    """A table of the first rows: their results, their settings, and where they stand."""
    lines = [
        [*(cells[i] for cells in results.values()), *problem.cells(row).values(), problem.place(row)]
        for i, row in enumerate(rows[:_MOST_ROWS])
    ]
    return [[*results, *problem.cells(rows[0]), "Where"], *lines]


def _predictions(problem: Problem, advice: Advice, rows: np.ndarray) -> dict[str, list[str]]:
    columns = {}
    for i, name in enumerate(problem.targets.names if advice.model else ()):
        predicted = advice.estimates[f"predicted_{name}"][rows]
        if problem.targets.classes:
            chances = advice.estimates[f"probability_{name}"][rows]
            cells = [f"{kind} ({chance:.0%})" for kind, chance in zip(predicted, chances, strict=True)]
        else:
            std = advice.estimates[f"std_{name}"][rows]
            ends = interval(predicted, std, problem.goals.bounds[i : i + 1])
            cells = [_with_interval(*values) for values in zip(predicted, std, *ends, strict=True)]
        columns[f"Predicted {_label(problem, i)}"] = cells
    return columns


def _with_interval(value: float, std: float, low: float, high: float) -> str:
    """All three to the second digit of the standard deviation."""
    places = 1 - int(np.floor(np.log10(std)))
    return "{} ({} to {})".format(*(f"{round(number, places):z.{max(places, 0)}f}" for number in (value, low, high)))


def _suggested(problem: Problem, advice: Advice) -> Iterator[Block]:
    if not advice.model:
        yield Block(f"{obstacle(problem)}, so there is no model yet, and there are no predictions.", warning=True)
    if not len(advice.picks):
        yield Block("No candidate is left to choose from.")
        return
    text = f"The suggested runs are {advice.purpose}. If you cannot do all {len(advice.picks)}, start at the top."
    if advice.model:
        text += " In brackets is " + (
            "the probability of the class."
            if problem.targets.classes
            else "the range that should hold 9 of 10 results."
        )
    if len(advice.picks) > _MOST_ROWS:
        text += f" The first {_MOST_ROWS} are shown."
    ranks = {"Rank": [str(rank + 1) for rank in range(len(advice.picks))]}
    yield Block(text, table=_runs(problem, advice.picks, ranks | _predictions(problem, advice, advice.picks)))


def _best(problem: Problem, advice: Advice) -> Iterator[Block]:
    targets, goals, values = problem.targets, problem.goals, problem.targets.values[problem.measured]
    if not len(values):
        yield Block("Nothing has been measured yet.")
    elif targets.classes:
        counts = np.bincount(values[:, 0].astype(int), minlength=len(targets.classes))
        table = [["Class", "Measured runs"], *zip(targets.classes, map(str, counts), strict=True)]
        yield Block("Classes have no best value. These have been found:", table=table)
    elif not goals.seeking:
        for i, name in enumerate(targets.names):
            rows = problem.measured[[values[:, i].argmax(), values[:, i].argmin()]]
            results = {"": ["Highest", "Lowest"], _label(problem, i): [f"{v:.6g}" for v in targets.values[rows, i]]}
            yield Block(f"No goal was set, so these are the extremes of {name}.", table=_runs(problem, rows, results))
    else:
        yield from _towards_goals(problem, advice)


def _towards_goals(problem: Problem, advice: Advice) -> Iterator[Block]:
    sought = problem.goals.sought
    best, values = best_rows(problem, advice), problem.targets.values[problem.measured]
    rows, found = best["measured"]
    results = {_label(problem, i): [f"{value:.6g}" for value in column] for i, column in enumerate(found.T)}
    goal, single = problem.goals.in_words(problem.targets.names), len(sought) == 1
    what = "This is the best measured run." if single else "No other measured run beats one of these in every goal."
    yield Block(f"The goal is {goal}. {what}", table=_runs(problem, rows, results))
    if "predicted" in best:
        rows = best["predicted"][0]
        text = "Of all measured runs and candidates, the model expects most of " + ("this one." if single else "these.")
        yield Block(text, table=_runs(problem, rows, _predictions(problem, advice, rows)))
    if len(sought) == 2:
        sheet = figures.front(values[:, sought], found[:, sought], [_label(problem, i) for i in sought])
        yield Block("The trade-off between the two goals.", _picture(sheet))
    for i in sought:
        sheet = figures.progress(values[:, i], bool(problem.goals.maximize[i]), _label(problem, i))
        yield Block(f"How {problem.targets.names[i]} has developed.", _picture(sheet))


def _accuracy(problem: Problem, validation: Validation) -> Iterator[Block]:
    yield Block(f"Each of {len(validation.truth):,} runs was predicted by a model that had not seen it.")
    for i, name in enumerate(problem.targets.names):
        error, baseline = validation.error[i], validation.baseline[i]
        if validation.useless[i]:
            yield Block(f"The model predicts {name} no better than a constant. Do not rely on it yet.", warning=True)
        if problem.targets.classes:
            text = f"It got {error:.0%} of the classes wrong. Always guessing the commonest gets {baseline:.0%} wrong."
            sheet = figures.confusion(validation, problem.targets.classes)
        else:
            truth, predicted = validation.truth[:, i], validation.predicted[:, i]
            ends = interval(predicted, validation.std[:, i], problem.goals.bounds[i : i + 1])
            held = np.mean((ends[0] <= truth) & (truth <= ends[1]))
            text = (
                f"The typical error (RMSE) of {_label(problem, i)} is {error:.3g}. Always guessing the mean has "
                f"{baseline:.3g}. The 90% intervals held {held:.0%} of the results."
            )
            sheet = figures.parity(truth, predicted, ends, _label(problem, i))
        yield Block(text, _picture(sheet))
        if error >= baseline and not validation.useless[i]:
            yield Block("That neither confirms the model nor rules it out: it takes more runs to tell.", warning=True)


def _effects(problem: Problem, advice: Advice, seed: int) -> Iterator[Block]:
    effects, classes = Effects.of(advice.model, problem.inputs.iloc[problem.active], seed), problem.targets.classes
    importance = effects.importance()
    yield Block(
        "This is what the model has learnt, so it is only as good as its predictions. Each setting is varied on "
        "its own. Settings that change together, such as the parts of a mixture, cannot be told apart that way."
    )
    for i, name in enumerate(problem.targets.names):
        sizes = importance.sum(axis=1) / 2 if classes else importance[i]
        by_setting = {setting: effects.curve(setting) for setting in sizes.nlargest(_MOST_CURVES).index}
        if classes:
            common = np.argsort(-np.bincount(problem.targets.labels(problem.measured)))[: figures.MOST_CLASSES]
            lines = {
                key: table[common].set_axis([classes[c] for c in common], axis=1) for key, table in by_setting.items()
            }
        else:
            lines = {key: table[[i]] for key, table in by_setting.items()}
        label = "probability" if classes else _label(problem, i)
        yield Block(
            f"{name} depends most on {sizes.idxmax()}.", _picture(figures.importance(sizes, f"the predicted {label}"))
        )
        text = f"How the prediction of {name} changes with a setting, on average over the other settings."
        yield Block(text, _picture(figures.curves(lines, f"Predicted {label}")))


def _learning(problem: Problem, validations: Sequence[Validation]) -> Iterator[Block]:
    for i, name in enumerate(problem.targets.names):
        label = "Wrong classes (%)" if problem.targets.classes else f"RMSE of {_label(problem, i)}"
        yield Block(
            whether_labels_pay(validations[-2], validations[-1], i, name),
            _picture(figures.learning(validations, i, label)),
        )
    if problem.goals.seeking:
        yield Block("This is about the model's accuracy. A better run can still be found once that has levelled off.")


def whether_labels_pay(half: Validation, whole: Validation, target: int, name: str) -> str:
    """A sentence on the error's fall from half of the labels to all. The two are compared run by run."""
    before, after = half.error[target], whole.error[target]
    if not after:
        return f"More runs will hardly improve the prediction of {name}: it made no error on the runs left out."
    gains = (half.losses(half.predicted) - whole.losses(whole.predicted))[:, target]
    margin = scipy.stats.t.ppf(0.9, len(gains) - 1) * scipy.stats.sem(gains)
    fall = 1 - after / before if before else -1
    change = f"from {half.labels} to {whole.labels} runs its error {'fell' if fall > 0 else 'rose'} by {abs(fall):.0%}"
    if fall > _WORTHWHILE and gains.mean() > margin:
        return f"More runs still pay for predicting {name}: {change}."
    # The losses are squared errors, which fall by about twice the share by which the RMSE falls.
    if gains.mean() + margin < 2 * _WORTHWHILE * half.losses(half.predicted)[:, target].mean() and len(gains) >= 30:
        return f"More runs no longer pay much for predicting {name}: {change}."
    return f"It is too early to say whether more runs pay for predicting {name}: {change}, which may be chance."
