"""Values that are not final in the repository, so that no verdict can rest on them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vendor_crds.kube.values import FieldPath, Json
from vendor_crds.validation.cel_rules import spellings
from vendor_crds.validation.schema import Violation

# Flux's and Kustomize's variables, templates, SOPS, and Argo CD's vault plugin.
_PLACEHOLDER = re.compile(
    r"\$\{[A-Za-z_][^}]*\}|\$\([A-Z_]\w*\)|\{\{.*?\}\}|\{%.*?%\}|^ENC\[.*|<path:[^>]+#[^>]*>"
)


class Placeholder(NamedTuple):
    path: FieldPath
    is_key: bool = False
    # With nothing but digits around it, it may become a value of any type.
    is_whole: bool = False


def placeholders_in(value: Json, path: FieldPath = ()) -> Iterator[Placeholder]:
    if isinstance(value, dict):
        for key, child in value.items():
            if _PLACEHOLDER.search(key):
                yield Placeholder((*path, key), is_key=True)
            yield from placeholders_in(child, (*path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from placeholders_in(child, (*path, index))
    elif isinstance(value, str) and _PLACEHOLDER.search(value):
        yield Placeholder(path, is_whole=not _PLACEHOLDER.sub("", value).strip("-.0123456789"))


def is_undecided(violation: Violation, placeholders: Sequence[Placeholder]) -> bool:
    """Could the object that reaches the cluster be free of this violation?"""
    return any(_may_cure(violation, placeholder) for placeholder in placeholders)


def _may_cure(violation: Violation, placeholder: Placeholder) -> bool:
    at, (path, is_key, is_whole) = violation.path, placeholder
    if violation.rule in ("field-unknown", "field-dropped"):
        return is_key and path == at
    if violation.rule == "field-required":
        return is_key and path[:-1] == at[:-1]
    if violation.rule == "type-mismatch":
        return is_whole and path == at
    scope = violation.extent
    if path[: len(scope)] != scope:
        return False
    names = [step for step in path[len(scope) :] if isinstance(step, str)]
    if not names or violation.reads is None:
        return path == at or violation.reads is not None
    # A rule about other fields fails whatever this one becomes.
    is_named = any(it in violation.reads for it in spellings(names[0]))
    return is_key or is_named or violation.reads == "*"
