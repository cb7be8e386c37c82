"""One CRD before and after, and the findings about it that need no object."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property

from vendor_crds.findings import Finding, Impact, count, some
from vendor_crds.kube.stored_crd import stored_spec
from vendor_crds.kube.values import FieldPath
from vendor_crds.model.resources import Resource
from vendor_crds.upgrade import crd_changes, schema_changes
from vendor_crds.upgrade.crd_changes import about
from vendor_crds.upgrade.schema_changes import Change
from vendor_crds.validation.crd_validity import about_metadata
from vendor_crds.validation.schema import schema_path

_APPROVAL = "api-approved.kubernetes.io"


class CrdUpdate:
    """Without `old`, the CRD is new."""

    def __init__(self, old: Resource | None, new: Resource) -> None:
        self.old, self.new = old, new

    @cached_property
    def is_change(self) -> bool:
        old, new = self.old, self.new
        if old is None:
            return True
        return old.differs_from(new) and (
            (old.crd.spec != new.crd.spec and stored_spec(old.crd) != stored_spec(new.crd))
            or old.version != new.version
            or old.annotations.get(_APPROVAL) != new.annotations.get(_APPROVAL)
            or _spoils_metadata(old, new)
        )

    @cached_property
    def schema_changes(self) -> dict[str, list[Change]]:
        """The changes of each version that both CRDs have, and that is served or stored."""
        if self.old is None or not self.is_change:
            return {}
        old, new = self.old.crd, self.new.crd
        return {
            version: list(schema_changes.changes(old.schema(version), new.schema(version)))
            for version in new.versions
            if version in old.versions and (version in new.served or version == new.storage)
        }

    @cached_property
    def accepts_less(self) -> bool:
        """Whether the new CRD may refuse a manifest that the old one accepted.

        Changes under `status` do not count, since manifests do not set it.
        """
        if self.old is None or not self.is_change:
            return False
        changes = (change for own in self.schema_changes.values() for change in own)
        return not set(self.old.crd.served) <= set(self.new.crd.served) or any(
            change.is_incompatible and change.path[:1] != ("status",) for change in changes
        )

    @property
    def descriptions(self) -> int:
        changes = (change for own in self.schema_changes.values() for change in own)
        return sum(change.kind == "description" for change in changes)

    @cached_property
    def _outside_schemas(self) -> list[Finding]:
        new = self.new.crd
        if self.old is None:
            return [about(new, "crd-added", None, "new CRD"), *crd_changes.invalid(None, new)]
        if not self.is_change:
            return []
        return [finding for rule in crd_changes.RULES for finding in rule(self.old.crd, new)]

    @property
    def is_rejected(self) -> bool:
        return any(finding.impact == "rejected" for finding in self._outside_schemas)

    def findings(self, hurt: Collection[tuple[str, FieldPath]]) -> Iterator[Finding]:
        """`hurt` are the versions and fields about which an object has a finding of its own."""
        unserved = {version for version, path in hurt if path == ("apiVersion",)}
        yield from self._outside_schemas
        yield from crd_changes.placeholder_ca_bundle(self.old.crd if self.old else None, self.new)
        if self.old and self.is_change:
            yield from crd_changes.unserved(self.old.crd, self.new.crd, except_for=unserved)
        yield from self._about_schemas(hurt)

    def doubts(self) -> Iterator[Finding]:
        """The changes that no rule classifies, or whose effect only the cluster knows."""
        if self.old is None or not self.is_change:
            return
        for rule in crd_changes.DOUBTS:
            yield from rule(self.old.crd, self.new.crd)
        for change, versions in self._versions_by_change(()).items():
            if change.kind == "unclassified":
                remedy = "No rule judges this keyword; review it."
                yield self._about_field(change, versions, "risk")._replace(remedy=remedy)

    def _versions_by_change(
        self, hurt: Collection[tuple[str, FieldPath]]
    ) -> dict[Change, list[str]]:
        versions = defaultdict(list)
        for version, changes in self.schema_changes.items():
            for change in changes:
                is_told = any(used == version and change.covers(path) for used, path in hurt)
                if not (is_told and change.is_incompatible):
                    versions[change].append(version)
        return versions

    def _about_field(self, change: Change, versions: list[str], impact: Impact | None) -> Finding:
        assert change.kind != "description"
        crd = self.new.crd
        subject = f"{crd.kind} {'/'.join(versions)} `{schema_path(change.path)}`"
        return about(crd, change.kind, impact, change.detail)._replace(subject=subject, gist="")

    def _about_schemas(self, hurt: Collection[tuple[str, FieldPath]]) -> Iterator[Finding]:
        crd, versions = self.new.crd, self._versions_by_change(hurt)
        added = [change.path for change in versions if change.kind == "field-added"]
        if added:
            listed = some((f"`{schema_path(path)}`" for path in sorted(added, key=len)), 8)
            gist = count(len(added), "new field")
            yield about(crd, "field-added", None, f"{gist}: {listed}", gist=gist)
        # No manifest sets `status`, so its changes are only counted.
        in_status = {
            change
            for change in versions
            if change.is_incompatible and change.path[:1] == ("status",)
        }
        if in_status:
            cause = f"{count(len(in_status), 'incompatible change')} under `status`"
            yield about(crd, "schema-tightened", "unused", cause)
        for change, names in versions.items():
            is_told = change.kind in ("description", "field-added", "unclassified")
            if not is_told and change not in in_status:
                yield self._about_field(change, names, "unused" if change.is_incompatible else None)


def _spoils_metadata(old: Resource, new: Resource) -> bool:
    """Charts rewrite a CRD's labels with every version, so only an invalid one is a change."""
    is_known = all(unknown.path[0] != "metadata" for unknown in new.unknown_paths)
    if not is_known or old.body.get("metadata") == new.body.get("metadata"):
        return False
    return not set(about_metadata(new.crd)) <= set(about_metadata(old.crd))
