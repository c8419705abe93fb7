import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", HF_HUB_OFFLINE="1")
if "PYTEST_XDIST_WORKER" in os.environ:
    # Each worker would otherwise start one OpenMP thread per core, and they would contend.
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's frame cache."""
    os.environ["SURGPHASE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
