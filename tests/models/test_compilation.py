import json

import numpy as np
import pytest

from tfal._internal.tensorflow import tf
from tfal.models import BNN, NCP, DropoutClassifier, DropoutNet
from tfal.models.dense import bnn
from tfal.models.dense import model as dense

GROWING = """
import json, pathlib, sys
import numpy as np
import tfal

x = np.random.default_rng(0).normal(size=(5000, 3))
counts = []
def fit(n, epochs, batch_size=16, seed=0):
    model = tfal.models.BNN((12, 12), seed=seed).fit(x[:n], x[:n, 0], epochs, batch_size)
    draws = model.draws(x[:n], 2 + n % 7)
    counts.append(len(list(pathlib.Path(sys.argv[1]).glob("*before_optimizations*"))))
    return draws

draws = fit(20, 2)
fit(21, 3), fit(333, 70, seed=1), fit(5000, 1), fit(20, 2, batch_size=8)
print(json.dumps([counts, draws.tolist()]))
"""


def test_new_sizes_compile_nothing_and_another_process_agrees(python, tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", f"--xla_dump_to={tmp_path}")
    process = python("-c", GROWING, tmp_path)
    monkeypatch.undo()
    (first, *later, other_batch_size), draws = json.loads(process.stdout)
    assert later == [first] * 3
    assert other_batch_size > first > 0
    # TensorFlow 2.20 announces its first compilation whatever the log level.
    assert process.stderr == "" or tf.__version__.startswith("2.20.")
    x = np.random.default_rng(0).normal(size=(20, 3))
    np.testing.assert_array_equal(BNN((12, 12)).fit(x, x[:, 0], 2).draws(x, 8), draws)


@pytest.mark.parametrize(
    "model",
    [
        BNN((12, 12)),
        BNN((12, 12), bayesian="all"),
        NCP((12, 12)),
        DropoutNet((12, 12)),
        DropoutClassifier(3, (12, 12)),
    ],
)
def test_everything_compiles_under_xla(model, xy):
    """Training always runs under XLA; here prediction and draws do too, which is what a GPU needs."""
    x = xy[0].astype(np.float32)
    trainer = model.fit(x, xy[1] > 0, epochs=1)._trainer()
    noise = trainer.sample_functions(3, 0)
    evaluations = [(dense._mean, []), (dense.drawn_functions, noise)]
    if isinstance(model, BNN):
        signs = [np.ones((2, size), np.float32) for size in (4, 12, 13, 12, 13, 1)]
        evaluations += [(bnn._noise_std, []), (bnn._linearised_functions, signs)]
    for evaluation, arrays in evaluations:
        with trainer.evaluating(model._weights, evaluation, arrays) as evaluate:
            compiled = tf.function(evaluation, jit_compile=True, autograph=False)(trainer.network, x, arrays)
            np.testing.assert_allclose(compiled, evaluate(x), atol=1e-4)
