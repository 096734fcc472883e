"""Which of a problem's candidates to run next: a spread-out first batch, or the one that a sampler picks."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from tfal import defaults
from tfal._internal import own_sampler
from tfal._internal.messages import in_command, listed, option, quoted
from tfal._internal.rules import Rule, Sampler
from tfal._internal.sampler_table import SAMPLERS
from tfal.campaign.problem import Problem
from tfal.learner import ActiveLearner
from tfal.tables import header

SEEKER = "expected_improvement"
"""The default sampler where there is a goal."""
SEEKER_DRAWS = 256


def check_sampler_names(names: Sequence[str]) -> None:
    for name in names:
        if own_sampler.is_own(name):
            own_sampler.OwnSampler.read(name)
        elif name not in SAMPLERS:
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
    if own_sampler.is_own(sampler):
        return own_sampler.load(sampler)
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


def batch(problem: Problem, model: Any, sampler: str | Sampler, n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions in the pool, and their scores. ``model`` is trained on the measured runs, or None for a first batch."""
    measured, pool, running = np.split(np.arange(len(problem.x)), [len(problem.measured), len(problem.active)])
    # A tie goes to the earlier row. Once the pool is sorted by a hash, the table's own order cannot change who wins.
    points, direction = problem.x[pool], np.random.default_rng(seed).normal(size=problem.x.shape[1])
    pool = pool[np.lexsort([points @ direction, np.sin(1e3 * points.round(3) @ direction)])]
    if model is None:
        from tfal.campaign.spread import spread_out

        rows, scores = spread_out(problem.x, np.r_[measured, running], pool, n, seed)
        return rows - len(measured), scores
    options = sampler_options(problem, sampler)
    if sampler == SEEKER:
        sampler, options = partial(_within_space, Rule(SEEKER, options), problem), {}
    rows = np.r_[measured, pool, running]
    learner = ActiveLearner(model, problem.inputs.iloc[rows], sampler, seed, sampler_options=options)
    learner.tell(measured, problem.labels, trained=True)
    learner.reserve(running)
    picks = learner.ask(n)
    return rows[picks.indices] - len(measured), picks.scores


def _within_space(rule: Rule, problem: Problem, model: Any, x: Any, x_labelled: Any, n: int, seed: int) -> Any:
    """The level to beat is that of the runs which the space allows."""
    return rule(model, x, x_labelled[problem.allows(x_labelled)], n, seed)
