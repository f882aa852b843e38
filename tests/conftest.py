import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline, since a first call may compile a kernel.
settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

# They take longest, and the workers end together only if short files come last.
FIRST = "tests/browser/", "tests/course/", "tests/labs/", "tests/core/storage/"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports make a great many lasting objects, which no later search for garbage need visit."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """A file goes to one worker, and so do the browser's and the course's tests, to share a server or a kernel."""
    from xdist.scheduler import LoadFileScheduling

    class Scheduling(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return next((start for start in FIRST[:2] if nodeid.startswith(start)), super()._split_scope(nodeid))

    config.option.loadscopereorder = False
    return Scheduling(config, log) if config.option.dist == "loadfile" else None


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(start) for start in FIRST])


@pytest.fixture(scope="session")
def shared_data():
    """The folder of reference tables beside the checkout, which is not part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference tables are not in ../shared/data")
    return folder
