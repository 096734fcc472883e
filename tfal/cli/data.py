"""Arguments of ``tfal data``."""

import argparse


def add_parser(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser("data", help="show which data sets are present, or download one")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("status", help="show what is present, and where").set_defaults(run=_status)
    download = actions.add_parser("download", help="download a data set, to work offline later")
    download.add_argument("name", help="a name that tfal data status lists")
    download.set_defaults(run=_download)


def _status(args: argparse.Namespace) -> int:
    from tfal.datasets import inventory

    print(inventory.status())
    return 0


def _download(args: argparse.Namespace) -> int:
    from tfal.datasets import inventory

    inventory.download(args.name)
    return _status(args)
