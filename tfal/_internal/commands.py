"""What the ``tfal`` command and the scripts in experiments/ share."""

import argparse
import io
import sys
from collections.abc import Callable, Sequence

from tfal._internal import messages


def run_command(parser: argparse.ArgumentParser, argv: Sequence[str] | None = None) -> int:
    """Call the ``run`` that the arguments select, and turn a mistake into one line and an exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows has an encoding that lacks λ and most other symbols.
        sys.stdout.reconfigure(errors="backslashreplace")
    args = parser.parse_args(argv)
    try:
        with messages.command():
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


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"expected a whole number from {least} to {2**31 - 1}, not {text!r}")
        return int(text)

    return whole_number
