"""Other devices. A second logical CPU, or a stand-in for TensorFlow's answers, takes the place of a GPU."""

import subprocess
import sys

import numpy as np
import pytest

from tfal import samplers
from tfal._internal import device
from tfal._internal.tensorflow import tf

TRAINING = """
import numpy as np, tfal
from tfal._internal.tensorflow import tf

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
x = np.random.default_rng(0).normal(size=(40, 2))
predictions = []
for device in ("CPU:0", "CPU:1"):
    with tf.device(device):
        trained = tfal.models.DropoutNet((8,)).fit(x, x[:, 0], epochs=2)
        assert trained._trainer().network.weights[0].device.endswith(device)
        picks = tfal.samplers.lcmd(trained.draws(x, 10), 3).indices
    predictions.append(np.r_[trained.predict(x), picks])
np.testing.assert_array_equal(*predictions)
"""


def test_a_model_trains_on_one_device_after_another_and_predicts_on_the_first(python):
    python("-c", TRAINING)


def test_float32_products_are_not_shortened():
    assert not tf.config.experimental.tensor_float_32_execution_enabled()


def test_the_dense_forms_check_the_cards_memory(monkeypatch):
    assert device._memory_limit(device.current()) > 0
    monkeypatch.setattr(device, "on_cpu", lambda: False)
    monkeypatch.setattr(device, "_memory_limit", lambda name: 5 * 10**6)
    monkeypatch.setattr(tf.config.experimental, "get_memory_info", lambda name: {"current": 2 * 10**6})
    pool = np.random.default_rng(0).normal(size=(5, 400))
    assert len(samplers.fast_gpa(pool[:, :300], 1)) == 1
    with pytest.raises(ValueError, match="memory.*`gpa`"):
        samplers.fast_gpa(pool, 1)


@pytest.mark.filterwarnings("error")
def test_a_gpu_that_tensorflow_cannot_use_brings_a_warning(tmp_path, monkeypatch):
    check = device._warn_of_unusable_gpu.__wrapped__
    monkeypatch.setattr(device, "_DEVICE_FILES", tmp_path)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    check()
    (tmp_path / "nvidia0").touch()
    with pytest.warns(UserWarning, match=r"cannot use.*tfal\[gpu\]"):
        check()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    check()


@pytest.mark.skipif(sys.platform == "win32", reason="TensorFlow has no GPUs on Windows")
def test_the_workers_of_one_machine_take_different_seats_and_free_them(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = "from tfal.reproduce import worker; print(worker.seat(), flush=True); input()"

    def start():
        return subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start() as first, start() as second:
        seats = [int(worker.stdout.readline()) for worker in (first, second)]
        first.kill()
        first.wait()
        with start() as third:
            assert (sorted(seats), int(third.communicate("\n")[0])) == ([0, 1], seats[0])
        second.communicate("\n")
