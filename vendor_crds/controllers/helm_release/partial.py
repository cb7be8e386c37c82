"""The gaps of a chart that did render, but not with all that the cluster will give it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from vendor_crds.controllers.helm_release import masking, preserving, switches
from vendor_crds.controllers.helm_release.rendering import MAKE_IT_SMALLER, Renderer
from vendor_crds.findings import some
from vendor_crds.helm import storage
from vendor_crds.helm.traits import ACTION, LOOKUP
from vendor_crds.kube.objects import CRD_MARK
from vendor_crds.kube.values import digest, dotted
from vendor_crds.model.gaps import ANY_GROUP, Gap, Reads
from vendor_crds.model.resources import CRD, OWNER_KINDS, GroupKind, Resource

_TEMPLATE = re.compile(r"(?:charts/[^/]+/)*templates/(?:.*/)?(?!_|NOTES\.txt)[^/]+")
_SEPARATOR = re.compile(rb"(?m)^---")
_KIND = re.compile(rb"""(?m)^kind: *["']?(\{|\w+)""")
_WRITES_TEXT = re.compile(rb"\b(?:include|template|tpl|toYaml|toJson|Files)\b|\{\{-? *[.$]")
_STAND_IN = "give a stand-in under `substitute` in vendor-crds.toml"


def partial_gaps(renderer: Renderer, resources: list[Resource]) -> Iterator[Gap]:
    owner, origin, reads = renderer.owner, renderer.definition.origin, renderer.scope.reads()
    if unreadable := renderer.values.unreadable:
        reason = f"it was rendered without the values in {some(unreadable)}"
        remedy = "Move the values that are not secret into git, or read each with `targetPath`."
        kinds = _possible_kinds(renderer.chart.files())
        yield Gap(owner, reason, "values-hidden", remedy, origin, reads, kinds, "values")
    if hidden := switches.find(renderer, resources):
        named = some(f"`{dotted(path)}`" for path in hidden)
        kinds = frozenset().union(*hidden.values())
        what = "CRDs" if CRD in kinds else "custom resources"
        reason = f"its {what} depend on {named}, whose value only the cluster knows"
        remedy = f"Write the value in git, or {_STAND_IN}."
        yield Gap(owner, reason, "values-hidden", remedy, origin, reads, kinds, "switches")
    if templates := list(_crds_behind_lookup(renderer, resources)):
        reason = f"only the cluster knows whether {some(templates)} renders a CRD, by `lookup`"
        remedy = "Look at what the release holds on the cluster, with `helm get manifest`."
        yield Gap(owner, reason, "values-hidden", remedy, origin, reads, frozenset([CRD]), "lookup")
    if exposed := preserving.at_the_mercy_of_old_values(renderer, resources):
        named = some((one.label for one in exposed), 3)
        reason = f"with `preserveValues`, values that git no longer shows may switch off {named}"
        remedy = "Look at them with `helm get values --all`, or do without `preserveValues`."
        kinds = frozenset(one.key[:2] for one in exposed)
        yield Gap(owner, reason, "values-hidden", remedy, origin, reads, kinds, "preserved")
    if renderer.stored_bytes > storage.SECRET_BYTES * (1 - storage.MARGIN):
        reason = "it comes so close to 1 MiB that it may not fit in the Secret that stores it"
        yield Gap(
            owner, reason, "values-hidden", MAKE_IT_SMALLER, origin, reads, frozenset(), "size"
        )
    if (failure := renderer.schema_failure) and not renderer.values.is_complete:
        complaint = masking.printable(failure, renderer).finding.cause
        reason = f"its values may not fit the chart's schema; some are unknown. {complaint}"
        # It holds no object, and is another gap only if Helm has other complaints, in any order.
        part = digest(sorted(failure.finding.cause.splitlines()))
        remedy = f"Check them, or {_STAND_IN}."
        yield Gap(owner, reason, "partial", remedy, origin, Reads(), frozenset(), part)


def _crds_behind_lookup(renderer: Renderer, resources: list[Resource]) -> Iterator[str]:
    """The templates that read the cluster and define a CRD, and that rendered none here."""
    traits = renderer.chart.traits
    if traits.mentions_crds and traits.signs_of_lookup:
        rendered = " ".join(one.origin.inside for one in resources if one.is_crd)
        for name, text in renderer.chart.files().items():
            reads_cluster = any(map(LOOKUP.search, ACTION.findall(text)))
            if reads_cluster and CRD_MARK in _KIND.findall(text) and name not in rendered:
                yield name


def _possible_kinds(files: Mapping[str, bytes]) -> frozenset[GroupKind] | None:
    """What the chart can render under any values, in any group. None if its text does not say."""
    kinds = set()
    for name, text in files.items():
        for document in _SEPARATOR.split(text) if _TEMPLATE.fullmatch(name) else ():
            named = {kind.decode() for kind in _KIND.findall(document)}
            if "{" in named or (not named and _WRITES_TEXT.search(document)):
                return None
            kinds |= named
    if not kinds.isdisjoint(OWNER_KINDS.values()):
        return None
    return frozenset((ANY_GROUP, kind) for kind in kinds)
