"""Flux's own objects, its release and its feature gates."""

import json

import pytest

from tests.cluster.releases import echoing
from tests.support import gitops, needs
from tests.support.flux import kustomization, plain_object, verdict
from tests.support.samples import crd, dump, flux_object, manifest, version

pytestmark = pytest.mark.sampled

SAFE = ("safe", set())
APPS = "clusters/prod/apps.yaml"
NAMED = '[clusters.prod]\nflux-version = "%s"\n'
LATER_RELEASE = "https://github.com/fluxcd/flux2/releases/download/v2.99.0/install.yaml"
SYNC = {"url": "https://git.example/acme/fleet", "ref": "refs/heads/main", "path": "clusters/prod"}


@pytest.fixture(autouse=True)
def flux():
    needs.programs("flux")


def instance(release="2.8.x", patches=(), **spec):
    spec |= {
        "distribution": {"version": release},
        "sync": SYNC,
        "kustomize": {"patches": list(patches)},
    }
    return plain_object(
        "FluxInstance", "flux", "flux-system", "fluxcd.controlplane.io/v1", spec=spec
    )


def adding(kind, path, value):
    return {
        "target": {"kind": kind},
        "patch": json.dumps([{"op": "add", "path": path, "value": value}]),
    }


def gate(setting):
    return adding(
        "Deployment", "/spec/template/spec/containers/0/args/-", f"--feature-gates={setting}"
    )


@pytest.fixture
def operated(prod):
    (prod / "clusters/prod/sync.yaml").unlink()
    prod.write("clusters/prod/instance.yaml", instance())
    prod.commit()
    return prod


def later_release(*versions):
    """Its Kustomization has these versions, and takes any spec."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    text = crd("kustomization", *(version(name, spec=anything) for name in versions))
    return text.replace("acme.example", "kustomize.toolkit.fluxcd.io")


@pytest.mark.parametrize(
    ("old", "new", "assumed", "named"),
    [
        ("interval: 1h", "interval: 1 hour", "unsafe", "unsafe"),
        ("interval: 1h", "intervall: 1h", "unsafe", "unsafe"),
        ("fluxcd.io/v1", "fluxcd.io/v1beta1", "unknown", "unsafe"),
        ("kind: Kustomization", "kind: Kustomisation", "unsafe", "unsafe"),
        ("interval: 1h", "interval: 2h", "safe", "safe"),
    ],
)
def test_object_is_judged_by_the_crds_of_the_flux_program(prod, old, new, assumed, named):
    prod.edit(old, new, "clusters/prod/infra.yaml")
    assert verdict(prod)[0] == assumed
    prod.write("vendor-crds.toml", NAMED % "2.8")
    assert verdict(prod)[0] == named


def test_field_of_another_release_needs_the_version(prod):
    prod.write(APPS, kustomization("apps", buildMetadata=["originAnnotations"]))
    assert "`flux-version`" in prod.run("diff", expect=1).one("not-checked")["message"]
    assert prod.run("validate").one("not-checked")["file"] == APPS
    prod.write("vendor-crds.toml", NAMED % "v2.8.3")
    assert prod.run("validate", expect=1).one("field-unknown")["file"] == APPS


@pytest.mark.parametrize(("served", "expected"), [("v1", "safe"), ("v2", "unsafe")])
def test_bump_of_flux_judges_every_object(operated, upstream, served, expected):
    operated.write("clusters/prod/instance.yaml", instance("2.99.x"))
    outcome = operated.run("diff", expect=1)
    assert outcome.one("not-built")["file"] == "clusters/prod/instance.yaml"
    upstream[LATER_RELEASE] = later_release(served)
    outcome = operated.run("diff", expect=None)
    assert outcome.json["verdict"] == expected
    assert len(outcome.findings("version-unserved")) == 2 * (expected == "unsafe")


def test_raised_flux_version_is_a_change(prod, upstream):
    upstream[LATER_RELEASE] = later_release("v2")
    prod.write("vendor-crds.toml", NAMED % "2.8")
    prod.commit()
    prod.write("vendor-crds.toml", NAMED % "2.99")
    assert verdict(prod) == ("unsafe", {("version-unserved", "breaks")})
    prod.write("vendor-crds.toml", NAMED % "latest")
    assert '"2.8"' in prod.run("diff", expect=2).one("settings-invalid")["message"]


def test_release_that_cannot_be_had_vouches_only_for_fields_in_use(operated):
    operated.write("clusters/prod/instance.yaml", instance("2.1.x"))
    operated.commit()
    operated.edit("interval: 1h", "interval: 2h", APPS)
    assert verdict(operated) == SAFE
    operated.write(APPS, kustomization("apps", deletionPolicy="Orphan"))
    assert "`spec.deletionPolicy`" in operated.run("diff", expect=1).one("not-checked")["message"]


def test_without_the_program_only_a_bump_passes(prod):
    source = flux_object(
        "OCIRepository", "a", {"url": "oci://registry.example/a", "ref": {"tag": "1.0.0"}}
    )
    prod.write("apps/source.yaml", source)
    prod.commit()
    gitops.limit_path(prod, "kustomize")
    prod.edit("1.0.0", "1.1.0", "apps/source.yaml")
    assert verdict(prod) == SAFE
    prod.edit("1h", "2h", "apps/source.yaml")
    assert "flux 2 is needed" in prod.run("diff", expect=1).one("not-checked")["message"]


def test_kind_of_a_component_that_is_not_installed(operated):
    spec = {"interval": "1h", "image": "registry.example/a"}
    scanned = plain_object(
        "ImageRepository", "a", "default", "image.toolkit.fluxcd.io/v1", spec=spec
    )
    operated.write("apps/image.yaml", scanned)
    assert (
        "image-reflector-controller" in operated.run("diff", expect=1).one("not-checked")["message"]
    )
    components = [
        f"{name}-controller"
        for name in ("source", "kustomize", "helm", "notification", "image-reflector")
    ]
    operated.write("clusters/prod/instance.yaml", instance(components=components))
    assert verdict(operated) == SAFE


def test_patches_of_the_instance_reach_the_root(operated):
    sealed = {"token": "ENC[AES256_GCM,data:eA==,type:str]"}
    operated.write(
        "clusters/prod/token.yaml", plain_object("Secret", "token", "default", data=sealed)
    )
    assert verdict(operated) == ("unsafe", {("not-decrypted", "breaks")})
    decrypting = adding("Kustomization", "/spec/decryption", {"provider": "sops"})
    operated.write("clusters/prod/instance.yaml", instance(patches=[decrypting, gate("A=true")]))
    assert verdict(operated) == SAFE
    operated.commit()
    ignoring = adding("GitRepository", "/spec/ignore", "/infra/widget.yaml")
    operated.write("clusters/prod/instance.yaml", instance(patches=[decrypting, ignoring]))
    assert ("crd-removed", "data-loss") in verdict(operated)[1]


def test_gate_lets_a_variable_be_unset(operated):
    operated.write(APPS, kustomization("apps", postBuild={"substitute": {"A": "a"}}))
    operated.write("apps/one.yaml", manifest({"colour": "red${B}"}))
    assert ("build-failed", "breaks") in verdict(operated)[1]
    lenient = gate("OOMWatch=true,StrictPostBuildSubstitutions=false")
    operated.write("clusters/prod/instance.yaml", instance(patches=[lenient]))
    assert "build-failed" not in operated.run("diff").rules()


def test_gate_keeps_the_digest_out_of_the_version(fleet):
    fleet.repo.write(
        "chart/Chart.yaml", "{apiVersion: v2, name: a, appVersion: 1.10, version: 1.0.0}"
    )
    fleet.repo.write("chart/templates/echo.yaml", echoing(".Chart.Version")["templates/echo.yaml"])
    copy = {"from": "@own/chart/**", "to": "@artifact/"}
    spec = {
        "sources": [{"alias": "own", "kind": "GitRepository", "name": "flux-system"}],
        "artifacts": [{"name": "a", "copy": [copy]}],
    }
    fleet.add(
        "generator",
        plain_object(
            "ArtifactGenerator",
            "a",
            "flux-system",
            "source.extensions.fluxcd.io/v1beta1",
            spec=spec,
        ),
    )
    fleet.add(
        "a",
        flux_object("HelmRelease", "a", {"chartRef": {"kind": "ExternalArtifact", "name": "a"}}),
    )
    assert fleet.echoes()["echo"].startswith("1.0.0+")
    container = {"name": "manager", "args": ["--feature-gates=DisableChartDigestTracking=true"]}
    pods = {"template": {"spec": {"containers": [container]}}}
    fleet.add(
        "flux",
        dump(
            {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": {"name": "helm-controller"},
                "spec": pods,
            }
        ),
    )
    assert fleet.echoes() == {"echo": "1.0.0"}
