import os
from pathlib import Path

import pytest
from hypothesis import settings
from lsl_replay import LOOPBACK_ONLY

settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def lsl_stays_on_this_machine(tmp_path_factory):
    """LSL would otherwise ask the whole network for streams."""
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    path.write_text(LOOPBACK_ONLY)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(path))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings."""
    if not os.environ.get("BENCH_TEST_DATA"):
        pytest.skip("BENCH_TEST_DATA does not name a folder of real recordings")
    return Path(os.environ["BENCH_TEST_DATA"]).resolve()
