"""Owners that fill templates in from what only the cluster knows: ResourceSets, ApplicationSets."""

from __future__ import annotations

import json
import re

from vendor_crds.artifacts.reach import files_digest, paths_named_in
from vendor_crds.controllers import path_pattern
from vendor_crds.controllers.applying import with_common_metadata
from vendor_crds.controllers.scope import Output, Scope, digest
from vendor_crds.kube.values import Json, list_at, text_at
from vendor_crds.model.gaps import Gap
from vendor_crds.model.resources import OWNER_KINDS, Owner, Resource

_TEMPLATE = "<<"
_HEADER = re.compile(r"""(?m)^(apiVersion|kind): *["']?([^"'\n]*)""")


def reconcile_resource_set(definition: Resource, scope: Scope) -> Output:
    """Its plain objects are known. The templated ones are a gap."""
    owner = Owner.defined_by(definition)
    spec, resources, templates = owner.spec, [], []
    for index, item in enumerate(list_at(spec, "resources")):
        if _TEMPLATE in json.dumps(item):
            templates.append(item)
        elif text_at(item, "apiVersion") and text_at(item, "kind"):
            resources.append(_member(definition, owner, ("spec", "resources", index), item))
    text = text_at(spec, "resourcesTemplate")
    if not templates and not text and not spec.get("steps"):
        return Output(owner, resources)
    rest = spec | {"resources": templates}
    folders = list(paths_named_in(rest))
    if "ExternalArtifact" in json.dumps(rest):
        for generator in path_pattern.generators(definition, definition.namespace, scope):
            folders += path_pattern.copied_folders(generator)
    gap = Gap(
        owner,
        "its templates are filled in on the cluster",
        remedy="Review them yourself; only its plain objects are judged.",
        origin=definition.origin,
        inputs=scope.digest(rest, files_digest(scope.checkout.artifact, folders)),
        kinds=None if spec.get("steps") else _kinds(templates, text),
    )
    return Output(owner, resources, [gap])


def reconcile_application_set(definition: Resource, scope: Scope) -> Output:
    owner = Owner.defined_by(definition)
    gap = Gap(
        owner,
        "its Applications are generated on the cluster",
        remedy="Review what they apply, and whether they prune CRDs.",
        origin=definition.origin,
        inputs=digest(
            owner.spec, files_digest(scope.checkout.artifact, paths_named_in(owner.spec))
        ),
    )
    return Output(owner, gaps=[gap])


def _member(definition: Resource, owner: Owner, at: tuple[str | int, ...], body: Json) -> Resource:
    unknown_paths = tuple(
        unknown._replace(path=unknown.path[len(at) :])
        for unknown in definition.unknown_paths
        if unknown.path[: len(at)] == at
    )
    return Resource(
        with_common_metadata(body, owner.spec),
        definition.origin.at(*at),
        owner,
        unknown_paths,
        definition.missed_patches,
        secrets=definition.secrets,
    )


def _kinds(templates: list[Json], text: str) -> frozenset[tuple[str, str]] | None:
    """None when it may hold anything: a kind is a template, or is an owner of more objects."""
    headers = [(text_at(item, "apiVersion"), text_at(item, "kind")) for item in templates]
    for document in re.split(r"(?m)^---", text):
        if fields := dict(_HEADER.findall(document)):
            headers.append((fields.get("apiVersion", ""), fields.get("kind", "").strip()))
        elif re.search("kind|include|toYaml", document):
            return None
    kinds = frozenset((api.rpartition("/")[0], kind) for api, kind in headers)
    is_open = any(_TEMPLATE in f"{group}{kind}" or not kind for group, kind in kinds)
    return None if is_open or not kinds.isdisjoint(OWNER_KINDS) else kinds
