"""A scratch repository, and the command line run inside it."""

import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support import forking, needs

KUSTOMIZATION = "kustomization.yaml"
SCHEMES = ("https://", "http://", "ssh://", "git@")


def isolated_env(home):
    """Nothing of the developer's: no token, login, kubeconfig, proxy or git setting."""
    home.mkdir(exist_ok=True)
    (home / ".gitconfig").write_text(
        "[user]\nname = tests\nemail = tests@example.invalid\n[init]\ndefaultBranch = main\n"
        # Otherwise each commit starts one more git, to look for housekeeping.
        "[maintenance]\nauto = false\n"
    )
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "KUBECONFIG": str(home / "no-kubeconfig"),
        # Nothing can listen on port 0, so a test that sets no mirrors installs no program either.
        "VENDOR_CRDS_MIRRORS": " ".join(f"{scheme}=http://127.0.0.1:0/" for scheme in SCHEMES),
        "VENDOR_CRDS_DEBUG": "1",
        "GOGC": "400",  # flux and helm start a fifth sooner.
    }


class Outcome(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def json(self):
        return json.loads(self.output)

    def findings(self, rule=None, level=None):
        found = self.json["findings"]
        return [it for it in found if rule in (None, it["rule"]) and level in (None, it["level"])]

    def one(self, rule):
        [finding] = self.findings(rule)
        return finding

    def rules(self, level=None):
        return {finding["rule"] for finding in self.findings(level=level)}


class Repo:
    def __init__(self, path, env):
        self.path, self.env = path, env

    @classmethod
    def create(cls, parent, upstream, name="repo"):
        mirrors = " ".join(f"{scheme}={upstream.url}/" for scheme in SCHEMES)
        env = isolated_env(parent / "home") | {"VENDOR_CRDS_MIRRORS": mirrors}
        repo = cls(parent / name, env)
        repo.path.mkdir()
        repo.git("init", "--quiet", "--template=")
        return repo

    def __truediv__(self, name):
        return self.path / name

    def execute(self, *argv, expect=0, env=None, cwd="", **options):
        done = forking.run(
            [str(it) for it in argv],
            cwd=self.path / cwd,
            env=self.env | (env or {}),
            timeout=600,
            **options,
        )
        assert expect in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return Outcome(done.returncode, done.stdout, done.stderr)

    def text(self, *args, **options):
        outcome = self.execute(sys.executable, "-m", "vendor_crds", *args, **options)
        assert "Traceback" not in outcome.errors, outcome.errors
        return outcome.output

    def run(self, *args, **options):
        argv = (sys.executable, "-m", "vendor_crds", *args, "--format", "json")
        outcome = self.execute(*argv, **options)
        assert outcome.errors == ""
        return outcome

    def refuses(self, *args, expect=2, **options):
        """Run a command that has to fail, and to leave every file as it was."""
        before = self.snapshot()
        outcome = self.run(*args, expect=expect, **options)
        assert self.snapshot() == before
        return outcome

    def git(self, *args, **options):
        return self.execute("git", *args, **options).output.strip()

    def commit(self, message="work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)

    def add_remote(self):
        bare = self.path.parent / "remote.git"
        self.git("init", "--quiet", "--bare", bare)
        self.git("remote", "add", "origin", bare)
        self.git("push", "--quiet", "--set-upstream", "origin", "HEAD")
        return Repo(bare, self.env)

    def clone(self, name, *flags):
        self.git("clone", "--quiet", *flags, self.path, self.path.parent / name)
        return Repo(self.path.parent / name, self.env)

    def write(self, name, content):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name=KUSTOMIZATION):
        return (self / name).read_bytes().decode()

    def edit(self, old, new, name=KUSTOMIZATION):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def declare(self, *blocks, name=KUSTOMIZATION):
        """Write a kustomization whose `resources` list holds these lines."""
        lines = "".join(f"  {line}\n" for block in blocks for line in block.splitlines())
        head = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
        self.write(name, f"{head}resources:\n{lines}")

    def snapshot(self):
        return {
            str(path.relative_to(self.path)): path.is_file() and path.read_bytes()
            for path in self.path.rglob("*")
            if ".git" not in path.relative_to(self.path).parts
        }

    def vendored(self, folder="vendor"):
        files = (self / folder).rglob("*.yaml")
        return sorted(str(path.relative_to(self / folder)) for path in files)

    def build(self, folder="."):
        needs.programs("kustomize")
        return self.execute("kustomize", "build", folder).output
