import json
import re
import shutil

import pytest
import yaml

from tests.support import needs
from tests.support.forge import Forgejo, GitHub, renovate_on_gitea
from tests.support.installing import pip_env
from tests.support.runner import BRANCH, PUSH, Runner, pull_request
from tests.support.samples import WIDGETS, crd, described, manifest, release, source, version
from tests.support.server import status

pytestmark = pytest.mark.sampled


@pytest.fixture
def github(upstream, request):
    return getattr(request, "param", GitHub)(upstream)


on_both_forges = pytest.mark.parametrize("github", [GitHub, Forgejo], indirect=True)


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


@pytest.fixture
def runner(repo, remote, github):
    return Runner(repo, remote, github)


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
            "description": "Safe. No manifest here breaks.",
        }
    }
    assert "| acme/widgets | v1.0.0 → v1.1.0 | 1 changed | 0 |" in runner.summary
    assert runner.run(event) == {"changed": "false", "commit": "", "verdict": "safe"}
    assert len(github.comments) == 1


@on_both_forges
def test_breaking_bump_is_pushed_for_review_and_fails(runner, github):
    stranger = {"body": "<!-- vendor-crds --> mine", **github.stranger()}
    github.comments += [{**stranger, "id": number} for number in range(100)]
    runner.bump("v2.0.0")
    assert runner.run(expect=1)["commit"] == runner.head
    assert github.statuses[runner.head]["state"] == "failure"
    assert "::error file=apps/widget.yaml,line=6," in runner.log
    assert "it breaks 1 manifest" in github.comments[100]["body"]
    assert f"/{runner.head}/apps/widget.yaml#L6)" in github.comments[100]["body"]
    runner.run(mode="check", expect=1)
    runner.bump("v1.1.0")
    runner.run()
    assert "No manifest here breaks" in github.comments[100]["body"] and len(github.comments) == 101


def test_unknown_verdict_is_red_unless_strict_is_off(runner, github):
    runner.bump("v1.1.0")
    assert runner.run(paths="apps", expect=1)["verdict"] == "unknown"
    assert "Could not tell" in github.comments[0]["body"]
    assert github.statuses[runner.head]["state"] == "failure"
    assert runner.run(paths="apps", strict="false")["verdict"] == "unknown"
    assert github.statuses[runner.head]["state"] == "success"
    inputs = yaml.safe_load((needs.PROJECT / "action.yml").read_text())["inputs"]
    assert inputs["strict"]["default"] == "true"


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


def test_inputs_stay_text(runner):
    runner.bump("v1.1.0")
    runner.run(mode="x\n::add-mask::y", expect=2)
    assert "\n::add-mask" not in runner.log
    runner.run(paths="--force", expect=2)
    runner.run(mode="check", expect=1)


def test_missing_permissions_are_named_and_granting_them_works(runner, github):
    runner.bump("v1.1.0")
    github.permissions["secret"] = set()
    runner.run(expect=2)
    assert "statuses: write" in runner.summary and "pull-requests: write" in runner.summary
    github.permissions["secret"].add("statuses")
    runner.run(comment="false")
    assert "github-failed" not in runner.summary
    github.permissions["secret"].add("pull-requests")
    runner.run()
    assert len(github.comments) == 1 and github.statuses[runner.head]["state"] == "success"


@on_both_forges
def test_status_comes_from_the_workflow_and_the_comment_from_the_token(runner, github):
    github.permissions["app"] = {"statuses", "pull-requests"}
    runner.bump("v1.1.0")
    runner.run(token="app", env={"GITHUB_RUN_ID": "9000", "GITHUB_RUN_NUMBER": "3"})
    assert github.writes == [("pull-requests", "app"), ("statuses", "secret")]
    page = "3" if isinstance(github, Forgejo) else "9000"
    assert github.statuses[runner.head]["target_url"].endswith(f"/o/r/actions/runs/{page}")
    github.permissions["secret"] = set()
    runner.run(token="app")
    assert github.writes[-1] == ("statuses", "app") and len(github.comments) == 1


@on_both_forges
def test_failed_writes_are_retried_and_land_once(runner, github):
    exhausted = status(403, X_RateLimit_Remaining="0", X_RateLimit_Reset="1")
    github.faults["statuses"] += [exhausted, status(429, Retry_After="0")]
    github.faults["pull-requests"] += [status(403, Retry_After="0"), status(500, Retry_After="0")]
    github.lost["statuses"].append(status(504, Retry_After="0"))
    github.lost["pull-requests"].append(status(502, Retry_After="0"))
    runner.bump("v1.1.0")
    runner.run()
    assert github.writes == [("pull-requests", "secret"), ("statuses", "secret")]
    assert "github-failed" not in runner.summary


def test_rerun_after_an_outage_sets_the_status_on_the_pushed_commit(runner, github):
    runner.bump("v1.1.0")
    bumped = runner.head
    github.faults["statuses"] += [status(502), status(429, Retry_After="3600")]
    runner.run(expect=2)
    assert "Re-run the job" in runner.summary and github.statuses == {}
    pushed = runner.head

    def check_out_the_first_commit_again(checkout):
        checkout.git("fetch", "--unshallow")
        checkout.git("reset", "--hard", bumped)
        checkout.git("update-ref", f"refs/remotes/origin/{BRANCH}", bumped)

    runner.run(prepare=check_out_the_first_commit_again)
    assert runner.head == pushed and github.statuses[pushed]["state"] == "success"


@pytest.mark.parametrize("tag", ["v1.1.0", "v1.0.0"], ids=["bump", "nothing-to-commit"])
def test_branch_deleted_during_the_run_stays_deleted(runner, remote, tag):
    runner.bump(tag)
    runner.run(prepare=lambda _: remote.git("branch", "-D", BRANCH), expect=2)
    assert "was deleted" in runner.summary and "git push" not in runner.summary
    assert remote.git("branch", "--list", BRANCH) == ""


def test_sync_names_the_command_that_brings_a_deleted_branch_back(runner, repo, remote):
    runner.bump("v1.1.0")
    remote.git("branch", "-D", BRANCH)
    assert "`git push origin HEAD`" in repo.text("sync", "--push", expect=2)
    repo.git("push", "origin", "HEAD")
    assert runner.head == repo.git("rev-parse", "HEAD")


def test_refused_push_works_once_it_is_allowed(runner, remote, github):
    runner.bump("v1.1.0")
    remote.write("hooks/pre-receive", "#!/bin/sh\nexit 1\n")
    (remote / "hooks/pre-receive").chmod(0o755)
    runner.run(expect=2)
    assert "contents: write" in runner.summary
    assert github.statuses[runner.head]["state"] == "failure"
    (remote / "hooks/pre-receive").unlink()
    assert runner.run()["commit"] == runner.head


def test_commit_is_signed_as_the_manual_says(runner, repo, remote):
    needs.programs("ssh-keygen")
    key = repo.path.parent / "key"
    repo.execute("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)

    def set_key(checkout):
        settings = {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}
        for setting in settings.items():
            checkout.git("config", *setting)

    runner.bump("v1.1.0")
    runner.run(prepare=set_key, env={"GIT_COMMITTER_EMAIL": "signer@example.invalid"})
    commit = remote.git("cat-file", "commit", BRANCH)
    assert "BEGIN SSH SIGNATURE" in commit and "<signer@example.invalid>" in commit


def test_checkout_that_cannot_be_judged_or_pushed_has_a_way_out(runner):
    def detach(checkout):
        checkout.git("switch", "--detach")

    runner.bump("v1.0.0")
    runner.run(prepare=detach, expect=2)
    assert "mode: check" in runner.summary
    runner.run(prepare=detach, mode="check")
    on_base = {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_SHA": runner.head}
    assert runner.run(pull_request("o/r"), env=on_base, expect=2)["verdict"] == "unknown"
    runner.run(pull_request("o/r"), env=on_base | {"GITHUB_EVENT_NAME": "pull_request"})


@pytest.mark.parametrize("mode", ["sync", "check"])
def test_repository_with_no_source_is_judged_and_reported(repo, github, mode):
    repo.write("crd.yaml", crd())
    repo.write("widget.yaml", manifest({}))
    repo.declare("- crd.yaml", "- widget.yaml")
    repo.commit()
    runner = Runner(repo, repo.add_remote(), github)
    repo.git("switch", "--create", BRANCH)
    for content, verdict, exit_status in (
        (described("widget", "New."), "safe", 0),
        (crd("widget", version(spec={"type": "string"})), "unsafe", 1),
    ):
        repo.write("crd.yaml", content)
        repo.commit()
        repo.git("push", "origin", BRANCH)
        outputs = runner.run(pull_request("o/r"), mode=mode, strict="true", expect=exit_status)
        assert outputs == {"changed": "false", "commit": "", "verdict": verdict}
        [comment] = github.comments
        assert ("it breaks 1 manifest" in comment["body"]) == (verdict == "unsafe")
        assert "no-sources" not in comment["body"]


def write_cache_stand_in(checkout, saved):
    """A stand-in for actions/cache, which links the cached path to the folder `saved`."""
    script = f'ln -s "{saved}" "${{{{ inputs.path }}}}"'
    stand_in = {
        "name": "cache",
        "inputs": {key: {"description": key} for key in ("path", "key", "restore-keys")},
        "runs": {"using": "composite", "steps": [{"shell": "bash", "run": script}]},
    }
    checkout.write(".cache-action/action.yml", json.dumps(stand_in))


@pytest.mark.slow
def test_whole_loop_with_real_renovate_and_act(repo, upstream, remote, github):
    needs.programs("act")
    renovate_on_gitea(repo, upstream, remote, ["v1.0.0", "v1.1.0"])
    [branch] = remote.git("branch", "--list", "renovate/*").split()
    github.branch = branch
    checkout = remote.clone("checkout", "--branch", branch)
    checkout.run("check", expect=1)

    # act would download the App action even though its step is skipped.
    workflow = (needs.PROJECT / ".github/workflows/vendor-crds-update.yml").read_text()
    app_step = workflow[
        workflow.index("      # Optional.") : workflow.index("      - uses: actions/checkout")
    ]
    workflow = workflow.replace(app_step, "").replace("uses: ./", "uses: ./.action")
    checkout.write(
        "../workflow.yml", re.sub(r"actions/cache[/\w]*@\w+", "./.cache-action", workflow)
    )
    cache = repo.path.parent / "saved-cache"
    cache.mkdir(mode=0o700)
    write_cache_stand_in(checkout, cache)
    checkout.write(".action/action.yml", (needs.PROJECT / "action.yml").read_text())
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
            *(f"--env={name}={value}" for name, value in variables.items()),
        ),
        *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
        env={"ACT_DISABLE_VERSION_CHECK": "1", **pip_env()},
    )

    result = remote.clone("result", "--branch", branch)
    assert "New." in result.read(f"my crds/{WIDGETS}")
    result.run("check")
    assert "New." in result.build("my crds")
    assert github.statuses[result.git("rev-parse", "HEAD")]["state"] == "success"
    assert any(cache.glob("vendor-crds-public-*"))


def test_cache_mode_fills_the_cache_and_tells_nobody(runner, repo, github, tmp_path):
    cache = tmp_path / "kept"
    runner.bump("v2.0.0")
    repo.env["VENDOR_CRDS_CACHE"] = str(cache)
    assert runner.run(mode="cache") == {"changed": "false", "commit": "", "verdict": "unknown"}
    assert "Filled the cache." in runner.log
    assert any(file.is_file() for file in cache.rglob("*"))
    assert (github.comments, github.statuses) == ([], {})
