"""Turns a missing optional tool into a skip that names it, and keeps tests out of the user's cache."""

import os

import pytest

from harness.paths import BUILD
from harness.toolkit import Unavailable

os.environ.setdefault("SYNCPROVE_CACHE_DIR", str(BUILD / "cache"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Unavailable as missing:
        pytest.skip(str(missing))
