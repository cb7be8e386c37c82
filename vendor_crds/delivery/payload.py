"""The CRDs to deliver: what Kustomize builds, made fit for the API server."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from vendor_crds.delivery.building import objects_at
from vendor_crds.files.kustomizations import NAMES
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, Finding, Level, count, shown, some
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.values import JsonObject, map_at
from vendor_crds.kustomize.building import local_kustomize
from vendor_crds.rules import Rule
from vendor_crds.sync.checking import check

_CLIENT_CONFIG = ("spec", "conversion", "webhook", "clientConfig")
_SET_BY_SERVER = (
    "creationTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
    "namespace",
)


def collect(paths: Sequence[Path]) -> tuple[list[Crd], list[Finding]]:
    notes = [finding for path in paths for finding in _drift(path)]
    with local_kustomize(installs=True) as kustomize:
        objects = [found for path in paths for found in objects_at(path, kustomize)]
    crds = _one_copy_of_each(Crd(found) for found in objects if found.is_crd)
    if not crds:
        places = ", ".join(f"`{shown(path)}`" for path in paths)
        remedy = (
            "Run `vendor-crds sync` first, or `vendor-crds adopt` for remote entries. "
            "Or give the path of a file or folder of CRDs."
        )
        raise Failure("no-crds", f"there is no CRD in {places}", remedy)
    for crd in crds:
        if gap := next(crd.gaps(), None):
            cause, remedy = f"the CRD {crd.name} {gap}", "Correct it, or pin a newer version."
            raise Failure("content-invalid", cause, remedy, crd.object.file)
    if others := [found.label for found in objects if not found.is_crd]:
        cause = f"left out {count(len(others), 'object')} of other kinds: {some(others, 3)}"
        notes.append(Finding("notice", "other-objects", cause))
    return [_cleaned(crd, notes) for crd in crds], notes


def _drift(path: Path) -> Iterator[Finding]:
    """Part of the CRDs must not pass for all of them."""
    if path.is_dir() or path.name in NAMES:
        for finding in check(WorkTree(), [path]).findings:
            if finding.rule in ("file-missing", "transaction-unfinished"):
                raise Failure.of(finding)
            if finding.level == "error":
                yield finding._replace(level="warning", fatal=False)


def _one_copy_of_each(crds: Iterable[Crd]) -> list[Crd]:
    copies: dict[str, Crd] = {}
    for crd in crds:
        first = copies.setdefault(crd.name, crd)
        if first.spec != crd.spec:
            places = " and ".join(_built_from(one) for one in (first, crd))
            cause = f"{places} hold different copies of {crd.name}"
            raise Failure("crd-ambiguous", cause, "Give the PATH of the one that is meant.")
    return list(copies.values())


def _built_from(crd: Crd) -> str:
    """Two kustomizations may patch the same file differently, so they are named instead."""
    origin = crd.object.origin
    return shown(origin.via[0] if origin.via else origin.file or Path())


def _cleaned(crd: Crd, notes: list[Finding]) -> Crd:
    body = {key: value for key, value in crd.object.body.items() if key != "status"}
    body["metadata"] = {k: v for k, v in body["metadata"].items() if k not in _SET_BY_SERVER}
    if crd.has_placeholder_ca_bundle:
        body = copy.deepcopy(body)
        del map_at(body, *_CLIENT_CONFIG)["caBundle"]
        cause = "dropped its placeholder caBundle, which would keep it from becoming Established"
        notes.append(about(crd, "notice", "ca-bundle-dropped", cause))
    return Crd(replace(crd.object, body=body))


def about(crd: Crd, level: Level, rule: Rule, cause: str, remedy: str = "") -> Finding:
    place = (crd.object.file, crd.object.document.line or None)
    return Finding(level, rule, cause, remedy, *place, crd.name, subject=crd.name)


def as_json(crds: Iterable[Crd]) -> bytes:
    """JSON, because kubectl would read a bare `on` or `y` in YAML as a boolean."""
    listed: JsonObject = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [crd.object.body for crd in crds],
    }
    return json.dumps(listed, separators=(",", ":"), sort_keys=True).encode()
