"""Run every sampler in a fresh process, and print as JSON what TensorFlow executed and compiled."""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np


def probe(dump):
    os.environ["XLA_FLAGS"] = f"--xla_dump_to={dump}"
    from tfal import samplers
    from tfal._tensorflow import tf

    report = {"heavy_imports": sorted({"tensorflow_probability", "tf_keras"} & set(sys.modules))}
    from tensorflow.python.framework import op_callbacks

    operations, graphs = set(), set()

    def note(kind, inputs, attributes, outputs, op_name=None, graph=None):
        if graph is not None:
            graphs.add(graph)
        floats = [getattr(tensor, "dtype", None) for tensor in outputs or ()]
        if tf.float64 in floats or tf.float32 in floats:
            operations.add((tf.compat.as_str(kind), "float64" if tf.float64 in floats else "float32"))

    def run_all(draws, points, labelled):
        for outputs in (1, 2):
            values = np.random.default_rng(0).normal(size=(draws, points + labelled, outputs))
            pool, known = np.split(values, [points], axis=1)
            for sampler in (samplers.gpa, samplers.lcmd, samplers.bait):
                sampler(pool, 300 if sampler is samplers.gpa else 3, labelled=known)
            samplers.gpa(np.tile(pool[:, :2], (1, 600, 1)), 9)
            for sampler in (samplers.batch_gpa, samplers.fast_gpa, samplers.fast_batch_gpa):
                sampler(pool[:, : points // 100], 3, labelled=known)
            samplers.variance(pool, 3)
            samplers.infogain(pool, 3, noise_variance=1.0)
        return compilations()

    def compilations():
        return {"graphs": len(graphs), "xla": len(list(Path(dump).glob("*before_optimizations*")))}

    op_callbacks.add_op_callback(note)
    run_all(40, 3000, 200)
    report["first"] = run_all(8, 3000, 5)
    report["resized"] = run_all(41, 3100, 230)
    report["operations"] = sorted(operations)
    tf.function(tf.exp, jit_compile=True)(tf.ones(3))
    report["control"] = compilations()
    return report


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(probe(folder)))
