"""``python -m tfal.datasets.satellite FILE``: solve the validation states again."""

import argparse
import gzip
import io
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tfal._internal.files import atomic
from tfal.datasets.satellite import sample, solve
from tfal.datasets.satellite.states import NAMES

_SEED = 1_000_000
"""Far from the experiments' seeds, so that no validation state is a candidate."""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tfal.datasets.satellite", description=__doc__)
    parser.add_argument("file", type=Path, help="a gzipped CSV file to write")
    parser.add_argument("--states", type=int, default=5000)
    args = parser.parse_args()
    with atomic(args.file) as draft:
        states = sample(args.states, seed=_SEED).round(8)
        batches_of_one = tqdm(states[:, None], disable=None)
        table = np.vstack([np.column_stack([state, *solve(state)]) for state in batches_of_one])
        text, header = io.BytesIO(), ",".join([*NAMES, "V", *(f"dV_d{name}" for name in NAMES)])
        np.savetxt(text, table[~np.isnan(table[:, 6])], "%.8f", ",", header=header, comments="")
        draft.write_bytes(gzip.compress(text.getvalue(), mtime=0))
