"""Turns a missing optional tool into a skip that names it."""

import pytest

from harness.toolkit import Unavailable


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except Unavailable as missing:
        pytest.skip(str(missing))
