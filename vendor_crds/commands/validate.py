"""Say whether the API server would accept the manifests, given the vendored CRDs."""

from __future__ import annotations

import unicodedata
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator

from vendor_crds.files.trees import WorkTree
from vendor_crds.findings import Finding, Report, count, has_errors
from vendor_crds.inventory.crd_sets import CrdSet, no_crds, require_one_copy, sets_at, sets_in
from vendor_crds.inventory.manifests import Manifests, finding_for
from vendor_crds.inventory.survey import Survey, repository_root
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import KubeObject
from vendor_crds.sources.scan import existing_paths
from vendor_crds.validation.judge import judge

_CHOOSE = (
    "Choose one with --crds PATH, or say what each serves with `# vendor-crds: manifests=PATHS`."
)


def run(args: Namespace) -> Report:
    paths = existing_paths(args.paths)
    survey = Survey(WorkTree(), repository_root() if not args.crds else repository_root(paths[0]))
    places = existing_paths(args.crds) if args.crds else [survey.root]
    sets = [it for place in places for it in sets_at(place)] if args.crds else sets_in(survey)
    for_all = (it for it in sets if not it.is_loose and not it.manifest_paths)
    require_one_copy((crd for it in for_all for crd in it.crds), _CHOOSE)
    by_kind = defaultdict(list)
    for crd_set in sets:
        for crd in crd_set.crds:
            by_kind[crd.group, crd.kind].append((crd_set, crd))
    if not by_kind:
        raise no_crds(places)

    manifests = Manifests(survey, paths)
    findings: list[Finding] = []
    invalid, spelled = 0, {_letters(*kind): kind for kind in by_kind}
    for found in manifests.read():
        problems = list(_judge(manifests, found, by_kind.get((found.group, found.kind), [])))
        problems += _misspelt(found, spelled)
        invalid += has_errors(problems)
        findings += problems
    checked = count(manifests.coverage.checked, "object")
    verdict = f"Checked {checked}: {invalid or 'none'} would be refused."
    verdict = verdict if manifests.coverage.checked else "There is no object to check."
    data = manifests.coverage.as_data()
    return Report(
        verdict, findings + manifests.coverage.notes, None, manifests.coverage.as_lines(), data
    )


def _judge(
    manifests: Manifests, found: KubeObject, candidates: list[tuple[CrdSet, Crd]]
) -> Iterator[Finding]:
    serving = [pair for pair in candidates if pair[0].serves(found.file)]
    if not serving:
        manifests.coverage.skip("no-crd")
        return
    # A set that names this manifest beats one that serves all, which beats a stray file.
    best = min(_rank(crd_set) for crd_set, _ in serving)
    serving = [pair for pair in serving if _rank(pair[0]) == best]
    # A base that several clusters name has to be valid in each.
    if not serving[0][0].manifest_paths:
        require_one_copy((crd for _, crd in serving), _CHOOSE)
        serving = serving[:1]
    for crd_set, crd in serving:
        for sent in manifests.as_sent(found, crd_set.manifest_paths):
            for violation in manifests.certain(sent, judge(crd, sent.body)):
                yield crd_set.options.weigh(finding_for(violation, found, crd))


def _misspelt(found: KubeObject, spelled: dict[str, tuple[str, str]]) -> Iterator[Finding]:
    group, kind = spelled.get(_letters(found.group, found.kind), (found.group, found.kind))
    if (group, kind) != (found.group, found.kind):
        cause, remedy = "no CRD here has this kind", f"Did you mean {kind} in {group}?"
        place = (found.file, found.line_of("kind"))
        yield Finding("warning", "not-checked", cause, remedy, *place, subject=found.label)


def _letters(group: str, kind: str) -> str:
    """The same for a kind that is misspelt only in its case, width or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", group + kind).lower()))


def _rank(crd_set: CrdSet) -> tuple[bool, bool]:
    return crd_set.is_loose, not crd_set.manifest_paths
