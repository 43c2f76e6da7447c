import pytest

from cli.workspace import Workspace


@pytest.fixture
def here(tmp_path):
    (tmp_path / "project").mkdir()
    return Workspace(tmp_path / "project")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SYNCPROVE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"
