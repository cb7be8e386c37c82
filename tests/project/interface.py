"""Describes what scripts and workflows can rely on in one checkout of the product.

Usage: python -m tests.project.interface CHECKOUT

first-release.json is this program's output for a checkout of commit 6096555.
"""

import json
import re
import runpy
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support import samples
from tests.support.flux import add_cluster
from tests.support.repo import Repo
from tests.support.server import Server

JSON_TYPES = {dict: "object", list: "array", str: "string", int: "number", bool: "boolean"}


def command_line(repo):
    """Each command's flags, with the choices of those that have some."""
    commands = re.findall(r"(?m)^ {2,4}([a-z]+) {2,}\w", repo.text("--help"))
    offered = {"vendor-crds": repo.text("--help")}
    offered |= {command: repo.text(command, "--help") for command in commands}
    return {command: sorted(_flags(text)) for command, text in offered.items()}


def _flags(help_text):
    for flag, value in re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)(?: (\S+))?", help_text):
        if value.startswith("{"):
            yield from (f"{flag} {choice}" for choice in value.strip("{}").split(","))
        else:
            yield f"{flag} VALUE" if value else flag


def published_names(checkout):
    action = yaml.safe_load((checkout / "action.yml").read_text())
    hooks = yaml.safe_load((checkout / ".pre-commit-hooks.yaml").read_text())
    return {
        "action inputs": [
            f"{name}={spec.get('default')}" for name, spec in action["inputs"].items()
        ],
        "action outputs": list(action["outputs"]),
        "hook ids": [hook["id"] for hook in hooks],
        "rules": sorted(runpy.run_path(str(checkout / "vendor_crds/rules.py"))["RULES"]),
    }


def json_reports(repo, upstream):
    """The exit status and the keys of each command that needs no cluster, in one repository."""
    reports = {}

    def record(label, *args):
        outcome = repo.run(*args, expect=None)
        reports[label] = [f"exit {outcome.status}", *sorted(set(_keys(outcome.json)))]

    upstream[samples.release(project="gadgets")] = samples.crd("gadget")
    upstream[samples.release()] = samples.crd()
    add_cluster(repo)
    (repo / "infra/widget.yaml").unlink()
    repo.write("apps/one.yaml", samples.manifest({"size": 1}))
    repo.write("apps/other.yaml", samples.manifest({}).replace("acme.example", "other.example"))
    live_entry = f"- {samples.release(project='gadgets')}"
    repo.declare("- namespace.yaml", live_entry, name="infra/kustomization.yaml")
    repo.commit()
    record("adopt", "adopt", "infra", "--commit")
    record("add", "add", samples.release(), "--to", "infra", "--commit")
    record("check", "check")
    record("list", "list")
    record("audit", "audit")
    record("export", "export", "../chart", "infra")

    text_size = {"type": "object", "properties": {"size": {"type": "string"}}}
    upstream[samples.release("v2.0.0")] = samples.crd("widget", samples.version(spec=text_size))
    repo.edit(samples.release(), samples.release("v2.0.0"), "infra/kustomization.yaml")
    record("check, after a bump", "check")
    record("sync", "sync")
    record("diff", "diff")
    record("validate", "validate")
    record("init", "init", "--from", "acme/vendor-crds@v1")
    record("check, of a missing folder", "check", "missing")
    return reports


def _keys(value, path=""):
    """`.findings[].line` for each key, and `.findings[].line: number` unless it is null."""
    if value is not None:
        yield f"{path or '.'}: {JSON_TYPES[type(value)]}"
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}.{key}"
            yield from _keys(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from _keys(child, f"{path}[]")


if __name__ == "__main__":
    checkout = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder, Server() as upstream:
        repo = Repo.create(Path(folder), upstream)
        repo.env["PYTHONPATH"] = str(checkout)
        interface = {
            "command line": command_line(repo),
            "names": published_names(checkout),
            "json": json_reports(repo, upstream),
        }
    print(json.dumps(interface, indent=2))
