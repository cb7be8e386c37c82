"""Patches: which files they are, and which fields of which objects they change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube import build, yamlio
from vendor_crds.kube.objects import KubeObject, find_objects
from vendor_crds.kube.values import (
    Json,
    JsonObject,
    dig,
    leaves,
    list_at,
    map_at,
    merged,
    text_at,
    texts_at,
)
from vendor_crds.trees import Tree, join
from vendor_crds.validation import patterns

_PATCH_WORDS = ("patches", "replacements")
_IDENTITY = {("apiVersion",), ("kind",), ("metadata", "name"), ("metadata", "namespace")}


class Patch(NamedTuple):
    target: JsonObject
    # A strategic merge patch, or a list of JSON patch operations.
    body: Json

    def selects(self, found: KubeObject) -> bool:
        target = self.target or {
            "kind": dig(self.body, "kind"),
            "name": dig(self.body, "metadata", "name"),
        }
        facts = {"kind": found.kind, "name": found.name, "group": found.group}
        for key, actual in facts.items():
            expression = text_at(target, key) and patterns.compiled(target[key])
            if expression and not expression.fullmatch(actual):
                return False
        return all(
            _selector_matches(
                text_at(target, f"{it}Selector"), map_at(found.body, "metadata", f"{it}s")
            )
            for it in ("label", "annotation")
        )

    def applied_to(self, body: JsonObject) -> JsonObject:
        """Close enough to read settings from: lists are replaced, and never merged by key."""
        if isinstance(self.body, dict):
            changes = {key: value for key, value in self.body.items() if (key,) not in _IDENTITY}
            marks = {it: map_at(changes, "metadata", it) for it in ("labels", "annotations")}
            return merged(body, changes | {"metadata": marks})
        for operation in self.body if isinstance(self.body, list) else ():
            value, steps = dig(operation, "value"), _steps(text_at(operation, "path"))
            if steps[-1:] == ("-",):
                steps, value = steps[:-1], [*list_at(body, *steps[:-1]), value]
            if steps and dig(operation, "op") != "test" and not any(map(str.isdigit, steps)):
                for step in reversed(steps):
                    value = {step: value}
                body = merged(body, value)
        return body

    def touches(self) -> Iterator[tuple[tuple[str, ...], bool]]:
        """Each path, cut at its first list, and whether the patch removes what is there."""
        if isinstance(self.body, dict):
            for path, value in leaves(self.body):
                if path not in _IDENTITY:
                    yield (path[:-1], True) if path[-1:] == ("$patch",) else (path, value is None)
        for operation in self.body if isinstance(self.body, list) else ():
            pointer = re.split(r"/(?:\d+|-|\*|\[)", text_at(operation, "path"))[0]
            yield _steps(pointer), dig(operation, "op") == "remove"


def _steps(pointer: str) -> tuple[str, ...]:
    return tuple(it.replace("~1", "/").replace("~0", "~") for it in pointer.split("/")[1:])


def _selector_matches(selector: str, marks: JsonObject) -> bool:
    term = r"(!?)\s*([\w./-]+)\s*(?:(!=|==?|notin\b|in\b)\s*(\([^)]*\)|[^,]*))?"
    for negation, key, operator, values in re.findall(term, selector):
        holds = marks.get(key) in re.findall(r"[\w./-]+", values) if operator else key in marks
        if holds == bool(negation or operator in ("!=", "notin")):
            return False
    return True


def _declared(body: Json) -> list[Json]:
    merges = [
        {"patch" if "\n" in it else "path": it} for it in texts_at(body, "patchesStrategicMerge")
    ]
    return [*list_at(body, "patches"), *list_at(body, "patchesJson6902"), *merges]


def patches_of(tree: Tree, folder: Path, body: Json) -> Iterator[Patch]:
    """`body` is a kustomization, or a Flux Kustomization's spec."""
    for item in _declared(body):
        with suppress(Failure):
            path = text_at(item, "path")
            text = tree.read(join(folder, path)) if path else text_at(item, "patch").encode()
            for document in yamlio.split(text or b""):
                yield Patch(map_at(item, "target"), yamlio.load(document))
    for item in list_at(body, "replacements"):
        replacements = [item]
        with suppress(Failure):
            if path := text_at(item, "path"):
                loaded = yamlio.load_first(tree.read(join(folder, path)) or b"")
                replacements = loaded if isinstance(loaded, list) else [loaded]
        for target in (it for found in replacements for it in list_at(found, "targets")):
            paths = ("/" + it.replace(".", "/") for it in texts_at(target, "fieldPaths"))
            yield Patch(map_at(target, "select") or {"kind": ".*"}, [{"path": it} for it in paths])


def patch_files(survey: Survey) -> set[Path]:
    return {
        join(kustomization.file.parent, path)
        for kustomization in survey.kustomizations_mentioning(["patches"])
        for item in _declared(kustomization.body)
        if (path := text_at(item, "path"))
    }


class Patching:
    """Asked only about objects that seem invalid, so a clean repository pays nothing."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._builds: dict[Path, set[Path]] = {}

    @cached_property
    def _patches(self) -> list[tuple[Path | None, Patch]]:
        """Each with the kustomization that confines it. A component's may apply anywhere."""
        survey, found = self._survey, list[tuple[Path | None, Patch]]()
        for file, body in survey.kustomizations_mentioning(_PATCH_WORDS):
            scope = None if body.get("kind") == "Component" else file
            found += ((scope, patch) for patch in patches_of(survey, file.parent, body))
        for flux in find_objects(survey, survey.files, b"kustomize.toolkit.fluxcd.io/v"):
            found += ((None, it) for it in patches_of(survey, survey.root, flux.body.get("spec")))
        return found

    def touches(self, found: KubeObject) -> Iterator[tuple[tuple[str, ...], bool]]:
        for scope, patch in self._patches:
            if patch.selects(found) and (scope is None or found.file in self._build(scope)):
                yield from patch.touches()

    def _build(self, kustomization: Path) -> set[Path]:
        if kustomization not in self._builds:
            members = build.resource_files(self._survey, kustomization, strict=False)
            self._builds[kustomization] = {member.file for member in members}
        return self._builds[kustomization]
