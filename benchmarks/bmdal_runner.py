"""Run one selection with bmdal_reg, in the peers' environment: ``bmdal_runner.py DRAWS.npz METHOD N NOISE``.

The last line printed is JSON with the picks and the seconds that bmdal_reg reports for its own work.
"""

import json
import sys
from importlib import metadata

import numpy as np
import torch
from bmdal_reg.bmdal.algorithms import select_batch
from bmdal_reg.bmdal.feature_data import TensorFeatureData


def select(pool: np.ndarray, labelled: np.ndarray, method: str, n: int, noise_variance: float) -> dict:
    """Select on the draws' sample covariance."""
    sigma = noise_variance**0.5
    posterior = {"kernel_transforms": [("train", [sigma])], "sel_with_train": False}
    maxdet = {**posterior, "selection_method": "maxdet", "maxdet_sigma": sigma}
    options = {
        "maxdet": maxdet,
        "maxdet_feature_space": {**maxdet, "allow_maxdet_fs": True},
        "bait": {
            **posterior,
            "selection_method": "bait",
            "bait_sigma": sigma,
            "allow_kernel_space_posterior": False,
        },
        "lcmd": {"kernel_transforms": [], "sel_with_train": True, "selection_method": "lcmd"},
    }[method]
    data = {
        name: TensorFeatureData(torch.tensor(((draws - draws.mean(0)) / (len(draws) - 1) ** 0.5).T.copy()))
        for name, draws in (("train", labelled), ("pool", pool))
    }
    picks, info = select_batch(
        batch_size=n,
        models=[None],
        data=data,
        y_train=None,
        base_kernel="linear",
        allow_float64=True,
        verbosity=0,
        **options,
    )
    if info["selection_status"] is not None:
        raise RuntimeError(f"bmdal_reg filled the batch at random: {info['selection_status']}")
    return {
        "picks": picks.tolist(),
        "seconds": info["kernel_time"]["total"] + info["selection_time"]["total"],
    }


if __name__ == "__main__":
    path, method, n, noise = sys.argv[1:]
    torch.set_num_threads(1)
    with np.load(path) as stored:
        pool, labelled = stored["pool"], stored["labelled"]
    select(pool[:, :200], labelled, method, 2, float(noise))  # warm-up
    versions = {package: metadata.version(package) for package in ("bmdal_reg", "torch")}
    print(json.dumps(select(pool, labelled, method, int(n), float(noise)) | {"versions": versions}))
