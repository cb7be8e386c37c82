"""Building an owner only if something that its last build read has changed."""

from __future__ import annotations

import json
import marshal
import posixpath
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cache

from vendor_crds.controllers.applying import is_final_for
from vendor_crds.controllers.index import Reference
from vendor_crds.controllers.lookups import Lookups
from vendor_crds.controllers.recorder import Output, Recorder, Workshop
from vendor_crds.controllers.scope import Scope
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Failure
from vendor_crds.model import secrets
from vendor_crds.model.resources import Owner, Resource
from vendor_crds.programs.program import HELM, KUSTOMIZE
from vendor_crds.recall.records import Record, Records, traits_of

_PROGRAMS = {program.name: program for program in (HELM, KUSTOMIZE)}


@dataclass
class _Entry:
    """One build of one definition."""

    definition: str
    # What it depends on, each with a digest.
    files: dict[str, str]
    listings: dict[str, str]
    programs: dict[str, str]
    downloads: list[str]
    lookups: Record
    waits_for_crds: bool
    # These two are empty if it is not stored.
    output: Record = ()
    stored: bytes = b""
    # What was made of it in this run. An owner that the change does not reach has the same objects
    # at both revisions, which saves comparing them.
    made: dict[Resource | None, Output] = field(default_factory=dict)

    @classmethod
    def load(cls, stored: bytes) -> _Entry:
        entry = cls(*marshal.loads(stored))
        entry.stored = stored
        return entry


class Builds:
    """Those of one repository, for all its revisions and clusters."""

    def __init__(self, workshop: Workshop) -> None:
        self._tools, self._ledger = workshop.tools, workshop.tools.ledger_of(workshop.checkout)
        self._name_of = workshop.checkout.name_of
        self._entries: dict[str, list[_Entry]] = {}
        self._records = cache(lambda checkout: Records(checkout, self._ledger))
        self._digests: dict[Resource, str] = {}
        self._roots: dict[Hashable, Resource] = {}
        # The owners whose objects a shared cache must not hold.
        self._private: set[Owner] = set()

    @classmethod
    def of(cls, workshop: Workshop) -> Builds:
        checkout = workshop.checkout
        key = ("builds", checkout.root, checkout.address)
        return workshop.tools.network.once(key, lambda: cls(workshop))

    def same_root(self, definition: Resource, path: str) -> Resource:
        """One object for the equal roots of two revisions, so that they share all below them."""
        return self._roots.setdefault(
            (path, definition.owner.id, self._digest(definition)), definition
        )

    def recall(self, recorder: Recorder, build: Callable[[], Output]) -> Output | None:
        """`build` is for what a record leaves out, and is called only if that is asked for."""
        scope = recorder if isinstance(recorder, Scope) else None
        definition = recorder.owner.definition
        slot, digest = self._slot(recorder), self._digest(definition) if definition else ""
        for entry in self._entries_in(slot):
            if entry.definition != digest or not (entry.output or definition in entry.made):
                continue
            if scope and entry.waits_for_crds and scope.postpone():
                return Output(scope.owner)
            if self._holds(entry, recorder):
                if entry.stored:
                    self._ledger.keep(slot, entry.stored)
                inputs = scope.looked_up if scope else ()
                if definition not in entry.made:
                    records = self._records(recorder.checkout)
                    entry.made[definition] = records.output(
                        entry.output, recorder.owner, inputs, cache(build)
                    )
                return self._weighed(entry.made[definition]._replace(inputs=inputs), recorder)
        return None

    def remember(self, recorder: Recorder, output: Output) -> Output:
        self._weighed(output, recorder)
        scope = recorder if isinstance(recorder, Scope) else None
        is_whole = all(gap.is_partial for gap in output.gaps) and not (scope and scope.is_postponed)
        if not (is_whole and recorder.is_repeatable and recorder.downloads.are_pinned):
            return output
        checkout, definition = recorder.checkout, recorder.owner.definition
        files = dict(output.reads.files)
        watched = _outermost({*recorder.watched, *map(posixpath.dirname, files)})
        try:
            programs = {one.name: self._tools.programs.identity(one) for one in recorder.programs}
        except Failure:
            return output
        reads = (
            self._digest(definition) if definition else "",
            files,
            {start: checkout.listing_at(start) for start in watched},
            programs,
            list(output.reads.downloads),
            self._of_lookups(scope.lookups) if scope else (),
            bool(scope and scope.waits_for_crds),
        )
        entry, slot = _Entry(*reads, made={definition: output}), self._slot(recorder)
        if not self._ledger.is_shared or self._may_be_shared(output):
            entry.output = self._records(checkout).of_output(output)
            entry.stored = marshal.dumps((*reads, entry.output))
            self._ledger.keep(slot, entry.stored)
        self._entries_in(slot).append(entry)
        return output

    def _entries_in(self, slot: str) -> list[_Entry]:
        if slot not in self._entries:
            self._entries.setdefault(slot, list(map(_Entry.load, self._ledger.records(slot))))
        return self._entries[slot]

    def _slot(self, recorder: Recorder) -> str:
        """The owner, and all that holds for its whole cluster."""
        owner = recorder.owner
        if not isinstance(recorder, Scope):
            return f"{owner.id}"
        root, settings = recorder.root, recorder.settings
        about = (
            root.sources,
            root.addresses,
            recorder.checkout.remotes,
            tuple(settings.substitute.items()),
        )
        cluster = _digest_of_cluster(*about, settings.kube_version, bool(recorder.fleet))
        places = f"{owner.destination} {recorder.definition.owner.destination}"
        return f"{owner.id} {places} {is_final_for(owner)} {cluster}"

    def _holds(self, entry: _Entry, recorder: Recorder) -> bool:
        """If so, the recorder gets the lookups of that build."""
        checkout = recorder.checkout
        try:
            holds = (
                all(checkout.identity(name) == then for name, then in entry.files.items())
                and all(
                    checkout.listing_at(start) == then for start, then in entry.listings.items()
                )
                and recorder.downloads.trusts_cache_for(entry.downloads)
                and all(
                    self._tools.programs.identity(_PROGRAMS[name]) == then
                    for name, then in entry.programs.items()
                )
            )
        except Failure:
            return False
        if holds and isinstance(recorder, Scope):
            found, matched, served, behaviour = entry.lookups
            references = (map(Reference._make, asked) for asked in (found, matched))
            lookups = recorder.lookups.asking(next(references), next(references), served, behaviour)
            if holds := self._of_lookups(lookups) == entry.lookups:
                recorder.lookups = lookups
        return holds

    def _of_lookups(self, lookups: Lookups) -> Record:
        return (
            {tuple(key): one and self._digest(one) for key, one in lookups.found.items()},
            {tuple(key): list(map(self._digest, own)) for key, own in lookups.matched.items()},
            {key: set(map(tuple, own)) for key, own in lookups.served.items()},
            lookups.behaviour and tuple(lookups.behaviour),
        )

    def _digest(self, resource: Resource) -> str:
        if resource not in self._digests:
            origin = resource.origin
            paths = [self._name_of(path) for path in (origin.file, *origin.via) if path]
            text, line = origin.document or (b"", 0)
            traits = [
                sorted(one) if isinstance(one, frozenset) else one for one in traits_of(resource)
            ]
            about = (
                resource.body,
                paths,
                line,
                origin[2:4],
                origin[5:],
                resource.unknown_paths,
                traits,
            )
            self._digests[resource] = sha256(json.dumps(about).encode() + text)
        return self._digests[resource]

    def _weighed(self, output: Output, recorder: Recorder) -> Output:
        if self._ledger.is_shared and self._is_private(output, recorder):
            self._private.add(output.owner)
        return output

    def _is_private(self, output: Output, recorder: Recorder) -> bool:
        """Whether it may show what needed a login, or what is not in git."""
        above = [output.owner.definition, *output.inputs]
        if isinstance(recorder, Scope):
            above += (one for own in recorder.lookups.matched.values() for one in own)
        fleet = [recorder.fleet.checkout.address] if recorder.fleet else []
        return (
            any(one.owner in self._private for one in above if one)
            or not recorder.downloads.are_public([*output.reads.downloads, *fleet])
            or not output.reads.files.keys() <= recorder.checkout.blob_ids.keys()
            or (
                output.owner.definition is not None
                and output.owner.definition.owner.kind == "Loose"
            )
        )

    def _may_be_shared(self, output: Output) -> bool:
        """A Secret that git holds unencrypted stays out as well."""
        objects = (*output.resources, *output.inputs)
        return output.owner not in self._private and not any(
            one.secrets
            or (secrets.is_secret(one) and not one.placement and secrets.readable_values(one))
            for one in objects
        )


@cache
def _digest_of_cluster(*about: Iterable[object] | bool) -> str:
    ordered = [sorted(map(str, one)) if isinstance(one, frozenset) else one for one in about]
    return sha256(json.dumps(ordered).encode())[:16]


def _outermost(starts: set[str]) -> list[str]:
    kept: list[str] = []
    for start in sorted(starts):
        if not kept or not start.startswith(kept[-1]):
            kept.append(start)
    return kept
