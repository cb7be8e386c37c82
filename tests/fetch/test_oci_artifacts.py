"""`oci://` sources other than a plainly tagged chart, in a real registry."""

import json

import pytest
import requests

from tests.support import needs
from tests.support.registry import running_registry
from tests.support.samples import chart_files, crd, described, dump, flux_object, source, tarball
from tests.support.server import reach_directly

MANIFEST = "application/vnd.oci.image.manifest.v1+json"
INDEX = "application/vnd.oci.image.index.v1+json"
FILES = {"crds/widget.yaml": crd(), "other/gadget.yaml": crd("gadget")}


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    with running_registry(tmp_path_factory.mktemp("registry")) as running:
        yield running


@pytest.fixture(autouse=True)
def mirrored(repo, registry):
    reach_directly(repo, f"http://{registry.host}")
    repo.env["VENDOR_CRDS_MIRRORS"] += f" https://ghcr.io/=http://{registry.host}/"


def flux_push(repo, registry, name, files):
    needs.programs("flux")
    for file, text in files.items():
        repo.write(f"../artifact/{file}", text)
    origin = ("--source=local", "--revision=main@sha1:" + "0" * 40)
    target = f"oci://{registry.host}/acme/{name}:v1.0.0"
    repo.execute("flux", "push", "artifact", target, f"--path={repo.path.parent}/artifact", *origin)
    return f"oci://ghcr.io/acme/{name}:v1.0.0"


def push_chart(registry, name, version):
    files = chart_files({"crds/a.yaml": crd()}, name=name, chart_version=version)
    return registry.push(tarball(files))


def test_flux_artifact_is_read_and_locked(repo, registry):
    repo.declare(source(flux_push(repo, registry, "plain", FILES)))
    repo.run("sync")
    assert repo.read("vendor/acme_plain/widgets.acme.example.yaml") == crd()
    assert len(repo.vendored()) == 2
    flux_push(repo, registry, "plain", {"crds/widget.yaml": described("widget", "new")})
    repo.refuses("sync", "--refresh", expect=1).one("upstream-changed")
    repo.run("sync", "--refresh", "--accept-upstream")


def test_kustomization_at_the_top_decides(repo, registry):
    files = FILES | {"kustomization.yaml": "resources: [crds/widget.yaml]"}
    repo.declare(source(flux_push(repo, registry, "built", files)))
    repo.run("sync")
    assert repo.vendored() == ["acme_built/widgets.acme.example.yaml"]


def test_chart_behind_an_image_index(repo, registry):
    digest = push_chart(registry, "indexed", "1.0.0")
    manifests = f"http://{registry.host}/v2/acme/indexed/manifests"
    size = len(requests.get(f"{manifests}/{digest}", headers={"Accept": MANIFEST}).content)
    for tag, architecture in (("2.0.0", "amd64"), ("3.0.0", "arm64")):
        platform = {"os": "linux", "architecture": architecture}
        entry = {"mediaType": MANIFEST, "digest": digest, "size": size, "platform": platform}
        index = json.dumps({"schemaVersion": 2, "mediaType": INDEX, "manifests": [entry]})
        requests.put(
            f"{manifests}/{tag}", index, headers={"Content-Type": INDEX}
        ).raise_for_status()
    repo.declare(source("oci://ghcr.io/acme/indexed:3.0.0"))
    assert "Pin the digest" in repo.refuses("sync").one("content-invalid")["message"]
    for number, pin in enumerate(("2.0.0", f"3.0.0@{digest}")):
        name = f"k{number}/kustomization.yaml"
        repo.declare(source(f"oci://ghcr.io/acme/indexed:{pin}"), name=name)
        repo.run("sync", name)
        assert repo.read(f"k{number}/vendor/acme_indexed/widgets.acme.example.yaml") == crd()


@pytest.mark.parametrize(("name", "published"), [("prefixed", "v1.0.0"), ("build", "1.0.0+b1")])
def test_exact_semver_selects_the_tag_that_flux_does(repo, registry, name, published):
    push_chart(registry, name, published)
    push_chart(registry, name, "1.0.1")
    spec = {"url": f"oci://ghcr.io/acme/{name}", "ref": {"semver": "1.0.0"}}
    chart = {"chartRef": {"kind": "OCIRepository", "name": name}}
    objects = [flux_object("OCIRepository", name, spec), flux_object("HelmRelease", name, chart)]
    texts = [text if isinstance(text, str) else dump(text) for text in objects]
    repo.write("release.yaml", "---\n".join(texts))
    repo.declare(source("helmrelease:release.yaml", "only=crds"))
    repo.run("sync")
    assert repo.vendored() == [f"acme_{name}/widgets.acme.example.yaml"]
    repo.run("check", "--online")


def test_path_leads_around_a_broken_kustomization(repo, registry):
    files = FILES | {"kustomization.yaml": "resources: [gone.yaml]"}
    address = flux_push(repo, registry, "broken", files)
    repo.declare(source(address))
    message = repo.refuses("sync").one("path-unsafe")["message"]
    assert "gone.yaml" in message and "path=" in message
    repo.declare(source(address, "path=other"))
    repo.run("sync")
    assert repo.vendored() == ["acme_broken/gadgets.acme.example.yaml"]
