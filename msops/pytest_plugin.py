"""`pytest --msops` runs MindSpore tests on msops, unedited."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest

from msops import alias, missing


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--msops", action="store_true", help="make `import mindspore` give msops")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.msops:
        alias.install()
        missing.defers = True


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, Any, Any]:
    try:
        return (yield)
    finally:
        missing.defers = False
