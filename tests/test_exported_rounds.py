"""The loop of benchmarks/hlo, which made the stored BALanCe panels, against tfal's own rounds.

Here TensorFlow runs the graphs, and the draws are in float32.
"""

import importlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

from tfal._tensorflow import tf
from tfal.experiments import balance, balance_work

PROTOCOL = replace(
    balance.Digits(),
    **{"per_round": 5, "pairs": 5, "labellings": 100, "test_draws": 4, "rounds": 2},
    **{"channels": (8, 8), "kernels": (3, 2), "pooled": (1, 1), "dense": 16, "dropout_rate": 0.25},
    **{"examples": 64, "minibatch": 16, "epochs": 8, "patience": 2, "learning_rate": 0.01},
)
SEED = 1


class TensorFlowDevice:
    put = staticmethod(tf.constant)

    def __init__(self, sizes, graphs):
        self.sizes = sizes
        self._graphs, self.shapes = graphs.graphs(sizes)

    def __call__(self, graph, *arguments):
        function, specs = self._graphs[graph]
        return function.get_concrete_function(*specs)(*map(tf.constant, arguments))


@pytest.fixture(scope="module")
def rows():
    digits = load_digits()
    noise = np.random.default_rng(0).integers(16, size=digits.images.shape)  # So that max-pooling meets no ties.
    x, y = (digits.images * 14 + noise).astype(np.uint8), digits.target
    sets = {"x_reference": x[400:550], "x_test": x[550:700], "y_test": y[550:700]}
    return balance_work.ImageSets(x[:250], y[:250], x[250:400], y[250:400], 20, **sets)


@pytest.fixture(scope="module")
def run(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1] / "benchmarks" / "hlo")
        rounds, graphs = map(importlib.import_module, ("rounds", "graphs"))
    small = {"image": (8, 8, 1), "labels": 40, "block": 100, "chunk": 50, "witnesses": 60}
    sizes = rounds.Sizes.of(PROTOCOL, **small, draw_precision="float32")
    return rounds.Run(PROTOCOL, rows, SEED, TensorFlowDevice(sizes, graphs))


@pytest.mark.parametrize(
    "sampler", ["random", "bald", "batchbald", "marginal_batchbald", "balance", "margin", "herding"]
)
def test_the_loop_makes_the_picks_weights_and_scores_of_tfal(sampler, rows, run, monkeypatch):
    monkeypatch.setattr("tfal.samplers._herding.WITNESSES", 60)
    (unit,) = balance.plan(replace(PROTOCOL, samplers=(sampler,)), SEED)
    expected = unit.function(rows, SEED, unit.after.function(rows, SEED, None))

    labelled = list(range(rows.labels))
    for _ in range(PROTOCOL.rounds):
        picks, no_far_pair = run.picks(sampler, run.trained(labelled), labelled)
        labelled += picks
    weights = run.trained(labelled)

    assert sorted(labelled) == expected.arrays["labelled"].tolist()
    np.testing.assert_allclose(weights, expected.arrays["weights"], atol=1e-3)
    assert {"labels": len(labelled), **run.test_scores(weights), "no_far_pair": no_far_pair} == expected.rows[-1]
