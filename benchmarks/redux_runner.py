"""Run batchbald_redux in the peers' environment: ``redux_runner.py PROBABILITIES.npy N LABELLINGS``.

The last line printed is JSON with the picks, the scores and the seconds.
"""

import json
import sys
import time
from importlib import metadata

import numpy as np
import torch
from batchbald_redux.batchbald import get_batchbald_batch

if __name__ == "__main__":
    path, n, labellings = sys.argv[1:]
    torch.set_num_threads(1)
    torch.manual_seed(0)
    logarithms = torch.tensor(np.load(path).transpose(1, 0, 2).copy()).log()
    options = {"num_samples": int(labellings), "dtype": torch.double, "device": "cpu"}
    get_batchbald_batch(logarithms[:20], 2, **options)  # warm-up
    began = time.perf_counter()
    batch = get_batchbald_batch(logarithms, int(n), **options)
    found = {"picks": batch.indices, "scores": batch.scores, "seconds": time.perf_counter() - began}
    print(json.dumps(found | {"versions": {name: metadata.version(name) for name in ("batchbald_redux", "torch")}}))
