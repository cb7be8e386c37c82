"""An owner's output as plain values that `marshal` can store, and back."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from vendor_crds.artifacts.checkout import Checkout
from vendor_crds.controllers.recorder import Output
from vendor_crds.files.digest import sha256
from vendor_crds.files.ledger import Ledger
from vendor_crds.findings import Failure
from vendor_crds.kube.crd import without_schemas
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import JsonObject, map_at
from vendor_crds.kube.yamlio import Document
from vendor_crds.model.chart_values import Rendering
from vendor_crds.model.gaps import Gap, Reads
from vendor_crds.model.release import Release
from vendor_crds.model.resources import Owner, OwnSource, Resource, UnknownValue

Record = tuple[Any, ...]

# A longer document is read from the checkout again.
_LONGEST_KEPT_TEXT = 16 * 1024


class _StoredCrd(Resource):
    """Its schemas are nearly all of it, and are loaded only when a rule asks for its body."""

    @property
    def outline(self) -> JsonObject:
        return map_at(vars(self).get("without_schemas") or self.body)

    def differs_from(self, other: KubeObject) -> bool:
        is_same = vars(self).get("attachment", "") == vars(other).get("attachment")
        return not is_same and super().differs_from(other)

    @cached_property
    def body(self) -> JsonObject:
        return map_at(vars(self)["load"]())


class Records:
    def __init__(self, checkout: Checkout, ledger: Ledger) -> None:
        self._checkout, self._ledger = checkout, ledger
        self._path = cache(checkout.root.joinpath)

    def of_output(self, output: Output) -> Record:
        owner, inputs = output.owner, list(output.inputs)
        # A chart's objects share their origin's text, which `marshal` then stores once.
        origin = cache(self._of_origin)
        return (
            owner.release and tuple(owner.release),
            [(inputs.index(source), target) for source, target in owner.own_sources],
            [self._of_resource(one, origin(one.origin)) for one in output.resources],
            [
                (
                    gap.reason,
                    gap.kind,
                    gap.remedy,
                    origin(gap.origin),
                    _of_reads(gap.reads),
                    gap.kinds,
                    gap.part,
                    gap.rule,
                )
                for gap in output.gaps
            ],
            _of_reads(output.reads),
            output.schema_complaint,
        )

    def output(
        self, record: Record, owner: Owner, inputs: Sequence[Resource], build: Callable[[], Output]
    ) -> Output:
        """`build` does the build once more, for what a record leaves out."""
        release, sources, resources, gaps, reads, complaint = record
        if release or sources:
            own_sources = tuple(OwnSource(inputs[index], target) for index, target in sources)
            owner = replace(owner, release=release and Release(*release), own_sources=own_sources)
        return Output(
            owner,
            [self._resource(one, owner, build) for one in resources],
            [
                Gap(owner, reason, kind, remedy, self._origin(origin), Reads(*read), *rest)
                for reason, kind, remedy, origin, read, *rest in gaps
            ],
            Reads(*reads),
            partial(_rendering, build) if release else None,
            complaint,
            inputs,
        )

    def _of_origin(self, origin: Origin) -> Record:
        name = origin.file and self._checkout.name_of(origin.file)
        text, line = origin.document or (None, 0)
        span = None
        if name and text and len(text) > _LONGEST_KEPT_TEXT and not origin.inside:
            # It is not there as such if the file is in UTF-16.
            start = (self._checkout.read_name(name) or b"").find(text)
            span = (start, start + len(text)) if start >= 0 else None
        via = tuple(map(self._checkout.name_of, origin.via))
        return (
            name,
            span or text,
            line,
            origin.position,
            origin.inside,
            via,
            origin.dependency,
            origin.version,
        )

    def _origin(self, record: Record) -> Origin:
        name, text, line, position, inside, via, dependency, version = record
        if isinstance(text, tuple):
            text = (self._checkout.read_name(name) or b"")[slice(*text)]
        document = None if text is None else Document(text, line)
        file = None if name is None else self._path(name)
        return Origin(
            file, document, position, inside, tuple(map(self._path, via)), dependency, version
        )

    def _of_resource(self, resource: Resource, origin: Record) -> Record:
        body, attachment = resource.body, ""
        if resource.is_crd:
            whole = marshal.dumps(body)
            self._ledger.attach(attachment := sha256(whole), whole)
            body = without_schemas(body)
        return (
            body,
            attachment,
            origin,
            list(map(tuple, resource.unknown_paths)),
            traits_of(resource),
        )

    def _resource(self, record: Record, owner: Owner, build: Callable[[], Output]) -> Resource:
        body, attachment, origin, unknown_paths, traits = record
        unknown = tuple(UnknownValue(*one) for one in unknown_paths)
        if not attachment:
            return Resource(body, self._origin(origin), owner, unknown, *traits)
        crd = _StoredCrd(body, self._origin(origin), owner, unknown, *traits)

        def load() -> JsonObject:
            if whole := self._ledger.attachment(attachment):
                return map_at(marshal.loads(whole))
            for one in _whole(build).resources:
                if (one.key, one.placement) == (crd.key, crd.placement):
                    return one.body
            raise Failure(
                "render-failed", f"{owner.label} no longer yields {crd.name}", "Run again."
            )

        vars(crd).update(without_schemas=vars(crd).pop("body"), load=load, attachment=attachment)
        return crd


def traits_of(resource: Resource) -> Record:
    """Its fields after `unknown_paths`."""
    return (
        resource.lacks,
        resource.is_substituted,
        resource.unset_variables,
        resource.secrets,
        resource.placement,
        resource.stays_encrypted,
    )


def _of_reads(reads: Reads) -> Record:
    return reads.files, reads.objects, reads.downloads


def _whole(build: Callable[[], Output]) -> Output:
    output = build()
    for gap in (gap for gap in output.gaps if not gap.is_partial):
        raise Failure(
            "not-built", f"{gap.owner.label} could not be built again: {gap.reason}", gap.remedy
        )
    return output


def _rendering(build: Callable[[], Output]) -> Rendering:
    rendering = _whole(build).rendering
    assert rendering
    return rendering()
