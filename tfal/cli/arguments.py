"""Arguments that several commands share."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal.tables.problem import Request


def add_table_arguments(parser: argparse.ArgumentParser) -> Any:
    """Add the table, its target and the options for reading it. Returns the group of those options."""
    columns: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
    rows: dict[str, Any] = columns | {"metavar": "ROWS"}
    parser.add_argument("table", type=Path, metavar="TABLE", help="a CSV, TSV, gzipped CSV, xlsx or Parquet file")
    parser.add_argument(
        "--target",
        **columns,
        required=True,
        help="what is measured: columns of numbers, or one column of classes",
    )
    reading = parser.add_argument_group("reading the table")
    reading.add_argument("--id", metavar="COLUMN", help="the column that names each row; never a feature")
    reading.add_argument("--ignore", **columns, help="columns not to learn from")
    reading.add_argument("--categorical", **columns, help="columns whose values are categories, exactly as spelt")
    reading.add_argument(
        "--exclude",
        **rows,
        help="rows to leave out, such as those running or failed: 7, 10-12 or COLUMN=VALUE",
    )
    reading.add_argument(
        "--task",
        choices=["regression", "classification"],
        help="default: classification if the target is text",
    )
    reading.add_argument(
        "--sheet",
        action="append",
        default=[],
        metavar="NAME",
        help="the workbook's sheet (default: the one with the target)",
    )
    reading.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, if the file leaves it open")
    return reading


def request(args: argparse.Namespace, candidates: Path | None = None) -> "Request":
    from tfal.tables.problem import Request

    return Request(
        args.table,
        args.target,
        identifier=args.id,
        ignore=args.ignore,
        categorical=args.categorical,
        exclude=args.exclude,
        task=args.task,
        sheets=args.sheet,
        decimal={"point": ".", "comma": ","}.get(args.decimal),
        candidates=candidates,
    )


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {2**31 - 1}, not {text!r}")
        return int(text)

    return whole_number
