"""Trying one object on the server: created by itself, and then applied over its earlier self."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

from vendor_crds.apiserver import refusals
from vendor_crds.apiserver.question import REFUSING, Answer, Fault, Manifest, Question
from vendor_crds.apiserver.server import Response, Server
from vendor_crds.apiserver.stand_ins import StandIns
from vendor_crds.findings import Failure
from vendor_crds.kube.values import FieldPath, Json, JsonObject, list_at, map_at, text_at, value_at

_APPLY = "fieldManager=vendor-crds&force=true"
_DRY_RUN = "dryRun=All"
# Stored, these would steer the server itself. A Namespace could never be deleted again.
_NEVER_STORED_GROUPS = ("admissionregistration.", "apiregistration.", "flowcontrol.")
# The server's own to write.
_LIVE_METADATA = ("resourceVersion", "uid", "managedFields", "creationTimestamp")
# Charts often copy these from their values. No kind will ever have such a field.
_VALUES_WORDS = ("enabled", "enable", "create")
_LIKENESS = 0.85


class _Created(NamedTuple):
    """The outcome of a dry run that creates an object."""

    collection: str
    # As it was last sent: with stand-ins, and without its stray fields.
    body: JsonObject
    answer: Answer
    is_accepted: bool

    @property
    def address(self) -> str:
        return f"{self.collection}/{quote(text_at(self.body, 'metadata', 'name'), safe='')}"

    @property
    def has_own_fault(self) -> bool:
        """Whether it is refused for more than a stand-in."""
        return any(one.is_certain and one.kind in REFUSING for one in self.answer.faults)

    @property
    def allows_server_side(self) -> bool:
        return all(fault.kind != "repeated" for fault in self.answer.faults)


def answer(server: Server, question: Question) -> Answer:
    new = _create(server, question.new)
    if question.old is None or _is_never_stored(new.body):
        return new.answer
    old = _create(server, question.old)
    if old.is_accepted and new.is_accepted:
        with _stored(server, old):
            refusal = _update(server, old, new)
        changed = _changed_unknowns(question.old, question.new)
        faults = [
            fault._replace(is_certain=False) if _holds_one(fault.path, changed) else fault
            for fault in refusal
        ]
    else:
        refused = [one for one in (old, new) if not one.is_accepted]
        faults = [Fault("untried", is_certain=all(one.has_own_fault for one in refused))]
    return new.answer._replace(faults=[*new.answer.faults, *faults])


def _is_never_stored(body: JsonObject) -> bool:
    group = text_at(body, "apiVersion")
    is_named = bool(text_at(body, "metadata", "name"))
    return group.startswith(_NEVER_STORED_GROUPS) or body["kind"] == "Namespace" or not is_named


def _create(server: Server, manifest: Manifest) -> _Created:
    api_version = quote(text_at(manifest.body, "apiVersion"))
    api = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    served = list_at(server.request("GET", api).body, "resources")
    kinds = {one["kind"]: one for one in served if "/" not in one["name"]}
    kind = kinds.get(manifest.body["kind"])
    if kind is None:
        return _Created("", manifest.body, Answer([Fault("unserved")]), is_accepted=False)
    stand_ins = StandIns(manifest)
    while True:
        body = _as_sent(stand_ins.body(), is_namespaced=kind["namespaced"])
        namespace = quote(text_at(body, "metadata", "namespace"), safe="")
        collection = f"{api}{f'/namespaces/{namespace}' if namespace else ''}/{kind['name']}"
        response, stray = _create_without_strays(server, collection, body)
        refused = refusals.faults(response, "invalid")
        if not stand_ins.try_others(refused):
            break
    created = _Created(collection, body, Answer([]), is_accepted=not refused)
    if not refused and text_at(body, "metadata", "name"):
        response = _apply(server, created, _DRY_RUN)
        refused = refusals.repeated_keys(response, body)
        if not refused and response.status >= 500:
            raise refusals.internal_error(response)
    faults = [
        fault._replace(is_certain=False) if stand_ins.may_cause(fault) else fault
        for fault in (*_about_strays(server, api, stray), *refused)
        if not stand_ins.is_at(fault)
    ]
    return created._replace(answer=Answer([*faults, *stand_ins.misfits()], kind["namespaced"]))


def _as_sent(body: JsonObject, *, is_namespaced: bool) -> JsonObject:
    metadata = map_at(body, "metadata")
    for key in _LIVE_METADATA:
        metadata.pop(key, None)
    namespace = metadata.pop("namespace", None)
    if is_namespaced:
        metadata["namespace"] = namespace or "default"
    return body | {"metadata": metadata}


def _create_without_strays(
    server: Server, collection: str, body: JsonObject
) -> tuple[Response, list[FieldPath]]:
    """It takes the stray fields out of `body`, since they keep the server from looking further."""
    stray: list[FieldPath] = []
    while True:
        response = server.request("POST", f"{collection}?{_DRY_RUN}&fieldValidation=Strict", body)
        paths = refusals.stray_fields(response, body)
        if not paths:
            return response, stray
        for path in paths:
            value_at(body, path[:-1]).pop(path[-1], None)
        stray += paths


def _about_strays(server: Server, api: str, paths: list[FieldPath]) -> Iterator[Fault]:
    openapi = server.request("GET", f"/openapi/v3{api}").body if paths else {}
    schemas = map_at(openapi, "components", "schemas").values()
    known = {name for schema in schemas for name in map_at(schema, "properties")}
    for path in paths:
        name = str(path[-1])
        alike = difflib.get_close_matches(name, known, 1, _LIKENESS)
        if name in known:
            yield Fault("misspelt", path, "Check its indentation.")
        elif alike:
            yield Fault("misspelt", path, f"Did you mean `{alike[0]}`?")
        else:
            yield Fault(
                "stray" if name.isalnum() and name not in _VALUES_WORDS else "misspelt", path
            )


def _apply(server: Server, created: _Created, options: str = "") -> Response:
    address = f"{created.address}?{_APPLY}&{options}"
    return server.request("PATCH", address, created.body, "apply-patch+yaml")


@contextmanager
def _stored(server: Server, old: _Created) -> Iterator[None]:
    old.body["metadata"].pop("finalizers", None)  # They would keep it here after its trial.
    if old.allows_server_side:
        _expect_success(_apply(server, old))
    else:
        _expect_success(server.request("POST", old.collection, old.body))
    try:
        if old.body["kind"] == "PersistentVolumeClaim":
            # A claim in use is bound, and only a bound one may grow.
            requests = map_at(old.body, "spec", "resources", "requests")
            bound = {"status": {"phase": "Bound", "capacity": requests}}
            status = f"{old.address}/status"
            _expect_success(server.request("PATCH", status, bound, "merge-patch+json"))
        yield
    finally:
        server.request("DELETE", f"{old.address}?gracePeriodSeconds=0&propagationPolicy=Background")


def _expect_success(response: Response) -> None:
    if response.status >= 300:
        cause = f"the throwaway API server did not store it as it was: status {response.status}"
        raise Failure("not-checked", cause)


def _update(server: Server, old: _Created, new: _Created) -> list[Fault]:
    server_side: list[Fault] = []
    if old.allows_server_side and new.allows_server_side:
        server_side = refusals.faults(_apply(server, new, _DRY_RUN), "immutable-server-side")
        if not server_side:
            return []
    # Client-side apply sends what differs, and clears a field that its new neighbour rules out.
    # So it fails only where sending the difference fails, and sending the whole object too.
    address = f"{new.address}?{_DRY_RUN}"
    patched = server.request("PATCH", address, _difference(old.body, new.body), "merge-patch+json")
    client_side = refusals.faults(patched, "immutable")
    if client_side and refusals.faults(server.request("PUT", address, new.body), "immutable"):
        return client_side
    return server_side


def _difference(old: Json, new: Json) -> Json:
    """As a JSON merge patch."""
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    keys = (key for key in old | new if old.get(key) != new.get(key))
    return {key: _difference(old.get(key), new.get(key)) for key in keys}


def _changed_unknowns(old: Manifest, new: Manifest) -> list[FieldPath]:
    paths = (one.path for one in (*old.unknown_paths, *new.unknown_paths))
    return [path for path in paths if value_at(old.body, path) != value_at(new.body, path)]


def _holds_one(field: FieldPath, paths: list[FieldPath]) -> bool:
    return any(path[: len(field)] == field for path in paths)
