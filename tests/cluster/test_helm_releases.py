"""How a HelmRelease's chart is rendered, and what Helm is kept from doing."""

import json
import os
import shutil
from hashlib import sha256

import pytest

from tests.cluster.releases import echo, echoing, package
from tests.support.flux import verdict
from tests.support.samples import bundle, chart_files, crd, dump, manifest, version
from tests.support.server import Server


def has(*names):
    return "list " + " ".join(f'(.Capabilities.APIVersions.Has "{name}")' for name in names)


def test_name_and_namespace(fleet):
    long = "a-release-whose-name-is-longer-than-helm-allows-it-to-be"
    cases = {
        "plain": ({}, ["plain", "apps"]),
        "moved": ({"targetNamespace": "there"}, ["there-moved", "there"]),
        "named": ({"targetNamespace": "there", "releaseName": "own"}, ["own", "there"]),
        long: ({}, [f"{long[:40]}-{sha256(long.encode()).hexdigest()[:12]}", "apps"]),
    }
    for name, (spec, _) in cases.items():
        fleet.publish(echoing("list .Release.Name .Release.Namespace", name), name)
        fleet.release(name=name, **spec)
    assert fleet.echoes() == {name: expected for name, (_, expected) in cases.items()}


def test_post_renderers_run_in_order_and_never_see_crds(fleet):
    fleet.publish({"crds/widget.yaml": crd(), "templates/widget.yaml": manifest({"size": 1})})

    def patching(*operations, **target):
        return {"kustomize": {"patches": [{"patch": json.dumps(operations), "target": target}]}}

    fleet.release(
        postRenderers=[
            patching({"op": "add", "path": "/metadata/labels", "value": {"a": "1"}}, name=".*"),
            patching({"op": "replace", "path": "/spec/size", "value": 2}, labelSelector="a=1"),
        ],
        commonMetadata={"labels": {"a": "last"}},
    )
    found = {body["kind"]: body for body in fleet.objects()}
    assert found["Widget"]["spec"] == {"size": 2}
    assert found["Widget"]["metadata"]["labels"] == {"a": "last"}
    assert "labels" not in found["CustomResourceDefinition"]["metadata"]


def test_hooks_are_built_in_the_releases_namespace_but_tests_are_not(fleet):
    def hook(event):
        annotations = f"metadata:\n  annotations: {{helm.sh/hook: {event}}}\n"
        return echo("1", event).replace("metadata:\n", annotations)

    fleet.publish({f"templates/{event}.yaml": hook(event) for event in ("pre-upgrade", "test")})
    fleet.release()
    [found] = [body["metadata"] for body in fleet.objects() if body["kind"] == "ConfigMap"]
    assert (found["name"], found.get("namespace")) == ("pre-upgrade", "apps")


def test_chart_is_rendered_as_for_an_upgrade(fleet):
    fleet.publish(echoing("list .Release.IsUpgrade .Release.IsInstall"))
    fleet.release()
    assert fleet.echoes() == {"echo": [True, False]}


@pytest.mark.parametrize("reads_cluster", [True, False])
def test_failure_in_a_helper_is_no_error_if_it_reads_the_cluster(fleet, repo, reads_cluster):
    login = '{{ define "login" }}{{ if not (lookup "v1" "Secret" "apps" "login") }}'
    login += '{{ fail (printf "create the Secret in %s first" "apps") }}{{ end }}{{ end }}'
    size = '{{ define "size" }}{{ required "size has to be set" .Values.size }}{{ end }}'
    used = "login" if reads_cluster else "size"
    helpers = {"templates/_login.tpl": login, "templates/_size.tpl": size}
    fleet.publish(helpers | echoing(f'include "{used}" .'))
    fleet.release()
    expected = "not-built" if reads_cluster else "build-failed"
    assert repo.run("build", expect=None).rules() == {expected}


def test_long_error_keeps_the_reason_at_its_end(fleet, repo):
    helpers = [
        f'{{{{ define "h{n}" }}}}{{{{ include "h{n + 1}" . }}}}{{{{ end }}}}' for n in range(9)
    ]
    helpers.append('{{ define "h9" }}{{ .Values.absent.field }}{{ end }}')
    fleet.publish({"templates/_helpers.tpl": "".join(helpers)} | echoing('include "h0" .'))
    fleet.release()
    message = repo.run("build", expect=1).one("build-failed")["message"]
    assert "nil pointer" in message and len(message) < 800


def test_capabilities_hold_the_kubernetes_version_and_its_kinds(fleet, repo):
    kinds = has("apps/v1/Deployment", "networking.k8s.io/v1/ServiceCIDR")
    fleet.publish(echoing(f"append ({kinds}) .Capabilities.KubeVersion.Version"))
    fleet.release()
    assert fleet.echoes() == {"echo": [True, True, "v1.34.0"]}
    repo.write("vendor-crds.toml", '[clusters.prod]\nkube-version = "1.31"\n')
    assert fleet.echoes() == {"echo": [True, False, "v1.31.0"]}


def test_capabilities_hold_every_crd_of_the_cluster(fleet, repo):
    fleet.add("applied", crd("applied", version(), version("v0", served=False, storage=False)))
    repo.write("bootstrap/crd.yaml", crd("early"))
    repo.declare("- crd.yaml", name="bootstrap/kustomization.yaml")
    fleet.publish({"templates/crd.yaml": crd("foreign")}, "other")
    fleet.release(name="other")
    kinds = ("v1", "v1/Applied", "v1/Early", "v1/Foreign", "v1/Own", "v0", "v1/Absent")
    asks = echoing(has(*(f"acme.example/{kind}" for kind in kinds)))
    fleet.publish({"crds/own.yaml": crd("own")} | asks)
    fleet.release()
    assert fleet.echoes() == {"echo": [True] * 5 + [False] * 2}


def test_crd_that_is_rendered_only_while_it_is_absent(fleet, repo):
    """The first upgrade finds the CRD, no longer renders it, and so deletes it."""
    absent = '{{ if not (.Capabilities.APIVersions.Has "acme.example/v1/Widget") }}\n'
    for number in ("1.0.0", "1.1.0"):
        fleet.publish({"templates/crd.yaml": absent + crd() + "{{ end }}"}, chart_version=number)
    fleet.add("one", manifest({"size": 1}))
    fleet.release()
    assert repo.run("validate").findings() == []
    repo.commit()
    fleet.release("1.1.0")
    assert verdict(repo)[0] == "unsafe"


def test_random_values_are_no_change(fleet, repo):
    service = {"name": "webhook", "namespace": "apps"}
    webhook = {"clientConfig": {"caBundle": "CERT", "service": service}}
    conversion = {"strategy": "Webhook", "webhook": webhook | {"conversionReviewVersions": ["v1"]}}
    schema = {"type": "object", "properties": {"token": {"type": "string"}}}
    metadata = {"annotations": {"helm.sh/resource-policy": "keep", "nonce": "RANDOM"}}
    templates = [
        crd("widget", version(spec=schema), metadata=metadata, conversion=conversion),
        manifest({"token": "RANDOM"}),
        dump({"apiVersion": "v1", "kind": "Service", "metadata": service}),
    ]
    text = "---\n".join(templates).replace("RANDOM", "{{ randAlpha 12 | lower }}")
    text = text.replace("CERT", '{{ (genCA "ca" 1).Cert | b64enc }}')
    for number in ("1.0.0", "1.1.0"):
        fleet.publish({"templates/all.yaml": text}, chart_version=number)
    fleet.release()
    repo.commit()
    for change in ({"values": {"unused": 1}}, {"chart_version": "1.1.0"}):
        fleet.release(**change)
        outcome = repo.run("diff")
        assert outcome.findings() == []
        assert outcome.json["verdict"] == "safe"


@pytest.mark.parametrize("keyword", ["$ref", "$dynamicRef", "$schema"])
def test_helm_follows_no_reference_out_of_a_schema(fleet, repo, tmp_path, keyword):
    refusing = tmp_path / "refusing.json"
    refusing.write_text("not a schema")
    with Server() as other:
        for name, address in {"web": f"{other.url}/a.json", "file": refusing.as_uri()}.items():
            schema = {keyword: address, "properties": {"size": {"type": "integer"}}}
            checked = {"values.schema.json": json.dumps(schema)}
            packed = package(checked | {"charts/deep.tgz": package(checked, "deep")}, "packed")
            subcharts = {"charts/packed-1.0.0.tgz": packed}
            subcharts |= {f"charts/{path}": text for path, text in chart_files(checked).items()}
            fleet.publish(checked | subcharts | echoing(".Values.size", name), name)
            fleet.release(name=name, values={"size": 1})
        assert fleet.echoes() == {"web": 1, "file": 1}
        fleet.release(name="web", values={"packed": {"deep": {"size": "big"}}})
        assert "size" in str(repo.run("build", expect=1).one("build-failed"))
        assert other.seen == []


@pytest.mark.parametrize(
    ("name", "template", "limit"),
    [
        ("big.yaml", '{{ repeat 2000000000 "x" }}', "1024 MiB of memory"),
        # Helm prints the name above each document, which is quicker than rendering as much.
        (f"{'d' * 200}/" * 10 + "big.yaml", r'{{ repeat 35000 "a: b\n---\n" }}', "MiB of output"),
    ],
    ids=["memory", "output"],
)
def test_exploding_template_is_refused(fleet, repo, name, template, limit):
    fleet.publish({f"templates/{name}": template})
    fleet.release()
    [finding] = repo.run("build", expect=None).findings()
    assert "exceeds the limit" in str(finding) and limit in str(finding)


def test_crash_of_the_garbage_collector_is_the_memory_limit(fleet, repo, tmp_path):
    """The real helm ends like this in about one of twenty runs that reach the limit."""
    crash = r"SIGSEGV: x\nPC=0x1 addr=0x0\n\ngoroutine 0 [idle]:\nruntime.(*spanQueue).tryDrain()"
    script = f"""#!/bin/sh
case "$*" in *template*) printf '{crash}' >&2; exit 2;; esac
exec {shutil.which("helm")} "$@"
"""
    repo.write(tmp_path / "bin/helm", script)
    (tmp_path / "bin/helm").chmod(0o755)
    repo.env["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{repo.env['PATH']}"
    fleet.publish({"templates/widget.yaml": crd()})
    fleet.release()
    [finding] = repo.run("build", expect=None).findings()
    assert "MiB of memory" in str(finding)


def test_crds_are_told_from_templates(fleet, repo):
    files = echoing(".Capabilities.HelmVersion.Version")
    subchart = {"charts/sub.tgz": package({"crds/two.yaml": bundle("gizmo", "gear")}, "sub")}
    crds = {"crds/gadget.yaml": f"---\n{crd('gadget')}", "templates/widget.yaml": crd()}
    fleet.publish(files | subchart | crds)
    fleet.publish(files, chart_version="2.0.0")
    fleet.release()
    assert fleet.echoes()["echo"].startswith("v4.")
    repo.commit()
    fleet.release("2.0.0")
    outcome = repo.run("diff", expect=None)
    assert [one["crd"] for one in outcome.findings(level="error")] == ["widgets.acme.example"]
