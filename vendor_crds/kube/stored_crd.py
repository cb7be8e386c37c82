"""A CRD's spec as the API server stores it, so that a saved copy equals what was applied."""

from __future__ import annotations

from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import Json, JsonObject, map_at, merged

# The server leaves these out where they are empty, zero or false.
_OMITTED = frozenset(
    """additionalPrinterColumns categories deprecated description exclusiveMaximum exclusiveMinimum
    format nullable pattern preserveUnknownFields priority properties required selectableFields
    shortNames title uniqueItems x-kubernetes-embedded-resource x-kubernetes-int-or-string
    x-kubernetes-validations""".split()  # noqa: SIM905
)
# These hold the user's data, and no keywords.
_DATA = ("default", "enum", "example")


def stored_spec(crd: Crd) -> JsonObject:
    defaulted = {"names": stored_names(crd), "conversion": stored_conversion(crd)}
    return map_at(_without_empty(crd.spec)) | defaulted


def stored_names(crd: Crd) -> JsonObject:
    given = map_at(_without_empty(crd.spec.get("names")))
    return {"singular": crd.kind.lower(), "listKind": f"{crd.kind}List"} | given


def stored_conversion(crd: Crd) -> JsonObject:
    """Without the webhook's certificate, which an injector writes and many charts make up."""
    conversion = {"strategy": "None"} | map_at(crd.spec, "conversion")
    if config := dict(map_at(conversion, "webhook", "clientConfig")):
        config["caBundle"] = crd.has_placeholder_ca_bundle
        if "service" in config:
            config["service"] = {"port": 443} | map_at(config, "service")
        return merged(conversion, {"webhook": {"clientConfig": config}})
    return conversion


def _without_empty(value: Json) -> Json:
    if isinstance(value, list):
        return list(map(_without_empty, value))
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, child in value.items():
        if key == "properties" and child and isinstance(child, dict):
            kept[key] = {name: _without_empty(schema) for name, schema in child.items()}
        elif child or key not in _OMITTED:
            kept[key] = child if key in _DATA else _without_empty(child)
    return kept
