import os

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

# Their assertions must be rewritten first.
from tests.support import npm  # noqa: E402
from tests.support.world import World  # noqa: E402

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_COMMON)
settings.register_profile("long", max_examples=3000, derandomize=False, **_COMMON)


def pytest_addoption(parser):
    parser.addoption("--large", action="store_true", help="also run the tests that are marked as large")
    parser.addoption("--watcher", choices=["events", "polling"], help="watch the disk without inotify")
    parser.addoption(
        "--long", action="store_true", help="run property and model tests 30 times as long, with new seeds"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    settings.load_profile("long" if config.getoption("--long") else "quick")
    if config.getoption("--long"):
        config.option.timeout = 0
    if watcher := config.getoption("--watcher"):
        os.environ["PULL2PUSH_WATCHER"] = watcher


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--large"):
        large = [item for item in items if item.get_closest_marker("large")]
        items[:] = [item for item in items if not item.get_closest_marker("large")]
        config.hook.pytest_deselected(items=large)


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.close()


@pytest.fixture
def server(world):
    return world.scripted()


@pytest.fixture(params=["--editor", "--agent"])
def mode(request):
    """A scenario that takes this runs once in the proxy's own process and once through the hub."""
    return request.param


@pytest.fixture(params=["pinned", "7.0"])
def compiler(request, world):
    """A test that takes this runs once with TypeScript's API and once without."""
    if request.param == "7.0":
        world.home.env["PULL2PUSH_TSC"] = str(npm.older_tsc())
