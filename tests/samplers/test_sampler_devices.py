"""The samplers keep their data on the device, their operations have GPU kernels, and new sizes compile nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from tensorflow.python.framework import kernels, op_def_registry

from tfal._internal.sampler_table import SAMPLERS
from tfal._internal.tensorflow import tf


@pytest.fixture(scope="module")
def report():
    command = [sys.executable, Path(__file__).with_name("probe_devices.py")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def runs_on_a_gpu(operation, types, ends):
    """Whether a GPU kernel takes these types, and has neither its first input nor its first output on the host."""
    definition, types = op_def_registry.get(operation), dict(types)
    sides = zip((definition.input_arg, definition.output_arg), ends, strict=True)
    data = {arguments[0].name for arguments, holds_data in sides if holds_data}
    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and not data & set(kernel.host_memory_arg)
        and all(types[rule.name] in rule.allowed_values.list.type for rule in kernel.constraint if rule.name in types)
        for kernel in kernels.get_registered_kernels_for_op(operation).kernel
    )


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow build registers no GPU kernels")
def test_every_operation_on_data_has_a_gpu_kernel(report):
    assert not runs_on_a_gpu("MatrixSquareRoot", {"T": tf.float64.as_datatype_enum}, (True, True))
    assert not runs_on_a_gpu("Sum", {"T": tf.int32.as_datatype_enum}, (True, False))
    # A call to a compiled graph is listed under the graph's name, and its contents one by one.
    operations = [each for each in report["operations"] if "__inference" not in each[0]]
    assert {"MatMul", "Cholesky", "Where", "UnsortedSegmentSum", "Softmax"} <= {name for name, *_ in operations}
    assert [each for each in operations if not runs_on_a_gpu(*each)] == []


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_pick_moves_a_bounded_number_of_values_and_the_draws_never_move(report, name):
    """The pool has 8 draws. Some samplers send one random number, or one position, for each point."""
    (points, for_two), (_, for_22) = report["moved"][name]
    assert for_two < 3 * points
    assert (for_22 - for_two) / 20 < 300 < points / 2
    assert report["control"]["moved"] == [500, 1000]


def test_tensors_are_used_on_their_own_device(report):
    assert [name.rpartition("/")[2] for name in report["devices"]] == ["device:CPU:1"]


def test_new_sizes_compile_nothing(report):
    assert report["resized"] == report["first"]
    assert all(report["control"][kind] > report["resized"][kind] for kind in ("graphs", "xla"))


def test_the_samplers_do_not_load_the_models_libraries(report):
    assert report["heavy_imports"] == []
