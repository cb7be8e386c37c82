"""Reading a kustomization as Kustomize does, and editing it as Flux does."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from functools import lru_cache

from vendor_crds.artifacts.artifact import SUBMODULE_MARK, Artifact, join
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import Json, JsonObject, list_at, text_at, texts_at

ENTRY_FIELDS = ("resources", "bases", "components")
PLUGIN_FIELDS = ("generators", "transformers", "validators")
HELM_FIELDS = ("helmCharts", "helmGlobals", "helmChartInflationGenerator")
# With no others, a kustomization is a plain list of resources.
PLAIN_FIELDS = ("apiVersion", "kind", "metadata", "resources", "bases")
_FIELDS = (
    *PLAIN_FIELDS,
    *PLUGIN_FIELDS,
    *HELM_FIELDS,
    *("components", "namespace", "namePrefix", "nameSuffix", "labels", "commonLabels"),
    *("commonAnnotations", "patches", "patchesJson6902", "patchesStrategicMerge", "images"),
    *("imageTags", "replacements", "replicas", "vars", "sortOptions", "crds", "openapi"),
    *("configMapGenerator", "secretGenerator", "generatorOptions", "configurations"),
    "buildMetadata",
)
# Go reads field names in any case, so `Resources` is `resources`.
_BY_FOLDED_NAME = {name.casefold(): name for name in _FIELDS}


@lru_cache(maxsize=16_384)
def parse(data: bytes) -> JsonObject:
    """Callers share the result, so they must not change it."""
    documents = yamlio.split(data)
    body = (
        next((yamlio.load(document, repeats=True, yaml_1_1=True) for document in documents), None)
        or {}
    )
    if not isinstance(body, dict):
        cause = "a kustomization is one YAML mapping, and this is not"
        raise Failure("build-failed", cause, "Correct it.")
    return {_BY_FOLDED_NAME.get(key.casefold(), str(key)): value for key, value in body.items()}


def helm_paths(body: JsonObject) -> list[str]:
    """The values files and the folder of charts that `helmCharts` reads."""
    paths = [text_at(body, "helmGlobals", "chartHome") or "charts"]
    for chart in list_at(body, "helmCharts"):
        paths += (text_at(chart, "valuesFile"), *texts_at(chart, "additionalValuesFiles"))
    return list(filter(None, paths))


def patch_files(artifact: Artifact, name: str) -> list[str]:
    """The files from which a kustomization reads patches. They look like objects, and are none."""
    try:
        body = parse(artifact.read(name) or b"")
    except Failure:
        return []
    paths = [
        *texts_at(body, "patchesStrategicMerge"),
        *(text_at(one, "path") for one in list_at(body, "patches")),
    ]
    return [join(posixpath.dirname(name), path) for path in paths if path]


def unknown_fields(body: JsonObject) -> list[str]:
    return [key for key in body if key not in _FIELDS]


def generated(artifact: Artifact, folder: str) -> JsonObject:
    """Flux lists every YAML file, and a folder that has its own kustomization as a whole."""
    start = len(folder) + 1 if folder else 0
    names = [name[start:] for name in artifact.below(folder)]
    whole = {
        posixpath.dirname(name)
        for name in names
        if posixpath.basename(name) in (*NAMES, SUBMODULE_MARK)
    }
    entries = set()
    for name in names:
        outermost = next((parent for parent in _parents(name) if parent in whole), None)
        if outermost or name.endswith((".yaml", ".yml")):
            entries.add(outermost or name)
    in_walk_order = sorted(entries, key=lambda entry: entry.split("/"))
    return {"resources": [f"./{entry}" for entry in in_walk_order]}


def _parents(name: str) -> Iterator[str]:
    """Outermost first."""
    position = name.find("/")
    while position > 0:
        yield name[:position]
        position = name.find("/", position + 1)


def edited(body: JsonObject, spec: JsonObject, artifact: Artifact, folder: str) -> JsonObject:
    """The kustomization with a Flux Kustomization's `spec` written into it."""
    # Flux reads it into typed fields and writes it out again, which drops unknown ones.
    result = {key: value for key, value in body.items() if key in _FIELDS}
    for key in ("namespace", "namePrefix", "nameSuffix", "commonLabels", "commonAnnotations"):
        if key in result:
            result[key] = _as_text(result[key])
    if "labels" in result:
        result["labels"] = [_with_text_pairs(entry) for entry in list_at(result, "labels")]
    for ours, theirs in _REPLACED.items():
        if isinstance(spec.get(theirs), str):
            result[ours] = spec[theirs]
    additions: dict[str, list[Json]] = {
        "patches": [_only(patch, "patch", "target") for patch in list_at(spec, "patches")],
        "components": list(_components(spec, artifact, folder)),
        "patchesStrategicMerge": [
            json.dumps(patch) for patch in list_at(spec, "patchesStrategicMerge")
        ],
        "patchesJson6902": [
            patch | {"patch": json.dumps(patch.get("patch"))}
            for patch in (
                _only(given, "patch", "target") for given in list_at(spec, "patchesJson6902")
            )
        ],
    }
    for key, items in additions.items():
        if items:
            result[key] = [*list_at(result, key), *items]
    if images := _merged_images(_as_text(list_at(result, "images")), list_at(spec, "images")):
        result["images"] = images
    return result


_REPLACED = {"namespace": "targetNamespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}


def _only(value: Json, *keys: str) -> JsonObject:
    return {key: value[key] for key in keys if isinstance(value, dict) and key in value}


def _as_text(value: Json) -> Json:
    """A typed field turns `newTag: 3` into text, where Kustomize alone would refuse it."""
    if isinstance(value, dict):
        return {key: _as_text(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_as_text(item) for item in value]
    return json.dumps(value) if isinstance(value, int | float) else value


def _with_text_pairs(entry: Json) -> Json:
    if isinstance(entry, dict) and "pairs" in entry:
        return entry | {"pairs": _as_text(entry["pairs"])}
    return entry


def _components(spec: JsonObject, artifact: Artifact, folder: str) -> Iterator[str]:
    for entry in texts_at(spec, "components"):
        if entry.startswith("/") or "://" in entry:
            cause = f"the component `{entry}` is not a relative path"
            raise Failure("build-failed", cause, "Give it relative to `spec.path`.")
        if artifact.is_folder(join(folder, entry)) or not spec.get("ignoreMissingComponents"):
            yield entry


def _merged_images(own: list[Json], added: list[Json]) -> list[Json]:
    images = list(own)
    for image in added:
        names = [text_at(other, "name") for other in images]
        wanted = _only(image, "name", "newName", "newTag", "digest")
        if wanted.get("name") not in names:
            images.append(wanted)
            continue
        index = names.index(wanted["name"])
        # A tag or a digest replaces both.
        pins = wanted.get("newTag") or wanted.get("digest")
        kept = _only(images[index], "name", "newName", "tagSuffix") if pins else images[index]
        images[index] = kept | {key: value for key, value in wanted.items() if value}
    return images


def reach(artifact: Artifact, folder: str) -> set[str]:
    """The files that a folder's build lists, found without building: enough to find roots by."""
    reached: set[str] = set()
    waiting, seen = [folder], {folder}
    for current in waiting:
        own = artifact.kustomizations_in(current)[:1]
        reached.update(own)
        try:
            body = parse(artifact.read(own[0]) or b"") if own else {}
        except Failure:
            continue
        if not own and current == folder:
            body = generated(artifact, folder)
        for key in (*ENTRY_FIELDS, *PLUGIN_FIELDS):
            for name in (join(current, entry) for entry in texts_at(body, key)):
                if name in artifact.files:
                    reached.add(name)
                elif name not in seen:
                    seen.add(name)
                    waiting.append(name)
    return reached
