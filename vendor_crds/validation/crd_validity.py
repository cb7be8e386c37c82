"""Why the API server would refuse a CRD itself."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from urllib.parse import urlsplit

from vendor_crds.kube.crd import Crd, is_dns_subdomain
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at, texts_at
from vendor_crds.validation import crd_shape, metadata, schema_validity, shape
from vendor_crds.validation.metadata import is_dns_1035_label
from vendor_crds.validation.schema import field_at

_COLUMN_TYPES = ("integer", "number", "string", "boolean", "date")
_COLUMN_FORMATS = ("", "int32", "int64", "float", "double", "byte", "date", "date-time", "password")
_MOST_SELECTABLE_FIELDS = 8
_LONGEST_WARNING = 256
# With a status subresource, the root may not tie `status` to the rest of the object.
_NOT_AT_THE_ROOT = (
    *("allOf", "anyOf", "oneOf", "not", "enum", "default", "minProperties", "maxProperties"),
    *("x-kubernetes-map-type", "x-kubernetes-embedded-resource"),
)


def refusals(crd: Crd, except_schemas_of: Collection[str] = ()) -> Iterator[str]:
    yield from crd.gaps()
    if crd.object.version != "v1":
        return
    if misfits := list(crd_shape.misfits(crd.object.body)):
        yield from misfits
        return
    yield from about_metadata(crd)
    yield from _about_names(crd)
    if crd.spec.get("preserveUnknownFields"):
        yield "sets spec.preserveUnknownFields, which v1 forbids"
    yield from _about_conversion(map_at(crd.spec, "conversion"))
    for version, entry in crd.versions.items():
        schema = crd.schema(version)
        problems = list(_about_version(entry, schema))
        if version not in except_schemas_of and schema:
            problems += schema_validity.problems(schema)
        yield from (f"has, in {version}, {problem}" for problem in problems)


def about_metadata(crd: Crd) -> Iterator[str]:
    own: JsonObject = {"metadata": crd.object.body.get("metadata")}
    faults = [*shape.misfits({}, own), *metadata.violations(own, (), is_namespaced=False)]
    faults += metadata.malformed_times(own, ())
    yield from (f"has a fault in {fault}" for fault in faults if fault.path != ("metadata", "name"))
    if text_at(own, "metadata", "generateName") not in ("", crd.name):
        yield "has a generateName"


def _about_names(crd: Crd) -> Iterator[str]:
    names = map_at(crd.spec, "names")
    plural = text_at(names, "plural")
    if crd.name != f"{plural}.{crd.group}":
        yield f"must be named {plural}.{crd.group}, after its plural and group"
    if "." not in crd.group:
        yield "has a group without a dot"
    if crd.spec.get("scope") not in ("Namespaced", "Cluster", None):
        yield "has a scope that is neither Namespaced nor Cluster"
    if len(crd.versions) != len(list_at(crd.spec, "versions")):
        yield "lists a version twice"
    list_kind = text_at(names, "listKind") or f"{crd.kind}List"
    if list_kind == crd.kind:
        yield "has the same kind and listKind"
    optional = (plural, text_at(names, "singular"), crd.kind.lower(), list_kind.lower())
    listed = (*crd.versions, *texts_at(names, "shortNames"), *texts_at(names, "categories"))
    for name in (*filter(None, optional), *listed):
        if not is_dns_1035_label(name):
            yield f"has the name `{name}`, which is no DNS label"
    approval = str(crd.object.annotations.get("api-approved.kubernetes.io", ""))
    is_protected = re.search(r"(^|\.)(k8s|kubernetes)\.io$", crd.group)
    if is_protected and not re.match(r"unapproved|\w+://.", approval):
        yield "is in a protected group, and lacks the annotation api-approved.kubernetes.io"


def _about_conversion(conversion: JsonObject) -> Iterator[str]:
    strategy, webhook = text_at(conversion, "strategy"), map_at(conversion, "webhook")
    if conversion and strategy not in ("None", "Webhook"):
        yield "has a conversion strategy that is neither None nor Webhook"
    config, reviews = webhook.get("clientConfig"), texts_at(webhook, "conversionReviewVersions")
    if strategy != "Webhook":
        if config is not None or reviews:
            yield "configures a conversion webhook, but its strategy is not Webhook"
        return
    is_listed = len(set(reviews)) == len(reviews) and all(map(is_dns_1035_label, reviews))
    if not is_listed or {"v1", "v1beta1"}.isdisjoint(reviews):
        yield "has no valid conversionReviewVersions, with v1 or v1beta1 among them"
    url, service = dig(config, "url"), dig(config, "service")
    if (url is None) == (service is None):
        yield "has a conversion webhook without exactly one of clientConfig's url and service"
    elif url is not None and not _is_webhook_url(url):
        yield "has a conversion webhook whose url is not plain https"
    elif service is not None and not _is_webhook_service(service):
        yield "has a conversion webhook whose service lacks a valid name, namespace, port or path"


def _is_webhook_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    has_extras = parts.query or parts.fragment or "@" in parts.netloc
    return parts.scheme == "https" and bool(parts.netloc) and not has_extras


def _is_webhook_service(service: JsonObject) -> bool:
    path, port = text_at(service, "path"), service.get("port")
    steps = path[1:].removesuffix("/").split("/")
    is_path = path in ("", "/") or (path.startswith("/") and all(map(is_dns_subdomain, steps)))
    is_named = bool(service.get("name") and service.get("namespace"))
    return is_named and is_path and (port is None or 0 < port < 65_536)


def _about_version(entry: JsonObject, schema: JsonObject) -> Iterator[str]:
    warning = entry.get("deprecationWarning")
    if warning is not None and not entry.get("deprecated"):
        yield "a deprecationWarning, although it is not deprecated"
    elif warning is not None and not (0 < len(warning.encode()) <= _LONGEST_WARNING):
        yield f"a deprecationWarning that is empty, or longer than {_LONGEST_WARNING} bytes"
    elif warning and not warning.isprintable():
        yield "a deprecationWarning with a character that is not printable"
    for column in list_at(entry, "additionalPrinterColumns"):
        is_typed = text_at(column, "type") in _COLUMN_TYPES
        is_typed = is_typed and text_at(column, "format") in _COLUMN_FORMATS
        if not (is_typed and text_at(column, "name") and text_at(column, "jsonPath")[:1] == "."):
            name = dig(column, "name")
            yield f"a printer column with no valid name, type, format or jsonPath: `{name}`"
    yield from _about_subresources(map_at(entry, "subresources"), schema)
    paths = [text_at(field, "jsonPath") for field in list_at(entry, "selectableFields")]
    if len(set(paths)) < len(paths) or len(paths) > _MOST_SELECTABLE_FIELDS:
        yield f"a repeated selectable field, or more than {_MOST_SELECTABLE_FIELDS}"
    for path in paths:
        is_scalar = text_at(field_at(schema, path), "type") in (
            "string",
            "integer",
            "boolean",
        )
        if not is_scalar or path.startswith(".metadata."):
            yield f"the selectable field `{path}`, which is no plain string, integer or boolean"


def _about_subresources(subresources: JsonObject, schema: JsonObject) -> Iterator[str]:
    if subresources.get("status") is not None:
        for keyword in (*_NOT_AT_THE_ROOT, "definitions", "patternProperties"):
            if schema_validity.is_set(schema, keyword) or schema.get(keyword) == {}:
                yield f"`{keyword}` at the root, which a status subresource forbids"
    if (scale := subresources.get("scale")) is None:
        return
    for part in ("spec", "status"):
        if not text_at(scale, f"{part}ReplicasPath").startswith(f".{part}."):
            yield f"a scale subresource whose {part}ReplicasPath is not below .{part}"
    selector = text_at(scale, "labelSelectorPath")
    if selector and not selector.startswith((".spec.", ".status.")):
        yield "a scale subresource whose labelSelectorPath is not below .spec or .status"
