from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
SLOW_FILES = (
    "changes",
    "fit_in_contact",
    "gate",
    "whole_robots",
    "intervals",
    "limits",
    "propagate",
    "recalibration",
    "stream_estimator",
    "mimic",
    "logs",
    "symbolic_dynamics",
)


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def recordings():
    """The folder of real recordings, which are not ours to ship."""
    folder = ROOT.parent / "shared" / "recordings"
    if not folder.is_dir():
        pytest.skip("the real recordings are not in ../shared/recordings")
    return folder


@pytest.fixture(scope="session")
def urdfs():
    return ROOT / "urdf"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """These folders simulate and learn at length, mostly in NumPy alone."""
    lengthy = {"control", "diagnosis", "learning", "model", "monitor", "nodes", "signals"}
    for item in items:
        if item.path.parent.name in lengthy or item.path.stem.removeprefix("test_") in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
