"""Data sets, in their sources' units, and the satellite's solver."""

from tfal.datasets import airline, housing, images, qm9, satellite, toy

__all__ = ["airline", "housing", "images", "qm9", "satellite", "toy"]
