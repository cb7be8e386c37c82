"""Registries that ask for an anonymous token in other ways than Docker's."""

from hashlib import sha256

import pytest

from tests.cluster.releases import package
from tests.support import needs
from tests.support.samples import crd

CHART = package({"crds/widget.yaml": crd()})
BEARER = 'Bearer realm="https://{}/token",service="container_registry",scope="*"'
BASIC = 'Basic realm="https://forge.example/v2",service="other"'


def serve(upstream, host, name, challenge):
    layer = {
        "mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
        "digest": f"sha256:{sha256(CHART).hexdigest()}",
    }
    config = {"mediaType": "application/vnd.cncf.helm.config.v1+json"}

    def answer(handler):
        if handler.headers.get("Authorization") != "Bearer granted":
            return handler.answer(401, "", {"WWW-Authenticate": challenge.format(host)})
        manifest = {"config": config, "layers": [layer]}
        return handler.answer(200, CHART if "/blobs/" in handler.path else manifest)

    needs.programs("helm")
    upstream[f"https://{host}/v2/{name}/*"] = answer
    upstream[f"https://{host}/token"] = '{"token": "granted"}'


def vendors(repo, address):
    repo.run("add", f"oci://{address}:1.0.0")
    return len(repo.vendored()) == 1


@pytest.mark.parametrize(
    "challenge", [f"{BEARER}, {BASIC}", f"{BASIC}, {BEARER}", f"{BEARER},{BASIC}"]
)
def test_bearer_challenge_beside_a_basic_one(repo, upstream, challenge):
    serve(upstream, "forge.example", "acme/widgets", challenge)
    assert vendors(repo, "forge.example/acme/widgets")


def test_challenge_after_a_redirect_gets_no_login(repo, upstream):
    serve(upstream, "storage.example", "acme/widgets", BEARER)

    def redirect(handler):
        path = handler.path.partition("/v2/")[2]
        return handler.answer(307, "", {"Location": f"https://storage.example/v2/{path}"})

    upstream["https://front.example/v2/*"] = redirect
    host = upstream.url.removeprefix("http://")
    repo.write("../home/.docker/config.json", f'{{"auths": {{"{host}": {{"auth": "bWU6cHc="}}}}}}')
    assert vendors(repo, "front.example/acme/widgets")
    assert "bWU6cHc=" not in str(upstream.seen)


def test_one_part_name_on_docker_hub(repo, upstream):
    serve(upstream, "registry-1.docker.io", "library/widgets", BEARER)
    assert vendors(repo, "docker.io/widgets")
