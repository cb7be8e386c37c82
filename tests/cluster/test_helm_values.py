"""The values that a HelmRelease's chart is given."""

import base64
import json
import sys

import pytest

from tests.cluster.releases import echo, echoing
from tests.support.flux import kustomization, plain_object
from tests.support.gitops import write_all
from tests.support.samples import chart_files, crd, manifest

pytestmark = pytest.mark.sampled

PASSWORD = "zq-sesame-street"


def config_map(name, data):
    return plain_object("ConfigMap", name, "apps", data=data)


def secret(name, data):
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
    return plain_object("Secret", name, "apps", data=encoded)


def taken(kind, name, **options):
    return {"kind": kind, "name": name, **options}


def test_values_files_then_values_from_then_values(fleet):
    files = {
        "values.yaml": "replaced: 1\n",
        "first.yaml": "{a: first, b: first, c: first, d: first, e: first, list: [1, 2]}\n",
        "second.yaml": "{b: second, c: second, d: second, e: second, flag: yes}\n",
    }
    fleet.publish(files | echoing(".Values"))
    fleet.add(
        "inputs",
        config_map("one", {"values.yaml": "{c: one, d: one, e: one, map: {x: 1}}"}),
        config_map("two", {"other": "{d: two, e: two, list: [3]}"}),
    )
    source = {"kind": "HelmRepository", "name": "acme", "namespace": "flux-system"}
    spec = {"chart": "widgets", "sourceRef": source, "ignoreMissingValuesFiles": True}
    fleet.release(
        chart={"spec": spec | {"valuesFiles": ["first.yaml", "absent.yaml", "second.yaml"]}},
        valuesFrom=[
            taken("ConfigMap", "one"),
            taken("ConfigMap", "absent", optional=True),
            taken("ConfigMap", "one", valuesKey="absent", optional=True),
            taken("ConfigMap", "two", valuesKey="other"),
        ],
        values={"e": "inline", "map": {"y": 2}},
    )
    letters = {"a": "first", "b": "second", "c": "one", "d": "two", "e": "inline"}
    assert fleet.echoes()["echo"] == letters | {"flag": True, "list": [3], "map": {"x": 1, "y": 2}}


def test_every_character_reaches_the_chart(fleet):
    text = "\x1b\x7f\x85\x9f \u2028 \ufeff é 🙂"
    fleet.publish(echoing(".Values.text | b64enc"))
    fleet.release(values={"text": text})
    assert base64.b64decode(fleet.echoes()["echo"]).decode() == text


TEXTS = [
    *("text", "", "TRUE", "false", "0", "007", "-007", "+5", "1.5", "1_000", "5\n", r"\5", "a=b"),
    *(r"a\,b", "a,", "a,other=2", "a,b", "a,,", "'5'", '"true"', '"{1,2}"', "{1,b,null}", "{}"),
    *("{a},other={b}", '{"a": {"b": 1}}', "{open", "{a}\n", r"{a\}b}", "back\\", r"a\\,other=1"),
]
PATHS = ["a.b.c", r"a.dotted\.key", "list[1]", "list[0].name", "list[1][0]", "a b/c-d"]


def test_target_path_agrees_with_helm(fleet, repo):
    files = {"templates/echo.yaml": echo(".Values", "{{ .Release.Name }}")}
    fleet.publish(files)
    write_all(repo, chart_files(files))
    cases = [("key", text) for text in TEXTS] + [(path, "1") for path in PATHS]
    fleet.add("inputs", config_map("texts", {f"k{n}": text for n, (_, text) in enumerate(cases)}))
    expected, source = {}, {"kind": "HelmRepository", "name": "acme", "namespace": "flux-system"}
    for number, (path, text) in enumerate(cases):
        fleet.release(
            name=f"case-{number}",
            chart={"spec": {"chart": "widgets", "sourceRef": source}},
            valuesFrom=[taken("ConfigMap", "texts", valuesKey=f"k{number}", targetPath=path)],
        )
        flag = "--set-string" if text.startswith(("'", '"')) else "--set"
        assignment = f"{path}={text.strip(chr(34) + chr(39))}"
        helm = repo.execute("helm", "template", "widgets", flag, assignment, expect=None)
        refused = helm.status != 0
        expected[path, text] = (
            None if refused else json.loads(json.loads(helm.output.split("json:")[1]))
        )
    found = fleet.echoes(expect=1)
    assert {case: found.get(f"case-{number}") for number, case in enumerate(cases)} == expected


def test_literal_value_is_not_parsed(fleet):
    fleet.publish(echoing(".Values"))
    fleet.add("inputs", config_map("texts", {"values.yaml": r"{a,b}\,"}))
    fleet.release(valuesFrom=[taken("ConfigMap", "texts", targetPath="a.b", literal=True)])
    assert fleet.echoes()["echo"] == {"a": {"b": r"{a,b}\,"}}


@pytest.mark.parametrize("reference", ["text", {"kind": "ConfigMap", "name": "texts"}])
def test_bad_reference_is_an_error_at_the_release(fleet, repo, reference):
    fleet.publish(echoing(".Values"))
    fleet.add("inputs", config_map("texts", {"other": "a: 1"}))
    fleet.release(valuesFrom=[reference])
    assert repo.run("build", expect=1).one("build-failed")["file"] == "clusters/prod/widgets.yaml"


@pytest.mark.parametrize("is_in_git", [True, False], ids=["encrypted", "missing"])
def test_secret_that_git_does_not_show_causes_no_error(fleet, repo, is_in_git):
    sealed = dict.fromkeys(("values.yaml", "size"), "ENC[AES256_GCM,data:eA==,type:str]")
    if is_in_git:
        root = kustomization("flux-system", "clusters/prod", decryption={"provider": "sops"})
        repo.write("clusters/prod/sync.yaml", root)
        fleet.add("inputs", plain_object("Secret", "sealed", "apps", stringData=sealed))
    widget = manifest({"size": "SIZE"}).replace("SIZE", "{{ required `size` .Values.size }}")
    fleet.publish({"crds/widget.yaml": crd(), "templates/widget.yaml": widget})
    fleet.release(valuesFrom=[taken("Secret", "sealed", valuesKey="size", targetPath="size")])
    outcome = repo.run("validate")
    assert not outcome.findings(level="error") and "not-built" not in outcome.rules()
    fleet.release(valuesFrom=[taken("Secret", "sealed")])
    assert repo.run("validate").rules() == {"not-built"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (f"size: {PASSWORD}", {}),
        (f"size: *{PASSWORD}", {}),
        (f"size: !{PASSWORD} x", {}),
        (PASSWORD, {"targetPath": "size"}),
        (f'"{PASSWORD}"', {"targetPath": "size"}),
        (f"{{{PASSWORD}}}", {"targetPath": "size"}),
    ],
)
def test_no_value_of_a_secret_is_printed(fleet, repo, text, options):
    widget = manifest({"size": "SIZE"}).replace("SIZE", "{{ toJson .Values.size }}")
    fleet.publish({"crds/widget.yaml": crd(), "templates/widget.yaml": widget})
    # Long enough to be cut short in the middle of a password.
    failing = "{{ fail (repeat 99 (toString .Values.size)) }}"
    fleet.publish({"templates/fail.yaml": failing}, "failing")
    repo.commit()
    fleet.add("inputs", secret("login", {"values.yaml": text}))
    for name in ("widgets", "failing"):
        fleet.release(name=name, valuesFrom=[taken("Secret", "login", **options)])
    for command in ("build", "diff"):
        outcome = repo.execute(sys.executable, "-m", "vendor_crds", command, expect=None)
        printed = outcome.output + outcome.errors
        assert "failing" in printed and "Traceback" not in printed
        assert PASSWORD[:2] not in printed
