import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

# One thread, as in the workers: XLA's small loops crawl on several threads when the cores are busy.
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OPENBLAS_NUM_THREADS="1")

SLOW_FILES = ("test_every_item.py", "test_reproduce_command.py", "test_protocols_and_store.py", "test_notebooks.py")


def pytest_collection_modifyitems(items):
    """Slow files go first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.name not in SLOW_FILES)


@pytest.fixture(scope="session", autouse=True)
def offline(tmp_path_factory):
    """No test sees the user's cache or the publisher. An address without a host cannot be requested."""
    os.environ.update(TFAL_CACHE=str(tmp_path_factory.mktemp("cache")), TFAL_AIRLINE_URL="http://")
    os.environ.update(TFAL_IMAGES_URL="http://", TFAL_TABLES_URL="http://")
    if os.environ.get("TFAL_DATA"):
        os.environ["TFAL_DATA"] = str(Path(os.environ["TFAL_DATA"]).resolve())


@pytest.fixture(scope="session")
def airline_data():
    from tfal.datasets import airline, downloads

    if not (downloads.find(airline.SAMPLE) or all(downloads.find(airline.monthly_file(m)) for m in range(1, 5))):
        pytest.skip("needs the Airline data under TFAL_DATA")


@pytest.fixture(scope="session")
def python():
    """Run Python in a fresh process, and return it finished. The time limit is only there to end a hang."""

    def run(*arguments, check=True, **options):
        command = [sys.executable, *map(str, arguments)]
        process = subprocess.run(command, capture_output=True, text=True, timeout=3600, **options)
        assert process.returncode == 0 or not check, process.stderr
        return process

    return run


@pytest.fixture(scope="session")
def xy():
    """120 rows of a smooth function of three features."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(120, 3))
    y = np.sin(x[:, 0]) + x[:, 1] + 0.1 * rng.normal(size=120)
    x.flags.writeable = y.flags.writeable = False
    return x, y
