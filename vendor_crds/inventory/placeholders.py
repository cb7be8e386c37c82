"""Values that are not final in the repository, so that no verdict can rest on them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from vendor_crds.kube.values import FieldPath, Json
from vendor_crds.validation.schema import Violation

# Flux's and Kustomize's variables, templates, SOPS, and Argo CD's vault plugin.
_PLACEHOLDER = re.compile(r"\$\{[A-Za-z_]|\$\([A-Z_]|\{\{.*\}\}|\{%|^ENC\[|<path:[^>]+#")


def placeholder_paths(value: Json, path: FieldPath = ()) -> Iterator[tuple[FieldPath, bool]]:
    """Each with whether the placeholder is in the key rather than the value."""
    if isinstance(value, dict):
        for key, child in value.items():
            if _PLACEHOLDER.search(key):
                yield (*path, key), True
            yield from placeholder_paths(child, (*path, key))
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from placeholder_paths(child, (*path, index))
    elif isinstance(value, str) and _PLACEHOLDER.search(value):
        yield path, False


def _is_within(path: FieldPath, outer: FieldPath) -> bool:
    return path[: len(outer)] == outer


def is_undecided(
    violation: Violation,
    placeholders: Sequence[tuple[FieldPath, bool]],
    patched: Sequence[tuple[FieldPath, bool]],
) -> bool:
    """Could the object that reaches the cluster be free of this violation?"""
    at = violation.path
    scope = at if violation.scope is None else violation.scope
    # No other value cures a field that does not exist; only its removal does.
    is_about_name = violation.rule in ("field-unknown", "field-dropped")
    for path, in_key in placeholders:
        if path == at and (in_key or not is_about_name):
            return True
        if in_key and violation.rule == "field-required" and path[:-1] == at[:-1]:
            return True
        if violation.looks_inside and _is_within(path, scope):
            return True
    for path, removes in patched:
        if _is_within(at, path) and (removes or not is_about_name):
            return True
        if _is_within(path, scope) and violation.rule not in ("field-unknown", "type-mismatch"):
            return True
    return False
