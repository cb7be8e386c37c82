"""A maintenance page with status 200 is a gap, and the next run gets the real thing."""

import json
from hashlib import sha256

import pytest

from tests.cluster.releases import CHARTS
from tests.support.flux import kustomization, plain_object
from tests.support.git_host import GitHost
from tests.support.samples import dump, flux_object, tarball

pytestmark = pytest.mark.sampled

PAGES = {
    "html": "<!DOCTYPE html>\n<html>\n<body>kind: regards, back soon</body>\n</html>\n",
    "text": "We will be back soon.\n",
    "json": '{"status": "maintenance"}',
    "empty": "",
}
WANTED = plain_object("ConfigMap", "wanted", "apps", data={"a": "the-real-thing"})
FILE = "https://files.example/v1.0.0/a.yaml"
REGISTRY_API = "https://ghcr.io/v2/acme/app"


def build_folder(fleet, **fields):
    fleet.add("app", kustomization("app"))
    fleet.repo.write("app/kustomization.yaml", dump(fields))


def apply_source(fleet, kind, url, ref):
    source = flux_object(kind, "app", {"url": url, "ref": ref})
    fleet.add("app", source, kustomization("app", ".", sourceRef={"kind": kind, "name": "app"}))


def chart(fleet, upstream):
    fleet.publish({"templates/a.yaml": WANTED})
    fleet.release()


def entry(fleet, upstream):
    upstream[FILE] = WANTED
    build_folder(fleet, resources=[FILE])


def patch(fleet, upstream):
    upstream[FILE] = json.dumps([{"op": "add", "path": "/data", "value": {"a": "the-real-thing"}}])
    fleet.repo.write("app/a.yaml", plain_object("ConfigMap", "wanted", "apps"))
    patches = [{"path": FILE, "target": {"kind": "ConfigMap"}}]
    build_folder(fleet, resources=["a.yaml"], patches=patches)


def artifact(fleet, upstream):
    blob = tarball({"a.yaml": WANTED})
    digest = f"sha256:{sha256(blob).hexdigest()}"
    manifest = json.dumps({"layers": [{"digest": digest}]})

    def guarded(handler):
        if handler.headers.get("Authorization") == "Bearer granted":
            return handler.answer(200, manifest)
        return handler.answer(401, "", {"WWW-Authenticate": 'Bearer realm="https://ghcr.io/token"'})

    upstream[f"{REGISTRY_API}/blobs/*"] = blob
    upstream[f"{REGISTRY_API}/manifests/1.0.0"] = guarded
    upstream[f"{REGISTRY_API}/tags/list"] = '{"tags": ["1.0.0"]}'
    upstream["https://ghcr.io/token"] = '{"token": "granted"}'
    apply_source(fleet, "OCIRepository", "oci://ghcr.io/acme/app", {"semver": "1.x"})


def git(fleet, upstream):
    host = GitHost(upstream, fleet.repo.path.parent, fleet.repo.env)
    host.publish("acme/app", "v1.0.0", {"a.yaml": WANTED})
    apply_source(fleet, "GitRepository", "https://github.com/acme/app", {"tag": "v1.0.0"})


ANSWERS = {
    "package": (chart, f"{CHARTS}/widgets-1.0.0.tgz"),
    "index": (chart, f"{CHARTS}/index.yaml"),
    "entry": (entry, FILE),
    "patch": (patch, FILE),
    "tags": (artifact, f"{REGISTRY_API}/tags/list"),
    "token": (artifact, "https://ghcr.io/token"),
    "manifest": (artifact, f"{REGISTRY_API}/manifests/1.0.0"),
    "layer": (artifact, f"{REGISTRY_API}/blobs/*"),
    "git": (git, "https://github.com/*"),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_page_is_a_gap_and_is_not_kept(fleet, repo, upstream, name):
    publish, address = ANSWERS[name]
    publish(fleet, upstream)
    real = dict(upstream.routes)
    cause = "does not have the digest" if name == "layer" else "not what was asked for"
    for page in PAGES.values():
        upstream[address] = page
        outcome = repo.run("build", expect=None)
        assert outcome.rules() == {"not-built"} and cause in str(outcome.findings()), page
    upstream.routes = real
    assert "the-real-thing" in repo.text("build")


def test_package_that_is_cut_short_is_not_kept(fleet, repo, upstream):
    chart(fleet, upstream)
    address = f"{CHARTS}/widgets-1.0.0.tgz"
    whole = upstream.route(address.removeprefix("https:/"))
    upstream[address] = whole[:-20]
    assert repo.run("build", expect=None).rules() == {"not-built"}
    upstream[address] = whole
    assert "the-real-thing" in repo.text("build")


def test_generators_file_can_be_any_text_and_so_is_asked_for_again(fleet, repo, upstream):
    build_folder(fleet, configMapGenerator=[{"name": "wanted", "files": [f"a={FILE}"]}])
    upstream[FILE] = PAGES["html"]
    assert "it is a web page" in str(repo.run("build", expect=None).one("not-built"))
    for text in (PAGES["text"], "the-real-thing"):
        upstream[FILE] = text
        assert text in repo.text("build")
    assert "the-real-thing" in repo.text("build", "--offline")
