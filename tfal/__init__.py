"""Active learning with Bayesian neural networks.

A model turns inputs into joint draws, a sampler turns draws into picks, and the learner joins the two in
a loop. Names load on first use, so importing ``tfal`` does not import TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal import datasets, defaults, models, reproduce, samplers
    from tfal.campaign.campaign import Campaign
    from tfal.campaign.space import Space
    from tfal.learner import ActiveLearner

__version__ = "0.2.0"
__all__ = ["ActiveLearner", "Campaign", "Space", "datasets", "defaults", "models", "reproduce", "samplers"]
_CLASSES = {"ActiveLearner": "learner", "Campaign": "campaign.campaign", "Space": "campaign.space"}


def __getattr__(name: str) -> Any:
    if name in _CLASSES:
        return getattr(importlib.import_module(f"tfal.{_CLASSES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"tfal.{name}")
    raise AttributeError(f"module 'tfal' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
