"""Arguments of ``tfal simulate``."""

import argparse
from pathlib import Path

from tfal._internal.commands import at_least
from tfal.cli.arguments import add_table_arguments


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "simulate",
        usage="%(prog)s TABLE --target COLUMN... [--samplers NAME...] [options]",
        help="see whether active learning would have helped on a measured table",
        description="Hide the results of a fully measured table, reveal them as each sampler asks, "
        "and compare the error on held-out rows with that of random picks. Writes curves.csv and curves.png, "
        "and says how many labels were saved. With --maximize or --minimize, replay a search for the best row instead.",
        epilog="example: tfal simulate runs.xlsx --target yield --samplers lcmd gpa",
    )
    add_table_arguments(parser)
    parser.add_argument(
        "--samplers",
        nargs="+",
        action="extend",
        default=[],
        metavar="NAME",
        help="such as lcmd, gpa or bait, for classes herding or balance, or FILE.py:FUNCTION; random is always added "
        "(default: the one that suggest uses)",
    )
    parser.add_argument("--seeds", type=at_least(1), default=5, metavar="N", help="repetitions (default: 5)")
    parser.add_argument(
        "--labels",
        type=at_least(1),
        metavar="N",
        help="labels to end with (default: half of the rows that are not held out, up to 300; 50 in a search)",
    )
    parser.add_argument("--batch", type=at_least(1), metavar="N", help="runs in each round of a search (default: 5)")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("out/simulate"),
        metavar="DIR",
        help="the folder for the curves (default: out/simulate)",
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tfal.cli.comparison import simulate

    simulate(args)
    return 0
