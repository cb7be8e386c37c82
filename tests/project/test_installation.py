import sys

import pytest

from tests.support.installing import pip_env, published_copy

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_copy_works_outside_the_checkout(repo, tmp_path, way):
    project = published_copy(tmp_path / "project", repo.env)
    repo.execute(sys.executable, "-m", "venv", tmp_path / "venv")
    pip, command = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/vendor-crds"
    wanted = f"git+{project.path.as_uri()}"
    if way == "wheel":
        repo.execute(
            pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, project.path, env=pip_env()
        )
        [wanted] = tmp_path.glob("*.whl")
    repo.execute(pip, "install", wanted, env=pip_env())

    assert "That is the loop" in repo.execute(command, "demo", "played").output
    repo.execute(command, "init", "--from", "example/vendor-crds@v1", cwd="played")
    assert "Exported 1 CRD" in repo.execute(command, "export", "chart", cwd="played").output
