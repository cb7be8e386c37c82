"""A Secret's value is hidden by where it came from, however a chart or a tool has spelt it."""

import json

import pytest

from tests.support.flux import TEXT, kustomization, plain_object, widget_crd
from tests.support.samples import dump

pytestmark = pytest.mark.slow

PASSWORD = " Hunter<2>&Lion/Tiger "
# What is left of the password under each function, in small letters.
TRACES = ("hunter", "lion", "tiger", "retnuh", "sh5vudgvy", "48392017")
FUNCTIONS = ("trim", "urlquery", "toJson", "upper", "trunc 9", 'replace "<" "-"', "b64enc | lower")


def leaks(repo):
    commands = (["build"], ["validate"], ["diff"], ["diff", "--format", "json"], ["audit"])
    outcomes = [repo.execute("vendor-crds", *words, expect=None) for words in commands]
    printed = "".join(outcome.output + outcome.errors for outcome in outcomes).lower()
    assert "**hidden**" in printed
    return [trace for trace in TRACES if trace in printed]


def release_with(fleet, files):
    fleet.publish(files)
    fleet.add("crd", widget_crd(colour=TEXT | {"enum": ["red"]}))
    fleet.repo.commit()
    values = {"values.yaml": dump({"password": PASSWORD, "pin": 48392017})}
    fleet.add("secret", plain_object("Secret", "values", "apps", stringData=values))
    fleet.release(values={"plain": "shown"}, valuesFrom=[{"kind": "Secret", "name": "values"}])


def widget(name, colour):
    head = f"apiVersion: acme.example/v1\nkind: Widget\nmetadata:\n  name: {name}\n"
    return f"{head}spec:\n  colour: {{{{ {colour} | quote }}}}\n---\n"


def test_value_that_a_chart_has_changed(fleet):
    text = "".join(widget(f"w{n}", f".Values.password | {it}") for n, it in enumerate(FUNCTIONS))
    text += widget("pin", ".Values.pin | int") + widget("plain", ".Values.plain")
    text += widget("{{ .Values.password | trim | trunc 6 | lower }}", '"blue"')
    release_with(fleet, {"templates/widgets.yaml": text})
    assert leaks(fleet.repo) == []
    assert "colour: shown" in fleet.repo.text("build")


@pytest.mark.parametrize("condition", ["true", 'contains "Lion" .Values.password'])
def test_value_in_helms_error(fleet, condition):
    fail = '{{ fail (printf "bad: %s" (upper .Values.password)) }}'
    failing = "{{ if " + condition + " }}" + fail + "{{ end }}"
    release_with(fleet, {"templates/a.yaml": failing})
    assert leaks(fleet.repo) == []
    assert fleet.repo.run("diff", expect=1).one("build-failed")


def test_objects_that_only_the_secret_switches_on(fleet):
    text = '{{ if contains "Lion" .Values.password }}\n' + widget("a", ".Values.password | upper")
    release_with(fleet, {"templates/a.yaml": text + "{{ end }}"})
    assert leaks(fleet.repo) == []
    assert "kind: Widget" in fleet.repo.text("build")


def test_annotations_that_repeat_a_secret(prod):
    secret = {"apiVersion": "v1", "kind": "Secret", "stringData": {"password": "an-older-lion"}}
    annotations = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret),
        "example.org/note": f"set to {PASSWORD}",
        "example.org/team": "shown",
    }
    metadata = {"name": "login", "annotations": annotations}
    prod.write(
        "apps/secret.yaml", dump(secret | {"metadata": metadata, "stringData": {"a": PASSWORD}})
    )
    template = {"resourcesTemplate": dump(secret | {"metadata": {"name": "<< inputs.name >>"}})}
    template["inputs"] = [{"name": "copy"}]
    prod.write(
        "apps/set.yaml",
        plain_object("ResourceSet", "s", "a", "fluxcd.controlplane.io/v1", spec=template),
    )
    assert leaks(prod) == []
    assert "example.org/team: shown" in prod.text("build")


def test_part_of_a_value_that_a_replacement_copies(prod):
    source = {
        "kind": "Secret",
        "fieldPath": "stringData.a",
        "options": {"delimiter": "/", "index": 1},
    }
    targets = [{"select": {"kind": "Widget"}, "fieldPaths": ["spec.colour"]}]
    replacements = [{"source": source, "targets": targets}]
    prod.write("apps/secret.yaml", plain_object("Secret", "login", stringData={"a": PASSWORD}))
    prod.write(
        "apps/kustomization.yaml",
        dump({"resources": ["one.yaml", "secret.yaml"], "replacements": replacements}),
    )
    assert leaks(prod) == []


def test_variable_that_reaches_a_chart_through_a_config_map(fleet):
    fleet.publish({"templates/a.yaml": widget("a", ".Values.password | urlquery")})
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    fleet.add("values", kustomization("values", postBuild=post_build))
    fleet.add(
        "secret", plain_object("Secret", "variables", "flux-system", stringData={"A": "Hunter/2"})
    )
    data = {"values.yaml": "password: ${A^^}\n"}
    fleet.repo.write("values/a.yaml", plain_object("ConfigMap", "values", "apps", data=data))
    fleet.repo.commit()
    fleet.release(valuesFrom=[{"kind": "ConfigMap", "name": "values"}])
    assert leaks(fleet.repo) == []
