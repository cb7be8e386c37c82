"""The patches that kustomizations declare, and an object as they leave it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from vendor_crds.files.kustomizations import kustomization_in
from vendor_crds.files.trees import Tree, join
from vendor_crds.findings import Failure
from vendor_crds.inventory.survey import Survey
from vendor_crds.kube import yamlio
from vendor_crds.kube.build import Kustomization
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.patch import Patch
from vendor_crds.kube.values import Json, list_at, map_at, merged, text_at, texts_at

# The kustomizations that lead to a file, outermost first.
Via = Sequence[Kustomization]

PATCHING_KEYS = ("patches", "replacements", "transformers")
# Stands in for whatever a replacement copies, and reads as a variable.
_REPLACED = "${REPLACED}"


@lru_cache(maxsize=4096)
def _values(text: bytes) -> list[Json]:
    with suppress(Failure):
        return [yamlio.load(document) for document in yamlio.split(text)]
    return []


def _inline_or_file(tree: Tree, folder: Path, text: str) -> list[Json]:
    return _values(text.encode() if "\n" in text else tree.read(join(folder, text)) or b"")


def _declared(tree: Tree, folder: Path, body: Json) -> list[Json]:
    """Each as `patches` spells it, with a `path` or a `patch`."""
    configs = [
        it for name in texts_at(body, "transformers") for it in _inline_or_file(tree, folder, name)
    ]
    merges = [
        *texts_at(body, "patchesStrategicMerge"),
        *(p for it in configs for p in texts_at(it, "paths")),
    ]
    return [
        *({"patch" if "\n" in it else "path": it} for it in merges),
        *list_at(body, "patches"),
        *list_at(body, "patchesJson6902"),
        *(it for it in configs if text_at(it, "kind").startswith("Patch")),
    ]


def patches_of(tree: Tree, folder: Path, body: Json) -> Iterator[Patch]:
    """`body` is a kustomization, or a Flux Kustomization's spec."""
    for item in _declared(tree, folder, body):
        path, inline = text_at(item, "path"), f"{text_at(item, 'patch')}\n"
        yield from (
            Patch(map_at(item, "target"), it)
            for it in _inline_or_file(tree, folder, path or inline)
        )
    for item in list_at(body, "replacements"):
        loaded = _inline_or_file(tree, folder, path) if (path := text_at(item, "path")) else [item]
        replacements = (
            it for value in loaded for it in (value if isinstance(value, list) else [value])
        )
        for target in (
            it for replacement in replacements for it in list_at(replacement, "targets")
        ):
            operations = [_overwrite(path) for path in texts_at(target, "fieldPaths")]
            yield Patch(map_at(target, "select") or {"kind": ".*"}, operations)


def _overwrite(field_path: str) -> Json:
    steps = (it.strip("[]").replace("/", "~1") for it in re.findall(r"\[[^]]*\]|[^.]+", field_path))
    return {"op": "overwrite", "path": "/" + "/".join(steps), "value": _REPLACED}


@cache
def patch_files(survey: Survey) -> set[Path]:
    return {
        join(file.parent, path)
        for file, body in survey.kustomizations_mentioning(PATCHING_KEYS)
        for item in _declared(survey, file.parent, body)
        if (path := text_at(item, "path"))
    }


def layers(tree: Tree, via: Via) -> Iterator[Kustomization]:
    """In the order in which they change an object: inner first, components before their owner."""
    seen = set()

    def with_components(kustomization: Kustomization) -> Iterator[Kustomization]:
        for entry in texts_at(kustomization.body, "components"):
            with suppress(Failure):
                file = kustomization_in(tree, join(kustomization.file.parent, entry))
                if file and file not in seen:
                    seen.add(file)
                    yield from with_components(Kustomization.read(tree, file))
        yield kustomization

    for kustomization in reversed(via):
        seen.add(kustomization.file)
        yield from with_components(kustomization)


def patches_along(tree: Tree, via: Via) -> Iterable[Patch]:
    return (it for file, body in layers(tree, via) for it in patches_of(tree, file.parent, body))


def as_built(tree: Tree, found: KubeObject, via: Via) -> KubeObject | None:
    """With patches, labels and annotations, but under its own name. None if a patch deletes it."""
    names, namespaces = [found.name], [found.namespace]
    for file, body in layers(tree, via):
        namespaces += (text_at(body, key) for key in ("namespace", "targetNamespace"))
        for patch in patches_of(tree, file.parent, body):
            if patch.selects(found, names, namespaces):
                patched = patch.applied_to(found.body)
                if patched is None:
                    return None
                found = replace(found, body=patched)
        if any(affixes := [text_at(body, "namePrefix"), text_at(body, "nameSuffix")]):
            names.append(names[-1].join(affixes))
        labels = dict(map_at(body, "commonLabels"))
        for entry in list_at(body, "labels"):
            labels |= map_at(entry, "pairs")
        marks = {"labels": labels, "annotations": map_at(body, "commonAnnotations")}
        if marks := {
            key: it for key, it in merged(marks, map_at(body, "commonMetadata")).items() if it
        }:
            found = replace(found, body=merged(found.body, {"metadata": marks}))
    return found
