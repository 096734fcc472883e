"""Export the graphs of BALanCe panels at full scale as StableHLO, for a GPU that has JAX but no TensorFlow.

    python benchmarks/hlo/export.py FOLDER balance-a balance-b ...

docs/balance.md describes the other steps.
"""

import argparse
import json
import re
from pathlib import Path

import numpy as np
from graphs import graphs
from rounds import Sizes

from tfal._tensorflow import tf
from tfal.reproduce import environment
from tfal.reproduce.items import select

_ALIASES = re.compile(r"mhlo\.input_output_alias = \[.*?\], ")
"""TensorFlow updates variables in place. Here they are only scratch space, and every call gets the same arrays."""


def export(sizes: Sizes, folder: Path) -> None:
    """Write each graph's text, and the values of the variables that follow its own arguments."""
    folder.mkdir(parents=True)
    compiled, shapes = graphs(sizes)
    results = {}
    for name, (function, specs) in compiled.items():
        text = function.experimental_get_compiler_ir(*specs)(stage="stablehlo", device_name="/device:CPU:0")
        (folder / f"{name}.mlir").write_text(_ALIASES.sub("", text))
        traced = function.get_concrete_function(*specs)
        by_handle = {id(variable.handle): variable for variable in traced.variables}
        values = [by_handle[id(handle)].numpy() for handle in traced.captured_inputs]
        np.savez_compressed(folder / f"{name}.npz", *(each * 0 if each.ndim else each for each in values))
        results[name] = len(traced.structured_outputs)
    index = {"shapes": shapes, "results": results, "exported_by": environment.describe()}
    (folder / "index.json").write_text(json.dumps(index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("items", nargs="+")
    options = parser.parse_args()
    tf.config.experimental.enable_tensor_float_32_execution(True)
    for sizes in {Sizes.of(item.protocol) for item in select(options.items)}:
        export(sizes, options.folder / sizes.name)


if __name__ == "__main__":
    main()
