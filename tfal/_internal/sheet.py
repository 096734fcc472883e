"""The figure behind every plot. It has a file of its own, since importing Matplotlib is slow."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure


class Sheet(Figure):
    """A figure that embeds TrueType fonts, since journals refuse Type 3, and that a notebook shows without pyplot."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()
