"""`sync` vendors the CRDs of the very chart that a cluster's build renders."""

import json
from hashlib import sha256

import pytest
import yaml

from tests.cluster.releases import ROOT, package
from tests.support.samples import described, flux_object, helmrelease, source

pytestmark = pytest.mark.sampled

CHART = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
PROVENANCE = "application/vnd.cncf.helm.chart.provenance.v1.prov"
OTHER = "application/x.other.tar+gzip"
REGISTRY_API = "https://ghcr.io/v2/acme/widgets"
VENDORED = "crds/vendor/acme_widgets/widgets.acme.example.yaml"


def publish(upstream, *media_types):
    """Each layer is a chart whose CRD names the layer's type."""
    layers = []
    for media_type in media_types:
        blob = package({"crds/a.yaml": described("widget", media_type)})
        if media_type == PROVENANCE:
            blob = b"-----BEGIN PGP SIGNED MESSAGE-----"
        layers.append({"mediaType": media_type, "digest": f"sha256:{sha256(blob).hexdigest()}"})
        upstream[f"{REGISTRY_API}/blobs/{layers[-1]['digest']}"] = blob
    upstream[f"{REGISTRY_API}/manifests/1.0.0"] = json.dumps({"layers": layers})


def follow_release(fleet):
    address = f"helmrelease:../{ROOT}/widgets.yaml"
    fleet.repo.declare(source(address, "only=crds"), name="crds/kustomization.yaml")


def release_from_oci_repository(fleet, selected=None):
    spec = {"url": "oci://ghcr.io/acme/widgets", "ref": {"tag": "1.0.0"}}
    spec |= {"layerSelector": {"mediaType": selected}} if selected else {}
    reference = {"chartRef": {"kind": "OCIRepository", "name": "widgets"}}
    documents = (("HelmRelease", reference), ("OCIRepository", spec))
    fleet.add("widgets", *(flux_object(kind, "widgets", it) for kind, it in documents))
    follow_release(fleet)


def vendored_and_built(fleet):
    fleet.repo.run("sync")
    [built] = [body for body in fleet.objects() if body["kind"] == "CustomResourceDefinition"]
    return [yaml.safe_load(fleet.repo.read(VENDORED))["spec"], built["spec"]]


def spec_of(description):
    return yaml.safe_load(described("widget", description))["spec"]


@pytest.mark.parametrize(
    ("layers", "selected", "expected"),
    [
        ((CHART, PROVENANCE), None, CHART),
        ((OTHER, CHART), None, OTHER),
        ((CHART, OTHER), OTHER, OTHER),
    ],
    ids=["chart-first", "first-of-any-type", "selected"],
)
def test_oci_repository_gives_the_layer_that_flux_takes(
    fleet, upstream, layers, selected, expected
):
    publish(upstream, *layers)
    release_from_oci_repository(fleet, selected)
    assert vendored_and_built(fleet) == [spec_of(expected)] * 2


def test_provenance_file_in_first_place_needs_a_selector(fleet, repo, upstream):
    publish(upstream, PROVENANCE, CHART)
    release_from_oci_repository(fleet)
    for outcome in (repo.refuses("sync"), repo.run("build")):
        assert f"layerSelector.mediaType to {CHART}" in str(outcome.findings())
    release_from_oci_repository(fleet, CHART)
    assert vendored_and_built(fleet) == [spec_of(CHART)] * 2


@pytest.mark.parametrize("way", ["registry", "index", "address"])
def test_without_an_oci_repository_the_chart_is_taken_wherever_it_is(fleet, repo, upstream, way):
    publish(upstream, PROVENANCE, OTHER, CHART)
    entry = {"version": "1.0.0", "urls": ["oci://ghcr.io/acme/widgets"]}
    upstream["https://charts.acme.example/index.yaml"] = json.dumps(
        {"entries": {"widgets": [entry]}}
    )
    if way != "index":
        spec = {"type": "oci", "url": "oci://ghcr.io/acme"}
        fleet.add("acme", flux_object("HelmRepository", "acme", spec))
    fleet.release()
    follow_release(fleet)
    if way == "address":
        repo.declare(source("oci://ghcr.io/acme/widgets:1.0.0"), name="crds/kustomization.yaml")
    assert vendored_and_built(fleet) == [spec_of(CHART)] * 2


@pytest.mark.parametrize(
    "spec", [{}, {"targetNamespace": "shop"}, {"targetNamespace": "a" * 50}, {"releaseName": "own"}]
)
def test_templates_see_the_same_release(fleet, spec):
    fleet.publish({"templates/a.yaml": described("widget", "for {{ .Release.Name }}")})
    fleet.add("widgets", helmrelease(**spec))
    follow_release(fleet)
    vendored, built = vendored_and_built(fleet)
    assert vendored == built != spec_of("for release-name")


def test_sync_does_not_trust_what_a_build_has_cached(fleet, repo):
    fleet.publish({"crds/a.yaml": described("widget", "first")})
    fleet.release()
    follow_release(fleet)
    assert "first" in repo.text("build")
    fleet.publish({"crds/a.yaml": described("widget", "second")})
    repo.run("sync")
    assert "second" in repo.read(VENDORED)
