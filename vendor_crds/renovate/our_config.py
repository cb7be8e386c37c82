"""The Renovate settings, and the comments that they read. `make generate` writes them to JSON.

RE2 has no lookaround, and cannot name two groups alike. So the manager is recursive: the first
pattern finds a comment with its address, and each further one reads one fact from that text and
hands all of it on. That is also what lets attributes come in any order.
"""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import urlsplit

from vendor_crds import github
from vendor_crds.fetch.address import Address
from vendor_crds.findings import Finding
from vendor_crds.kube.values import JsonObject
from vendor_crds.versions import NUMBER, number_in

ALL_YAML = r"/\.ya?ml$/"

_TO_ADDRESS = r"[^\n]*\n[ \t]*#+[ \t]*(?:[\w-]+(?: [\w-]+)?:[ \t]+)?"
_PAIR = rf"#[ \t]*renovate{_TO_ADDRESS}(?:[a-z+]+://|git::|git@|[\w-]+\.[\w.-]+/)\S+"
_THE_REST = r"[\s\S]*"

_CHART = r"(?:oci|helm\+https?)://[^/\s]+/[^:@\s]*(?::(?<chartVersion>v?\d[^@?\s]*))?"
_TAG_STARTS = (
    r"(?:\S*[?&](?:ref|version)=(?:refs/tags/)?|\S*?/(?:releases/download|refs/tags)/)"
    r"(?<folder>(?:[a-zA-Z][\w-]*/)*)",
    r"\S*?(?:raw\.githubusercontent\.com/[^/\s]+/[^/\s]+"
    r"|[^/\s]/[^/\s]+/[^/\s]+/(?:-/releases|raw|blob|tree|archive))/(?:tag/)?",
)
_RELEASE_BRANCH = r"(?:release|stable|maint)[-_]v?\d+\.\d+(?:\.x)?(?:[/&]|$)"
# The number alone is captured, so that `crds-1.0.0.yaml` is bumped along with `v1.0.0`.
_TAG = rf"(?<prefix>[a-zA-Z][\w-]*[-_])??(?<v>v?)(?<currentValue>{NUMBER})"
_ANYWHERE_IN_PATH = rf"[a-z]+://[^/\s]+/\S*?(?<looseVersion>{NUMBER})"
# The first form that fits decides, even if it holds no version: `raw/main/crds-1.0.yaml` has none.
_VERSION = (
    rf"^{_TO_ADDRESS}(?:{_CHART}|(?:{'|'.join(_TAG_STARTS)})(?:{_RELEASE_BRANCH}|{_TAG})?"
    rf"|{_ANYWHERE_IN_PATH}){_THE_REST}"
)
_DIGEST = r"^(?:[^\n]*\n.*?[@/=](?<currentDigest>sha256:[0-9a-f]{64}|[0-9a-f]{40}\b))?" + _THE_REST


def _attribute(names: str, value: str) -> str:
    return rf"^(?:[^\n]*?[ \t:](?:{names})={value})?{_THE_REST}"


_NAME = _attribute("depName|chart|image", r"(?<depName>\S+)")
_IS_NAMED = re.compile(r"[^\n]*[ \t:](?:depName|chart|image|packageName)=\S")


def manager() -> JsonObject:
    return {
        "customType": "regex",
        "description": "Versions in vendor-crds address comments",
        "managerFilePatterns": [r"/(^|/)(kustomization\.ya?ml|Kustomization)$/"],
        "matchStringsStrategy": "recursive",
        "matchStrings": [
            _PAIR,
            _attribute("datasource", r"(?<datasource>(?<fromGit>git)?\S+)"),
            _NAME,
            _attribute("packageName", r"(?<packageName>\S+)"),
            _attribute("registryUrl", r"(?<registryUrl>\S+)"),
            _attribute("versioning", r"(?<versioning>(?<wholeTag>regex:)?\S+)"),
            _attribute("extractVersion", r"(?<extractVersion>\S+)"),
            _DIGEST,
            _VERSION,
        ],
        "datasourceTemplate": (
            "{{#if datasource}}{{{datasource}}}{{else if registryUrl}}helm"
            "{{else}}github-releases{{/if}}"
        ),
        "currentValueTemplate": (
            "{{#if wholeTag}}{{#unless extractVersion}}{{{folder}}}{{{prefix}}}{{{v}}}{{/unless}}"
            "{{/if}}{{{currentValue}}}{{{looseVersion}}}{{{chartVersion}}}"
        ),
        # A repository may tag several products, so there the prefix must match. An image or a
        # chart of the same release usually has none.
        "extractVersionTemplate": (
            "{{#if extractVersion}}{{{extractVersion}}}"
            "{{else if (or wholeTag chartVersion)}}^(?<version>.+)$"
            "{{else}}^(?:{{{folder}}}{{{prefix}}}){{#unless fromGit}}?{{/unless}}"
            r"v?(?<version>\d.*)${{/if}}"
        ),
    }


def escaped(text: str) -> str:
    """Unlike `re.escape`, it escapes only what every regex dialect lets one escape."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def address_pattern(comment_and_address: str, number: str) -> str:
    """A pattern for one address at any version and digest."""
    pair = _search(_PAIR, comment_and_address)
    address = pair[0].split()[-1] if pair else ""
    moving = rf"{re.escape(number)}|sha256:[0-9a-f]{{64}}|\b[0-9a-f]{{40}}\b"
    return r"[^/\s]+".join(map(escaped, re.split(moving, address)))


def manager_for(address_patterns: list[str]) -> JsonObject:
    """The manager, for some addresses only."""
    pair = rf"#[ \t]*renovate{_TO_ADDRESS}(?:{'|'.join(address_patterns)})"
    return manager() | {
        "description": "Versions in the vendor-crds address comments that no other manager reads",
        "matchStrings": [pair, *manager()["matchStrings"][1:]],
    }


def digest_rule() -> JsonObject:
    """Renovate cannot add a digest to a comment, and would fail its whole pinning branch."""
    return {
        "description": "vendor-crds locks the digests of its oci:// pins itself",
        "matchManagers": ["custom.regex"],
        "matchDatasources": ["docker"],
        "matchFileNames": ["**/kustomization.yaml", "**/kustomization.yml", "**/Kustomization"],
        "pinDigests": False,
    }


def preset() -> JsonObject:
    return {
        "$schema": "https://docs.renovatebot.com/renovate-schema.json",
        "gitIgnoredAuthors": [github.BOT_EMAIL],
        "customManagers": [manager()],
        "packageRules": [digest_rule()],
    }


def config() -> JsonObject:
    return {
        "$schema": preset()["$schema"],
        "extends": ["config:recommended"],
        "flux": {"managerFilePatterns": [ALL_YAML]},
        **preset(),
    }


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern.replace("(?<", "(?P<"), text, re.ASCII)


def version_seen(text: str) -> str | None:
    """What Renovate reads from an address's line and the line above it."""
    pair = _search(_PAIR, text)
    found = pair and _IS_NAMED.match(pair[0]) and _search(_VERSION, pair[0])
    if not found:
        return None
    return found["currentValue"] or found["looseVersion"] or found["chartVersion"]


def underivable(file: Path, line: int | None = None) -> Finding:
    cause = "no Renovate comment can be derived from this address, so it will not be bumped"
    remedy = "If it has releases, put `# renovate: datasource=... depName=...` directly above it."
    return Finding("warning", "renovate-blind", cause, remedy, file, line)


def comment_for(address: Address) -> str | None:
    """The Renovate comment for an address. None if it does not say where its releases are."""
    if address.floating or not number_in(address.version or ""):
        return None
    name = address.dependency
    if address.kind == "oci":
        return f"# renovate: datasource=docker depName={name}"
    if address.kind == "helm":
        return f"# renovate: datasource=helm depName={name} registryUrl={address.location}"
    if not address.on_forge:
        return None
    is_scp = "://" not in address.location
    url = urlsplit(f"ssh://{address.location.partition(':')[0]}" if is_scp else address.location)
    if url.hostname in ("github.com", "raw.githubusercontent.com"):
        # An asset exists only once its release does; a file exists as soon as its tag does.
        datasource = "github-releases" if "/releases/download/" in url.path else "github-tags"
    elif url.hostname == "gitlab.com":
        datasource = "gitlab-tags"
    else:
        datasource = "git-tags"
        name = address.location if address.kind == "git" else f"{url.scheme}://{url.netloc}/{name}"
    return f"# renovate: datasource={datasource} depName={name}"
