import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(AWS_EC2_METADATA_DISABLED="true", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real files in ../shared/data are absent")
    return SHARED_DATA
