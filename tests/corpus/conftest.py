import pytest

from corpus.catalog import MODULES


@pytest.fixture(params=MODULES)
def module(request):
    """Runs a test once for each module of the corpus."""
    return MODULES[request.param]
