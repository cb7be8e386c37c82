import shutil

from tests.support import needs


def test_the_demo_catches_a_chart_bump_that_deletes_a_crd(repo):
    needs.programs("helm")
    played = repo.text("demo").partition("bumps its chart")[2]
    assert "data-loss" in played and "queues.acme.example" in played


def test_the_demo_needs_only_git(repo, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    played = repo.text("demo", env={"PATH": str(tmp_path / "bin")})
    assert "With helm on the PATH" in played and "That is the loop" in played
