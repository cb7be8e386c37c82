"""The two things that `apply` asks of kubectl: read CRDs, and apply them. Never delete."""

from __future__ import annotations

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from vendor_crds import subprocesses
from vendor_crds.delivery.payload import as_json
from vendor_crds.fetch.network import redacted
from vendor_crds.findings import Failure
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import unwrap
from vendor_crds.kube.values import JsonObject, text_at
from vendor_crds.parallel import affordable

FIELD_MANAGER = "vendor-crds"
_BATCH = 10
_AT_ONCE = 3
_RESOURCE = "customresourcedefinitions.v1.apiextensions.k8s.io"


class Kubectl(NamedTuple):
    context: str | None
    timeout: float
    force_conflicts: bool

    def _run(self, *args: str, stdin: bytes = b"") -> subprocesses.Result:
        # Not --request-timeout: with that flag, kubectl ignores a pod's own service account.
        context = [f"--context={self.context}"] if self.context else []
        try:
            return subprocesses.run(["kubectl", *context, *args], stdin=stdin, timeout=self.timeout)
        except TimeoutError as error:
            remedy = "Check that the API server can be reached, or raise --timeout."
            raise Failure("cluster-failed", str(error), remedy) from None

    def live(self, crds: Sequence[Crd]) -> dict[str, JsonObject]:
        """The cluster's copies, asked for by name so that a role limited to those is enough."""
        names = [crd.name for crd in crds]
        result = self._run("get", _RESOURCE, "--ignore-not-found", "--output=json", *names)
        if result.status:
            raise unreachable(result.errors)
        found = unwrap(json.loads(result.output or b"null"))
        return {text_at(body, "metadata", "name"): body for body, _ in found}

    def apply(self, crds: Sequence[Crd], *, dry_run: bool) -> tuple[list[Crd], str]:
        """The CRDs that were not applied, and what kubectl said."""
        # In batches, so that the deadline need not grow with the number of CRDs.
        batches = [crds[start : start + _BATCH] for start in range(0, len(crds), _BATCH)]
        with ThreadPoolExecutor(affordable(_AT_ONCE)) as pool:
            results = list(pool.map(lambda batch: self._apply_batch(batch, dry_run), batches))
        errors = "\n".join(said for refused, said in results if refused)
        return [crd for refused, _ in results for crd in refused], errors

    def _apply_batch(self, crds: Sequence[Crd], dry_run: bool) -> tuple[list[Crd], str]:
        flags = ["--server-side", f"--field-manager={FIELD_MANAGER}", "--validate=false"]
        if self.force_conflicts:
            flags.append("--force-conflicts")
        if dry_run:
            flags.append("--dry-run=server")
        result = self._run("apply", *flags, "--output=name", "--filename=-", stdin=as_json(crds))
        applied = {line.rpartition("/")[2] for line in result.output.decode().split()}
        return [crd for crd in crds if crd.name not in applied], result.errors


def unreachable(errors: str) -> Failure:
    last = errors.splitlines()[-1] if errors else "it gave no reason"
    remedy = "Check the kubeconfig and its context, and that the API server can be reached."
    if "forbidden" in errors.lower():
        remedy = "Grant get, create and patch on these customresourcedefinitions."
    return Failure("cluster-failed", f"kubectl failed: {redacted(last)}", remedy)
