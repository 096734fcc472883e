"""Data sets. Each module's ``load`` returns training and validation rows in the source's units."""

from tfal.datasets import airline, housing, toy

__all__ = ["airline", "housing", "toy"]
