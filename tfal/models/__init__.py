"""Models: they train, predict and give joint draws, and know no sampler."""

from tfal.models.blend import Blend
from tfal.models.blend_classifier import BlendClassifier
from tfal.models.bnn import BNN
from tfal.models.dropout import DropoutClassifier, DropoutNet
from tfal.models.ensemble import Ensemble
from tfal.models.gaussian_process import GaussianProcess
from tfal.models.images import ImageClassifier
from tfal.models.keras_adapter import KerasModel
from tfal.models.ncp import NCP
from tfal.models.protocol import Model
from tfal.models.schnet import SchNet
from tfal.models.sklearn_adapter import Committee
from tfal.models.value import ValueNet

__all__ = [
    "BNN",
    "NCP",
    "Blend",
    "BlendClassifier",
    "Committee",
    "DropoutClassifier",
    "DropoutNet",
    "Ensemble",
    "GaussianProcess",
    "ImageClassifier",
    "KerasModel",
    "Model",
    "SchNet",
    "ValueNet",
]
