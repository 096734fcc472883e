"""Selection rules: pure functions from a model's joint draws to picks.

Draws have the shape ``[S, points]`` or ``[S, points, outputs]``, and draw ``s`` must be the same function at
every point, in the pool and in the labelled set. Arrays and tensors are accepted and never altered.
"""

import importlib
from typing import TYPE_CHECKING

from tfal.sampler_table import SAMPLERS
from tfal.samplers.selection import Selection

__all__ = ["Selection", *sorted(SAMPLERS)]

# Every row of the table is exported. A function replaces the module of the same name as an attribute here.
_files = {name: importlib.import_module(f"{__name__}.{row.file or name}") for name, row in SAMPLERS.items()}
globals().update({name: getattr(module, name) for name, module in _files.items()})

if TYPE_CHECKING:  # Only editors and type checkers read these lines.
    from tfal.samplers.bait import bait as bait
    from tfal.samplers.balance import balance as balance
    from tfal.samplers.balance import power_balance as power_balance
    from tfal.samplers.bald import bald as bald
    from tfal.samplers.bald import power_bald as power_bald
    from tfal.samplers.batchbald import batchbald as batchbald
    from tfal.samplers.dense import batch_gpa as batch_gpa
    from tfal.samplers.dense import fast_batch_gpa as fast_batch_gpa
    from tfal.samplers.dense import fast_gpa as fast_gpa
    from tfal.samplers.gpa import gpa as gpa
    from tfal.samplers.infogain import infogain as infogain
    from tfal.samplers.lcmd import lcmd as lcmd
    from tfal.samplers.random import random as random
    from tfal.samplers.variance import variance as variance
