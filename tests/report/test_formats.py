import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.support.samples import crd, manifest, release, source, version
from vendor_crds.arguments import COMMANDS

HOSTILE = (
    "x\n::error::a ##[group]b \x1b[2J\u202e | <img src=x> [a](b) @all "
    "https://a.example www.a.example `` `"
)


def spec(**size):
    return {"type": "object", "properties": {"size": {"type": "integer", **size}}}


@pytest.fixture
def breaking(repo):
    repo.write("old.yaml", crd("widget", version(spec=spec())))
    tighter = spec(maximum=1)
    tighter["properties"]["colour"] = {"type": "string"}
    repo.write("new.yaml", crd("widget", version(spec=tighter)))
    for name in "ab":
        repo.write(f"apps/{name}.yaml", manifest({"size": 2}, name=name))
    return ("diff", "--old", "old.yaml", "--new", "new.yaml")


def test_markdown(repo, breaking):
    assert repo.text(*breaking, "--format", "markdown", expect=1) == (
        "❌ **Unsafe. Do not merge yet: it breaks 2 manifests.**\n\n"
        "Checked 2 manifests that the change touches, and 1 CRD.\n\n"
        "| Dependency | Version | CRDs changed | Manifests affected |\n"
        "| --- | --- | --- | --- |\n"
        "| acme.example | - | 1 changed | 2 |\n\n"
        "### What to do\n\n"
        "**Error** (value-invalid, latent): spec.size: 2 must be at most 1\n"
        "- `apps/a.yaml:7` Widget default/a\n"
        "- `apps/b.yaml:7` Widget default/b\n\n"
        "> It applies until this part is edited or the cluster is rebuilt. Correct it now.<br>"
        "To accept it: `vendor-crds diff --old old.yaml --new new.yaml "
        "--accept value-invalid:widgets.acme.example`\n\n"
        "<details><summary>New fields (1)</summary>\n\n"
        "- widgets.acme.example: 1 new field: `spec.colour`\n\n"
        "</details>\n"
    )


def test_workflow_commands(repo, breaking):
    first = repo.text(*breaking, "--format", "github", expect=1).splitlines()[0]
    assert first.startswith("::error file=apps/a.yaml,line=7,title=value-invalid%2C latent::Widget")
    assert "%0AIt applies" in first


@pytest.mark.parametrize("form", ["text", "markdown", "github", "json"])
def test_upstream_text_stays_text(repo, breaking, form):
    rule = {"x-kubernetes-validations": [{"rule": "false", "message": HOSTILE}]}
    repo.write("new.yaml", crd("widget", version(spec=spec() | rule)))
    output = repo.text(*breaking, "--format", form, expect=1)
    assert not re.search(r"(?m)^\s*::error::|##\[|\x1b|\u202e", output)
    assert form != "markdown" or not re.search(r"<img|(?<!\\)\[a\]|@all|a \||://|www\.", output)


def on_terminal(repo, *args, columns, **env):
    leader, follower = pty.openpty()
    fcntl.ioctl(follower, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    argv = [sys.executable, "-m", "vendor_crds", *args]
    with subprocess.Popen(
        argv, cwd=repo.path, env=repo.env | env, stdout=follower, stderr=follower
    ):
        os.close(follower)
        output = b""
        with suppress(OSError):
            while chunk := os.read(leader, 4096):
                output += chunk
    os.close(leader)
    return output.decode()


def test_terminal_has_colour_and_fits_unless_told_otherwise(repo, breaking):
    assert "\x1b[31merror" in on_terminal(repo, *breaking, columns=120)
    narrow = on_terminal(repo, *breaking, columns=40, NO_COLOR="1")
    assert "\x1b" not in narrow
    # A command stays on one line, ready to be copied.
    assert max(len(line) for line in narrow.splitlines() if "`" not in line) <= 40


def test_progress_is_for_terminals_alone(repo, upstream):
    upstream[release()] = crd()
    repo.declare(source())
    assert "Fetching 0/1" in on_terminal(repo, "sync", columns=80)
    assert repo.execute("vendor-crds", "sync", "--refresh").errors == ""


def test_help_lists_every_command_under_its_job(repo):
    listed = re.findall(r"(?m)^  ([a-z]+)  ", repo.text("--help"))
    assert sorted(listed) == sorted(COMMANDS)


def test_no_command_shows_the_help(repo):
    assert (
        "vendor-crds adopt" in repo.execute("vendor-crds", expect=2, env={"COLUMNS": "200"}).errors
    )


def test_harmless_changes_fold_to_a_line_for_each_crd(repo):
    tighter = spec(maximum=9, minimum=0, default=1)
    tighter["properties"]["colour"] = {"type": "string"}
    for name, schema in (("old", spec()), ("new", tighter)):
        repo.write(f"{name}.yaml", "---\n".join(crd(kind, version(spec=schema)) for kind in "ab"))
    args = ("diff", "--old", "old.yaml", "--new", "new.yaml")
    assert repo.text(*args).splitlines()[-3:] == [
        f"notice {kind}s.acme.example: 1 new field; 1 default changed; "
        "2 tightenings that nothing here meets"
        for kind in "ab"
    ] + ["--verbose shows each change."]
    assert "maximum is now 9" in repo.text(*args, "--verbose")
