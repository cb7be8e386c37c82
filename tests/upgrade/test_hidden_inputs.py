"""What only the cluster knows of a release must not hide a loss, or garble the report."""

import pytest

from tests.cluster.releases import echoing
from tests.support.flux import kustomization, verdict
from tests.support.samples import crd, dump, helmrelease, manifest

pytestmark = pytest.mark.sampled

GAP = ("unknown", {("not-built", None)})
VALUES_IN_A_SECRET = [{"kind": "Secret", "name": "values"}]
MANY_COMPARISONS = "".join(f'{{{{ if eq (kindOf .) "{n}" }}}}{{{{ end }}}}' for n in range(20))
HELPERS = {
    "templates/_helpers.tpl": '{{ define "mode" }}{{ .Values.mode }}{{ end }}'
    '{{ define "is-full" }}{{ if eq (toString .) "full" }}yes{{ end }}{{ end }}'
}


def secret(name, namespace="apps", **data):
    metadata = {"name": name, "namespace": namespace}
    return dump({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def guarded(condition, text):
    return {"templates/guarded.yaml": f"{{{{ if {condition} }}}}\n{text}\n{{{{ end }}}}\n"}


def from_secret(path):
    return [{"kind": "Secret", "name": "values", "valuesKey": "key", "targetPath": path}]


def test_rename_above_a_release_that_is_out_of_reach(fleet):
    fleet.add("apps", kustomization("apps"))
    fleet.repo.write("apps/release.yaml", helmrelease("1.0.0", "widgets"))
    fleet.repo.commit()
    fleet.add("apps", kustomization("apps").replace("name: apps", "name: renamed"))
    assert verdict(fleet.repo) == GAP
    assert "deleted with all" in fleet.repo.run("diff", expect=1).one("not-built")["message"]


@pytest.mark.parametrize(
    ("condition", "values_from"),
    [
        ('eq (toString .Values.mode) "full"', from_secret("mode")),
        ('$mode := toString .Values.mode }}{{ if eq $mode "full"', from_secret("mode")),
        ('eq (include "mode" .) "full"', from_secret("mode")),
        ('include "is-full" .Values.mode', from_secret("mode")),
        (".Values.crds", [{"kind": "ConfigMap", "name": "values", "optional": True}]),
        ('lookup "v1" "Namespace" "" "apps"', []),
    ],
    ids=["compared", "variable", "returned", "passed", "optional", "lookup"],
)
def test_bump_drops_a_crd_that_the_cluster_may_have(fleet, condition, values_from):
    fleet.publish(guarded(condition, crd() + "{{ end }}" * condition.count("{{ if")) | HELPERS)
    fleet.publish(echoing("1"), chart_version="2.0.0")
    fleet.release(valuesFrom=values_from)
    fleet.repo.commit()
    fleet.release("2.0.0", valuesFrom=values_from)
    assert verdict(fleet.repo) == GAP


@pytest.mark.parametrize(
    ("lead", "compared", "end", "expected"),
    [
        ("{{ with .Values.mode }}", ".", "{{ end }}", GAP),
        ('{{ $mode := .Values.mode }}{{ define "other" }}{{ end }}', "$mode", "", GAP),
        ("{{ with .Values.mode }}{{ end }}" + MANY_COMPARISONS, '"none"', "", ("safe", set())),
    ],
    ids=["dot", "past-a-helper", "after-the-with"],
)
def test_how_far_an_unknown_value_is_followed(fleet, lead, compared, end, expected):
    inner = guarded(f'eq (toString {compared}) "full"', crd())["templates/guarded.yaml"]
    fleet.publish({"templates/crd.yaml": lead + inner + end} | echoing("1"))
    fleet.publish(echoing("1"), chart_version="2.0.0")
    fleet.release(valuesFrom=from_secret("mode"))
    fleet.repo.commit()
    fleet.release("2.0.0", valuesFrom=from_secret("mode"))
    assert verdict(fleet.repo) == expected


def test_unknown_value_hides_a_custom_resource(fleet):
    fleet.publish(guarded("not .Values.external", manifest({"size": 1})))
    fleet.release(valuesFrom=from_secret("external"), values={"size": 1})
    fleet.repo.commit()
    fleet.release(valuesFrom=from_secret("external"), values={"size": "big"})
    assert verdict(fleet.repo) == GAP


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"image": {"crds": True}}, {"image": {"crds": False}}, "unknown"),
        ({"image": {"tag": "1"}}, {"image": {"tag": "2"}}, "safe"),
        ({"imageTag": "1"}, {"imageTag": "2"}, "safe"),
    ],
)
def test_only_an_image_may_change_beside_hidden_values(fleet, before, after, expected):
    fleet.publish(echoing("1"))
    fleet.release(valuesFrom=VALUES_IN_A_SECRET, values=before)
    fleet.repo.commit()
    fleet.release(valuesFrom=VALUES_IN_A_SECRET, values=after)
    assert verdict(fleet.repo)[0] == expected


def test_stand_in_does_not_hide_a_change_of_the_real_value(prod):
    prod.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = {CRDS = "true"}\n')
    prod.write("apps/vars.yaml", secret("vars", CRDS="ENC[AES256_GCM,data:aa]"))
    prod.commit()
    prod.write("apps/vars.yaml", secret("vars", CRDS="ENC[AES256_GCM,data:bb]"))
    assert "`CRDS` changes" in prod.run("diff", expect=1).one("not-built")["message"]
    prod.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = {CRDS = "false"}\n')
    assert "a stand-in for `CRDS`" in prod.run("diff").json["consent"][0]


def test_key_from_a_secret_is_not_printed(fleet):
    fleet.publish(echoing("keys .Values.users"))
    fleet.add("values", secret("values", **{"values.yaml": "users: {hunter2: true}"}))
    fleet.release(valuesFrom=VALUES_IN_A_SECRET)
    assert "hunter2" not in fleet.repo.text("build")


def test_ordinary_word_in_a_secret_does_not_garble_a_name(fleet):
    fleet.publish(echoing(".Values.database"))
    fleet.add("values", secret("values", **{"values.yaml": "database: widgets"}))
    fleet.release(valuesFrom=VALUES_IN_A_SECRET)
    fleet.add("crds", crd())
    fleet.repo.commit()
    fleet.add("crds", "")
    assert "--accept crd-removed:widgets." in fleet.repo.text("diff", expect=1)


def test_misplaced_trailer_is_named(prod):
    prod.git("branch", "base")
    prod.write("README.md", "Hello")
    prod.commit("Work\n\nVendor-Crds-Accept: not-built:a/b\n\nReviewed-by: tests")
    warning = prod.run("diff", "--base", "base").one("option-invalid")
    assert "not in the last paragraph" in warning["message"]
