"""Results that would mislead the model. A campaign stops at them, and names the row."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from tfal._internal.messages import in_command, listed, quoted
from tfal.campaign.goals import Goals, limits
from tfal.campaign.problem import Problem
from tfal.tables.description import Description

_NOISE = 0.05
"""A result may pass a bound by this share of the target's range, as a yield of 101 does."""


def check_goals(runs: pd.DataFrame, goals: Goals, columns: Mapping[str, Description]) -> None:
    if columns[goals.names[0]].kind == "categorical":
        if goals.sought or goals.bounded:
            raise ValueError(f"goals and bounds are for targets of numbers, and {quoted(goals.names[0])} holds classes")
        return
    for name, ends in zip(goals.names, limits(goals.bounds).T, strict=True):
        values = runs[name].dropna().astype(float)
        inside = values.clip(*ends)
        known = np.r_[inside, ends[np.isfinite(ends)]]
        if len(broken := values[(values - inside).abs() > _NOISE * (np.ptp(known) if known.size else 0)]):
            more = f" (and {len(broken) - 1:,} more)" if len(broken) > 1 else ""
            raise ValueError(
                f"{quoted(name)} is {broken.iloc[0]:.15g} in row {broken.index[0]}{more}, well outside its bounds. "
                "Correct the value or the bounds: they state what is possible, not what is wanted"
            )


def check_corrections(earlier: pd.DataFrame, told: pd.DataFrame) -> None:
    """Refuse a result for a run that already has another. The two tables have the same rows and targets."""
    differs = earlier.notna().to_numpy() & told.notna().to_numpy() & (earlier.to_numpy() != told.to_numpy())
    for row, target in np.argwhere(differs)[:1]:
        result = f"{quoted(told.columns[target])} = {earlier.iloc[row, target]}"
        raise ValueError(
            f"row {told.index[row]} was already told with {result}. "
            "Pass replace=True to correct that, or give a replicate another index"
        )


def check_contradictions(problem: Problem, kept: Collection[str]) -> None:
    """``kept`` holds the rows that the user has confirmed, by their numbers or their index, as text."""
    from tfal.models.process.contradictions import contradicted

    measured = problem.inputs[: len(problem.measured)]
    for target, values in zip(problem.targets, () if problem.classes else problem.values.T, strict=False):
        found = contradicted(problem.encoding, measured, values)
        labels = {row: problem.measured.index[row] for row in found}
        names = {row: str(label).partition(" of ")[0] for row, label in labels.items()}
        if rows := [row for row in found if names[row] not in kept]:
            cases = listed(f"{values[row]:.15g} in row {labels[row]} (they give {found[row]:.4g})" for row in rows)
            remedy = f"pass --keep {' '.join(names[row] for row in rows)}"
            if not in_command():
                given = problem.measured.index[rows].tolist()
                remedy = f"pass keep={given} or call keep({given}); discard({given}) removes it"
            raise ValueError(
                f"the other runs predict each other's {quoted(target.name)}, and contradict {cases}. "
                f"Correct it. If it is right, {remedy}"
            )
