"""Selection stays within bounded memory, however large the pool and however many the rounds."""

import tracemalloc

import numpy as np
import pytest
import scipy.special

from tfal import ActiveLearner, samplers
from tfal._internal import draws, memory, rules
from tfal.models import DropoutNet, ImageClassifier, padding

pytestmark = pytest.mark.filterwarnings("ignore:no pair")
X = np.random.default_rng(0).normal(size=(3000, 4))


class Linear:
    """Random linear functions with one output or 20 classes. The latter's draws on ``X`` take 9.6 MB."""

    target_scale = 1.0

    def __init__(self, task):
        self.task = task

    def fit(self, x, y):
        self.labels = y

    def noise_variance(self, x):
        return np.ones(len(x))

    def draws(self, x, n_draws, seed=0):
        values = x @ np.random.default_rng(seed).normal(size=(20, 4, 20))
        return values[..., 0] if self.task == "regression" else scipy.special.softmax(values, axis=2)


def picks(task, sampler, n=3):
    options = {"labellings": 20} if sampler == "batchbald" else {}
    learner = ActiveLearner(Linear(task), X, sampler, sampler_options=options)
    learner.tell([0, 1], [0, 1])
    return learner.ask(n)


def leave_no_memory(monkeypatch, task="classification", rows=750):
    """A part is then so many rows."""
    row_bytes = 160 if task == "regression" else 3200
    monkeypatch.setattr(memory, "free_bytes", lambda: 0)
    monkeypatch.setattr(rules, "_PART_BYTES", rows * row_bytes)
    monkeypatch.setattr(rules, "_REFERENCE_ROWS", 100)
    monkeypatch.setattr(draws, "_BLOCK_BYTES", 100 * row_bytes)


@pytest.mark.parametrize(
    ("task", "sampler"),
    [
        *(("classification", name) for name in rules.names("classification") if name != "random"),
        *(("regression", name) for name in ("variance", "infogain", "gpa", "bait", "lcmd")),
    ],
)
def test_draws_that_do_not_fit_reach_the_sampler_in_parts(task, sampler, monkeypatch):
    whole, select, sizes = picks(task, sampler), getattr(samplers, sampler), []
    leave_no_memory(monkeypatch, task)
    monkeypatch.setattr(
        samplers, sampler, lambda pool, n, **more: sizes.append(pool.shape[1]) or select(pool, n, **more)
    )
    with pytest.warns(UserWarning, match="too much for the free memory.*750 rows at a time"):
        in_parts = picks(task, sampler)
    assert sizes == [750, 753, 752, 752]
    assert len(set(in_parts.indices) - {0, 1}) == 3
    if sampler in ("bald", "margin", "variance"):
        assert list(in_parts.indices) == list(whole.indices)
    if sampler in ("batchbald", "gpa"):
        assert in_parts.indices[0] == whole.indices[0]


def test_the_draws_of_the_whole_pool_are_never_held_at_once(monkeypatch):
    picks("classification", "balance")  # TensorFlow traces its functions now, and not during the measurement.
    leave_no_memory(monkeypatch, rows=200)
    tracemalloc.start()
    with pytest.warns(UserWarning, match="too much for the free memory"):
        picks("classification", "balance")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4e6


def test_a_batch_may_be_larger_than_a_part(monkeypatch):
    whole = picks("classification", "bald", 2000)
    leave_no_memory(monkeypatch)
    with pytest.warns(UserWarning, match="too much for the free memory"):
        assert list(picks("classification", "bald", 2000).indices) == list(whole.indices)


def test_a_dense_form_without_memory_is_refused_before_training(monkeypatch):
    leave_no_memory(monkeypatch)
    monkeypatch.setattr(Linear, "fit", None)
    with pytest.raises(ValueError, match="3,000 x 3,000 covariance matrix.*`gpa`"):
        picks("regression", "fast_gpa")


@pytest.mark.skipif(not memory._OWN_GROUPS.exists(), reason="needs Linux")
@pytest.mark.parametrize(
    ("line", "file"), [("0::/job/step", "job/memory.max"), ("4:memory:/docker/a", "memory/memory.limit_in_bytes")]
)
def test_a_containers_limit_bounds_the_free_memory(line, file, tmp_path, monkeypatch):
    (tmp_path / "own").write_text(f"1:cpu:/\n{line}\n")
    (tmp_path / file).parent.mkdir()
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / file).write_text("max\n")
    assert memory.free_bytes() > 0
    (tmp_path / file).write_text("1000\n")
    assert memory.free_bytes() == 0


@pytest.mark.skipif(not memory._OWN_GROUPS.exists(), reason="needs Linux")
@pytest.mark.parametrize("kind", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_ulimit_bounds_the_free_memory(kind, python):
    limit = f"import resource; resource.setrlimit(resource.{kind}, (10**9, 10**9))"
    assert (
        0 < int(python("-c", f"from tfal._internal import memory; {limit}; print(memory.free_bytes())").stdout) < 10**9
    )


THREADS = """
import resource, threading, psutil
from tfal._internal import memory
resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))
memory.spare_address_space()
threading.stack_size(2**18)
before, all_started = psutil.Process().memory_info().vms, threading.Barrier(13)
for _ in range(12):
    threading.Thread(target=lambda: (bytearray(10**4), all_started.wait())).start()
print(psutil.Process().memory_info().vms - before)
all_started.wait()
"""


@pytest.mark.skipif(not memory._OWN_GROUPS.exists(), reason="needs Linux")
def test_under_a_ulimit_threads_do_not_each_reserve_a_heap(python):
    assert int(python("-c", THREADS).stdout) < 2e8


@pytest.mark.parametrize(("onednn", "shapes"), [(True, 11), (False, 1001)])
def test_a_thousand_sizes_of_pool_are_a_few_shapes_under_onednn_and_else_unchanged(onednn, shapes, monkeypatch):
    monkeypatch.setattr(padding, "uses_onednn", lambda: onednn)
    sizes = set()
    for count in range(1, 3000, 3):
        chunks = list(padding.padded_chunks(X[:count], 2048))
        assert np.array_equal(np.concatenate([chunk[:real] for chunk, real in chunks]), X[:count])
        sizes |= {len(chunk) for chunk, _ in chunks}
    assert len(sizes) == shapes


@pytest.mark.parametrize("kind", ["rows", "images"])
def test_a_model_pads_its_rows_and_drops_the_padding(kind, monkeypatch):
    x = X[:80] if kind == "rows" else X[:720].reshape(80, 6, 6)
    if kind == "rows":
        model = DropoutNet((8,)).fit(x, X[:80, 0], epochs=0)
    else:
        model = ImageClassifier(2, blocks=[(2, 3, True)], dense=4).fit(x, X[:80, 0] > 0, epochs=0)
    monkeypatch.setattr(padding, "uses_onednn", lambda: False)
    expected, padded = (model.predict(x), model.draws(x, 2)), []
    monkeypatch.setattr(padding, "uses_onednn", lambda: padded.append(True) or True)
    np.testing.assert_allclose(model.predict(x), expected[0], atol=1e-5)
    np.testing.assert_allclose(model.draws(x, 2), expected[1], atol=1e-5)
    assert len(padded) == 2
