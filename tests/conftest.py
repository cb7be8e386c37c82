import pytest

from tests.cluster.releases import Fleet
from tests.support import needs
from tests.support.cluster import running_cluster
from tests.support.flux import add_cluster
from tests.support.repo import Repo
from tests.support.server import Server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    seen = set()
    for item in items:
        test = item.path, item.originalname
        is_further_case = item.get_closest_marker("sampled") and test in seen
        seen.add(test)
        # conda-forge has no registry, so `make test` cannot install one.
        if is_further_case or "registry" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def upstream():
    with Server() as server:
        yield server


@pytest.fixture
def repo(tmp_path, upstream):
    """An empty git repository, whose every https address leads to `upstream`."""
    return Repo.create(tmp_path, upstream)


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        yield running


@pytest.fixture
def prod(repo):
    """A repository with one Flux cluster, committed."""
    needs.programs("kustomize")
    return add_cluster(repo)


@pytest.fixture
def fleet(repo, upstream):
    """A cluster with a Helm repository, to which the test publishes charts."""
    return Fleet(repo, upstream)
