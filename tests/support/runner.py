"""Runs the Action as a runner does, and makes up the events that start it."""

import json
import shutil
import sys

from tests.support.repo import Repo

BRANCH = "renovate/widgets"
PUSH = {"ref": f"refs/heads/{BRANCH}", "repository": {"default_branch": "main"}}


def pull_request(head_repository):
    head = {"ref": BRANCH, "repo": {"full_name": head_repository}}
    return {"pull_request": {"number": 1, "head": head, "base": {"ref": "main"}}}


class Runner:
    """The Action's own step, on a checkout like the runner's: shallow, and with no identity."""

    def __init__(self, repo, remote, github):
        self._repo, self._remote, self._github = repo, remote, github
        self.branch = BRANCH

    def bump(self, tag):
        self._repo.git("switch", "--force-create", BRANCH, "main")
        self._repo.edit("v1.0.0", tag, "my crds/kustomization.yaml")
        self._repo.commit()
        self._repo.git("push", "--force", "origin", BRANCH)

    def run(self, event=PUSH, expect=0, token="secret", env=None, prepare=None, **inputs):
        """`prepare` is what happens between the checkout and the Action."""
        extra_env = env or {}
        folder = self._repo.path.parent
        shutil.rmtree(folder / "runner", ignore_errors=True)
        self._repo.git(
            "clone", "--depth=1", "--branch", self.branch, self._remote.path.as_uri(), "../runner"
        )
        if "pull_request" in event:
            self._repo.git("switch", "--detach", cwd="../runner")
        if prepare:
            prepare(Repo(folder / "runner", self._repo.env))
        files = {"EVENT_PATH": json.dumps(event), "OUTPUT": "", "STEP_SUMMARY": ""}
        for name, text in files.items():
            self._repo.write(folder / name, text)
        env = {f"GITHUB_{name}": str(folder / name) for name in files}
        env |= {f"VENDOR_CRDS_INPUT_{name.upper()}": value for name, value in inputs.items()}
        env |= {"GITHUB_REPOSITORY": "o/r", "GITHUB_REF": event.get("ref", "refs/pull/1/merge")}
        env |= {
            "GITHUB_API_URL": self._github.url,
            "GITHUB_TOKEN": token,
            "VENDOR_CRDS_WORKFLOW_TOKEN": "secret",
            "GIT_CONFIG_GLOBAL": "/dev/null",
            **extra_env,
        }
        argv = (sys.executable, "-m", "vendor_crds.action")
        self.log = self._repo.execute(*argv, cwd="../runner", env=env, expect=expect).output
        self.summary = (folder / "STEP_SUMMARY").read_text()
        return dict(line.split("=") for line in (folder / "OUTPUT").read_text().splitlines())

    @property
    def head(self):
        return self._remote.git("rev-parse", self.branch)
