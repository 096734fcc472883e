"""Optimal attitude control of a rigid satellite (Kang and Wilcox, 2016): a label is one boundary-value problem.

A state is three Euler angles in radians and three angular velocities. Its label is the least cost V of steering
the satellite towards rest, and V's gradient.
"""

from tfal.datasets.satellite.solver import solve
from tfal.datasets.satellite.states import sample, validation

__all__ = ["sample", "solve", "validation"]
