"""A HelmRelease's values, put together as helm-controller does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field

from vendor_crds.findings import Failure
from vendor_crds.helm.package import read_values
from vendor_crds.helm.target_path import set_value
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    as_text,
    list_at,
    map_at,
    mappings_in,
    merged,
    text_at,
)
from vendor_crds.model import secrets, unknowns
from vendor_crds.model.resources import Resource
from vendor_crds.model.secrets import Encrypted


@dataclass
class Values:
    merged: JsonObject = field(default_factory=dict)
    # The Secrets and ConfigMaps that hold whole files of values, and that git does not show.
    unreadable: list[str] = field(default_factory=list)
    # Those of them that git holds encrypted. Flux upgrades the release when one changes.
    encrypted: list[Encrypted] = field(default_factory=list)
    # The texts in `merged` that come from a Secret.
    secrets: set[str] = field(default_factory=set)
    # The keys that a Secret gave. Most are the chart's own words, but one may be a user's name.
    secret_keys: set[str] = field(default_factory=set)
    # What each entry of `valuesFrom` gave: its object if git has that, its key, and the values.
    sources: list[tuple[Resource | None, str, JsonObject]] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return not self.unreadable and not unknowns.is_marked(repr(self.merged))


def values_of(release: Resource, find: Callable[[str, str], Resource | None]) -> Values:
    """`find` gives the ConfigMap or Secret of a kind and a name."""
    # Setting a `targetPath` writes into the maps that `values` alone supplied.
    inline = deepcopy(map_at(release.body, "spec", "values"))
    values = Values(secrets=set(release.secrets))
    for reference in list_at(release.body, "spec", "valuesFrom"):
        kind, name = text_at(reference, "kind"), text_at(reference, "name")
        if kind not in ("ConfigMap", "Secret") or not name:
            cause = "an entry of `valuesFrom` names no ConfigMap or Secret"
            raise Failure("build-failed", cause, "Give it a `kind` and a `name`.")
        _add(values, reference, find(kind, name), inline)
    values.merged = merged(values.merged, inline)
    return values


def _add(values: Values, reference: Json, source: Resource | None, inline: JsonObject) -> None:
    kind, name = text_at(reference, "kind"), text_at(reference, "name")
    key, path = text_at(reference, "valuesKey") or "values.yaml", text_at(reference, "targetPath")
    data = secrets.data_of(source) if source else {}
    if source and key not in data:
        if reference.get("optional") is True:
            return
        cause = f"{kind} `{name}` has no key `{key}`"
        raise Failure("build-failed", cause, "Add it, or correct `valuesKey`.")
    text = data.get(key, Encrypted(""))
    values.secrets |= source.secrets if source else set()
    is_secret = kind == "Secret" or text in values.secrets
    added: JsonObject = {}
    if path:
        values.merged = merged(values.merged, inline)
        is_literal = isinstance(text, Encrypted) or reference.get("literal") is True
        if isinstance(text, Encrypted):
            text, is_secret = unknowns.marker(re.sub(r"\W", "_", key), text.ciphertext), False
        set_value(values.merged, path, text, is_literal=is_literal)
        # The chart gets the text without its quotes, braces and escapes.
        set_value(added, path, text, is_literal=is_literal)
    elif isinstance(text, Encrypted):
        values.unreadable.append(f"{kind} `{name}`")
        values.encrypted.append(text)
    else:
        added = _read(text, f"{kind} `{name}`", is_secret=is_secret)
        values.merged = merged(values.merged, added)
    values.sources.append((source, key, added))
    if is_secret:
        values.secrets.update(_scalars_in(added))
        values.secret_keys.update(key for one in mappings_in(added) for key in one if not path)


def _read(text: str, source: str, *, is_secret: bool) -> JsonObject:
    try:
        return read_values(text.encode(), source, as_helm=True)
    except Failure as failure:
        if not is_secret:
            raise
        # The parser's own message can quote the text.
        cause = f"the values in {source} cannot be read as YAML"
        raise Failure(failure.finding.rule, cause, "Correct them; quotes may be missing.") from None


def _scalars_in(value: Json) -> Iterator[str]:
    """A switch is no secret, and hiding `true` would hide every other switch as well."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _scalars_in(child)
    elif not isinstance(value, bool) and (text := as_text(value)):
        yield text
