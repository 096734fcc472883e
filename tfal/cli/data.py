"""``tfal data``"""

import argparse
from typing import Any


def add_parser(commands: Any) -> None:
    parser = commands.add_parser("data", help="show which data sets are present, or download one")
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    actions.add_parser("status", help="show what is present, and where").set_defaults(run=_status)
    download = actions.add_parser("download", help="download a data set, to work offline later")
    download.add_argument("name", choices=["airline", "housing"])
    download.set_defaults(run=_download)


def _status(args: argparse.Namespace) -> int:
    from tfal.datasets import airline, downloads

    print(f"housing: bundled, {downloads.find('california_housing.csv.gz')}")
    sample = downloads.find(airline.SAMPLE)
    for month in airline.MONTHS:
        path = sample if sample and month <= 4 else downloads.find(airline.monthly_file(month))
        print(f"airline, 2008-{month:02}: {f'present, {path}' if path else 'missing'}")
    print(f"Downloads go to {downloads.cache()}; files under TFAL_DATA are used first.")
    return 0


def _download(args: argparse.Namespace) -> int:
    from tfal.datasets import airline, downloads

    if args.name == "airline":
        for month in airline.MONTHS[4 if downloads.find(airline.SAMPLE) else 0 :]:
            airline.download(month)
    return _status(args)
