"""Why the API server would refuse a CRD itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import (
    JsonObject,
    dig,
    list_at,
    map_at,
    text_at,
    texts_at,
)
from vendor_crds.validation import (
    schema_validity,
)
from vendor_crds.validation.cel import validity

_DNS_1035 = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?\Z")


def refusals(crd: Crd, except_schemas_of: Collection[str] = ()) -> Iterator[str]:
    yield from crd.gaps()
    if crd.object.version != "v1":
        return
    yield from _about_names(crd)
    if crd.spec.get("preserveUnknownFields"):
        yield "sets spec.preserveUnknownFields, which v1 forbids"
    webhook = map_at(crd.spec, "conversion", "webhook")
    if crd.has_webhook and not (
        webhook.get("clientConfig") and webhook.get("conversionReviewVersions")
    ):
        yield "has a conversion webhook without clientConfig or conversionReviewVersions"
    if webhook and not crd.has_webhook:
        yield "configures a conversion webhook, but its strategy is not Webhook"
    for version, entry in crd.versions.items():
        yield from (f"has, in {version}, {it}" for it in _about_version(entry, crd.schema(version)))
        if version not in except_schemas_of and (schema := crd.schema(version)):
            yield from (f"has, in {version}, {it}" for it in schema_validity.problems(schema))


def _about_names(crd: Crd) -> Iterator[str]:
    plural = text_at(crd.spec, "names", "plural")
    if crd.name != f"{plural}.{crd.group}":
        yield f"must be named {plural}.{crd.group}, after its plural and group"
    if "." not in crd.group:
        yield "has a group without a dot"
    if crd.spec.get("scope") not in ("Namespaced", "Cluster", None):
        yield "has a scope that is neither Namespaced nor Cluster"
    if len(crd.versions) != len(list_at(crd.spec, "versions")):
        yield "lists a version twice"
    for name in (
        plural,
        crd.kind.lower(),
        *crd.versions,
        *texts_at(crd.spec, "names", "shortNames"),
    ):
        if name and not _DNS_1035.match(name):
            yield f"has the name `{name}`, which is no DNS label"
    approval = str(crd.object.annotations.get("api-approved.kubernetes.io", ""))
    is_protected = re.search(r"(^|\.)(k8s|kubernetes)\.io$", crd.group)
    if is_protected and not re.match(r"unapproved|\w+://.", approval):
        yield "is in a protected group, and lacks the annotation api-approved.kubernetes.io"


def _about_version(entry: JsonObject, schema: JsonObject) -> Iterator[str]:
    if entry.get("deprecationWarning") is not None and not entry.get("deprecated"):
        yield "a deprecationWarning, although it is not deprecated"
    for column in list_at(entry, "additionalPrinterColumns"):
        is_typed = text_at(column, "type") in ("integer", "number", "string", "boolean", "date")
        if not (
            is_typed and text_at(column, "name") and text_at(column, "jsonPath").startswith(".")
        ):
            yield f"a printer column with no valid name, type or jsonPath: `{dig(column, 'name')}`"
    scale = dig(entry, "subresources", "scale")
    for part in ("spec", "status") if scale is not None else ():
        if not text_at(scale, f"{part}ReplicasPath").startswith(f".{part}."):
            yield f"a scale subresource whose {part}ReplicasPath is not below .{part}"
    for path in (text_at(it, "jsonPath") for it in list_at(entry, "selectableFields")):
        if text_at(validity.field_at(schema, path), "type") not in (
            "string",
            "integer",
            "boolean",
        ):
            yield f"the selectable field `{path}`, which is no string, integer or boolean"
