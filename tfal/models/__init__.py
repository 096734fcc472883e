"""Models: they train, predict and give joint draws, and know no sampler.

A model loads on first use, so the encoding of a table's columns is at hand without TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal.models.adapters.ensemble import Ensemble as Ensemble
    from tfal.models.adapters.keras_model import KerasModel as KerasModel
    from tfal.models.adapters.sklearn_models import Committee as Committee
    from tfal.models.blend.classifier import BlendClassifier as BlendClassifier
    from tfal.models.blend.regressor import Blend as Blend
    from tfal.models.dense.bnn import BNN as BNN
    from tfal.models.dense.dropout import DropoutClassifier as DropoutClassifier
    from tfal.models.dense.dropout import DropoutNet as DropoutNet
    from tfal.models.dense.ncp import NCP as NCP
    from tfal.models.images.model import ImageClassifier as ImageClassifier
    from tfal.models.inputs.encoded import Encoded as Encoded
    from tfal.models.process.model import GaussianProcess as GaussianProcess
    from tfal.models.protocol import Model as Model
    from tfal.models.schnet.model import SchNet as SchNet
    from tfal.models.value.model import ValueNet as ValueNet

_MODULES = {
    "Encoded": "inputs.encoded",
    "Ensemble": "adapters.ensemble",
    "KerasModel": "adapters.keras_model",
    "Committee": "adapters.sklearn_models",
    "BlendClassifier": "blend.classifier",
    "Blend": "blend.regressor",
    "BNN": "dense.bnn",
    "DropoutClassifier": "dense.dropout",
    "DropoutNet": "dense.dropout",
    "NCP": "dense.ncp",
    "ImageClassifier": "images.model",
    "GaussianProcess": "process.model",
    "Model": "protocol",
    "SchNet": "schnet.model",
    "ValueNet": "value.model",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tfal.models' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfal.models.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
