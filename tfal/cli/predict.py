"""Arguments of ``tfal predict``."""

import argparse
from pathlib import Path

from tfal.cli.arguments import DECIMAL_MARKS, add_file_arguments


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "predict",
        help="apply a saved model to the rows of a table",
        description="Predict each row of a table with a model from tfal suggest --save-model. "
        "The table needs the model's settings as columns, in the same units.",
        epilog="example: tfal predict model.tfal new.xlsx -o predicted.xlsx",
    )
    parser.add_argument("model", type=Path, metavar="MODEL", help="the file that --save-model wrote")
    parser.add_argument("table", type=Path, metavar="TABLE", help="the rows to predict, or - for standard input")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="for the result (default: standard output)")
    add_file_arguments(parser.add_argument_group("reading the table"))
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tfal.tables.request import Request
    from tfal.tables.saved_model import predict

    decimal = DECIMAL_MARKS.get(args.decimal)
    request = Request(args.table, (), keep=args.keep, sheets=args.sheet, decimal=decimal, encoding=args.encoding)
    predict(args.model, request, None if args.output == Path("-") else args.output)
    return 0
