"""What every experiment shares: protocols, units of work, workers, stored results and claims."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tfal.reproduce.command import run

__all__ = ["run"]


def __getattr__(name: str) -> Any:
    """``run`` loads on first use, since it imports pandas, which ``tfal --help`` should not wait for."""
    if name in __all__:
        return getattr(importlib.import_module("tfal.reproduce.command"), name)
    raise AttributeError(f"module 'tfal.reproduce' has no attribute {name!r}")
