"""Server-side apply the CRDs, and wait until they are usable."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

from vendor_crds.delivery import payload, rollout
from vendor_crds.delivery.kubectl import Kubectl
from vendor_crds.findings import Report, count, has_errors, tally
from vendor_crds.kube.values import JsonObject, map_at
from vendor_crds.sources.scan import existing_paths


def run(args: Namespace) -> Report:
    crds, findings = payload.collect(existing_paths(args.paths))
    kubectl = Kubectl(args.context, args.timeout, args.force_conflicts)
    before = kubectl.live(crds)
    findings += rollout.objections(kubectl, crds, before)
    if has_errors(findings):
        return Report(f"{tally(findings)}. Nothing was applied.", findings)
    if args.dry_run:
        cause = "it is above etcd's default limit of 1.5 MiB, which a dry run does not test"
        findings += (
            payload.about(crd, "warning", "too-large", cause) for crd in rollout.oversized(crds)
        )
        new = sum(crd.name not in before for crd in crds)
        return Report(
            f"Dry run: the API server accepts {count(len(crds), 'CRD')}, {new} new.", findings
        )
    findings += rollout.write(kubectl, crds, before)
    if has_errors(findings):
        return Report(
            f"{tally(findings)} after the dry run had passed. Some CRDs may be applied.", findings
        )
    after, problems = rollout.wait(kubectl, crds)
    outcomes = {crd.name: _outcome(before.get(crd.name), after.get(crd.name)) for crd in crds}
    summary = ", ".join(
        f"{number} {outcome}" for outcome, number in Counter(outcomes.values()).items()
    )
    state = f"{len(problems)} not usable" if problems else "all Established"
    verdict = f"Applied {count(len(crds), 'CRD')}: {summary}; {state}."
    return Report(verdict, findings + problems, data={"crds": outcomes})


def _outcome(before: JsonObject | None, after: JsonObject | None) -> str:
    if before is None:
        return "created"
    old, new = map_at(before, "metadata"), map_at(after, "metadata")
    fields = ("generation", "labels", "annotations")
    return "updated" if any(old.get(field) != new.get(field) for field in fields) else "unchanged"
