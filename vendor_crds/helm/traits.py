"""What a chart's text tells about how to render it. It is small, so the cache can keep it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vendor_crds.helm.package import read_values
from vendor_crds.helm.storage import stored_files
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.values import JsonObject, text_at

ACTION = re.compile(rb"\{\{(?:[^{}]|\{(?!\{)|\}(?!\}))*+\}\}")
_GROUP = re.compile(rb"(?<![\w.-])[a-z0-9-]++(?:\.[a-z0-9-]++)++")
_VALUE = re.compile(rb"""[."]Values\b(?:\.(?!AsMap|Table|YAML|PathValue)(\w+))?""")
# The API version of what applies further objects, such as a HelmRelease.
OWNER = re.compile(rb"(?:(?:kustomize|helm)\.toolkit\.fluxcd|controlplane|argoproj)\.io/[^a-uw-z]")
LOOKUP = re.compile(rb"\blookup\s")
# The start of the message in `fail "..."` or `required "..."`, up to any placeholder or escape.
_COMPLAINT = re.compile(rb'\b(?:fail|required)[\s(]+(?:printf?\s+)?"(?:\\n)*([^"%\\]{8,})')


class Traits(NamedTuple):
    name: str
    version: str
    # The range of Kubernetes versions that it demands, if any.
    kube_versions: str
    mentions_crds: bool
    mentions_owners: bool
    has_schema: bool
    asks_for_api_versions: bool
    # What looks like an API group in its logic and values. It cannot ask for any other.
    groups: list[str]
    tells_install_from_upgrade: bool
    uses_revision_or_time: bool
    # What in an error points to a template that reads the cluster, which `helm template` cannot.
    signs_of_lookup: list[str]
    # Of the files that Helm stores with a release, before they are compressed.
    stored_bytes: int


def traits_of(files: Mapping[str, bytes]) -> Traits:
    about = read_values(files["Chart.yaml"], "Chart.yaml")
    # Any file can become a template through `tpl`.
    actions = {
        name: b"\n".join(ACTION.findall(text)) for name, text in files.items() if b"{{" in text
    }
    logic = b"\n".join(actions.values())
    values = (text for name, text in files.items() if name.endswith("values.yaml"))
    asks = b"APIVersions" in logic
    return Traits(
        text_at(about, "name"),
        str(about.get("version") or ""),
        text_at(about, "kubeVersion"),
        any(CRD_MARK in text for text in files.values()),
        any(map(OWNER.search, files.values())),
        any(name.endswith("values.schema.json") for name in files),
        asks,
        sorted(groups_in(b"\n".join([logic, *values]))) if asks else [],
        b"IsUpgrade" in logic or b"IsInstall" in logic,
        re.search(rb"Release\.Revision|\bnow\b", logic) is not None,
        sorted(set(_signs_of_lookup(actions))),
        sum(map(len, stored_files(files).values())),
    )


def _signs_of_lookup(actions: Mapping[str, bytes]) -> Iterator[str]:
    """When a helper calls `fail`, Helm names only the template that included the helper."""
    for name, text in actions.items():
        if LOOKUP.search(text):
            yield f"/{posixpath.basename(name)}:"
            yield from (start.decode(errors="replace") for start in _COMPLAINT.findall(text))


def values_in_reach(files: Mapping[str, bytes], values: JsonObject) -> set[str] | None:
    """The top-level values that its templates name. None if it may read others too."""
    # A value can become a template through `tpl`, and Chart.yaml can hand values to subcharts.
    texts = (text for text in (*files.values(), repr(values).encode()) if b"{{" in text)
    keys = [key for text in texts for key in _VALUE.findall(text)]
    has_subcharts = any(name.startswith("charts/") for name in files)
    return None if has_subcharts or b"" in keys else {key.decode() for key in keys}


def groups_in(text: bytes) -> set[str]:
    return {group.decode() for group in _GROUP.findall(text)}
