"""A bump after which the chart ignores a value that had an effect."""

import re

import pytest

from tests.cluster.releases import echoing
from tests.support import gitops
from tests.support.flux import plain_object, verdict
from tests.support.samples import dump

pytestmark = pytest.mark.sampled

OLD, NEW = ".Values.size", ".Values.server.size"
DEFAULTS = {"size": 1, "server": {"size": 1}}


def chart(*fields, defaults=DEFAULTS, name="app"):
    """A ConfigMap with a key for each expression."""
    lines = (f"  key{n}: {{{{ toJson ({one}) | quote }}}}\n" for n, one in enumerate(fields))
    template = f"{plain_object('ConfigMap', name)}data:\n{''.join(lines)}"
    return {"templates/app.yaml": template, "values.yaml": dump(defaults)}


def guarded(condition, defaults):
    template = f"{{{{ if {condition} }}}}\n{plain_object('ConfigMap', 'extra')}{{{{ end }}}}\n"
    return {"templates/extra.yaml": template, "values.yaml": dump(defaults)}


def bump(fleet, old, new, values, then=None, **spec):
    fleet.publish(old)
    fleet.publish(new, chart_version="2.0.0")
    fleet.release(values=values, **spec)
    fleet.repo.commit()
    fleet.release("2.0.0", values=values if then is None else then, **spec)


def ignored(fleet):
    outcome = fleet.repo.run("diff", expect=None)
    causes = (one["message"].splitlines()[0] for one in outcome.findings("value-ignored"))
    keys = [key for cause in causes for key in re.findall("`(.*?)`", cause)]
    assert outcome.json["verdict"] == ("unknown" if keys else "safe")
    return keys


def test_edit_of_a_key_that_the_new_chart_no_longer_reads(fleet):
    bump(fleet, chart(OLD), chart(NEW), {"size": 1}, then={"size": 5})
    assert ignored(fleet) == ["size"]


def test_renamed_key_is_named_at_its_line_and_can_be_accepted(fleet):
    bump(fleet, chart(OLD), chart(NEW), {"size": 5})
    outcome = fleet.repo.run("diff", expect=1)
    finding = outcome.one("value-ignored")
    assert "widgets 2.0.0 ignores `size`" in finding["message"]
    assert fleet.repo.read(finding["file"]).splitlines()[finding["line"] - 1].strip() == "size: 5"
    assert "ignore values of 1 release" in outcome.json["summary"]
    assert verdict(fleet.repo, "--accept", "value-ignored:apps/widgets") == ("safe", set())


@pytest.mark.parametrize(
    ("new", "then", "expected"),
    [
        (chart(f"list {OLD}", defaults={"size": 5}), None, []),
        (chart(NEW, defaults={"server": {"size": 5}}), None, []),
        (chart(f"list (coalesce {OLD} {NEW})"), None, []),
        (chart(NEW), {"server": {"size": 5}}, []),
        (chart(NEW), {"size": 5, "server": {"size": 5}}, []),
        (chart(NEW), {}, []),
        (chart(NEW), {"size": 6}, ["size"]),
    ],
    ids=["new default", "same result", "fallback", "moved", "copied", "removed", "edited"],
)
def test_what_becomes_of_the_value(fleet, new, then, expected):
    bump(fleet, chart(OLD), new, {"size": 5}, then)
    assert ignored(fleet) == expected


def test_value_that_never_had_an_effect(fleet):
    bump(fleet, chart(OLD), chart(f"list {OLD}"), {"size": 5, "typo": 7})
    assert ignored(fleet) == []


@pytest.mark.parametrize(("condition", "expected"), [("true", []), (".Values.new", ["extra"])])
def test_switch_is_missed_only_if_its_object_goes(fleet, condition, expected):
    new = guarded(condition, {})
    old = {
        path: text.replace("metadata:", "immutable: false\nmetadata:")
        for path, text in guarded(".Values.extra", {}).items()
    }
    bump(fleet, old, new, {"extra": True})
    assert ignored(fleet) == expected


def test_feature_that_the_change_switches_off(fleet):
    port = "ternary .Values.port 0 .Values.metrics"
    values = {"metrics": True, "port": 9}
    bump(fleet, chart(port), chart(port, "1"), values, values | {"metrics": False})
    assert ignored(fleet) == []


@pytest.mark.parametrize(
    ("old", "value"),
    [(".Values.extra.on", False), ('ne (toString .Values.extra.on) "external"', "external")],
)
def test_value_that_kept_an_object_out(fleet, old, value):
    defaults = {"enabled": False, "extra": {"on": True}}
    values = {"enabled": True, "extra": {"on": value}, "a": 0, "b": 0, "c": "x", "d": "y", "e": ""}
    before = guarded(f"and .Values.enabled ({old})", defaults)
    bump(fleet, before, guarded(".Values.enabled", defaults), values)
    assert ignored(fleet) == ["extra.on"]


@pytest.mark.parametrize(
    "noise",
    ["randAlphaNum 20", "toYaml .Values | sha256sum", "now", '(genCA "ca" 1).Cert'],
)
@pytest.mark.parametrize(("new", "expected"), [(NEW, ["size"]), (f"list {OLD}", [])])
def test_chart_that_renders_something_else_each_time(fleet, noise, new, expected):
    bump(fleet, chart(OLD, noise), chart(new, noise), {"size": 5, "typo": 7})
    assert ignored(fleet) == expected


def test_short_checksum_of_a_branch_is_no_effect(fleet):
    def summed(field):
        files = chart(field)
        checksum = '"{{ toYaml .Values.app | sha256sum | trunc 8 }}"'
        marked = f"metadata:\n  annotations:\n    checksum/app: {checksum}\n"
        template = files["templates/app.yaml"].replace("metadata:\n", marked)
        return files | {"templates/app.yaml": template}

    bump(fleet, summed(".Values.app.size"), summed(NEW), {"app": {"size": 5, "typo": 7}})
    assert ignored(fleet) == ["app.size"]


def test_object_with_a_random_name(fleet):
    def named(field):
        files = chart(field, name="NAME")
        name = "job-{{ randAlpha 8 | lower }}"
        return files | {"templates/app.yaml": files["templates/app.yaml"].replace("NAME", name)}

    bump(fleet, named(OLD), named(NEW), {"size": 5, "typo": 7})
    assert ignored(fleet) == ["size"]


@pytest.mark.parametrize("value", [2, True, "registry.example/app"])
def test_twin_of_the_value_is_still_printed(fleet, value):
    def printing(*branches):
        maps = (
            plain_object("ConfigMap", one) + f'data:\n  own: "{{{{ .Values.{one}.own }}}}"\n'
            for one in branches
        )
        return {"templates/all.yaml": "---\n".join(maps)}

    values = {"web": {"own": value}, "worker": {"own": value}}
    bump(fleet, printing("web", "worker"), printing("web"), values)
    assert ignored(fleet) == ["worker.own"]


def test_key_inside_a_list(fleet):
    host = "(first .Values.hosts)"
    old, new = (chart(f"{host}.name", f"{host}.{key}") for key in ("port", "number"))
    bump(fleet, old, new, {"hosts": [{"name": "a", "port": 80}]})
    assert ignored(fleet) == ["hosts[0].port"]


def test_renamed_subchart_keeps_only_the_globals(fleet):
    def with_subchart(name):
        files = echoing("list .Values.size", "size") | echoing(".Values.global.zone", "zone")
        files["Chart.yaml"] = dump({"apiVersion": "v2", "name": name, "version": "1.0.0"})
        return {f"charts/{name}/{path}": text for path, text in files.items()}

    values = {"redis": {"size": 5}, "global": {"zone": "a"}}
    bump(fleet, with_subchart("redis"), with_subchart("valkey"), values)
    assert ignored(fleet) == ["redis.size"]


def test_value_from_a_config_map_is_placed_there(fleet):
    fleet.add(
        "values", plain_object("ConfigMap", "values", "apps", data={"values.yaml": "size: 5"})
    )
    bump(fleet, chart(OLD), chart(NEW), {}, valuesFrom=[{"kind": "ConfigMap", "name": "values"}])
    finding = fleet.repo.run("diff", expect=1).one("value-ignored")
    assert finding["file"] == "clusters/prod/values.yaml"
    assert "`size` from ConfigMap apps/values" in finding["message"]


def test_keys_and_values_of_a_secret_stay_hidden(fleet):
    data = {"values.yaml": "users: {bob: hunter2, carolina: swordfish}"}
    fleet.add("values", plain_object("Secret", "values", "apps", stringData=data))
    old, new = chart(".Values.users"), chart(".Values.server.users")
    bump(fleet, old, new, {}, valuesFrom=[{"kind": "Secret", "name": "values"}])
    report = fleet.repo.text("diff", expect=1)
    assert "`users.**hidden**`" in report
    assert not re.search("bob|hunter2|carolina|swordfish", report)


def test_one_key_among_a_hundred_takes_few_renders_and_none_the_next_time(fleet):
    keys = [f"key{number}" for number in range(100)]
    fields = [f".Values.app.{key}" for key in keys]
    new = chart(*(field.replace("key37", "other") for field in fields))
    old = chart(*fields, defaults={"app": {}})
    bump(fleet, old, new, {"app": {key: f"own-{key}" for key in keys}})
    runs = gitops.limit_path(fleet.repo, "kustomize", "helm")
    assert ignored(fleet) == ["app.key37"]
    renders = runs.read_text().count("helm")
    assert renders < 30
    assert ignored(fleet) == ["app.key37"]
    assert runs.read_text().count("helm") == renders


@pytest.mark.parametrize(("version", "size"), [("2.0.0", 5), ("1.0.0", 6)])
def test_nothing_is_tried_for_the_same_output_or_the_same_chart(fleet, version, size):
    bump(fleet, chart(OLD), chart(OLD), {"size": 5})
    fleet.release(version, values={"size": size})
    runs = gitops.limit_path(fleet.repo, "kustomize", "helm", "etcd", "kube-apiserver")
    assert ignored(fleet) == []
    assert runs.read_text().count("helm") == 2
