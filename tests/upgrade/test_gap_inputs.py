"""A part that builds at neither revision makes the verdict unknown when what it reads changes."""

import pytest

from tests.support import needs
from tests.support.flux import OWN_SOURCE, kustomization, plain_object, verdict
from tests.support.samples import dump, flux_object

SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
ARTIFACT = {"kind": "ExternalArtifact", "name": "db"}


def settings(name="settings"):
    return plain_object("ConfigMap", name, "db", data={"version": "1.0.0"})


def unreachable(name):
    spec = {"url": f"https://git.example/acme/{name}", "ref": {"tag": "1.0.0"}}
    return flux_object("GitRepository", name, spec)


def generator(*copied):
    aliases = [name[1:].partition("/")[0] for name in copied]
    spec = {
        "sources": [
            {"alias": alias, "kind": "GitRepository", "name": alias.replace("own", "flux-system")}
            for alias in aliases
        ],
        "artifacts": [
            {"name": "db", "copy": [{"from": name, "to": "@artifact/"} for name in copied]}
        ],
    }
    api_version = "source.extensions.fluxcd.io/v1beta1"
    return plain_object("ArtifactGenerator", "db", "flux-system", api_version, spec=spec)


def assert_reads(repo, *names):
    repo.write("elsewhere/notes.md", "1.0.0")
    repo.commit()
    for name in (*names, "elsewhere/notes.md"):
        repo.edit("1.0.0", "2.0.0", name)
        assert verdict(repo) == (GAP if name in names else SAFE), name
        repo.edit("2.0.0", "1.0.0", name)


@pytest.fixture
def overlay(prod):
    prod.write("db/prod/kustomization.yaml", "resources: [own.yaml, ../../bases/db]\n")
    prod.write("db/prod/own.yaml", settings("own"))
    prod.write("bases/db/kustomization.yaml", "resources:\n- './../common.yaml'\n")
    prod.write("bases/common.yaml", settings())
    return "db/prod/own.yaml", "bases/common.yaml"


def test_own_source_with_an_unreachable_include(prod, overlay):
    prod.git("remote", "add", "origin", "https://git.example/acme/fleet")
    includes = [{"repository": {"name": name}} for name in ("first", "second")]
    spec = {"url": "https://git.example/acme/fleet", "include": includes}
    prod.write("clusters/prod/joined.yaml", flux_object("GitRepository", "joined", spec))
    prod.write("clusters/prod/first.yaml", unreachable("first"))
    prod.write("clusters/prod/second.yaml", unreachable("second"))
    source = {"kind": "GitRepository", "name": "joined"}
    prod.write("clusters/prod/db.yaml", kustomization("db", "db/prod", sourceRef=source))
    assert_reads(prod, *overlay, "clusters/prod/second.yaml")


@pytest.mark.parametrize(
    "owner",
    [
        kustomization("db", ".", sourceRef=ARTIFACT),
        flux_object("HelmRelease", "db", {"chartRef": ARTIFACT}),
    ],
    ids=["kustomization", "release"],
)
def test_generator_with_an_unreachable_source(prod, owner):
    prod.write("clusters/prod/copy.yaml", generator("@first/**", "@second/**", "@own/db/**"))
    prod.write("clusters/prod/first.yaml", unreachable("first"))
    prod.write("clusters/prod/second.yaml", unreachable("second"))
    prod.write("clusters/prod/db.yaml", owner)
    prod.write("db/settings.yaml", settings())
    assert_reads(prod, "db/settings.yaml", "clusters/prod/second.yaml")


def test_own_chart_with_an_unreachable_dependency(prod):
    needs.programs("helm")
    dependencies = [
        {"name": "far", "version": "3.0.0", "repository": "https://charts.example"},
        {"name": "near", "version": "*", "repository": "file://../near"},
    ]
    chart = {"apiVersion": "v2", "name": "db", "version": "1.0.0", "dependencies": dependencies}
    prod.write("charts/db/Chart.yaml", dump(chart))
    prod.write("charts/near/Chart.yaml", "apiVersion: v2\nname: near\nversion: 1.0.0\n")
    prod.write("values/db.yaml", "version: 1.0.0\n")
    spec = {"chart": "./charts/db", "sourceRef": OWN_SOURCE, "valuesFiles": ["./values/db.yaml"]}
    prod.write("apps/db.yaml", flux_object("HelmRelease", "db", {"chart": {"spec": spec}}))
    assert_reads(prod, "charts/db/Chart.yaml", "charts/near/Chart.yaml", "values/db.yaml")


def test_bases_of_a_templated_folder(prod, overlay):
    text = kustomization("db", "db/<< inputs.stage >>")
    spec = {"resourcesTemplate": text, "inputsFrom": [{"name": "stages"}]}
    api_version = "fluxcd.controlplane.io/v1"
    prod.write("apps/set.yaml", plain_object("ResourceSet", "db", "db", api_version, spec=spec))
    assert_reads(prod, *overlay)


def test_own_chart_of_a_templated_release(prod):
    chart = {"spec": {"chart": "./charts/db", "sourceRef": OWN_SOURCE}}
    text = flux_object("HelmRelease", "<< inputs.name >>", {"chart": chart})
    spec = {"resourcesTemplate": text, "inputs": [{"name": "db"}]}
    api_version = "fluxcd.controlplane.io/v1"
    prod.write("apps/set.yaml", plain_object("ResourceSet", "db", "db", api_version, spec=spec))
    prod.write("charts/db/values.yaml", "version: 1.0.0\n")
    assert_reads(prod, "charts/db/values.yaml")


FAR_CHART = {"repoURL": "https://charts.example", "chart": "db"}
REFERRING = {"sources": [FAR_CHART | {"helm": {"valueFiles": ["$values/values/db.yaml"]}}]}
OWN_CHART = {"path": "charts/db", "helm": {"valueFiles": ["../../values/db.yaml"]}}


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Application", REFERRING),
        ("Application", {"source": OWN_CHART}),
        ("ApplicationSet", {"template": {"spec": REFERRING}}),
    ],
    ids=["far", "own", "set"],
)
def test_values_files_of_argo_cd(prod, kind, spec):
    prod.write("apps/db.yaml", plain_object(kind, "db", "db", "argoproj.io/v1alpha1", spec=spec))
    prod.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 3.0.0\n")
    prod.write("values/db.yaml", "version: 1.0.0\n")
    assert_reads(prod, "values/db.yaml")


def test_chart_that_kustomize_inflates(prod):
    chart = {"name": "db", "valuesFile": "a.txt", "additionalValuesFiles": ["b.txt"]}
    prod.write("db/kustomization.yaml", dump({"helmCharts": [chart]}))
    names = ("db/a.txt", "db/b.txt", "db/charts/db/values.yaml")
    for name in names:
        prod.write(name, "version: 1.0.0\n")
    prod.write("clusters/prod/db.yaml", kustomization("db"))
    assert_reads(prod, *names)


def test_build_beyond_a_limit(prod):
    for depth in range(102):
        prod.write(f"deep/{depth}/kustomization.yaml", f"resources: [../{depth + 1}]\n")
    prod.write("deep/102/kustomization.yaml", "resources: [settings.yaml]\n")
    prod.write("deep/102/settings.yaml", settings())
    prod.write("clusters/prod/db.yaml", kustomization("db", "deep/0"))
    assert_reads(prod, "deep/102/settings.yaml")
