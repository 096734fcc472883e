"""The ``tfal`` command. These modules only parse arguments, so help and mistakes answer at once."""

import argparse
import io
import sys
import warnings
from collections.abc import Sequence

import tfal
from tfal.cli import data, predict, reproduce, simulate, suggest
from tfal.reproduce.items import Item

__all__ = ["main"]


def main(argv: Sequence[str] | None = None, *, section: str = "") -> int:
    """Run the command and return its exit status. ``section`` is what ``reproduce`` makes if given no item."""
    parser = argparse.ArgumentParser(prog="tfal", description="Which points to label next.")
    parser.add_argument("--version", action="version", version=f"tfal {tfal.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command in (suggest, predict, simulate, reproduce, data):
        command.add_parser(commands)
    return _run(parser, argv, argparse.Namespace(section=section))


def script(description: str | None, items: Sequence[Item], section: str = "") -> int:
    """The command line of a script in experiments/. By default it makes ``section``, or else the script's items."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    reproduce.add_script_arguments(parser, items, section)
    return _run(parser, None, argparse.Namespace())


def _run(parser: argparse.ArgumentParser, argv: Sequence[str] | None, defaults: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has an encoding that lacks λ and most other symbols.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser.parse_args(argv, defaults)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            return args.run(args)
    except BrokenPipeError:
        sys.stdout = None  # Python would otherwise flush it as it exits, and report the broken pipe.
        return 1
    except (ValueError, OSError) as error:
        print(f"tfal: error: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"tfal: error: out of memory. {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("tfal: interrupted", file=sys.stderr)
        return 130
