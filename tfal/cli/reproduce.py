"""``tfal reproduce``, which takes the same arguments as the scripts in experiments/."""

import argparse

from tfal.reproduce.script import add_arguments


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="regenerate figures and tables of the thesis and the poster",
        description="Regenerate figures and tables from real data. Repeat a command to continue it after a stop.",
    )
    add_arguments(parser, "such as fig-6.9, table-6.1, a section such as 6.4, or all")
    parser.set_defaults(default_items=[])
