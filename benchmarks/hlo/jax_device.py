"""Exported graphs on a device of JAX."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import platformdirs
from jax.extend.backend import get_compile_options
from jaxlib import xla_client
from numpy.typing import NDArray
from rounds import Sizes

from tfal.reproduce.units import digest

jax.config.update("jax_enable_x64", True)

_PROGRAMS = platformdirs.user_cache_path("tfal-hlo", ensure_exists=True)
COMPILER_OPTIONS: dict[str, Any] = {"xla_gpu_enable_triton_gemm": False}


def new_client() -> Any:
    """A client has its own stream, so that the short kernels of several trainings share the GPU."""
    if jax.default_backend() == "cpu":
        return jax.devices()[0].client
    return xla_client.make_c_api_client(
        "cuda", {"platform_name": "cuda", "allocator": "cuda_async", "preallocate": False}
    )


def compiled(path: Path, options: Mapping[str, Any] = COMPILER_OPTIONS) -> bytes:
    """The graph as a program for this device. Compiling takes up to a minute, so the result is kept."""
    device, text = jax.devices()[0], path.read_text()
    kept = _PROGRAMS / digest([text, dict(options), device.device_kind, jax.__version__])
    if not kept.exists():
        settings = get_compile_options(1, 1, env_options_overrides=dict(options))
        kept.write_bytes(device.client.compile_and_load(text, [device], settings).serialize())
    return kept.read_bytes()


class JaxDevice:
    """A ``rounds.Device``. ``programs`` has the result of ``compiled`` for each graph in ``folder``."""

    def __init__(self, client: Any, sizes: Sizes, folder: Path, programs: Mapping[str, bytes]) -> None:
        index = json.loads((folder / "index.json").read_text())
        self.sizes, self.shapes, self._results = sizes, index["shapes"], index["results"]
        self._device, self._folder, self._programs = client.devices()[0], folder, programs
        self._loaded: dict[str, tuple[Any, list[Any]]] = {}

    def put(self, values: NDArray[Any]) -> Any:
        return jax.device_put(values, self._device)

    def __call__(self, graph: str, *arguments: Any) -> list[Any]:
        if graph not in self._loaded:
            program = self._device.client.deserialize_executable(self._programs[graph], [self._device], None)
            with np.load(self._folder / f"{graph}.npz") as variables:
                self._loaded[graph] = program, [self.put(each) for each in variables.values()]
        program, variables = self._loaded[graph]
        placed = [self.put(each) if isinstance(each, np.ndarray) else each for each in arguments]
        return program.execute(placed + variables)[: self._results[graph]]
