import pytest
from hypothesis import settings

from benchmarks.sources import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_speech():
    if not DATA.is_dir():
        pytest.skip(f"needs real speech in {DATA}; SPEECHMARKERS_DATA names another folder")
