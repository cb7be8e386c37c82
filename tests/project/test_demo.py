import shutil
import sys

from tests.support import needs


def test_the_demo_catches_a_chart_bump_that_deletes_a_crd_and_changes_a_selector(repo):
    needs.programs("helm", "etcd", "kube-apiserver")
    played = repo.text("demo").partition("bumps its chart")[2]
    assert "data-loss" in played and "queues.acme.example" in played
    assert "field is immutable" in played and "1 moved       1" in played


def test_the_demo_needs_only_git(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    argv = (sys.executable, "-m", "vendor_crds", "demo", "--format", "json")
    played = repo.execute(*argv, env={"PATH": str(tmp_path / "bin")})
    assert "put helm 4 on the PATH" in played.errors and "Traceback" not in played.errors
    assert "That is the loop" in played.json["summary"]
    assert played.json["findings"] == []
