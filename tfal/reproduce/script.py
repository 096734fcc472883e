"""Arguments of ``tfal reproduce``, and of the scripts in experiments/."""

import argparse
from pathlib import Path

from tfal._internal.commands import at_least, run_command
from tfal.reproduce import items, listing, text


def main(description: str | None, *names: str) -> int:
    """The command line of a script. Given no item, it makes the items or sections with these names."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_arguments(parser, "the items to make (default: all below)")
    parser.epilog = "items:\n" + text.aligned([(f"  {item.name}", item.title) for item in items.select(names)])
    parser.set_defaults(default_items=names)
    return run_command(parser)


def add_arguments(parser: argparse.ArgumentParser, items_help: str) -> None:
    add = parser.add_argument
    add("items", nargs="*", metavar="ITEM", help=items_help)
    add(
        "--scale",
        choices=items.SCALES,
        help="quick (the default) takes minutes; full is the source's protocol; desktop is for want of a GPU",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change a protocol value; lists take commas, and a sampler may be FILE.py:FUNCTION",
    )
    add("--seeds", type=at_least(1), metavar="N", help="the number of seeds")
    add("--out", type=Path, metavar="DIR", help="where to write (default: out/SCALE)")
    add("--jobs", type=at_least(1), metavar="N", help="local workers (default: one for each core, or for each GPU)")
    add("--device", choices=("auto", "cpu", "gpu"), default="auto", help="auto takes a GPU where there is one")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--reuse", action="store_true", help="accept units that other source code computed")
    add("--show-protocol", action="store_true", help="print each value and its origin, and stop")
    add("--redraw", action="store_true", help="draw the stored results that ship with tfal, into out/stored")
    add("--list", action="store_true", help="list the items, their data and their run times")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.list:
        print(listing.items(items.select(args.default_items or ["all"])))
        return 0
    names = args.items or args.default_items
    if not names:
        raise ValueError("name an item, such as fig-6.9; tfal reproduce --list shows them")
    settings, scale = _settings(args), args.scale or "quick"
    runs = items.plan(names, scale, settings)
    if args.show_protocol:
        print("\n".join(map(listing.protocol_of, runs)))
        return 0
    if args.redraw and (settings or args.scale or args.scheduler):
        raise ValueError("--redraw draws the stored results as they are; to redraw your own run, repeat its command")

    from tfal.reproduce import command

    out = args.out or Path("out", "stored" if args.redraw else scale)
    options = command.Options(out, args.jobs, args.device, args.scheduler, args.reuse)
    if args.redraw:
        return command.redraw(items.select(names), out, may_skip="all" in names)
    return command.reproduce(runs, options, may_skip="all" in names)


def _settings(args: argparse.Namespace) -> dict[str, str]:
    settings = {}
    for setting in [*args.set, *([f"seeds={args.seeds}"] if args.seeds else [])]:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {setting!r}")
        if name in settings:
            raise ValueError(f"{name} is set twice")
        settings[name] = value
    return settings
