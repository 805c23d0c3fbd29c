from pathlib import Path

import numba
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if numba.config.DISABLE_JIT and item.get_closest_marker("compiled"):
        pytest.skip("needs the JIT")


@pytest.fixture(scope="session")
def outside_data():
    """Public data sets whose licences keep them out of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"no outside data in {folder}")
    return folder
