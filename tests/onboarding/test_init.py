import json

import pytest
import yaml

from tests.support import needs
from tests.support.generated import generated

FROM = ("--from", "example/vendor-crds@v1")


def test_generated_files_are_current():
    for name, text in generated().items():
        assert (needs.PROJECT / name).read_text() == text, "run `make generate`"


def test_fresh_repository_and_a_second_run(repo):
    repo.run("init", *FROM)
    assert repo.read("renovate.json") == (needs.PROJECT / "renovate.json").read_text()
    assert "uses: example/vendor-crds@v1\n" in repo.read(".github/workflows/vendor-crds-update.yml")
    repo.execute("pre-commit", "validate-config", ".pre-commit-config.yaml")
    assert repo.refuses("init", *FROM, expect=0).findings() == []


def test_actionlint_accepts_our_workflows_and_those_of_init(repo):
    needs.programs("actionlint")
    repo.run("init", *FROM)
    assert repo.execute("actionlint").output == ""
    assert repo.execute("actionlint", cwd=needs.PROJECT).output == ""


@pytest.mark.parametrize("indent", ["", "  "])
def test_merges_into_what_is_there(repo, indent):
    mine = {"enabledManagers": ["flux"], "gitIgnoredAuthors": ["a@example.invalid"]}
    repo.write(".github/renovate.json", json.dumps(mine, indent=4))
    hooks = f"# Mine\nrepos:\n{indent}- repo: local\n{indent}  hooks: []\n"
    repo.write(".pre-commit-config.yaml", f"{hooks}\n# Last\nfail_fast: true")
    repo.run("init", *FROM)
    config = json.loads(repo.read(".github/renovate.json"))
    assert config["enabledManagers"] == ["flux", "custom.regex"]
    assert len(config["gitIgnoredAuthors"]) == 2 and len(config["customManagers"]) == 1
    assert not (repo / "renovate.json").exists()
    text = repo.read(".pre-commit-config.yaml")
    assert text.startswith(hooks) and text.endswith("\n\n# Last\nfail_fast: true")
    assert yaml.safe_load(text)["repos"][1]["hooks"] == [{"id": "vendor-crds-check"}]
    repo.refuses("init", *FROM, expect=0)


def test_prints_what_it_cannot_merge(repo):
    mine = {
        "renovate.json5": "{ // Mine\n}",
        ".pre-commit-config.yaml": "repos: [{repo: local, hooks: []}]",
        ".github/workflows/vendor-crds-check.yml": "name: mine",
    }
    for name, text in mine.items():
        repo.write(name, text)
    output = repo.text("init", *FROM)
    assert {name: repo.read(name) for name in mine} == mine
    assert all(
        it in output
        for it in ("github>example/vendor-crds#v1", "- id: vendor-crds-check", "mode: check")
    )


def test_address_comes_from_the_installation_and_is_never_invented(repo, tmp_path):
    noted = tmp_path / "site/vendor_crds-0.1.0.dist-info"
    repo.write(noted / "METADATA", "Name: vendor-crds\nVersion: 0.1.0\n")
    env = {"PYTHONPATH": str(noted.parent)}
    assert "--from" in repo.refuses("init", env=env).one("usage")["message"]
    repo.refuses("init", "--from", "a/b@c\nrun: x").one("usage")
    url = {"url": "https://github.com/example/fork.git", "vcs_info": {"commit_id": "1" * 40}}
    repo.write(noted / "direct_url.json", json.dumps(url))
    repo.run("init", env=env)
    assert yaml.safe_load(repo.read(".pre-commit-config.yaml"))["repos"][0]["rev"] == "1" * 40
