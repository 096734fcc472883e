"""US flight delays of 2008, from the Bureau of Transportation Statistics."""

import os
import zipfile
from pathlib import Path

import numpy as np

from tfal._internal.files import DAMAGE
from tfal._internal.hints import DataFrame
from tfal.datasets import downloads
from tfal.datasets.split import Split

FEATURES = ("Distance", "Month", "DayofMonth", "DayOfWeek", "CRSDepTime", "CRSArrTime", "AirTime")
MONTHS = (1, 2, 3, 4, 5)
SAMPLE = "airline/airline_2008_jan_apr.csv.gz"
"""One table of January to April with the publisher's column names, used instead of the monthly files."""

_COLUMNS = [*FEATURES, "ArrDelay", "DepDelay"]
_PUBLISHER = "https://transtats.bts.gov/PREZIP"
_MOST_ROWS = 500_000


def monthly_file(month: int) -> str:
    return f"airline/On_Time_Reporting_Carrier_On_Time_Performance_1987_present_2008_{month}.zip"


def location(month: int) -> Path | None:
    """The file that has the month's flights, if one has."""
    return (downloads.find(SAMPLE) if month <= 4 else None) or downloads.find(monthly_file(month))


def download(month: int) -> Path:
    """The publisher's file for a month, downloaded unless present. ``TFAL_AIRLINE_URL`` names a mirror."""
    name = monthly_file(month)
    url = f"{os.environ.get('TFAL_AIRLINE_URL', _PUBLISHER).rstrip('/')}/{Path(name).name}"
    return downloads.fetch(name, url, lambda path: _read(path, [month]))


def load(validation_month: int = 5) -> Split:
    """Complete flights of the months before ``validation_month``, and of that month; the thesis uses May.

    The target is the arrival delay plus the departure delay, in minutes. Each part is shuffled, with a fixed
    seed, and cut to 500,000 rows.
    """
    import pandas as pd

    if validation_month not in MONTHS[1:]:
        raise ValueError(f"validation_month must be 2, 3, 4 or 5, not {validation_month!r}")
    files: dict[Path, list[int]] = {}
    for month in range(1, validation_month + 1):
        files.setdefault(location(month) or download(month), []).append(month)
    flights = pd.concat(_read(path, months) for path, months in files.items()).to_numpy()
    flights = flights[np.random.default_rng(0).permutation(len(flights))]
    later = flights[:, _COLUMNS.index("Month")] == validation_month
    train, validation = flights[~later][:_MOST_ROWS], flights[later][:_MOST_ROWS]
    return Split(train[:, :-2], train[:, -2:].sum(axis=1), validation[:, :-2], validation[:, -2:].sum(axis=1))


def _read(path: Path, months: list[int]) -> DataFrame:
    """The complete flights of ``months``. Reading to the end verifies the archive's own checksum."""
    import pandas as pd

    options = {"usecols": _COLUMNS, "dtype": float, "encoding": "latin-1", "index_col": False}
    try:
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                tables = [name for name in archive.namelist() if name.lower().endswith(".csv")]
                if len(tables) != 1:
                    raise ValueError(f"it holds {len(tables)} CSV files, not one")
                flights = pd.read_csv(archive.open(tables[0]), **options)
        else:
            flights = pd.read_csv(path, **options)
        flights = flights[_COLUMNS].dropna()
        if absent := sorted(set(months) - set(flights["Month"])):
            raise ValueError(f"it has no flights in month {absent[0]}")
    except (OSError, *DAMAGE) as error:
        raise ValueError(f"{path} is damaged or is not the 2008 flight data: {error}") from None
    return flights[flights["Month"].isin(months)]
