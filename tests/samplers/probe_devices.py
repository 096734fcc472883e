"""Run every sampler in a fresh process, and print as JSON what TensorFlow executed, compiled and moved.

A second logical CPU stands in for a GPU.
"""

import ctypes
import functools
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

DEVICE = "/device:CPU:1"
LONG = 64
"""A tensor with more values than this, or of an open size, holds data and not just a shape or a count."""


def call(name, size, n, outputs=1, place=np.asarray):
    """Run a sampler on ``size`` = (draws, points, labelled points), after ``place`` has made its inputs."""
    from tfal import samplers
    from tfal._internal.sampler_table import SAMPLERS, Input

    (draws, points, labelled), row, rng = size, SAMPLERS[name], np.random.default_rng(0)
    points = points // 10 if row.dense else points
    shape = (draws, points + labelled)
    values = rng.dirichlet([1, 1, 1], shape) if row.task == "classification" else rng.normal(size=(*shape, outputs))
    pool, known = map(place, np.split(values, [points], axis=1))
    options = {
        Input.LABELLED: {"labelled": known},
        Input.NOISE_VARIANCE: {"noise_variance": 1.0},
        Input.REFERENCE: {"reference": known, "tau": 0.1},
        Input.FEATURES: {"features": place(values[0, :points]), "labelled_features": place(values[0, points:])},
    }
    arguments = {key: value for kind, given in options.items() if kind in row.inputs for key, value in given.items()}
    getattr(samplers, name)(pool, n, **arguments, **({"labellings": 8} if name == "batchbald" else {}))
    return points


class Watch:
    """Notes each operation's types, and counts the values that go to or come from the host."""

    def __init__(self):
        from tensorflow.python.framework import op_callbacks, ops

        self.operations, self.graphs, self.known, self.devices, self.moved = set(), set(), {}, set(), 0
        op_callbacks.add_op_callback(self.note)
        # NumPy reads a CPU tensor through the buffer protocol, unseen. Without that slot of the type it calls _numpy.
        ctypes.c_void_p.from_address(id(ops.EagerTensor) + 20 * ctypes.sizeof(ctypes.c_void_p)).value = None
        download = ops.EagerTensor._numpy

        def counted(tensor):
            values = download(tensor)
            self.moved += np.size(values)
            return values

        ops.EagerTensor._numpy = counted

    def note(self, kind, inputs, attributes, outputs, op_name=None, graph=None):
        if graph is not None:
            self.graphs.add(graph)
            return
        self.note_operation(kind, dict(zip(attributes[::2], attributes[1::2], strict=True)), inputs, outputs or ())
        for given in inputs:
            if id(given) not in self.known:
                self.moved += int(np.prod(np.shape(given)))
                self.known[id(given)] = given
        self.known |= {id(tensor): tensor for tensor in outputs or ()}
        self.devices |= {tensor.device for tensor in outputs or () if holds_data(tensor)}

    def note_operation(self, kind, attributes, inputs, outputs):
        ends = tuple(bool(tensors) and holds_data(tensors[0]) for tensors in (list(inputs), list(outputs)))
        types = {name: getattr(value, "as_datatype_enum", value) for name, value in attributes.items()}
        if any(ends):
            types = tuple((name, int(value)) for name, value in types.items() if isinstance(value, int))
            self.operations.add((kind if isinstance(kind, str) else kind.decode(), types, ends))

    def note_graphs(self):
        for operation in (each for graph in self.graphs for each in graph.get_operations()):
            attributes = {name: value.type for name, value in operation.node_def.attr.items() if value.type}
            self.note_operation(operation.type, attributes, operation.inputs, operation.outputs)

    def place(self, values):
        from tfal._internal.tensorflow import tf

        with tf.device(DEVICE):
            tensor = tf.identity(values)
        self.moved = 0
        return tensor

    def transfers(self, run):
        self.known, self.moved = {}, 0
        return run(), self.moved


def holds_data(tensor):
    sizes = getattr(tensor, "shape", ())
    sizes = () if getattr(sizes, "rank", 0) is None else tuple(sizes)
    return None in sizes or np.prod(sizes) > LONG


def probe(dump):
    os.environ["XLA_FLAGS"] = f"--xla_dump_to={dump}"
    from tfal import samplers
    from tfal._internal.sampler_table import SAMPLERS
    from tfal._internal.tensorflow import tf

    tf.config.set_logical_device_configuration(
        tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
    )
    report, watch = {"heavy_imports": sorted({"tensorflow_probability", "tf_keras"} & set(sys.modules))}, Watch()

    def run_all(*size):
        for name, row in SAMPLERS.items():
            for outputs in (1, 2) if row.task == "regression" else (1,):
                watch.transfers(functools.partial(call, name, size, 300 if name == "gpa" else 3, outputs, watch.place))
        for outputs in (1, 2):
            twins = np.tile(np.random.default_rng(0).normal(size=(size[0], 2, outputs)), (1, 2100, 1))
            samplers.gpa(watch.place(twins), 9)
            samplers.lcmd(watch.place(twins), 9)
        return compilations()

    def compilations():
        return {"graphs": len(watch.graphs), "xla": len(list(Path(dump).glob("*before_optimizations*")))}

    report["first"], report["resized"] = run_all(20, 4100, 200), run_all(22, 4200, 230)
    report["moved"] = {
        name: [watch.transfers(functools.partial(call, name, (8, 8000, 20), n, place=watch.place)) for n in (2, 22)]
        for name in SAMPLERS
    }
    report["devices"] = sorted(watch.devices)
    watch.note_graphs()
    report["operations"] = sorted(watch.operations)
    tf.function(tf.exp, jit_compile=True)(tf.ones(3))
    report["control"] = compilations() | {"moved": watch.transfers(lambda: np.asarray(tf.exp(np.ones(500))).size)}
    return report


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(probe(folder), default=int))
