import pytest

from tests.support.samples import bundle, crd, described, release, source


@pytest.fixture
def synced(repo, upstream):
    """v1.0.0 is vendored and committed. v1.1.0 changes a CRD, and v2.0.0 drops one."""
    upstream[release()] = bundle("widget", "gadget")
    upstream[release("v1.1.0")] = f"{described('widget', 'New.')}---\n{crd('gadget')}"
    upstream[release("v2.0.0")] = bundle("widget")
    repo.declare(source())
    repo.run("sync")
    repo.commit()
    upstream.seen.clear()
    return repo
