"""Each notebook runs at a reduced size. They share one kernel, cleared in between, so TensorFlow loads once."""

import os
from pathlib import Path

import pytest

from tfal.datasets import qm9

FOLDER = Path(__file__).parents[1] / "notebooks"
nbclient, nbformat = (
    pytest.importorskip(name, reason="needs the notebooks extra") for name in ("nbclient", "nbformat")
)


@pytest.fixture(scope="module")
def kernel():
    from jupyter_client import AsyncKernelManager
    from jupyter_core.utils import run_sync

    manager = AsyncKernelManager()
    run_sync(manager.start_kernel)(cwd=str(FOLDER), env=os.environ | {"TFAL_SMALL": "1"})
    yield manager
    run_sync(manager.shutdown_kernel)(now=True)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_is_stored_with_its_pictures_and_runs(path, kernel):
    def pictures():
        return sum("image/png" in output.get("data", ()) for cell in book.cells for output in cell.get("outputs", ()))

    if "molecules" in path.name and not qm9.location():
        pytest.skip("needs the qm9 extra")
    book = nbformat.read(path, 4)
    stored = pictures()
    assert not any("Warning" in output.get("text", "") for cell in book.cells for output in cell.get("outputs", ()))
    book.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    nbclient.NotebookClient(book, km=kernel, timeout=3600).execute()
    assert pictures() == stored > 0
