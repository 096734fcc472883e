"""A model's draws as the samplers take them: scaled, checked, and made in blocks of bounded size."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfal._internal.rows import row_count, take

KERNELS = {"sampled": "draws", "exact": "exact_draws", "gradient": "gradient_draws"}
PREDICTION = "prediction"
"""In place of a kernel: the model's prediction, as the only draw."""
_BLOCK_BYTES = 2**27
_BLOCK_ROWS = 50_000
_FEW_ROWS = 256


@dataclass(frozen=True)
class Draws:
    """The ``count`` functions that one seed chooses, to be evaluated on any rows.

    Attributes:
        kernel: a key of ``KERNELS``, which names the model's method that draws, or ``PREDICTION``.
        example: the candidates. The draws at the first of them show how much memory a row takes.
        order: which of the model's draws to give, in which order; by default all.
    """

    model: Any
    kernel: str
    count: int
    seed: int
    example: Any
    order: NDArray[np.intp] | None = None

    @functools.cached_property
    def of_one_row(self) -> NDArray[Any]:
        """``[S, 1, ...]``. S is less than ``count`` if the model has no more functions."""
        # Two rows, since many models drop the axis of a single one.
        return self._block(take(self.example, np.arange(min(row_count(self.example), 2))))[:, :1]

    def paired(self) -> "Draws":
        """An even number of these draws, since BALanCe pairs the first half with the second."""
        count = len(self.of_one_row)
        if count % 2 == 0 or count == 1:
            return self
        members = np.arange(count)
        if len(replace(self, count=count + 1).of_one_row) == count:
            # A committee has no further member, so each is paired with the next, in a ring. All keep equal weight.
            return replace(self, order=np.r_[members, np.roll(members, -1)])
        warnings.warn(f"BALanCe pairs the draws, so the last of {count} is left out: make n_draws even", stacklevel=5)
        return replace(self, order=members[:-1])

    def rows_within(self, size: float) -> int:
        """How many rows' draws fit in ``size`` bytes, but at least one."""
        return max(int(size // self.of_one_row.nbytes), 1)

    def at(self, x: Any, progress: Callable[[int], object] | None = None) -> NDArray[Any]:
        """``[S, rows]`` or ``[S, rows, outputs]`` in units of the target's scale."""
        scale = getattr(self.model, "target_scale", None) if self.model.task == "regression" else 1.0
        if scale is None:
            raise ValueError("a regression model needs target_scale, the standard deviation of its target")
        total, draws = row_count(x), np.empty(0)
        step = min(_BLOCK_ROWS, self.rows_within(_BLOCK_BYTES) if total > _FEW_ROWS else _FEW_ROWS)
        for start in range(0, total, step):
            stop = min(start + step, total)
            block = self._block(take(x, np.arange(start, stop)))
            if start == 0:
                draws = np.empty((len(block), total, *block.shape[2:]), block.dtype)
            np.divide(block, scale, out=draws[:, start:stop], dtype=draws.dtype)
            if progress:
                progress(stop)
        return draws

    def _block(self, x: Any) -> NDArray[Any]:
        if self.kernel == PREDICTION:
            block = np.asarray(self.model.predict(x))[None]
        else:
            draw = getattr(self.model, KERNELS[self.kernel])
            block = np.asarray(draw(x) if self.kernel == "exact" else draw(x, self.count, seed=self.seed))
        if block.ndim not in (2, 3) or block.shape[1] != row_count(x) or not block.size:
            raise ValueError(
                f"the model's draws for {row_count(x)} row(s) have shape {list(block.shape)}, "
                "not [draws, rows] or [draws, rows, outputs]"
            )
        block = block if self.order is None else block[self.order]
        if self.model.task == "classification" and block.dtype == np.float32:
            return block
        return block.astype(np.float64, copy=False)
