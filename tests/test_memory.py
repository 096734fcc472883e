"""Selection stays within bounded memory, however large the pool and however many the rounds."""

import tracemalloc

import numpy as np
import pytest
import scipy.special

from tfal import ActiveLearner, _draws, _memory, rules
from tfal.models import DropoutNet

pytestmark = pytest.mark.filterwarnings("ignore:no pair")
X = np.random.default_rng(0).normal(size=(3000, 4))


class Linear:
    """Random linear functions with 20 outputs or classes, so that the draws on ``X`` take 9.6 MB."""

    target_scale = 1.0

    def __init__(self, task):
        self.task = task

    def fit(self, x, y):
        self.labels = y

    def noise_variance(self, x):
        return np.ones((len(x), 20))

    def draws(self, x, n_draws, seed=0):
        values = x @ np.random.default_rng(seed).normal(size=(20, 4, 20))
        return values if self.task == "regression" else scipy.special.softmax(values, axis=2)


def picks(task, sampler, n=3):
    options = {"labellings": 20} if sampler == "batchbald" else {}
    learner = ActiveLearner(Linear(task), X, sampler, sampler_options=options)
    learner.tell([0, 1], [0, 1])
    return learner.ask(n)


def leave_no_memory(monkeypatch):
    monkeypatch.setattr(_memory, "free_bytes", lambda: 0)
    monkeypatch.setattr(rules, "_PART_BYTES", 500_000)
    monkeypatch.setattr(rules, "_REFERENCE_ROWS", 100)
    monkeypatch.setattr(_draws, "_BLOCK_BYTES", 200_000)


@pytest.mark.parametrize(
    ("task", "sampler"),
    [
        *(("classification", name) for name in rules.names("classification") if name != "random"),
        *(("regression", name) for name in ("variance", "infogain", "gpa", "bait", "lcmd")),
    ],
)
def test_draws_that_do_not_fit_are_never_held_at_once(task, sampler, monkeypatch):
    whole = picks(task, sampler)
    leave_no_memory(monkeypatch)
    tracemalloc.start()
    with pytest.warns(UserWarning, match="too much for the free memory.*156 rows at a time"):
        in_parts = picks(task, sampler)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6
    assert len(set(in_parts.indices) - {0, 1}) == 3
    if sampler in ("bald", "margin", "variance"):
        assert list(in_parts.indices) == list(whole.indices)
    if sampler in ("batchbald", "gpa"):
        assert in_parts.indices[0] == whole.indices[0]


def test_a_batch_may_be_larger_than_a_part(monkeypatch):
    whole = picks("classification", "bald", 2000)
    leave_no_memory(monkeypatch)
    with pytest.warns(UserWarning, match="too much for the free memory"):
        assert list(picks("classification", "bald", 2000).indices) == list(whole.indices)


@pytest.mark.skipif(not _memory._OWN_GROUPS.exists(), reason="needs Linux")
@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("4:memory:/docker/a", "memory/memory.limit_in_bytes")]
)
def test_a_containers_limit_bounds_the_free_memory(line, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    (tmp_path / file).parent.mkdir()
    monkeypatch.setattr(_memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(_memory, "_GROUPS", tmp_path)
    (tmp_path / file).write_text("max\n")
    assert _memory.free_bytes() > 0
    (tmp_path / file).write_text("1000\n")
    assert _memory.free_bytes() == 0


@pytest.mark.skipif(not _memory._OWN_GROUPS.exists(), reason="needs Linux")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_ulimit_bounds_the_free_memory(kind, python):
    limit = f"import resource; resource.setrlimit(resource.{kind}, (10**9, 10**9))"
    assert 0 < int(python("-c", f"from tfal import _memory; {limit}; print(_memory.free_bytes())").stdout) < 10**9


def test_a_thousand_sizes_of_pool_reach_tensorflow_as_a_few_shapes(monkeypatch):
    model, sizes = DropoutNet((8,), steps=1).fit(X[:20], X[:20, 0]), set()
    expected = model.predict(X)
    traced = model._trainer()._traced
    for key, function in traced.items():
        monkeypatch.setitem(traced, key, lambda x, noise, run=function: sizes.add(len(x)) or run(x, noise))
    for count in range(0, 3000, 3):
        np.testing.assert_allclose(model.predict(X[:count]), expected[:count], atol=1e-5)
    assert 0 < len(sizes) <= 12
