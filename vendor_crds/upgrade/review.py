"""All the findings about one object that was added, removed, moved or changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Finding, count, shown, some
from vendor_crds.inventory.manifests import Manifests
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.kube.values import FieldPath
from vendor_crds.upgrade import crd_changes, impact, schema_changes
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.impact import User
from vendor_crds.upgrade.pairing import Pair
from vendor_crds.validation.schema import schema_path

_INCOMPATIBLE = ("field-removed", "schema-tightened")


class Review(NamedTuple):
    pair: Pair
    findings: list[Finding]
    affected: list[KubeObject]
    descriptions: int = 0


def review(
    pair: Pair, users: Sequence[User], manifests: Manifests, *, allow_removal: bool
) -> Review:
    if not pair.either.is_crd:
        result = Review(pair, list(_other_object(pair)), [])
    elif crds := pair.crds:
        result = _changed(pair, *crds, users, manifests)
    elif pair.new:
        crd = Crd(pair.new)
        result = Review(
            pair, [about(crd, "crd-added", None, "new CRD"), *crd_changes.invalid(None, crd)], []
        )
    else:
        result = _removed(pair, [user.manifest for user in users], manifests, allow_removal)
    if pair.moved_to and pair.either.is_crd:
        cause = f"moves from {shown(pair.sides.old.place)} to {shown(pair.moved_to.place)}"
        remedy = "The old owner may prune it before the new one applies. Disable pruning first."
        result.findings.append(about(Crd(pair.either), "crd-moved", "risk", cause, remedy))
    options = pair.scope.options
    return result._replace(findings=[options.weigh(it) for it in result.findings])


def _other_object(pair: Pair) -> Iterator[Finding]:
    if pair.new and not pair.old:
        cause = "a new object that is no CRD will be applied along with them"
        remedy = "Review it, or keep it out with `# vendor-crds: only=crds`."
        place = (pair.new.file, pair.new.document.line)
        yield Finding(
            "warning", "object-added", cause, remedy, *place, None, "risk", pair.new.label
        )


def _removed(pair: Pair, users: list[KubeObject], manifests: Manifests, allowed: bool) -> Review:
    crd = Crd(pair.either)
    cause = "the CRD is removed; pruning it deletes every object of its kind"
    remedy = "If you mean it, add `# vendor-crds: allow-removal=NAME` to the kustomization."
    if not pair.scope.kustomization:
        remedy = "If you mean it, or nothing applies this file, pass --allow-removal."
    findings = [about(crd, "crd-removed", "data-loss", cause, remedy)]
    if (kustomization := pair.sides.new.kustomization) and not pair.sides.new.survey.is_file(
        crd.object.file or Path()
    ):
        findings[0] = findings[0]._replace(file=kustomization, line=None)
    for user in users:
        manifests.coverage.add(user)
        cause, remedy = (
            f"its CRD, {crd.name}, is removed",
            "Keep the CRD, or replace these objects.",
        )
        place = (user.file, user.line_of("kind"), crd.name)
        findings.append(
            Finding("error", "crd-removed", cause, remedy, *place, "data-loss", user.label)
        )
    if allowed or pair.scope.options.allows_removal(crd.name):
        findings = [
            it._replace(level="warning", remedy="The removal is allowed.") for it in findings
        ]
    return Review(pair, findings, users)


def _changed(pair: Pair, old: Crd, new: Crd, users: Sequence[User], manifests: Manifests) -> Review:
    findings = [finding for rule in crd_changes.RULES for finding in rule(old, new)]
    is_rejected = any(finding.impact == "rejected" for finding in findings)
    affected, hurt = [], set[tuple[str, FieldPath]]()
    for user in users:
        manifest = user.manifest
        effects = impact.effects(manifests, old, new, user, pair.scope.manifest_paths)
        affected += [manifest] * bool(effects)
        hurt.update((manifest.version, path) for _, path in effects)
        # A refused CRD is what the user meets first.
        findings += (it._replace(impact="rejected") if is_rejected else it for it, _ in effects)
    used = {f"{version} is no longer served" for version, path in hurt if path == ("apiVersion",)}
    findings = [it for it in findings if it.cause not in used]
    changes = {
        version: list(schema_changes.changes(old.schema(version), new.schema(version)))
        for version in new.versions
        if version in old.versions and (version in new.served or version == new.storage)
    }
    findings += _about_schemas(new, changes, hurt)
    descriptions = sum(it.kind == "description" for found in changes.values() for it in found)
    return Review(pair, findings, affected, descriptions)


def _about_schemas(
    crd: Crd, changes: dict[str, list[schema_changes.Change]], hurt: set[tuple[str, FieldPath]]
) -> Iterator[Finding]:
    versions = defaultdict(list)
    for version, found in changes.items():
        for change in found:
            # What hurts a manifest is told by that manifest's own finding.
            is_told = any(used == version and change.covers(path) for used, path in hurt)
            if not (is_told and change.kind in _INCOMPATIBLE):
                versions[change].append(version)
    added = sorted((it.path for it in versions if it.kind == "field-added"), key=len)
    if added:
        listed = some((f"`{schema_path(it)}`" for it in added), 8)
        yield about(crd, "field-added", None, f"{count(len(added), 'new field')}: {listed}")
    for (kind, path, detail), names in versions.items():
        if kind == "unclassified":
            finding = about(crd, kind, "risk", detail, "No rule judges this keyword; review it.")
        elif kind != "description" and kind != "field-added":
            finding = about(crd, kind, "unused" if kind in _INCOMPATIBLE else None, detail)
        else:
            continue
        yield finding._replace(subject=f"{crd.kind} {'/'.join(names)} `{schema_path(path)}`")
