"""The types of pandas and Matplotlib, for annotations only, in modules that must load without those libraries."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from pandas import DataFrame, Series
else:
    Axes = Axis = Figure = DataFrame = Series = Any

__all__ = ["Axes", "Axis", "DataFrame", "Figure", "Series"]
