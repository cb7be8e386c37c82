import pytest

from tests.cluster.releases import Fleet


@pytest.fixture
def fleet(repo, upstream):
    return Fleet(repo, upstream)
