import pytest

from tests.support.installing import pip_env, published_copy
from tests.support.repo import Repo
from tests.support.samples import WIDGETS, crd, described, dump, release, source

pytestmark = pytest.mark.slow


def test_real_pre_commit_installs_and_runs_the_hooks(repo, upstream, tmp_path):
    project = published_copy(tmp_path / "project", repo.env)
    repo.env |= pip_env()

    def use_hooks(checkout, *ids):
        entry = {"repo": str(project.path), "rev": project.git("rev-parse", "HEAD")}
        checkout.write(
            ".pre-commit-config.yaml",
            dump({"repos": [entry | {"hooks": [{"id": it} for it in ids]}]}),
        )
        checkout.git("add", ".pre-commit-config.yaml")

    def is_stopped(checkout, rule, *flags):
        return f"[{rule}]" in checkout.execute("git", "commit", "-m", "x", *flags, expect=1).errors

    upstream[release()], upstream[release("v1.1.0")] = crd(), described("widget", "New.")
    repo.declare(source())
    use_hooks(repo, "vendor-crds-check")
    repo.execute("pre-commit", "install")
    repo.run("sync")
    repo.git("add", "kustomization.yaml")
    assert is_stopped(repo, "not-synced")
    repo.commit()

    repo.git("worktree", "add", tmp_path / "linked")
    for checkout in (repo, Repo(tmp_path / "linked", repo.env)):
        checkout.git("rm", WIDGETS)
        assert is_stopped(checkout, "file-missing")
        checkout.git("reset", "--hard")
        checkout.edit("v1.0.0", "v1.1.0")
        assert is_stopped(checkout, "source-stale", "--all")

    assert checkout.run("sync", "--commit").json["commit"]
    use_hooks(repo, "vendor-crds-sync", "vendor-crds-check")
    repo.git("commit", "--all", "-m", "x", expect=1)
    assert "New." in repo.read(WIDGETS)
    repo.git("commit", "--all", "-m", "x")
