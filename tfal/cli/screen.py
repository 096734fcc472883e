"""What ``tfal suggest`` says about a campaign."""

import pandas as pd

from tfal._internal.messages import as_precise_as, counted, listed, quoted, say, warn
from tfal.campaign.campaign import Campaign, place
from tfal.models.inputs.columns import Numbers

_SHOWN_ROWS = 10


def say_rows(campaign: Campaign, *, excluded: bool) -> None:
    say(f"{counted(len(campaign.measured), 'row')} measured, {len(campaign.problem.pool):,} to choose from.")
    if running := len(campaign.running):
        remedy = " Rows named after --drop instead of --exclude have no such effect." if excluded else ""
        say(f"Counted {counted(running, 'row')} without a result as running: the picks keep their distance.{remedy}")


def say_transformations(campaign: Campaign) -> None:
    encoding = campaign.problem.encoding
    numbers = {name: c for name, c in zip(encoding.names, encoding.columns, strict=True) if isinstance(c, Numbers)}
    stated = [name for name, declared in campaign.problem.declared.items() if declared.log]
    changes = {
        "taken by its logarithm": [name for name, column in numbers.items() if column.logarithm and name not in stated],
        "outliers drawn in": [name for name, column in numbers.items() if column.drawn_in],
    }
    for change, names in changes.items():
        if names:
            say(f"  {listed(map(quoted, names), 30)}: {change} (--numeric takes it as it is)")


def say_errors(campaign: Campaign) -> None:
    validation = campaign.validation
    for i, target in enumerate(campaign.problem.targets):
        error, baseline, unit = validation.error[i], validation.baseline[i], f" {target.unit}" if target.unit else ""
        figures = (
            f"{error:.0%} wrong; a constant baseline, the commonest class, has {baseline:.0%}"
            if validation.classes
            else f"RMSE {error:.3g}{unit}; a constant baseline, the mean, has {baseline:.3g}{unit}"
        )
        say(f"Cross-validated error for {quoted(target.name)} ({counted(len(validation.models), 'fold')}): {figures}.")
        if validation.useless[i]:
            warn(
                f"the model predicts {quoted(target.name)} no better than a constant. "
                "Do not rely on its predictions: it needs more labels, or columns that bear on the target."
            )
        elif not validation.confirmed[i]:
            say("That neither confirms the model nor rules it out: few rows, chosen far apart, are hard to predict.")


def say_best(campaign: Campaign) -> None:
    _say_rows("Best measured", campaign, campaign.best(), predicted=False)
    if campaign.problem.obstacle:
        return
    if campaign.validation.confirmed[campaign.problem.goals.sought].all():
        _say_rows("Best predicted", campaign, campaign.best(predicted=True), predicted=True)
    else:
        say("tfal cannot tell yet which candidate is best: held-out runs do not confirm the model.")


def _say_rows(heading: str, campaign: Campaign, rows: pd.DataFrame, *, predicted: bool) -> None:
    goals = campaign.problem.goals
    if not len(rows):
        if len(campaign.measured) and not predicted:
            say("No measured run lies inside the space, so none is best yet.")
        return
    if len(goals.sought) == 1:
        rows = rows[:1]
    else:
        heading += f" ({counted(len(rows), 'row')} in the Pareto set)"
    say(f"{heading}:")
    shown = rows[:_SHOWN_ROWS]
    for (label, row), cells in zip(shown.iterrows(), campaign.problem.cells(shown), strict=True):
        figures = ", ".join(f"{_plain(name)} = {_result(row, name, predicted=predicted)}" for name in goals.names)
        settings = ", ".join(f"{_plain(name)} = {_plain(cell)}" for name, cell in cells.items())
        say(f"  {figures}, with {settings} ({place(label)})")
    if len(rows) > _SHOWN_ROWS:
        say(f"  and {len(rows) - _SHOWN_ROWS:,} more; --report shows them.")


def _result(row: pd.Series, name: str, *, predicted: bool) -> str:
    return as_precise_as(row[f"predicted_{name}"], row[f"std_{name}"]) if predicted else f"{row[name]:.15g}"


def _plain(text: str) -> str:
    """Safe for a terminal, but without the quotation marks, which would crowd a long line."""
    return quoted(text)[1:-1]
