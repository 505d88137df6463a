import dataclasses
import os
import tempfile
import zlib

import hypothesis
import numpy as np
import pytest

from msops import context
from msops.ops.steps import trie
from msops.runtime.launcher import launcher

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Keep the tests' kernels out of the user's cache. Set MSOPS_CACHE_DIR to keep them between runs."""
    if "MSOPS_CACHE_DIR" not in os.environ:
        folder = tempfile.TemporaryDirectory(prefix="msops-tests-")
        os.environ["MSOPS_CACHE_DIR"] = folder.name
        config.add_cleanup(folder.cleanup)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not (item.get_closest_marker("level0") or item.get_closest_marker("level1")):
            raise pytest.UsageError(f"{item.nodeid} must be marked level0 or level1")
        item.add_marker(pytest.mark.platform_x86_cpu)
        item.add_marker(pytest.mark.env_onecard)


@pytest.fixture(autouse=True)
def _restore_context():
    before = dataclasses.asdict(context.settings)
    del before["hints"]
    yield
    context.set_context(**before)


@pytest.fixture(params=[context.GRAPH_MODE, context.PYNATIVE_MODE], ids=["graph", "pynative"])
def mode(request):
    context.set_context(mode=request.param)
    return request.param


@pytest.fixture
def rng(request):
    """A generator seeded by the test's name, so that a case gets the same data alone as in a full run."""
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def runs(monkeypatch):
    """The programs that have been launched."""
    programs, launch = [], launcher().launch
    monkeypatch.setattr(launcher(), "launch", lambda *args: programs.append(args[0]) or launch(*args))
    trie.forget()  # a plan keeps the `launch` that it was made with
    yield programs
    trie.forget()
