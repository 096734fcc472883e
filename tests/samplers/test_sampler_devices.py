"""The samplers' operations have GPU kernels, and new sizes compile nothing."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from tensorflow.python.framework import kernels

from tfal._tensorflow import tf


@pytest.fixture(scope="module")
def report():
    command = [sys.executable, Path(__file__).with_name("probe_devices.py")]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def has_gpu_kernel(operation, dtype):
    wanted = tf.as_dtype(dtype).as_datatype_enum
    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and all(
            wanted in constraint.allowed_values.list.type
            for constraint in kernel.constraint
            if constraint.name in ("T", "dtype", "Tparams", "element_dtype", "DstT")
        )
        for kernel in kernels.get_registered_kernels_for_op(operation).kernel
    )


@pytest.mark.skipif(not tf.test.is_built_with_cuda(), reason="this TensorFlow build registers no GPU kernels")
def test_every_floating_point_operation_has_a_gpu_kernel(report):
    assert not has_gpu_kernel("MatrixSquareRoot", "float64")
    # A call to a compiled graph is listed under the graph's name, and its contents one by one.
    operations = [pair for pair in report["operations"] if "__inference" not in pair[0]]
    assert {"MatMul", "Cholesky", "MatrixTriangularSolve"} <= {name for name, _ in operations}
    assert [pair for pair in operations if not has_gpu_kernel(*pair)] == []


def test_new_sizes_compile_nothing(report):
    assert report["resized"] == report["first"]
    assert all(report["control"][kind] > report["resized"][kind] for kind in ("graphs", "xla"))


def test_the_samplers_do_not_load_the_models_libraries(report):
    assert report["heavy_imports"] == []
