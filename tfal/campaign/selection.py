"""Which of a problem's candidates to run next: a spread-out first batch, or the one that a sampler picks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfal import defaults
from tfal._internal.messages import in_command, listed, option, quoted
from tfal._internal.rules import Sampler
from tfal._internal.sampler_table import SAMPLERS
from tfal.campaign.problem import Problem
from tfal.learner import ActiveLearner
from tfal.tables import header

SEEKER = "expected_improvement"
"""The default sampler where there is a goal."""
SEEKER_DRAWS = 256


def check_sampler_names(names: Sequence[str]) -> None:
    for name in names:
        if name not in SAMPLERS:
            close = header.nearest(name, list(SAMPLERS))
            raise ValueError(
                f"unknown sampler {quoted(name)}; the nearest is {close!r}. Choose from {listed(SAMPLERS, 20)}"
            )


def chosen_sampler(problem: Problem, sampler: str | Sampler | None) -> str | Sampler:
    """The user's sampler if it suits the problem, or else the default."""
    if sampler is None:
        return SEEKER if problem.goals.sought else defaults.sampler(problem.task)
    if callable(sampler):
        return sampler
    check_sampler_names([sampler])
    suitable = [name for name, row in SAMPLERS.items() if row.task in (None, problem.task)]
    if sampler not in suitable and len(problem.measured):
        raise ValueError(f"the sampler {sampler!r} does not suit {problem.task}; choose from {listed(suitable, 20)}")
    if sampler == SEEKER and not problem.goals.sought:
        raise ValueError(f"the sampler {SEEKER!r} needs a goal: pass {option('--maximize')} or {option('--minimize')}")
    return sampler


def title(sampler: str | Sampler) -> str:
    return repr(sampler) if isinstance(sampler, str) else "that you gave"


def purpose(problem: Problem, sampler: str | Sampler) -> str:
    """What the picks are for, in words."""
    if problem.obstacle:
        return "a spread-out first batch that covers the candidates evenly"
    if callable(sampler):
        return "those that your sampler chose"
    if sampler == SEEKER:
        return f"those with the best prospects for {problem.goals}"
    if sampler == "random":
        return "chosen at random"
    return "those that should teach the model most, not those with the highest target"


def sampler_options(problem: Problem, sampler: str | Sampler) -> dict[str, Any]:
    options: dict[str, Any] = {} if in_command() or callable(sampler) else {"progress": False}
    return options | ({"maximize": problem.goals.maximize, "n_draws": SEEKER_DRAWS} if sampler == SEEKER else {})


def first_batch(problem: Problem, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions in the pool, and their scores."""
    from tfal.campaign.spread import spread_out

    measured, pool, running = np.split(np.arange(len(problem.x)), [len(problem.measured), len(problem.active)])
    picks, scores = spread_out(problem.x, np.r_[measured, running], pool, n, seed)
    return picks - len(measured), scores


def modelled_batch(
    problem: Problem, model: Any, sampler: str | Sampler, n: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions in the pool, and their scores, from a model that is trained on the measured runs."""
    measured, pool, running = np.split(np.arange(len(problem.x)), [len(problem.measured), len(problem.active)])
    # The samplers give a tie to the earlier row. Sorted by a hash, the table's own order cannot change who wins.
    direction = np.random.default_rng(seed).normal(size=problem.x.shape[1])
    order = np.argsort(np.sin(1e3 * problem.x[pool].round(3) @ direction), kind="stable")
    rows = problem.inputs.iloc[np.r_[measured, pool[order], running]]
    learner = ActiveLearner(model, rows, sampler, seed, sampler_options=sampler_options(problem, sampler))
    learner.tell(measured, problem.labels, trained=True)
    learner.reserve(running)
    picks = learner.ask(n)
    return order[picks.indices - len(measured)], picks.scores
