"""The objects that a ResourceSet's templates draw on. A change to one touches its gap."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from vendor_crds.controllers.scope import content_of, digest
from vendor_crds.kube.values import Json, JsonObject, dig, list_at, map_at, text_at
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import Owner, Resource

_PROVIDER = "ResourceSetInputProvider"
_SOURCE_GROUPS = ("source.toolkit.fluxcd.io", "source.extensions.fluxcd.io")
_INPUT = re.compile(r"<<-? *+inputs\.(\w++)[^<>]*+>>")
# The second form is the operator's `copyFrom: NAMESPACE/NAME`.
_NAME = re.compile(r"""(?:\bname["']?: *+["']?|copyFrom["']?: *+["']?[\w-]*+/)([\w.-]++)""")


def with_inputs(gaps: Sequence[Gap], resources: Sequence[Resource]) -> tuple[Gap, ...]:
    """`resources` are those of the finished cluster."""
    if not any(gap.owner.kind == "ResourceSet" for gap in gaps):
        return tuple(gaps)
    candidates = [found for found in resources if _can_be_input(found)]
    return tuple(
        replace(gap, inputs=digest(gap.inputs, sorted(_digests(gap.owner, candidates))))
        if gap.owner.kind == "ResourceSet"
        else gap
        for gap in gaps
    )


def _can_be_input(found: Resource) -> bool:
    return found.group in _SOURCE_GROUPS or found.kind in ("ConfigMap", "Secret", _PROVIDER)


def _digests(owner: Owner, candidates: Sequence[Resource]) -> Iterator[str]:
    providers = [found for found in candidates if _provides(found, owner)]
    defaults = (map_at(provider.body, "spec", "defaultValues") for provider in providers)
    text = "\n".join(_lines(owner.spec))
    names = _names_in(text, [*list_at(owner.spec, "inputs"), *defaults])
    # A namespace is often a template too, so an object in any of them counts.
    named = (found for found in candidates if found.name in names and found.kind in text)
    for found in (*providers, *named):
        yield digest(found.key, content_of(found))


def _provides(found: Resource, owner: Owner) -> bool:
    assert owner.definition
    if found.kind != _PROVIDER or found.namespace != owner.definition.namespace:
        return False
    labels = map_at(found.body, "metadata", "labels")
    return any(
        text_at(reference, "name") == found.name
        if dig(reference, "selector") is None
        else all(
            labels.get(key) == value
            for key, value in map_at(reference, "selector", "matchLabels").items()
        )
        for reference in list_at(owner.spec, "inputsFrom")
    )


def _lines(value: Json, key: str = "") -> Iterator[str]:
    """`key: text` for each text, so that `resources` reads like `resourcesTemplate`."""
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _lines(child, name)
    elif isinstance(value, list):
        for child in value:
            yield from _lines(child, key)
    elif isinstance(value, str):
        yield f"{key}: {value}"


def _names_in(text: str, inputs: Sequence[Json]) -> set[str]:
    """The names that the templates hold, once each set of inputs is filled in."""
    lines = {line for line in text.splitlines() if "name" in line or "copyFrom" in line}
    names = {name for line in lines for name in _NAME.findall(line)}
    for line in (line for line in lines if "<<" in line):
        for values in inputs:
            names.update(_NAME.findall(_filled(line, map_at(values))))
    return names


def _filled(line: str, values: JsonObject) -> str:
    return _INPUT.sub(lambda match: str(values.get(match[1], ""))[:253], line)
