"""The ``tfal`` command. These modules only parse arguments, so help and mistakes answer at once."""

import argparse
from collections.abc import Sequence

import tfal
from tfal._internal.commands import run_command
from tfal.cli import data, predict, reproduce, simulate, suggest

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    parser = argparse.ArgumentParser(prog="tfal", description="Which points to label next.")
    parser.add_argument("--version", action="version", version=f"tfal {tfal.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command in (suggest, predict, simulate, reproduce, data):
        command.add_parser(commands)
    return run_command(parser, argv)
