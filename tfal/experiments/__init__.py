"""In a checkout, this makes the folder experiments/ beside the package importable. A wheel has the folder itself."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[2] / "experiments")]
