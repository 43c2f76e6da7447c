import pytest

from cli.workspace import Workspace
from speed.device import Device


@pytest.fixture
def here(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def device(here):
    return Device(here)
