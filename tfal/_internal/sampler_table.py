"""The one table of samplers. It imports no TensorFlow, so commands can check a name at once."""

from dataclasses import dataclass
from enum import Flag, auto


class Input(Flag):
    """What the learner hands to a sampler's function, as the keyword argument of the same name."""

    POOL = auto()
    """The model's draws on the candidates, as the first argument. Without it, no draws are made."""
    LABELLED = auto()
    """The same draws on the labelled and pending rows."""
    NOISE_VARIANCE = auto()
    """The model's observation noise at each candidate."""
    REFERENCE = auto()
    """BALanCe's draws on a reference set, together with its threshold ``tau``."""
    FEATURES = auto()
    """The candidates as points in a space, together with ``labelled_features``."""
    SEED = auto()
    PROGRESS = auto()


@dataclass(frozen=True)
class SamplerRow:
    """What the learner, the commands and the plots know of one sampler.

    Attributes:
        task: ``"regression"``, ``"classification"``, or None for both.
        arguments: the function's keyword arguments that a user may set through ``sampler_options``.
        dense: whether it holds a matrix over all pairs of points.
        needs_spread: whether the draws must differ, so that a model with a single draw is of no use.
    """

    title: str
    colour: str
    task: str | None
    inputs: Input = Input.POOL
    arguments: tuple[str, ...] = ()
    dense: bool = False
    needs_spread: bool = True

    @property
    def options(self) -> set[str]:
        """All keys of ``sampler_options``: the function's own, and those that say how its inputs are made."""
        options = {"progress", *self.arguments}
        if Input.POOL in self.inputs:
            options |= {"n_draws", "kernel"} if self.task == "regression" else {"n_draws"}
        if Input.LABELLED in self.inputs:
            options.add("condition")
        if Input.REFERENCE in self.inputs:
            options |= {"tau", "reference", "validation"}
        return options


_GREEDY = Input.POOL | Input.PROGRESS
_CONDITIONED = _GREEDY | Input.LABELLED
_SAMPLED = Input.POOL | Input.SEED
_NOISE, _BATCHES = ("noise_variance",), ("noise_variance", "batch_size")

SAMPLERS = {
    "random": SamplerRow("Random", "#7f7f7f", None, Input.SEED, needs_spread=False),
    "variance": SamplerRow("Variance", "#E69F00", "regression"),
    "infogain": SamplerRow(
        "Information gain", "#009E73", "regression", _SAMPLED | Input.NOISE_VARIANCE, ("temperature",)
    ),
    "gpa": SamplerRow("GPA", "#0072B2", "regression", _CONDITIONED, (*_BATCHES, "stop_at_noise", "stop_at_quantile")),
    "batch_gpa": SamplerRow("Batch GPA (algorithm 3)", "#8c510a", "regression", _CONDITIONED, _BATCHES, dense=True),
    "fast_gpa": SamplerRow("Fast GPA (algorithm 4)", "#17a3b8", "regression", _CONDITIONED, _NOISE, dense=True),
    "fast_batch_gpa": SamplerRow(
        "Fast Batch GPA (algorithm 5)", "#5e3c99", "regression", _CONDITIONED, _BATCHES, dense=True
    ),
    "bait": SamplerRow("BAIT", "#CC79A7", "regression", _CONDITIONED, _NOISE),
    "lcmd": SamplerRow("LCMD", "#D55E00", "regression", _CONDITIONED),
    "expected_improvement": SamplerRow(
        "Expected improvement", "#117733", "regression", _CONDITIONED | Input.SEED, ("maximize",)
    ),
    "bald": SamplerRow("BALD", "#b8a000", "classification"),
    "batchbald": SamplerRow("BatchBALD", "#1b7837", "classification", _GREEDY | Input.SEED, ("labellings",)),
    "power_bald": SamplerRow("PowerBALD", "#4eb3d3", "classification", _SAMPLED),
    "balance": SamplerRow("BALanCe", "#b2182b", "classification", _GREEDY | Input.REFERENCE),
    "power_balance": SamplerRow("PowerBALanCe", "#9970ab", "classification", _SAMPLED | Input.REFERENCE),
    "margin": SamplerRow("Margin", "#35608d", "classification", needs_spread=False),
    "herding": SamplerRow("Herding", "#a65628", "classification", _GREEDY | Input.FEATURES, needs_spread=False),
}
