"""Arguments of ``tfal suggest``."""

import argparse
from pathlib import Path
from typing import Any

from tfal.cli.arguments import add_list, add_table_arguments, at_least, request


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "suggest",
        usage="%(prog)s TABLE --target COLUMN... [-n N] [-o FILE] [options]",
        help="choose which rows of your table to measure next",
        description="Train on the measured rows of a table and choose among those whose target is empty. "
        "The picks are the rows that teach the model most, not those with the highest target. "
        "Fill in their results and run the command again. The table itself is never altered.",
        epilog="example: tfal suggest runs.xlsx --target yield -n 8 -o next.xlsx",
    )
    reading = add_table_arguments(parser)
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
    reading.add_argument(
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
    from tfal.tables.suggest import suggest

    output = None if args.output == Path("-") else args.output
    suggest(
        request(args, args.candidates, args.drop), args.n, seed=args.seed, output=output, predictions=args.predictions
    )
    return 0
