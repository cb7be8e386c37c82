import json
import shutil
import sys

import pytest

from tests.support import needs
from tests.support.forge import GitHub, renovate_on_gitea
from tests.support.installing import pip_env
from tests.support.samples import WIDGETS, crd, described, manifest, release, source, version

BRANCH = "renovate/widgets"
PUSH = {"ref": f"refs/heads/{BRANCH}", "repository": {"default_branch": "main"}}


@pytest.fixture
def github(upstream):
    return GitHub(upstream)


@pytest.fixture
def remote(repo, upstream):
    upstream[release()], upstream[release("v1.1.0")] = crd(), described("widget", "New.")
    upstream[release("v2.0.0")] = crd("widget", version(spec={"type": "string"}))
    upstream[release("v3.0.0")] = crd("gadget")
    repo.declare(source(), name="my crds/kustomization.yaml")
    repo.write("apps/widget.yaml", manifest({}))
    repo.write("renovate.json", (needs.PROJECT / "renovate.json").read_text())
    repo.run("sync")
    repo.commit()
    return repo.add_remote()


class Runner:
    """The Action's own step, on a checkout like the runner's: shallow, and with no identity."""

    def __init__(self, repo, remote, github):
        self._repo, self._remote, self._github = repo, remote, github

    def bump(self, tag):
        self._repo.git("switch", "--force-create", BRANCH, "main")
        self._repo.edit("v1.0.0", tag, "my crds/kustomization.yaml")
        self._repo.commit()
        self._repo.git("push", "--force", "origin", BRANCH)

    def run(self, event=PUSH, expect=0, token="secret", **inputs):
        folder = self._repo.path.parent
        shutil.rmtree(folder / "runner", ignore_errors=True)
        self._repo.git(
            "clone", "--depth=1", "--branch", BRANCH, self._remote.path.as_uri(), "../runner"
        )
        if "pull_request" in event:
            self._repo.git("switch", "--detach", cwd="../runner")
        files = {"EVENT_PATH": json.dumps(event), "OUTPUT": "", "STEP_SUMMARY": ""}
        for name, text in files.items():
            self._repo.write(folder / name, text)
        env = {f"GITHUB_{name}": str(folder / name) for name in files}
        env |= {f"VENDOR_CRDS_INPUT_{name.upper()}": value for name, value in inputs.items()}
        env |= {"GITHUB_REPOSITORY": "o/r", "GITHUB_REF": event.get("ref", "refs/pull/1/merge")}
        env |= {
            "GITHUB_API_URL": self._github.url,
            "GITHUB_TOKEN": token,
            "GIT_CONFIG_GLOBAL": "/dev/null",
        }
        argv = (sys.executable, "-m", "vendor_crds.action")
        self.log = self._repo.execute(*argv, cwd="../runner", env=env, expect=expect).output
        self.summary = (folder / "STEP_SUMMARY").read_text()
        return dict(line.split("=") for line in (folder / "OUTPUT").read_text().splitlines())

    @property
    def head(self):
        return self._remote.git("rev-parse", BRANCH)


@pytest.fixture
def runner(repo, remote, github):
    return Runner(repo, remote, github)


def pull_request(head_repository):
    head = {"ref": BRANCH, "repo": {"full_name": head_repository}}
    return {"pull_request": {"number": 1, "head": head, "base": {"ref": "main"}}}


@pytest.mark.parametrize("event", [PUSH, pull_request("o/r")], ids=["push", "pull-request"])
def test_harmless_bump_is_pushed_by_the_ignored_author_and_passes(runner, remote, github, event):
    runner.bump("v1.1.0")
    assert runner.run(event, paths="my crds") == {
        "changed": "true",
        "commit": runner.head,
        "verdict": "safe",
    }
    [bot] = json.loads((needs.PROJECT / "renovate.json").read_text())["gitIgnoredAuthors"]
    assert remote.git("log", "-1", "--format=%ae %ce", BRANCH) == f"{bot} {bot}"
    assert github.statuses == {
        runner.head: {
            "context": "vendor-crds",
            "state": "success",
            "description": "No manifest here breaks.",
        }
    }
    assert "| acme/widgets | v1.0.0 → v1.1.0 | 1 changed | 0 |" in runner.summary
    assert runner.run(event) == {"changed": "false", "commit": "", "verdict": "safe"}
    assert len(github.comments) == 1


def test_breaking_bump_is_pushed_for_review_and_fails(runner, github):
    stranger = {
        "body": "<!-- vendor-crds --> mine",
        "user": {"type": "User"},
        "author_association": "NONE",
    }
    github.comments += [{**stranger, "id": number} for number in range(100)]
    runner.bump("v2.0.0")
    assert runner.run(expect=1)["commit"] == runner.head
    assert github.statuses[runner.head]["state"] == "failure"
    assert "::error file=apps/widget.yaml,line=6," in runner.log
    assert "it breaks 1 manifest" in github.comments[100]["body"]
    runner.run(mode="check", expect=1)
    runner.bump("v1.1.0")
    runner.run()
    assert "No manifest here breaks" in github.comments[100]["body"] and len(github.comments) == 101


def test_unknown_verdict_is_reported_and_fails_only_under_strict(runner, github):
    runner.bump("v1.1.0")
    assert runner.run(mode="sync", paths="apps", expect=0)["verdict"] == "unknown"
    assert "Could not tell" in github.comments[0]["body"]
    assert runner.run(paths="apps", strict="true", expect=1)["verdict"] == "unknown"
    assert github.statuses[runner.head]["state"] == "failure"


def test_dropped_crd_is_not_pushed_without_consent(runner, github):
    runner.bump("v3.0.0")
    before = runner.head
    assert runner.run(expect=1) == {"changed": "false", "commit": "", "verdict": "unsafe"}
    assert (runner.head, github.statuses[before]["state"]) == (before, "failure")
    assert "allow-removal=widgets.acme.example" in github.comments[0]["body"]
    assert runner.run(allow_removal="true")["commit"] == runner.head != before


def test_fork_gets_the_read_only_check(runner, github, upstream):
    runner.bump("v1.1.0")
    upstream.seen.clear()
    assert runner.run(pull_request("someone/r"), expect=1)["changed"] == "false"
    assert "source-stale" in runner.summary
    assert upstream.seen == []


def test_huge_report_fits_the_comment(runner, repo, github):
    for number in range(1500):
        repo.write(
            f"apps/a-rather-long-folder-name/widget-{number}.yaml", manifest({}, name=f"w{number}")
        )
    repo.commit()
    runner.bump("v2.0.0")
    runner.run(expect=1)
    body = github.comments[0]["body"]
    assert "it breaks 1,501 manifests" in body and "cut short" in body
    assert "widget-999.yaml" in runner.summary


def test_inputs_stay_text_and_a_weak_token_is_explained(runner):
    runner.bump("v1.1.0")
    runner.run(mode="x\n::add-mask::y", expect=2)
    assert "\n::add-mask" not in runner.log
    runner.run(paths="--force", expect=2)
    runner.run(token="weak", expect=2)
    assert "statuses: write" in runner.summary


@pytest.mark.slow
def test_whole_loop_with_real_renovate_and_act(repo, upstream, remote, github):
    needs.programs("act")
    renovate_on_gitea(repo, upstream, remote, ["v1.0.0", "v1.1.0"])
    [branch] = remote.git("branch", "--list", "renovate/*").split()
    checkout = remote.clone("checkout", "--branch", branch)
    checkout.run("check", expect=1)

    # act would download the App action even though its step is skipped.
    workflow = (needs.PROJECT / ".github/workflows/vendor-crds-update.yml").read_text()
    app_step = workflow[
        workflow.index("      # Optional.") : workflow.index("      - uses: actions/checkout")
    ]
    checkout.write(
        "../workflow.yml", workflow.replace(app_step, "").replace("uses: ./", "uses: ./.action")
    )
    for name in ("action.yml", "pyproject.toml", "README.md", "LICENSE"):
        checkout.write(f".action/{name}", (needs.PROJECT / name).read_text())
    shutil.copytree(needs.PROJECT / "vendor_crds", checkout / ".action/vendor_crds")
    checkout.write("../event.json", json.dumps(PUSH | {"ref": f"refs/heads/{branch}"}))
    variables = {"GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "o/r"}
    checkout.execute(
        *(
            "act",
            "push",
            "-P",
            "ubuntu-latest=-self-hosted",
            "--no-cache-server",
            "--action-offline-mode",
        ),
        *(
            "--container-daemon-socket",
            "-",
            "--workflows",
            "../workflow.yml",
            "--eventpath",
            "../event.json",
        ),
        *(
            "--secret",
            "GITHUB_TOKEN=secret",
            *(f"--env={name}={it}" for name, it in variables.items()),
        ),
        *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
        env={"ACT_DISABLE_VERSION_CHECK": "1", **pip_env()},
    )

    result = remote.clone("result", "--branch", branch)
    assert "New." in result.read(f"my crds/{WIDGETS}")
    result.run("check")
    assert "New." in result.build("my crds")
    assert github.statuses[result.git("rev-parse", "HEAD")]["state"] == "success"
