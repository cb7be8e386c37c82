"""The CRDs to deliver: what Kustomize builds, made fit for the API server."""

from __future__ import annotations

import base64
import copy
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vendor_crds.files.kustomizations import NAMES, is_remote
from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Failure, Finding, Level, count, located, shown, some
from vendor_crds.inventory.crd_sets import CrdSet, no_crds, require_one_copy, set_of, sets_at
from vendor_crds.kube import build, yamlio
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject, objects_in
from vendor_crds.kube.values import JsonObject, map_at, text_at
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
    sets = [it for path in paths for it in sets_at(path)]
    notes = [it for path in paths for it in _drift(path)]
    objects = [found for crd_set in sets for found in _built(crd_set)]
    crds = require_one_copy(
        (Crd(it) for it in objects if it.is_crd), "Give the PATH of the one that is meant."
    )
    if not crds:
        raise no_crds(paths)
    for crd in crds:
        if gap := next(crd.gaps(), None):
            cause, remedy = f"the CRD {crd.name} {gap}", "Correct it, or pin a newer version."
            raise Failure("content-invalid", cause, remedy, crd.object.file)
    if others := [it.label for it in objects if not it.is_crd]:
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


def _built(crd_set: CrdSet) -> Iterable[KubeObject]:
    file, survey = crd_set.kustomization, crd_set.survey
    if file is None:
        return crd_set.parse(crd_set.documents())
    members = list(build.members(survey, file))
    features = set[str]()
    for member in members:
        owner = member.via[-1]
        if not survey.is_file(member.file):
            cause = f"it lists {shown(member.file)}, which does not exist"
            raise Failure("file-missing", cause, "Run `vendor-crds sync`.", owner.file)
        if member.file == owner.file:
            features |= owner.transformations
            if remote := next(filter(is_remote, owner.entries), None):
                cause = f"it lists `{remote}`, which is not vendored"
                raise Failure("remote-entry", cause, "Run `vendor-crds adopt`.", owner.file)
    if not features:
        whole = set_of(survey, file)
        return whole.parse(whole.documents())
    with located(file):
        built = build.run_kustomize(file.parent, because=some(sorted(features)), confined=False)
        found = [it for document in yamlio.split(built) for it in objects_in(document, file)]
    # Lines of the build are no lines of any file.
    return [
        replace(it, origin=it.origin._replace(document=it.document._replace(line=0)))
        for it in found
    ]


def _cleaned(crd: Crd, notes: list[Finding]) -> Crd:
    body = {key: value for key, value in crd.object.body.items() if key != "status"}
    body["metadata"] = {k: v for k, v in body["metadata"].items() if k not in _SET_BY_SERVER}
    config = map_at(body, *_CLIENT_CONFIG)
    if "caBundle" in config and not _is_certificate(text_at(config, "caBundle")):
        body = copy.deepcopy(body)
        del map_at(body, *_CLIENT_CONFIG)["caBundle"]
        cause = "dropped its placeholder caBundle, which would keep it from becoming Established"
        notes.append(about(crd, "notice", "ca-bundle-dropped", cause))
    return Crd(replace(crd.object, body=body))


def _is_certificate(encoded: str) -> bool:
    with suppress(ValueError):
        return b"-----BEGIN CERTIFICATE-----" in base64.b64decode(encoded)
    return False


def about(crd: Crd, level: Level, rule: Rule, cause: str, remedy: str = "") -> Finding:
    place = (crd.object.file, crd.object.document.line or None)
    return Finding(level, rule, cause, remedy, *place, crd.name, subject=crd.name)


def as_json(crds: Iterable[Crd]) -> bytes:
    """JSON, because kubectl would read a bare `on` or `y` in YAML as a boolean."""
    listed: JsonObject = {
        "apiVersion": "v1",
        "kind": "List",
        "items": [it.object.body for it in crds],
    }
    return json.dumps(listed, separators=(",", ":"), sort_keys=True).encode()
