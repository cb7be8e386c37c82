"""A ResourceSet's inputs: its own, and those of the providers that git spells out."""

from __future__ import annotations

import re
import zlib
from itertools import product
from math import prod
from typing import NamedTuple

from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.kube import selectors
from vendor_crds.kube.values import JsonObject, dig, list_at, map_at, text_at
from vendor_crds.model import unknowns
from vendor_crds.model.resources import Resource

_PROVIDER = "ResourceSetInputProvider"
# Flux Operator's own limit.
_MOST_PERMUTATIONS = 10_000


class Inputs(NamedTuple):
    sets: list[JsonObject]
    # The providers whose inputs only the cluster knows.
    hidden: list[str]
    # Whether a selector matches no provider in git. The cluster may have one that it does.
    selects_nothing: bool
    secrets: frozenset[str]


def inputs_of(scope: Scope) -> Inputs:
    definition, spec = scope.definition, scope.owner.spec
    providers: dict[str, Resource | None] = {}
    selects_nothing = False
    for entry in list_at(spec, "inputsFrom"):
        if name := text_at(entry, "name"):
            providers[name] = scope.find(definition, _PROVIDER, name)
            continue
        selected = [
            scope.note(one)
            for one in scope.matching(_PROVIDER, "*", definition.namespace or "*")
            if selectors.selects(dig(entry, "selector"), map_at(one.body, "metadata", "labels"))
        ]
        providers |= {one.name: one for one in selected}
        selects_nothing |= not selected
    static = [
        one
        for _, one in sorted(providers.items())
        if one and dig(one.body, "spec", "type") == "Static"
    ]
    hidden = [
        f"{_PROVIDER} `{name}`" for name, one in sorted(providers.items()) if one not in static
    ]
    given = {definition: [map_at(one) for one in list_at(spec, "inputs")]}
    # The id is a checksum of the provider's uid.
    given |= {
        one: [map_at(one.body, "spec", "defaultValues") | {"id": unknowns.marker("id")}]
        for one in static
    }
    given = {one: [inputs | _about(one) for inputs in sets] for one, sets in given.items()}
    sets = [inputs for own in given.values() for inputs in own]
    strategy = text_at(spec, "inputStrategy", "name") or "Flatten"
    if strategy not in ("Flatten", "Permute"):
        cause = f"Flux Operator has no input strategy `{strategy}`"
        raise Failure("build-failed", cause, "Write `Flatten` or `Permute`.")
    if strategy == "Permute":
        keeps_empty = dig(spec, "inputStrategy", "includeEmptyProviders") is True
        sets = (
            []
            if hidden
            else _permuted({one: own for one, own in given.items() if own or keeps_empty})
        )
    return Inputs(
        sets, hidden, selects_nothing, frozenset[str]().union(*(one.secrets for one in given))
    )


def _about(provider: Resource) -> JsonObject:
    names = {"kind": provider.kind, "name": provider.name, "namespace": provider.namespace}
    return {"provider": {"apiVersion": provider.body["apiVersion"], **names}}


def _permuted(given: dict[Resource, list[JsonObject]]) -> list[JsonObject]:
    """Each set holds one input of each provider, under that provider's name."""
    if prod(map(len, given.values())) > _MOST_PERMUTATIONS:
        cause = f"its inputs have more than {_MOST_PERMUTATIONS:,} permutations"
        raise Failure("build-failed", cause, "Split it up.")
    keys = ["_".join(re.findall("[a-z0-9]+", provider.name.lower())) for provider in given]
    sets = []
    for picks in product(*map(enumerate, given.values())) if given else ():
        picked = list(zip(keys, picks, strict=True))
        name = "/".join(f"{key}={index}" for key, (index, _) in picked)
        sets.append(
            {key: inputs for key, (_, inputs) in picked} | {"id": str(zlib.adler32(name.encode()))}
        )
    return sets
