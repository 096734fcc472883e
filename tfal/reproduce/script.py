"""Arguments of ``tfal reproduce``, and of the scripts in experiments/."""

import argparse
from pathlib import Path

from tfal._internal.commands import at_least, run_command
from tfal._internal.files import bundled
from tfal.reproduce import items, listing, protocol, text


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
        help="change a protocol value; lists take commas",
    )
    add("--seeds", type=at_least(1), metavar="N", help="the number of seeds")
    add("--out", type=Path, metavar="DIR", help="where to write (default: out/SCALE)")
    add("--jobs", type=at_least(1), metavar="N", help="local workers (default: one for each core, or for each GPU)")
    add("--device", choices=("auto", "cpu", "gpu"), default="auto", help="auto takes a GPU where there is one")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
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
    chosen, settings, scale = items.select(names), _settings(args), args.scale or "quick"
    known = {name for item in chosen for name in protocol.values(item.protocol)}
    if unknown := [name for name in settings if name not in known]:
        name = unknown[0]
        raise ValueError(
            f"the protocol has no value {name!r} (--show-protocol lists them){text.did_you_mean(name, known)}"
        )
    runs = [item.at(scale, settings) for item in chosen]
    if args.show_protocol:
        print("\n".join(map(listing.protocol_of, runs)))
        return 0
    if args.redraw and (settings or args.scale or args.scheduler):
        raise ValueError("--redraw draws the stored results as they are; to redraw your own run, repeat its command")
    if args.jobs and args.scheduler:
        raise ValueError("--jobs sets the number of local workers, so it does not go with --scheduler")
    out = args.out or Path("out", "stored" if args.redraw else scale)
    if out.resolve().is_relative_to(bundled("results").resolve()):
        raise ValueError(f"{out} holds the stored results that ship with tfal: choose another --out")
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {out} is a file, not a folder")
    for each in runs:
        _ = each.units  # A plan refuses values that do not fit together.

    from tfal.reproduce import command

    if args.redraw:
        return command.redraw(chosen, out, may_skip="all" in names)
    return command.reproduce(
        runs, out, jobs=args.jobs, device=args.device, scheduler=args.scheduler, may_skip="all" in names
    )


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
