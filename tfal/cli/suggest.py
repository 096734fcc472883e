"""Arguments of ``tfal suggest``."""

import argparse
from pathlib import Path

from tfal._internal.commands import at_least
from tfal.cli.arguments import add_list, add_table_arguments


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "suggest",
        usage="%(prog)s [TABLE] --target COLUMN... [--maximize COLUMN...] [--space FILE] [-n N] [-o FILE] [options]",
        help="choose which rows of your table to measure next",
        description="Train on the measured rows of a table and choose among those whose target is empty, "
        "or among the candidates of a space. With --maximize or --minimize the picks seek the best result. Without, "
        "they are the rows that teach the model most, not those with the highest target. "
        "Fill in their results and run the command again. The table itself is never altered.",
        epilog="example: tfal suggest runs.xlsx --target yield -n 8 -o next.xlsx",
    )
    reading = add_table_arguments(parser, optional=True)
    parser.add_argument("-n", type=at_least(1), default=10, help="how many rows to suggest (default: 10)")
    parser.add_argument(
        "--seed",
        type=at_least(0),
        default=0,
        metavar="N",
        help="the same seed gives the same picks (default: 0)",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a .csv, .tsv, .csv.gz or .xlsx file for the picks (default: standard output)",
    )
    parser.add_argument("--predictions", type=Path, metavar="FILE", help="also write a prediction for every row")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with pictures")
    parser.add_argument("--save-model", type=Path, metavar="FILE", help="also save the model, for tfal predict")
    parser.add_argument(
        "--sampler", metavar="NAME", help="such as gpa or bait, for classes margin or balance, or FILE.py:FUNCTION"
    )
    add_list(parser, "--bounds", "COLUMN=LOW:HIGH", "a target's possible range, for predictions and intervals")
    source = reading.add_mutually_exclusive_group()
    source.add_argument("--space", type=Path, metavar="FILE", help="make the candidates from ranges in this TOML file")
    source.add_argument(
        "--candidates",
        type=Path,
        metavar="FILE",
        help="choose among the rows of this file instead; a second --sheet names its sheet",
    )
    add_list(
        reading, "--drop", "ROWS", "as --exclude, but these rows never count as running, so picks may lie near them"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if not (args.table or args.space):
        raise ValueError("name a TABLE, before the options, or start a campaign with --space FILE")
    from tfal.cli.round import suggest

    suggest(args)
    return 0
