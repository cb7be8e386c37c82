"""A CustomResourceDefinition, and the parts that it cannot be without."""

from __future__ import annotations

import re
from base64 import b64decode
from collections.abc import Iterator
from functools import cached_property

from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, merged, text_at

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"(?=.{{1,253}}\Z){_LABEL}(?:\.{_LABEL})*\Z")


def without_schemas(crd: JsonObject) -> JsonObject:
    versions = [map_at(one) | {"schema": None} for one in list_at(crd, "spec", "versions")]
    return merged(crd, {"spec": {"versions": versions}})


def is_dns_subdomain(name: str) -> bool:
    return _SUBDOMAIN.match(name) is not None


def is_dns_label(name: str) -> bool:
    return is_dns_subdomain(name) and "." not in name and len(name) < 64


class Crd:
    def __init__(self, found: KubeObject) -> None:
        self.object = found

    @cached_property
    def name(self) -> str:
        return self.object.name

    @cached_property
    def spec(self) -> JsonObject:
        return map_at(self.object.body, "spec")

    @cached_property
    def group(self) -> str:
        return text_at(self.object.outline, "spec", "group")

    @cached_property
    def kind(self) -> str:
        return text_at(self.object.outline, "spec", "names", "kind")

    @cached_property
    def versions(self) -> dict[str, JsonObject]:
        listed = list_at(self.spec, "versions")
        return {text_at(entry, "name"): entry for entry in listed if isinstance(entry, dict)}

    @cached_property
    def served(self) -> list[str]:
        listed = list_at(self.object.outline, "spec", "versions")
        return list({text_at(entry, "name"): None for entry in listed if dig(entry, "served")})

    @cached_property
    def storage(self) -> str | None:
        return next((name for name, entry in self.versions.items() if entry.get("storage")), None)

    @cached_property
    def has_webhook(self) -> bool:
        return text_at(self.object.outline, "spec", "conversion", "strategy") == "Webhook"

    @cached_property
    def has_placeholder_ca_bundle(self) -> bool:
        """Upstream often writes `Cg==` there, for an injector to replace."""
        bundle = text_at(self.spec, "conversion", "webhook", "clientConfig", "caBundle")
        try:
            return bool(bundle) and b"-----BEGIN CERTIFICATE-----" not in b64decode(bundle)
        except ValueError:
            return True

    def schema(self, version: str | None) -> JsonObject:
        return map_at(self.versions.get(version or ""), "schema", "openAPIV3Schema")

    def gaps(self) -> Iterator[str]:
        """Why this is no whole `v1` CRD. A file that was cut short usually shows here."""
        if self.object.version != "v1":
            version = self.object.body["apiVersion"]
            yield f"is {version}, which Kubernetes has not served since 1.22"
            return
        if not is_dns_subdomain(self.name):
            yield "has a name that is no DNS name"
        for path in (("group",), ("names", "kind"), ("names", "plural"), ("scope",)):
            if not text_at(self.spec, *path):
                yield f"has no spec.{'.'.join(path)}"
        if sum(dig(entry, "storage") is True for entry in list_at(self.spec, "versions")) != 1:
            yield "does not have exactly one storage version"
        for name in self.versions:
            if not self.schema(name):
                yield f"has no schema for version `{name}`"
