"""``tfal suggest``: the rows to measure next, with predictions in the user's units."""

from pathlib import Path

import numpy as np

from tfal.tables import advice as advising
from tfal.tables.advice import Advice
from tfal.tables.messages import counted, quoted, say, warn
from tfal.tables.output import check_destinations, write_rows
from tfal.tables.problem import Problem, read_problem
from tfal.tables.request import Request

_SHOWN_ROWS = 10


def suggest(
    request: Request,
    n: int,
    *,
    seed: int,
    output: Path | None,
    predictions: Path | None,
    sampler: str | None = None,
    report: Path | None = None,
    model_file: Path | None = None,
) -> None:
    advising.check_sampler_names([sampler] if sampler else [])
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so its name must end in .html, and {report} does not")
    inputs = [path for path in (request.table, request.candidates, request.space) if path]
    check_destinations([path for path in (output, predictions, report, model_file) if path], inputs)
    problem = read_problem(request, picks=n, seed=seed)
    sampler = advising.chosen_sampler(problem, sampler)
    n = _possible_picks(problem, request, n, required=not (predictions or report or model_file))
    if obstacle := advising.obstacle(problem):
        advice = advising.first_batch(problem, n, seed)
        say(f"{obstacle}, so no model is trained and there are no predictions.")
    else:
        advice = advising.modelled_batch(
            problem, n, seed, sampler, everywhere=bool(predictions) or problem.goals.seeking
        )
    if problem.goals.seeking:
        _say_best(problem, advice)

    table, rows = problem.source.with_columns(problem.targets.names), problem.source_rows
    # A candidate from a space is in no file yet, so it has no row to point to.
    numbers = np.full(len(rows), np.nan) if request.space else table.cells.index.to_numpy()
    if predictions:
        ours = {"row": numbers} | {name: values[rows] for name, values in advice.estimates.items()}
        write_rows(predictions, table, rows - rows[0], ours, request.decimal)
        say(f"Wrote a line for each row of {table.title} to {predictions}.")
    picks = advice.picks
    ours = {"rank": np.arange(1, len(picks) + 1), "row": numbers[picks - rows[0]], "score": advice.scores}
    ours |= {name: values[picks] for name, values in advice.estimates.items()}
    write_rows(output, table, picks - rows[0], ours, request.decimal)
    say(
        f"Suggested {counted(len(picks), 'row')} of {table.title}{f' in {output}' if output else ''}: {advice.purpose}."
    )
    if model_file and obstacle:
        warn(f"there is no model yet, so {model_file} was not written.")
    elif model_file:
        from tfal.tables.saved_model import save_model

        save_model(model_file, problem, advice.model, seed)
        say(f"Saved the model in {model_file}; tfal predict applies it to new rows.")
    if report:
        from tfal.tables.report import write_report

        write_report(report, problem, advice, seed)
        say(f"Wrote the report to {report}.")


def _possible_picks(problem: Problem, request: Request, n: int, *, required: bool) -> int:
    measured, pool = len(problem.measured), len(problem.pool)
    say(f"{counted(measured, 'row')} measured, {pool:,} to choose from.")
    if not pool and required:
        remedy = (
            "Add rows with an empty target, pass --candidates FILE, or name a word for no result after --unmeasured"
        )
        raise ValueError(
            f"{counted(n, 'row')} asked for, but 0 to choose from ({measured:,} measured). "
            + ("The table already has every candidate of the space" if request.space else remedy)
        )
    if running := len(problem.running):
        remedy = " Rows named after --drop instead of --exclude have no such effect." if request.exclude else ""
        say(f"Counted {counted(running, 'row')} without a result as running: the picks keep their distance.{remedy}")
    if n > pool:
        warn(f"{counted(n, 'row')} asked for, but only {pool:,} to choose from.")
    return min(n, pool)


def _say_best(problem: Problem, advice: Advice) -> None:
    names, several = problem.targets.names, len(problem.goals.sought) > 1
    for kind, (rows, values) in advising.best_rows(problem, advice).items():
        say(f"Best {kind}" + (f" ({counted(len(rows), 'row')} in the Pareto set):" if several else ":"))
        for row, results in list(zip(rows, values, strict=True))[:_SHOWN_ROWS]:
            figures = ", ".join(f"{_plain(name)} = {value:.4g}" for name, value in zip(names, results, strict=True))
            settings = ", ".join(f"{_plain(name)} = {_plain(cell)}" for name, cell in problem.cells(row).items())
            say(f"  {figures}, with {settings} ({problem.place(row)})")
        if len(rows) > _SHOWN_ROWS:
            say(f"  and {len(rows) - _SHOWN_ROWS:,} more; --report shows them.")


def _plain(text: str) -> str:
    """Safe for a terminal, but without the quotation marks, which would crowd a long line."""
    return quoted(text)[1:-1]
