"""The ``tfal`` command. These modules only parse arguments, so help and mistakes answer at once."""

import argparse
import sys
import warnings
from collections.abc import Sequence

import tfal
from tfal.cli import data, reproduce, simulate, suggest

__all__ = ["main"]


def main(argv: Sequence[str] | None = None, *, section: str = "") -> int:
    """Run the command and return its exit status. ``section`` is what ``reproduce`` makes if given no item."""
    parser = argparse.ArgumentParser(prog="tfal", description="Which points to label next.")
    parser.add_argument("--version", action="version", version=f"tfal {tfal.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command in (suggest, simulate, reproduce, data):
        command.add_parser(commands)
    args = parser.parse_args(argv)
    args.section = section
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            return args.run(args)
    except BrokenPipeError:
        sys.stdout = None
        return 1
    except (ValueError, OSError) as error:
        print(f"tfal: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("tfal: interrupted", file=sys.stderr)
        return 130
