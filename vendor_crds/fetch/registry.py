"""One repository of an OCI registry: its tags, manifests and blobs."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import reduce
from urllib.parse import urlencode

from vendor_crds import limits
from vendor_crds.fetch import http, registry_login
from vendor_crds.fetch.access import Access
from vendor_crds.fetch.checks import unexpected_answer, unknown_version, verify_digest
from vendor_crds.fetch.network import Network, is_loopback
from vendor_crds.fetch.registry_login import DOCKER_HUB_HOSTS
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, dig, text_at, texts_at
from vendor_crds.versions import from_oci_tag

_MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
_NEXT_PAGE = re.compile(r'<[^<>?]*\?([^<>]*)>[^,<]*rel="?next')
_TAG_PAGES = 1000
# A scheme, or one of its parameters.
_CHALLENGE_PART = re.compile(r'([\w-]+)(?:\s*=\s*(?:"([^"]*)"|([^\s,]*)))?')


class Repository:
    """Logs in when the registry asks for it. Whatever has a digest is verified."""

    def __init__(self, host: str, name: str, network: Network, *, allow_http: bool) -> None:
        self._network = network
        self._allow_http = allow_http
        if host in DOCKER_HUB_HOSTS and "/" not in name:
            name = f"library/{name}"
        reference = network.mirrored(f"oci://{host}/{name}")
        self._host, _, self._name = reference.partition("://")[2].partition("/")
        host = "registry-1.docker.io" if self._host in DOCKER_HUB_HOSTS else self._host
        scheme = network.once(("registry scheme", host, allow_http), lambda: self._scheme(host))
        self._base = f"{scheme}://{host}/v2/{self._name}"
        self._mirrored = network.mirrored(self._base) != self._base
        self._authorization = ""
        self._accesses: list[Access] = []

    @property
    def access(self) -> Access:
        """What all the answers so far took."""
        return reduce(Access.joined, list(self._accesses), Access())

    def manifest(self, reference: str) -> bytes:
        """The JSON of the manifest or image index that a tag or a digest names."""
        answer = self._get(f"manifests/{reference}")
        if answer.status == 404:
            tags = []
            with suppress(Failure):  # They only serve as a hint.
                tags = self.tags()
            raise unknown_version(from_oci_tag(reference), map(from_oci_tag, tags))
        manifest = answer.require_ok().content
        parsed = _json(manifest)
        if not any(isinstance(dig(parsed, key), list) for key in ("layers", "manifests")):
            raise unexpected_answer("it is no manifest of an OCI artifact", answer.url)
        if reference.startswith("sha256:"):
            verify_digest(manifest, reference, "the pin")
        elif (claimed := answer.headers.get("Docker-Content-Digest", "")).startswith("sha256:"):
            verify_digest(manifest, claimed, "the registry")
        return manifest

    def blob(self, digest: str) -> bytes:
        answer = self._get(f"blobs/{digest}", packed=True)
        content, _ = answer.require_ok("The registry has lost this layer; pick another version.")
        verify_digest(content, digest, "the manifest")
        return content

    def tags(self) -> list[str]:
        tags: list[str] = []
        query, size = "n=1000", 0
        for _ in range(_TAG_PAGES):
            answer = self._get(f"tags/list?{query}")
            page = _json(answer.require_ok().content)
            if not isinstance(page, dict) or "tags" not in page:
                raise unexpected_answer("it is no list of tags", answer.url)
            tags += texts_at(page, "tags")
            size += len(answer.body)
            if size > limits.DOWNLOAD_BYTES:
                raise limits.too_large(f"the list of tags of {self._name}", limits.DOWNLOAD_BYTES)
            # Only the link's query is used, so that the login stays with this registry.
            next_page = _NEXT_PAGE.search(answer.headers.get("Link", ""))
            if not next_page:
                return tags
            query = next_page[1]
        cause = f"the tags of {self._name} fill more than the limit of {_TAG_PAGES:,} pages"
        raise Failure("limit-exceeded", cause, "Pin a tag instead of a range.")

    def _scheme(self, host: str) -> str:
        """An oci:// address names none. Loopback tries plain http first, other hosts last."""
        if is_loopback(f"http://{host}"):
            return "http" if self._answers(f"http://{host}/v2/") else "https"
        return "http" if self._allow_http and not self._answers(f"https://{host}/v2/") else "https"

    def _answers(self, url: str) -> bool:
        with suppress(Failure):
            # 400 is what a TLS port says to plain http.
            return http.get(self._network, http.Get(url, retry=False)).status != 400
        return False

    def _get(self, path: str, packed: bool = False) -> http.Response:
        accept = ", ".join([*_MANIFEST_TYPES, "*/*"])
        # Whether the token took a login is noted where it is granted.
        url = f"{self._base}/{path}"
        get = http.Get(url, self._allow_http, accept, packed=packed, is_anonymous=True)
        answer = http.get(self._network, get._replace(authorization=self._authorization))
        if answer.status == 401 and not answer.left_origin:
            self._authorization = self._log_in(_bearer_challenge(answer))
            answer = http.get(self._network, get._replace(authorization=self._authorization))
        # Another host's challenge must not say where the login goes, so it gets none.
        if answer.status == 401 and answer.left_origin and (fields := _bearer_challenge(answer)):
            foreign = (answer.final_origin, self._token(fields, basic=""))
            get = get._replace(authorization=self._authorization, foreign_token=foreign)
            answer = http.get(self._network, get)
        if answer.status in (401, 403):
            raise self._refused(answer)
        self._accesses.append(answer.access)
        return answer

    def _log_in(self, fields: dict[str, str]) -> str:
        # A mirror gets its own login, never that of the registry it stands in for.
        host = self._network.mirrored(self._base).split("/")[2] if self._mirrored else self._host
        basic = registry_login.basic_authorization(host, self._network.timeout)
        if not fields:
            self._accesses.append(Access(used_login=True))
            return basic
        realm = fields.get("realm", "")
        is_sent_elsewhere = not self._mirrored and self._network.mirrored(realm) != realm
        return self._token(fields, "" if is_sent_elsewhere else basic)

    def _token(self, fields: dict[str, str], basic: str) -> str:
        realm = fields.get("realm", "")
        query = {
            "service": fields.get("service", ""),
            "scope": fields.get("scope", f"repository:{self._name}:pull"),
        }
        url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
        get = http.Get(url, self._allow_http, authorization=basic, is_anonymous=not basic)
        answer = http.get(self._network, get)
        if answer.status in (401, 403):
            raise self._refused(answer)
        body, access = answer.require_ok("The registry's token service failed; try again.")
        self._accesses.append(access)
        grant = _json(body)
        if not (token := text_at(grant, "token") or text_at(grant, "access_token")):
            raise unexpected_answer("it is no token of the registry", realm)
        return f"Bearer {token}"

    def _refused(self, answer: http.Response) -> Failure:
        return Failure(
            "login-failed",
            f"{self._host} refuses access to {self._name}: HTTP {answer.status}",
            f"Check the name, or run `helm registry login {self._host}`.",
        )


def _bearer_challenge(answer: http.Response) -> dict[str, str]:
    """Its parameters, if there is one. A Basic challenge beside it has a realm of its own."""
    scheme, fields = "", {}
    for part in _CHALLENGE_PART.finditer(answer.headers.get("WWW-Authenticate", "")):
        if "=" not in part[0]:
            scheme = part[1].lower()
        elif scheme == "bearer":
            fields[part[1].lower()] = part[2] or part[3] or ""
    return fields


def _json(body: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    return None
