import json
import tomllib

import pytest
import yaml

from tests.support import gitops, needs
from tests.support.generated import generated
from tests.support.samples import crd, flux_object, helmrelease, manifest, source, version

pytestmark = pytest.mark.sampled

FROM = ("--from", "example/vendor-crds@v1")
HELM_REPOSITORY = flux_object("HelmRepository", "acme", {"url": "https://charts.example"})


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
        "renovate.json5": "{ customManagers: 1 }",
        ".pre-commit-config.yaml": "repos: [{repo: local, hooks: []}]",
        ".github/workflows/vendor-crds-check.yml": "name: mine",
    }
    for name, text in mine.items():
        repo.write(name, text)
    output = repo.text("init", *FROM)
    assert {name: repo.read(name) for name in mine} == mine
    assert all(
        it in output for it in ('"customManagers"', "- id: vendor-crds-check", "mode: check")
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


def blind(repo):
    return repo.run("check", expect=None).findings("renovate-blind")


def only_gained(before, after):
    remaining = iter(after)
    return all(character in remaining for character in before)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".github/renovate.json5", "// Mine 🤖\n{\n  extends: ['config:recommended'], // why\n}\n"),
        (".renovaterc", '{\r\n\t"packageRules": [\r\n\t\t{"enabled": true} // }\r\n\t]\r\n}'),
        ("renovate.jsonc", '\ufeff{/* { */ "gitIgnoredAuthors": "a//b", "flux": {}}'),
        (".gitea/renovate.json5", "{ // Mine\n}"),
        (".gitlab/renovate.json", ""),
        (".renovaterc.json5", "{regexManagers: [], enabledManagers: ['npm',], prHourlyLimit: 0x1}"),
        ("package.json", '{\n  "renovate": {\n    "automerge": true\n  }\n}\n'),
    ],
)
def test_check_warns_until_init_has_edited_the_config_in_place(repo, name, text):
    repo.write(name, text.encode())
    repo.declare(source())
    assert "vendor-crds init" in blind(repo)[0]["message"]
    repo.run("init", *FROM)
    after = (repo / name).read_bytes().decode()
    assert only_gained(text, after) and '"pinDigests": false' in after
    assert after.count("\r\n") == (after.count("\n") if "\r" in text else 0)
    assert blind(repo) == []
    repo.refuses("init", *FROM, expect=0)


@pytest.mark.parametrize("config", ["{extends: ['github>acme/presets']}", "{ broken"])
def test_check_is_quiet_where_it_cannot_tell(repo, config):
    repo.write("renovate.json5", config)
    repo.declare(source())
    assert blind(repo) == []


def test_an_ignored_folder_and_its_way_out(repo):
    repo.declare(source(), name="test/kustomization.yaml")
    assert "ignorePaths" in repo.run("init", *FROM).one("renovate-blind")["message"]
    repo.edit('"extends"', '"ignorePaths": [], "extends"', "renovate.json")
    assert blind(repo) == []


def test_check_warns_of_a_helmrelease_that_the_flux_manager_does_not_read(repo):
    repo.write("renovate.json", '{"flux": {"managerFilePatterns": ["other/**"]}}')
    repo.write("apps/release.yaml", f"{helmrelease()}---\n{HELM_REPOSITORY}")
    repo.declare("# helmrelease:apps/release.yaml\n# vendor-crds: only=crds")
    assert "Flux manager" in blind(repo)[0]["message"]
    repo.run("init", *FROM)
    assert blind(repo) == []


@pytest.mark.parametrize(
    ("remote", "existing", "folder"),
    [
        ("https://codeberg.org/o/r", None, ".forgejo"),
        ("git@gitea.example:o/r.git", None, ".gitea"),
        ("https://git.example/o/github", ".forgejo", ".forgejo"),
        ("https://codeberg.org/o/r", ".github", ".github"),
    ],
)
def test_forgejo_and_gitea(repo, remote, existing, folder):
    repo.git("remote", "add", "origin", remote)
    if existing:
        repo.write(f"{existing}/workflows/mine.yml", "name: mine")
    repo.run("init", *FROM)
    for name, mode in (("update", "sync"), ("check", "check")):
        [job] = yaml.safe_load(repo.read(f"{folder}/workflows/vendor-crds-{name}.yml"))[
            "jobs"
        ].values()
        assert job["steps"][-1]["uses"] == "https://github.com/example/vendor-crds@v1"
        assert job["steps"][-1]["with"]["mode"] == mode
    repo.refuses("init", *FROM, expect=0)


def run_gitlab_job(repo, expect=0, **variables):
    script = yaml.safe_load(repo.read(".gitlab/vendor-crds.yml"))["vendor-crds"]["script"]
    env = {"CI_DEFAULT_BRANCH": "main", "CI_PIPELINE_SOURCE": "push", **variables}
    return repo.execute("sh", "-ec", "\n".join(script), env=env, expect=expect).output


def test_the_gitlab_job_judges_the_merge_of_a_branch(repo):
    needs.programs("kustomize")
    repo.write(".gitlab-ci.yml", "stages: [lint]\ninclude:\n  - local: mine.yml\n")
    gitops.write_all(repo, gitops.root_files() | {f"{gitops.ROOT}/crd.yaml": crd()})
    assert "postUpgradeTasks" in repo.text("init", *FROM)
    assert yaml.safe_load(repo.read(".gitlab-ci.yml"))["include"][1:] == [
        {"local": ".gitlab/vendor-crds.yml"}
    ]
    job = yaml.safe_load(repo.read(".gitlab/vendor-crds.yml"))["vendor-crds"]
    assert job["stage"] == "lint" and not (repo / ".github").exists()
    repo.commit()
    repo.add_remote()
    repo.git("switch", "--create", "topic")
    run_gitlab_job(repo, CI_COMMIT_BRANCH="topic")
    repo.write(f"{gitops.ROOT}/crd.yaml", crd("widget", version(spec={"type": "string"})))
    repo.commit()
    run_gitlab_job(repo, CI_COMMIT_BRANCH="topic")
    repo.git("switch", "main")
    repo.write(f"{gitops.ROOT}/widget.yaml", manifest({}))
    repo.commit()
    repo.git("push")
    repo.git("switch", "topic")
    assert "breaks 1 manifest" in run_gitlab_job(repo, expect=1, CI_COMMIT_BRANCH="topic")


def test_the_gitlab_job_judges_a_push_to_the_default_branch(repo):
    needs.programs("kustomize")
    gitops.write_all(repo, gitops.root_files())
    repo.run("init", *FROM, "--forge", "gitlab")
    repo.commit()
    repo.add_remote()

    def pushed(before, expect):
        return run_gitlab_job(repo, expect, CI_COMMIT_BRANCH="main", CI_COMMIT_BEFORE_SHA=before)

    assert "not judged" in pushed("0" * 40, expect=1)
    first = repo.git("rev-parse", "HEAD")
    repo.write(f"{gitops.ROOT}/crd.yaml", crd())
    repo.commit()
    second = repo.git("rev-parse", "HEAD")
    assert "1 added" in pushed(first, expect=0)
    repo.git("reset", "--hard", first)
    assert "removes 1 CRD" in pushed(second, expect=1)


def test_an_unknown_forge_can_be_named(repo):
    assert "--forge" in repo.text("init", *FROM)
    assert "--forge" not in repo.text("init", *FROM, "--forge", "gitlab")
    assert (repo / ".gitlab-ci.yml").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lefthook.yml", "# Mine\npre-push:\n  commands: {}"),
        (".lefthook.yaml", "pre-commit:\n  jobs:\n    - run: mine\n"),
        ("lefthook.yml", "pre-commit:\n  parallel: true\n  commands:\n    a:\n      run: mine\n"),
        (".lefthook.toml", '[pre-commit.commands.a]\nrun = "mine"\n'),
        (".config/lefthook.json", '{"pre-commit": {"parallel": true}}'),
    ],
)
def test_lefthook_where_the_repository_uses_it(repo, name, text):
    repo.write(name, text)
    assert "lefthook install" in repo.text("init", *FROM)
    config = (tomllib.loads if name.endswith("toml") else yaml.safe_load)(repo.read(name))
    assert config["pre-commit"]["commands"]["vendor-crds"] == {"run": "vendor-crds check --staged"}
    assert only_gained(text, repo.read(name)) and not (repo / ".pre-commit-config.yaml").exists()
    repo.refuses("init", *FROM, expect=0)


def test_ends_with_the_clusters_and_fetches_nothing(repo, upstream):
    files = {f"{gitops.ROOT}/release.yaml": f"{helmrelease()}---\n{HELM_REPOSITORY}"}
    gitops.write_all(repo, gitops.root_files() | files)
    output = repo.text("init", *FROM)
    assert "Found 1 cluster" in output and "from `clusters/test`" in output
    assert "Renovate ignores `clusters/test/release.yaml`" in output
    assert not upstream.seen


@pytest.mark.parametrize(
    ("name", "text", "forge"),
    [
        ("renovate.json5", "{ customManagers: 1 }", "github"),
        (".pre-commit-config.yaml", "repos: [{repo: local, hooks: []}]", "github"),
        ("lefthook.yml", "pre-commit: {parallel: true}", "github"),
        ("lefthook.toml", "pre-commit = {parallel = true}", "github"),
        (".github/workflows/vendor-crds-check.yml", "name: mine", "github"),
        (".gitlab-ci.yml", "include: mine.yml", "gitlab"),
    ],
)
def test_what_init_prints_to_add_by_hand_satisfies_it(repo, name, text, forge):
    repo.write(name, text)
    message = repo.run("init", *FROM, "--forge", forge).one("manual-step")["message"]
    assert repo.read(name) == text
    printed = message.split("```\n")[1].removesuffix("```")
    repo.write(name, f"repos:\n{printed}" if "pre-commit" in name else printed)
    assert repo.refuses("init", *FROM, "--forge", forge, expect=0).findings() == []


def test_a_manager_in_the_repositorys_own_preset_keeps_its_pins(repo):
    mine = {"fileMatch": ["yaml$"], "matchStrings": ["/download/(?<currentValue>[^/]+)/"]}
    repo.git("remote", "add", "origin", "git@github.com:o/r.git")
    repo.write(".renovate/mine.json5", json.dumps({"customManagers": [mine]}))
    repo.write("renovate.json", '{"extends": ["github>o/r//.renovate/mine.json5"]}')
    repo.declare(source())
    assert "again after adding a source" in repo.text("init", *FROM)
    assert "customManagers" not in repo.read("renovate.json")
    repo.declare(source(), source("https://github.com/acme/gears/raw/v2.0.0/crds.yaml"))
    assert len(blind(repo)) == 1
    repo.run("init", *FROM)
    [added] = json.loads(repo.read("renovate.json"))["customManagers"]
    assert "acme/gears" in added["matchStrings"][0] and "widgets" not in added["matchStrings"][0]
    repo.edit("v2.0.0", "v2.1.0")
    assert blind(repo) == []


@pytest.mark.parametrize("forge", ["github", "forgejo"])
def test_no_path_filter_keeps_an_empty_commit_from_starting_a_workflow(repo, forge):
    repo.run("init", *FROM, "--forge", forge)
    for name, event in (("update", "push"), ("check", "pull_request")):
        text = repo.read(f".{forge}/workflows/vendor-crds-{name}.yml")
        filters = yaml.load(text, yaml.BaseLoader)["on"][event]
        assert set(filters) <= {"branches"}


@pytest.mark.parametrize(
    ("pipeline", "joins"),
    [
        ("", True),
        ("lint: {script: [x], only: [merge_requests]}\n", True),
        ("include: [{local: mine.yml}]\n", True),
        ("lint: {script: [x]}\n", False),
    ],
)
def test_the_gitlab_job_joins_merge_request_pipelines_but_starts_none(repo, pipeline, joins):
    repo.write(".gitlab-ci.yml", pipeline)
    repo.run("init", *FROM, "--forge", "gitlab")
    rules = yaml.safe_load(repo.read(".gitlab/vendor-crds.yml"))["vendor-crds"]["rules"]
    assert ("merge_request_event" in str(rules)) == joins
    assert rules[-1] == {"if": "$CI_COMMIT_BRANCH"}


def test_no_filter_hides_a_rebase_from_the_update_workflow(repo):
    name = ".github/workflows/vendor-crds-update.yml"
    assert "`paths` filter" not in repo.text("init", *FROM)
    assert yaml.safe_load(repo.read(name))[True]["push"] == {"branches": ["renovate/**"]}
    repo.edit(
        "  workflow_dispatch:", '    paths: ["**/kustomization.yaml"]\n  workflow_dispatch:', name
    )
    assert "Delete the `paths` filter" in repo.text("init", *FROM)


@pytest.mark.parametrize("config", [None, "{}"])
def test_says_what_renovate_will_bump_and_spares_image_automation(repo, config):
    if config:
        repo.write("renovate.json", config)
    repo.write("apps/plain.yaml", helmrelease())
    marked = '  values:\n    tag: 1.0.0 # {"$imagepolicy": "flux-system:app:tag"}\n'
    repo.write("apps/automated.yaml", helmrelease(name="other") + marked)
    assert "will now bump: 2 HelmReleases" in repo.text("init", *FROM)
    rule = json.loads(repo.read("renovate.json"))["packageRules"][-1]
    assert (rule["matchFileNames"], rule["enabled"]) == (["apps/automated.yaml"], False)
    repo.refuses("init", *FROM, expect=0)


def test_pin_outside_include_paths_is_never_bumped(repo):
    repo.declare(source(), name="crds/kustomization.yaml")
    repo.write("renovate.json", '{"includePaths": ["apps/**"]}')
    assert "`includePaths`" in repo.run("init", *FROM).one("renovate-blind")["message"]
    repo.edit('"apps/**"', '"apps/**", "crds/**"', "renovate.json")
    assert repo.run("init", *FROM).findings() == []
