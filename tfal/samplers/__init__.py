"""Selection rules: pure functions from a model's joint draws to picks.

Draws have the shape ``[S, points]`` or ``[S, points, outputs]``, and draw ``s`` must be the same function at
every point, in the pool and in the labelled set. Arrays and tensors are accepted and never altered.
"""

from tfal.samplers.clusters import lcmd
from tfal.samplers.dense import batch_gpa, fast_batch_gpa, fast_gpa
from tfal.samplers.equivalence import balance, power_balance
from tfal.samplers.information import bald, batchbald, power_bald
from tfal.samplers.low_rank import gpa
from tfal.samplers.pointwise import infogain, random, variance
from tfal.samplers.selection import Selection
from tfal.samplers.total_variance import bait

__all__ = [
    "Selection",
    "bait",
    "balance",
    "bald",
    "batch_gpa",
    "batchbald",
    "fast_batch_gpa",
    "fast_gpa",
    "gpa",
    "infogain",
    "lcmd",
    "power_balance",
    "power_bald",
    "random",
    "variance",
]
