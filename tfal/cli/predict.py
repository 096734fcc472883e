"""Arguments of ``tfal predict``."""

import argparse
from pathlib import Path

from tfal._internal.messages import counted, listed, quoted, say
from tfal.cli.arguments import add_file_arguments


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
    import numpy as np

    from tfal.campaign.predictor import Predictor
    from tfal.tables.destinations import check_destinations, keep_results
    from tfal.tables.output import write_rows
    from tfal.tables.records import typed_rows
    from tfal.tables.request import DECIMAL_MARKS, Request
    from tfal.tables.table import read_table

    output, decimal = None if args.output == Path("-") else args.output, DECIMAL_MARKS.get(args.decimal)
    check_destinations([output] if output else [], [args.model, args.table])
    predictor = Predictor.load(args.model)
    settings = {name: column for name, column in predictor.columns.items() if column.role == "setting"}
    reading = Request((), keep=args.keep, decimal=decimal, encoding=args.encoding)
    needed = [name for name, column in settings.items() if column.constant is None]
    table = read_table(args.table, reading, required=needed, sheet=next(iter(args.sheet), None))
    keep_results(output, list(predictor.bounds), [table])
    rows = typed_rows(table, settings, reading)
    predictor.warn_of_untried(rows)
    predictions = predictor.predict(rows)
    ours = {"row": table.cells.index.to_numpy()} | {name: values.to_numpy() for name, values in predictions.items()}
    write_rows(output, table, np.arange(len(table.cells)), ours, decimal)
    say(f"Predicted {listed(map(quoted, predictor.bounds))} for {counted(len(table.cells), 'row')}.")
    return 0
