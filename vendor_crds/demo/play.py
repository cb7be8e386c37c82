"""The demo's script. Every step runs the real command line."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import TextIO

from vendor_crds.demo import chart
from vendor_crds.demo.upstream import ADDRESS
from vendor_crds.files import git
from vendor_crds.findings import Failure
from vendor_crds.programs.answers import standalone_programs
from vendor_crds.programs.program import ETCD, HELM, KUBE_APISERVER, Program
from vendor_crds.report.output import terminal_style

_KUSTOMIZATION = f"""\
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  # renovate: datasource=github-releases depName=acme/database-operator
  # {ADDRESS.format("v1.0.0")}
"""
_MANIFEST = """\
apiVersion: acme.example/{}
kind: Database
metadata:
  name: {}
spec:
  engine: {}
"""
_RELEASE = f"""\
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata:
  name: acme
  namespace: queues
spec:
  url: {chart.REPOSITORY}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: {chart.NAME}
  namespace: queues
spec:
  chart:
    spec:
      chart: {chart.NAME}
      version: {{}}
      sourceRef:
        kind: HelmRepository
        name: acme
"""


class Play:
    def __init__(self, folder: Path, mirror: str, stage: TextIO) -> None:
        self._folder = folder
        self._stage = stage
        self._kustomization = folder / "crds" / "kustomization.yaml"
        # The user's git settings, hooks and proxy have no part in this.
        self._env = {
            name: value for name, value in os.environ.items() if not name.startswith("GIT_")
        }
        self._env |= {"VENDOR_CRDS_MIRRORS": mirror, "no_proxy": "*", "NO_PROXY": "*"}
        self._env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        self._env["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        for role in ("AUTHOR", "COMMITTER"):
            self._env |= {f"GIT_{role}_NAME": "demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}

    def run(self) -> None:
        self._say("Pin a version in a comment, and vendor it.")
        self._set_up()
        self._command("sync", "--commit")
        self._print(self._kustomization.read_text())

        self._say("Renovate bumps the comment to v1.1.0. The vendored file is now stale.")
        self._bump("v1.0.0", "v1.1.0")
        self._command("check", expect=1)
        self._command("sync", "--commit")
        self._command("diff", "--base", "HEAD~")
        self._command("check")

        self._say("Renovate bumps it to v2.0.0, which breaks two manifests.")
        self._bump("v1.1.0", "v2.0.0")
        self._command("sync", "--commit")
        self._command("diff", "--base", "HEAD~", expect=1)

        if missing := _bring(HELM) or _bring(ETCD) or _bring(KUBE_APISERVER):
            self._say(f"A chart bump would get its verdict here, but {missing}")
        else:
            self._bump_a_chart()

        self._say("The history:")
        self._print(self._git("log", "--format=%s"))

    def _bump_a_chart(self) -> None:
        self._say("Nothing is vendored for a HelmRelease. Renovate bumps its chart to 1.5.0.")
        release = self._folder / "operators" / f"{chart.NAME}.yaml"
        release.parent.mkdir()
        for version, message in (("1.4.0", "feat: add"), ("1.5.0", "chore: update")):
            release.write_text(_RELEASE.format(version))
            self._git("add", "operators")
            self._git("commit", "--message", f"{message} {chart.NAME} {version}")
        self._command("diff", "--base", "HEAD~", expect=1)

    def _set_up(self) -> None:
        files = {
            self._kustomization: _KUSTOMIZATION,
            self._folder / "apps/shop/database.yaml": _MANIFEST.format(
                "v1beta1", "shop", "postgres"
            ),
            self._folder / "apps/wiki/database.yaml": _MANIFEST.format("v1", "wiki", "mysql"),
        }
        for path, text in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self._git("init")
        self._git("add", "apps")
        self._git("commit", "--message", "feat: add two databases")

    def _bump(self, old: str, new: str) -> None:
        self._kustomization.write_text(self._kustomization.read_text().replace(old, new))

    def _git(self, *args: str) -> str:
        return git.query(self._folder, *args, env=self._env).decode()

    def _print(self, text: str) -> None:
        print(text, file=self._stage, flush=True)

    def _say(self, text: str) -> None:
        self._print(terminal_style().paint(f"# {text}\n", "notice"))

    def _command(self, *args: str, expect: int = 0) -> None:
        self._print(terminal_style().paint(f"$ vendor-crds {' '.join(args)}", "bold"))
        argv = [sys.executable, "-m", "vendor_crds", *args]
        status = subprocess.call(argv, cwd=self._folder, env=self._env, stdout=self._stage)
        self._print("")
        if status != expect:
            cause = f"the demo's `{args[0]}` exited with {status}, not {expect}"
            raise Failure("internal-error", cause, "The output above says why.")


def _bring(program: Program) -> str:
    """Install it now, since the demo's commands reach only its own upstream. Says why it failed."""
    try:
        with standalone_programs() as programs:
            programs.locate(program)
    except Failure as failure:
        return f"{program.label} could not be installed. {failure.finding.remedy}"
    return ""
