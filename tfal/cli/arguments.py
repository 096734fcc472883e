"""Arguments that several commands share."""

import argparse
import codecs
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal.tables.request import Request


def add_table_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> argparse._ArgumentGroup:
    """Add the table, its targets and the options for reading it. Returns the group of those options."""
    parser.add_argument(
        "table",
        type=Path,
        nargs="?" if optional else None,
        metavar="TABLE",
        help="a CSV, TSV, gzipped CSV, xlsx or Parquet file, or - for standard input",
    )
    parser.add_argument(
        "--target",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        required=True,
        help="what is measured: columns of numbers, or one column of classes",
    )
    for flag, end in (("--maximize", "highest"), ("--minimize", "lowest")):
        description = f"seek the {end} values of these targets, or of all if none is named"
        parser.add_argument(flag, nargs="*", action="extend", metavar="COLUMN", help=description)
    parser.add_argument(
        "--model",
        choices=["default", "process", "bnn", "ncp", "dropout"],
        default="default",
        help="the default is a blend of Gaussian processes and trees; bnn is the thesis's Bayesian neural network",
    )
    reading = parser.add_argument_group("reading the table")
    reading.add_argument("--id", metavar="COLUMN", help="the column that names each row; never a feature")
    add_list(reading, "--ignore", "COLUMN", "columns not to learn from")
    add_list(reading, "--categorical", "COLUMN", "columns whose values are categories, exactly as spelt")
    add_list(reading, "--numeric", "COLUMN", "columns whose values are numbers, to be used as they are")
    add_list(reading, "--unmeasured", "WORD", "what stands for no result in the table, such as PENDING")
    add_list(
        reading, "--exclude", "ROWS", "rows to leave out, such as those running or failed: 7, 10-12 or COLUMN=VALUE"
    )
    reading.add_argument(
        "--task",
        choices=["regression", "classification"],
        help="default: classification if the target is text",
    )
    add_file_arguments(reading)
    return reading


def add_file_arguments(reading: argparse._ArgumentGroup) -> None:
    """Add the options that turn a file into rows of cells."""
    add_list(reading, "--keep", "ROWS", "rows (7, 10-12) or words (NA) that are data, though tfal would skip them")
    reading.add_argument(
        "--sheet",
        action="append",
        default=[],
        metavar="NAME",
        help="the workbook's sheet (default: the one with the columns that are needed)",
    )
    reading.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark, if the file leaves it open")
    reading.add_argument(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="of a text file without a byte-order mark, such as cp1251 (default: UTF-8, or else Windows-1252)",
    )


def add_list(group: argparse._ActionsContainer, flag: str, metavar: str, description: str) -> None:
    """Add an option that takes several values and may be repeated."""
    group.add_argument(flag, nargs="+", action="extend", default=[], metavar=metavar, help=description)


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}; examples are utf-8, cp1251 and gbk") from None
    return codecs.lookup(name).name


def request(args: argparse.Namespace, **more: Any) -> "Request":
    """The shared arguments, with ``more`` fields that only one command has."""
    from tfal.tables.request import DECIMAL_MARKS, Request

    return Request(
        args.target,
        identifier=args.id,
        ignore=args.ignore,
        categorical=args.categorical,
        numeric=args.numeric,
        unmeasured=args.unmeasured,
        exclude=args.exclude,
        keep=args.keep,
        task=args.task,
        sheets=args.sheet,
        decimal=DECIMAL_MARKS.get(args.decimal),
        encoding=args.encoding,
        **more,
    )


def goals(args: argparse.Namespace) -> dict[str, Any]:
    """A goal's flag that is absent gives None. Given without names, it gives an empty list, and means every target."""
    flags = {"maximize": args.maximize, "minimize": args.minimize}
    return {goal: args.target if names == [] else names or () for goal, names in flags.items()}
