"""Accepting a finding for one run or one pull request, and the consent that a change brings."""

import re
import shlex

import pytest

from tests.support.flux import NUMBER, kustomization, plain_object, verdict, widget_crd
from tests.support.samples import manifest

pytestmark = pytest.mark.sampled


def commands(text):
    return [
        shlex.split(command) for command in re.findall(r"`((?:vendor-crds diff|git) [^`]+)`", text)
    ]


CHANGES = {
    "error": ("infra/widget.yaml", widget_crd(size=NUMBER)),
    "removal": ("infra/widget.yaml", ""),
    "no-crd": ("apps/gadget.yaml", manifest({}, kind="Gadget")),
    "gap": (
        "clusters/prod/more.yaml",
        kustomization("more", sourceRef={"kind": "Bucket", "name": "b"}),
    ),
}


@pytest.fixture(params=CHANGES)
def branch(prod, request):
    prod.git("switch", "--quiet", "--create", "change")
    prod.write(*CHANGES[request.param])
    prod.commit()
    return prod


def test_each_command_that_the_report_shows_accepts_the_finding(branch):
    *_, for_one_run, for_the_branch = commands(branch.text("diff", "--base", "main", expect=1))
    accepted = branch.run(*for_one_run[1:])
    assert (accepted.json["verdict"], accepted.json["consent"]) == ("safe", [])
    assert verdict(branch, "--base", "main")[0] != "safe"

    branch.execute(*for_the_branch)
    value = for_one_run[-1]
    assert value in branch.text("diff", "--base", "main").splitlines()[1]
    assert value in branch.text("diff", "--base", "main", "--format", "markdown").split("\n\n")[1]


def test_trailer_holds_only_for_its_own_change(prod):
    prod.git(
        "commit", "--allow-empty", "-m", "Earlier", "--trailer", "Vendor-Crds-Accept: not-checked:*"
    )
    prod.write("apps/gadget.yaml", manifest({}, kind="Gadget"))
    assert verdict(prod)[0] == "unknown"
    assert verdict(prod, "--base", "HEAD~")[0] == "safe"


@pytest.mark.parametrize(
    ("glob", "expected"),
    [("widgets.acme.example", "safe"), ("default/one", "safe"), ("default/two", "unsafe")],
)
def test_glob_matches_the_crd_or_the_object(prod, glob, expected):
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER))
    assert verdict(prod, "--accept", f"field-unknown:{glob}")[0] == expected
    prod.run("validate", "--accept", f"field-unknown:{glob}", expect=int(expected != "safe"))


@pytest.mark.parametrize(
    ("value", "advice"), [("not-built", "RULE:GLOB"), ("not-biult:*", "Did you mean `not-built`")]
)
def test_mistyped_consent_is_pointed_out_and_accepts_nothing(prod, value, advice):
    assert advice in prod.run("diff", "--accept", value, expect=2).findings()[0]["message"]
    prod.write(*CHANGES["gap"])
    prod.commit(f"Add a bucket\n\nVendor-Crds-Accept: {value}")
    outcome = prod.run("diff", "--base", "HEAD~", expect=1)
    assert advice in outcome.one("option-invalid")["message"]


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        (
            "vendor-crds.toml",
            'accept = ["not-built:*"]',
            "`accept=not-built:*` in vendor-crds.toml",
        ),
        ("vendor-crds.toml", '[clusters.prod]\nallow-removal = ["*"]', "[clusters.prod] of vendor"),
        (
            "apps/kustomization.yaml",
            "# vendor-crds: allow-removal=*\nresources:\n- one.yaml\n",
            "apps/",
        ),
    ],
    ids=["settings", "table", "comment"],
)
def test_consent_in_a_file_is_named_by_the_change_that_brings_it(prod, name, text, named):
    prod.write(name, text)
    assert named in prod.text("diff").splitlines()[1]
    prod.commit()
    prod.write("infra/namespace.yaml", plain_object("Namespace", "widgets", spec={}))
    assert prod.run("diff").json["consent"] == []


def test_no_strict_passes_unknown_but_not_unsafe(prod):
    prod.write(*CHANGES["gap"])
    assert prod.run("diff", "--no-strict").json["verdict"] == "unknown"
    prod.write(*CHANGES["error"])
    prod.run("diff", "--no-strict", expect=1)
