"""``tfal suggest`` at work: from the files to a campaign, and from its picks to files."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tfal._internal.messages import collecting, counted, quoted, say, warn
from tfal.campaign import selection
from tfal.campaign.campaign import Campaign
from tfal.campaign.goals import Bounds
from tfal.campaign.space import Space
from tfal.cli import screen
from tfal.cli.arguments import goals, request
from tfal.tables.cells import number
from tfal.tables.destinations import check_destinations, keep_results
from tfal.tables.output import write_rows
from tfal.tables.records import Records, settle
from tfal.tables.request import Request
from tfal.tables.table import Table, read_tables


def read_records(table: Path | None, candidates: Path | None, space: Space | None, reading: Request) -> Records:
    names = space.names if space else []
    if table:
        tables = read_tables(table, candidates, reading, names)
    else:
        tables = [
            replace(Table.of(pd.DataFrame(columns=names), "the space"), separator=",").with_columns(reading.targets)
        ]
    return settle(tables, reading, space.descriptions() if space else ())


def campaign_on(records: Records, reading: Request, **options: Any) -> Campaign:
    """The records' campaign. It needs none of the columns that are not used."""
    columns = {name: column for name, column in records.columns.items() if column.role != "unused"}
    runs, candidates = records.runs[list(columns)], None if options.get("space") else records.candidates[list(columns)]
    return Campaign(
        runs,
        reading.targets,
        candidates=candidates,
        rule_out=records.ruled_out,
        columns=columns,
        keep=reading.keep,
        **options,
    )


def suggest(args: argparse.Namespace) -> None:
    output, reading = None if args.output == Path("-") else args.output, request(args, drop=args.drop)
    selection.check_sampler_names([args.sampler] if args.sampler else [])
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"--report writes a web page, so its name must end in .html, and {args.report} does not")
    extras = [path for path in (args.predictions, args.report, args.save_model) if path]
    check_destinations([*filter(None, [output]), *extras], [*filter(None, (args.table, args.candidates, args.space))])
    options = goals(args) | {"bounds": _bounds(args.bounds, args.target[0]), "sampler": args.sampler, "seed": args.seed}
    space, earlier = Space.read(args.space) if args.space else None, list[str]()
    with collecting(earlier):
        records = read_records(args.table, args.candidates, space, reading)
    for path in (output, args.predictions):
        keep_results(path, reading.targets, records.tables)
    campaign = campaign_on(records, reading, space=space, model=args.model, **options)
    campaign.warnings[:0], problem = earlier, campaign.problem
    screen.say_transformations(campaign)
    screen.say_rows(campaign, excluded=bool(args.exclude))
    if not problem.obstacle and (len(problem.pool) or extras):
        screen.say_errors(campaign)
    picks = campaign.suggest(args.n) if len(problem.pool) or not extras else None
    if problem.obstacle:
        say(f"{problem.obstacle}, so no model is trained and there are no predictions.")
    if problem.goals.sought:
        screen.say_best(campaign)

    source = args.space.name if space else records.source.title
    if args.predictions:
        rows = problem.pool if space else records.source_rows
        _write(args.predictions, records, rows, campaign.predictor.predict(rows), reading, new=bool(space))
        say(f"Wrote a line for each row of {source} to {args.predictions}.")
    rows = problem.pool if campaign.picks is None else campaign.picks
    ours = campaign.predictor.predict(rows)
    ours.insert(0, "score", [] if picks is None else picks.iloc[:, -1].to_numpy())
    _write(output, records, rows, ours, reading, new=bool(space))
    where = f" in {output}" if output else ""
    say(f"Suggested {counted(len(rows), 'row')} of {source}{where}: {selection.purpose(problem, campaign.sampler)}.")
    if args.save_model and problem.obstacle:
        warn(f"there is no model yet, so {args.save_model} was not written.")
    elif args.save_model:
        campaign.save_model(args.save_model)
        say(f"Saved the model in {args.save_model}; tfal predict applies it to new rows.")
    if args.report:
        campaign.report(args.report, source=records.tables[0].title if args.table else source)
        say(f"Wrote the report to {args.report}.")


def _write(
    path: Path | None, records: Records, rows: pd.DataFrame, ours: pd.DataFrame, reading: Request, *, new: bool
) -> None:
    """Write tfal's columns beside the rows' own cells. Rows that are ``new`` are in no file, and so have no number."""
    table = records.source.with_columns([name for name, c in records.columns.items() if c.role == "target"])
    if new:
        mark = table.written_decimal(reading.decimal)
        cells = {name: records.columns[name].spell(values, mark) for name, values in rows.items()}
        table = replace(table, cells=pd.DataFrame(cells, dtype=object).reindex(columns=table.names, fill_value=""))
        positions, numbers = np.arange(len(rows)), np.full(len(rows), np.nan)
    else:
        positions = records.source_rows.index.get_indexer(rows.index)
        numbers = table.cells.index[positions].to_numpy()
    rank = {"rank": np.arange(1, len(rows) + 1)} if "score" in ours else {}
    columns = rank | {"row": numbers} | {str(name): values.to_numpy() for name, values in ours.items()}
    write_rows(path, table, positions, columns, reading.decimal)


def _bounds(rules: list[str], example: str) -> dict[str, Bounds]:
    bounds = {}
    for rule in rules:
        name, _, span = rule.rpartition("=")
        ends = [number(text.strip(), ".") if text.strip() else None for text in span.split(":")]
        if not name or len(ends) != 2 or any(end is not None and np.isnan(end) for end in ends):
            examples = f"{example}=0:100, {example}=0:"
            raise ValueError(f"--bounds takes COLUMN=LOW:HIGH, with one end or both ({examples}), not {quoted(rule)}")
        bounds[name] = ends[0], ends[1]
    return bounds
