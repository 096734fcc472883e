"""Selection rules: pure functions from a model's joint draws to picks.

Draws have the shape ``[S, points]`` or ``[S, points, outputs]``, and draw ``s`` must be the same function at
every point, in the pool and in the labelled set. Arrays and tensors are accepted and never altered, and a tensor is
used on its own device. A sampler's file begins with an underscore, so that its name means the function.
"""

from tfal._internal.sampler_table import SAMPLERS
from tfal.samplers._bait import bait as bait
from tfal.samplers._balance import balance as balance
from tfal.samplers._balance import power_balance as power_balance
from tfal.samplers._bald import bald as bald
from tfal.samplers._bald import power_bald as power_bald
from tfal.samplers._batchbald import batchbald as batchbald
from tfal.samplers._expected_improvement import expected_improvement as expected_improvement
from tfal.samplers._gpa import gpa as gpa
from tfal.samplers._herding import herding as herding
from tfal.samplers._infogain import infogain as infogain
from tfal.samplers._lcmd import lcmd as lcmd
from tfal.samplers._margin import margin as margin
from tfal.samplers._random import random as random
from tfal.samplers._variance import variance as variance
from tfal.samplers.dense import batch_gpa as batch_gpa
from tfal.samplers.dense import fast_batch_gpa as fast_batch_gpa
from tfal.samplers.dense import fast_gpa as fast_gpa
from tfal.samplers.selection import Selection

__all__ = ["Selection", *sorted(SAMPLERS)]
