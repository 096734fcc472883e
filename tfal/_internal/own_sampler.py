"""A user's own sampler, named as ``FILE.py:FUNCTION``."""

import contextlib
import functools
import inspect
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal._internal.rules import Sampler
    from tfal.samplers import Selection


def is_own(name: str) -> bool:
    """Whether the name points to a file. That includes a bare ``FILE.py``, for which ``load`` names the remedy."""
    return ".py:" in name or name.endswith(".py")


def split(name: str) -> tuple[str, str]:
    """The file and the function. Only the last colon parts them, since a path on Windows has one too."""
    file, _, function = name.rpartition(":")
    return (name, "") if name.endswith(".py") else (file, function)


def load(name: str) -> "Sampler":
    """Run the file, and return its function with checks around it. Raises ValueError if either is missing."""
    sampler = OwnSampler.read(name)
    _ = sampler.function
    return sampler


@dataclass(frozen=True)
class OwnSampler:
    """Holds the file's text, so that it can be sent to a worker that has no such file."""

    name: str
    path: str
    source: bytes = field(repr=False)

    @classmethod
    def read(cls, name: str) -> "OwnSampler":
        """Read the file, and leave it to the first call to run it."""
        file, function = split(name)
        if not function:
            raise ValueError(f"the sampler {name} names no function: write it as {file}:FUNCTION")
        path = Path(file).expanduser().resolve()
        if not path.is_file():
            raise ValueError(f"the sampler {name} is not found: there is no file {path}")
        return cls(name, str(path), path.read_bytes())

    @functools.cached_property
    def function(self) -> "Sampler":
        file, wanted = split(self.name)
        module = types.ModuleType("tfal_own_sampler")
        module.__file__ = self.path
        sys.modules[module.__name__] = module  # A dataclass looks for its module there.
        if (folder := str(Path(self.path).parent)) not in sys.path:
            sys.path.append(folder)  # Like a script, the file may import those beside it.
        with self._failures_named():
            exec(compile(self.source, self.path, "exec"), vars(module))
        functions = {name: value for name, value in vars(module).items() if callable(value)}
        if wanted not in functions:
            defined = [name for name, value in functions.items() if inspect.getmodule(value) is module]
            raise ValueError(f"{file} has no function {wanted!r}; it defines {', '.join(defined) or 'none'}")
        return functions[wanted]

    def __call__(self, model: Any, x_candidates: Any, x_labelled: Any, n: int, seed: int) -> "Selection":
        from tfal._internal.rows import positions, row_count
        from tfal.samplers import Selection

        function = self.function
        with self._failures_named():
            picks = function(model, x_candidates, x_labelled, n, seed)
        if not isinstance(picks, Selection):
            kind = type(picks).__name__
            raise ValueError(
                f"the sampler {self.name} must return tfal.samplers.Selection(indices, scores), not {kind}"
            )
        if not picks.indices.shape == picks.scores.shape == (n,):
            shapes = f"its indices have the shape {list(picks.indices.shape)} and its scores {list(picks.scores.shape)}"
            raise ValueError(f"the sampler {self.name} was asked for {n} picks, but {shapes}")
        positions(f"the selection of {self.name}", picks.indices, row_count(x_candidates))
        return picks

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy runs the file afresh, so no state passes from one run to the next."""
        return OwnSampler, (self.name, self.path, self.source)

    @contextlib.contextmanager
    def _failures_named(self) -> Iterator[None]:
        """Commands print no traceback, so the message has the last line of the user's file that was reached."""
        try:
            yield
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == self.path]
            place = f" at line {lines[-1]}" if lines else ""
            raise ValueError(f"the sampler {self.name} failed{place}: {type(error).__name__}: {error}") from error
