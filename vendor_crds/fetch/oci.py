"""A Helm chart in an OCI registry."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode

from vendor_crds.fetch import http, registry_login
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.checks import unknown_version, verify_digest
from vendor_crds.fetch.network import Network, is_loopback
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, list_at, text_at, texts_at

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")


class Package(NamedTuple):
    content: bytes
    # Empty when it did not come from a registry.
    manifest_digest: str = ""


def pull_chart(address: Address, network: Network, *, allow_http: bool = False) -> Package:
    key = ("oci", address.text, address.digest, allow_http)
    return network.once(key, lambda: _pull(address, network, allow_http))


def _pull(address: Address, network: Network, allow_http: bool) -> Package:
    registry = _Repository(address, network, allow_http)
    digest = address.digest
    answer = registry.get(f"manifests/{digest or (address.version or '').replace('+', '_')}")
    if answer.status == 404:
        tags = texts_at(_json(registry.get("tags/list").body), "tags")
        raise unknown_version(digest or address.version or "", (t.replace("_", "+") for t in tags))
    manifest = answer.require_ok()
    if digest:
        verify_digest(manifest, digest, "the pin")
    elif (claimed := answer.headers.get("Docker-Content-Digest", "")).startswith("sha256:"):
        verify_digest(manifest, claimed, "the registry")
    layers = list_at(_json(manifest), "layers")
    charts = (text_at(it, "digest") for it in layers if text_at(it, "mediaType") in _CHART_LAYERS)
    layer = next(charts, "")
    if not re.fullmatch("sha256:[0-9a-f]{64}", layer):
        remedy = "Give the chart's address; this may be the container image's."
        raise Failure("content-invalid", "the artifact is no Helm chart", remedy)
    package = registry.get(f"blobs/{layer}", packed=True).require_ok("The registry lost the chart.")
    verify_digest(package, layer, "the manifest")
    return Package(package, f"sha256:{sha256(manifest)}")


def _json(body: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return None


class _Repository:
    """Calls to one repository of a registry, logging in when it asks."""

    def __init__(self, address: Address, network: Network, allow_http: bool) -> None:
        self._network = network
        self._allow_http = allow_http
        reference = network.mirrored(f"oci://{address.location}/{address.member}")
        self._host, _, self._name = reference.partition("://")[2].partition("/")
        host = "registry-1.docker.io" if self._host == "docker.io" else self._host
        self._base = f"{self._scheme(host)}://{host}/v2/{self._name}"
        self._mirrored = network.mirrored(self._base) != self._base
        self._authorization = ""

    def _scheme(self, host: str) -> str:
        """An oci:// address does not say. Plain http is usual on loopback, and a last resort."""
        if is_loopback(f"http://{host}"):
            return "http" if self._answers(f"http://{host}/v2/") else "https"
        return "http" if self._allow_http and not self._answers(f"https://{host}/v2/") else "https"

    def _answers(self, url: str) -> bool:
        with suppress(Failure):
            # 400 is what a TLS port says to plain http.
            return http.get(self._network, http.Get(url, retry=False)).status != 400
        return False

    def get(self, path: str, packed: bool = False) -> http.Response:
        get = http.Get(f"{self._base}/{path}", self._allow_http, f"{_MANIFEST}, */*", packed=packed)
        answer = http.get(self._network, get._replace(authorization=self._authorization))
        if answer.status == 401:
            self._authorization = self._log_in(answer.headers.get("WWW-Authenticate", ""))
            answer = http.get(self._network, get._replace(authorization=self._authorization))
        if answer.status in (401, 403):
            raise self._refused(answer)
        return answer

    def _log_in(self, challenge: str) -> str:
        # A mirror gets its own login, never that of the registry it stands in for.
        host = self._network.mirrored(self._base).split("/")[2] if self._mirrored else self._host
        basic = registry_login.basic_authorization(host, self._network.timeout)
        if not challenge.lower().startswith("bearer"):
            return basic
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        realm = fields.get("realm", "")
        if not self._mirrored and self._network.mirrored(realm) != realm:
            basic = ""
        query = {
            "service": fields.get("service", ""),
            "scope": fields.get("scope", f"repository:{self._name}:pull"),
        }
        url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
        answer = http.get(self._network, http.Get(url, self._allow_http, authorization=basic))
        if answer.status in (401, 403):
            raise self._refused(answer)
        grant = _json(answer.require_ok("The registry's token service failed; try again."))
        return f"Bearer {text_at(grant, 'token') or text_at(grant, 'access_token')}"

    def _refused(self, answer: http.Response) -> Failure:
        return Failure(
            "login-failed",
            f"{self._host} refuses access to {self._name}: HTTP {answer.status}",
            f"Check the chart's name, or run `helm registry login {self._host}`.",
        )
