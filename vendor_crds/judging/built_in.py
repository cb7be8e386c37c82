"""What the API server's answer means for a built-in object, given how its owner applies it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds.apiserver.question import Answer, Fault
from vendor_crds.apiserver.refusals import short_value
from vendor_crds.findings import Failure, Finding, Impact
from vendor_crds.helm.capabilities import KUBE_VERSION, stable_since
from vendor_crds.judging.applier import Applier, what_a_refusal_does
from vendor_crds.judging.certainty import CHECK_OR_STAND_IN, at_object
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.values import dotted, value_at
from vendor_crds.model import secrets
from vendor_crds.model.resources import Resource
from vendor_crds.rules import Rule

# No release that Flux supports has a beta version of a kind that was stable by this one.
_LONG_STABLE = 26
_LONG_GONE = ("PodSecurityPolicy", "PodPreset")
_NAME_THE_VERSION = "Give the cluster's `kube-version` in vendor-crds.toml."


def goes_to_the_server(resource: Resource) -> bool:
    """CRDs and custom resources have our own validator."""
    # A loose file with no name is the configuration of some tool, and no object.
    is_object = resource.owner.kind != "Loose" or bool(resource.name)
    return is_built_in(resource.group) and not resource.is_crd and is_object


def not_asked(resource: Resource, failure: Failure) -> Finding:
    cause = f"it was not checked: {failure.finding.cause}"
    return at_object(resource, Finding("warning", "not-checked", cause, failure.finding.remedy))


class Creation(NamedTuple):
    """Judges an object by itself. An error is certain, and a warning is a doubt."""

    resource: Resource
    applier: Applier
    # Empty if git does not name it.
    kube_version: str

    def findings(self, answer: Answer) -> Iterator[Finding]:
        resource = self.resource
        if answer.is_namespaced and not resource.namespace and self.applier.converts:
            fault = Fault("invalid", ("metadata", "namespace"), "is not set")
            yield self.error(fault, "field-required", "Set it, or the owner's `targetNamespace`.")
        for fault in answer.faults:
            if fault.kind == "unserved":
                yield self._unserved()
            elif fault.kind in ("stray", "misspelt"):
                yield self._stray(fault)
            elif fault.kind == "misfit":
                yield self.doubt(fault, "the text around it may be wrong", CHECK_OR_STAND_IN)
            elif fault.kind == "repeated":
                yield from self._refused_server_side(fault, "list-key", "Set it only once.")
            elif fault.kind == "mistyped":
                yield self.error(fault, "type-mismatch", "Correct it; quotes may be missing.")
            elif fault.kind == "invalid":
                yield self.error(fault, "value-invalid", self._correct_it)

    @property
    def _correct_it(self) -> str:
        if self.resource.placement:
            return "Correct the release's values, or take another version of the chart."
        return "Correct the manifest."

    def _unserved(self) -> Finding:
        resource, version = self.resource, self.kube_version or KUBE_VERSION
        since = stable_since(resource.kind)
        cause = f"Kubernetes {version} has no {resource.kind} in {resource.body['apiVersion']}"
        fault = Fault("unserved", ("apiVersion",), cause)
        is_gone = resource.kind in _LONG_GONE or (since is not None and since <= _LONG_STABLE)
        if not is_gone and not self.kube_version:
            return self.doubt(fault, "another release may", _NAME_THE_VERSION)
        is_stable = since is not None and since <= int(version.split(".")[1])
        if not is_gone and not is_stable and re.search("alpha|beta", resource.version):
            remedy = "Check it with `kubectl api-resources`."
            return self.doubt(fault, "the cluster may have switched it on", remedy)
        return self.error(fault, "version-unserved", self._correct_it)

    def _stray(self, fault: Fault) -> Finding:
        hint = fault.message or self._correct_it
        lacking = fault._replace(message=f"a {self.resource.kind} has no such field")
        if fault.kind == "stray" and not self.kube_version:
            why = f"that is so in Kubernetes {KUBE_VERSION}, and another release may know it"
            return self.doubt(lacking, why, f"{hint} Or else: {_NAME_THE_VERSION}")
        if self.applier.converts or "server-side" not in self.applier[:2]:
            why = f"{self.resource.owner.label} drops it without a word"
            return self.doubt(lacking, why, hint)._replace(rule="field-dropped")
        return next(self._refused_server_side(lacking, "field-unknown", hint))

    def _refused_server_side(self, fault: Fault, rule: Rule, remedy: str) -> Iterator[Finding]:
        mode, rebuilt_mode, _ = self.applier
        if mode == "server-side":
            yield self.error(fault, rule, remedy)
        elif rebuilt_mode == "server-side":
            when = "now if it applies server-side, and " * (mode == "unknown")
            yield self.error(fault, rule, remedy, f" {when}on a rebuilt cluster", "latent")
        elif mode == "unknown":
            yield self.doubt(fault, "server-side apply refuses that, and client-side not", remedy)

    def error(
        self, fault: Fault, rule: Rule, remedy: str, when: str = "", impact: Impact = "breaks"
    ) -> Finding:
        if not fault.is_certain or self._may_be_our_build(fault):
            return self.doubt(
                fault, "an unknown value or a feature gate decides", CHECK_OR_STAND_IN
            )
        cause = f"{self._told(fault)}, so {what_a_refusal_does(self.resource)}{when}"
        finding = Finding("error", rule, cause, remedy, impact=impact)
        return at_object(self.resource, finding, *fault.path)

    def _may_be_our_build(self, fault: Fault) -> bool:
        """Whether the object may be other than Flux builds it, where the fault is."""
        release = self.resource.owner.release
        if release and release.has_unknown_values:
            # A template may turn a marker into the number 0, or cut it up.
            return release.lacks_values or fault.value == "0" or "unknown" in fault.value.lower()
        return self.resource.is_unbuilt

    def doubt(self, fault: Fault, why: str, remedy: str) -> Finding:
        finding = Finding("warning", "not-checked", f"{self._told(fault)}; {why}", remedy)
        return at_object(self.resource, finding, *fault.path)

    def _may_quote_a_secret(self, fault: Fault) -> bool:
        """The server's reason can hold a piece of the value, which no mask would find."""
        resource, path = self.resource, fault.path
        if fault.kind != "repeated" and not (fault.kind == "invalid" and fault.value):
            return False
        if secrets.is_secret(resource):
            return path[:1] == ("data",)
        # The server may name a field that the manifest does not have.
        while path and value_at(resource.body, path) is None:
            path = path[:-1]
        return secrets.holds(value_at(resource.body, path), resource.secrets)

    def _told(self, fault: Fault) -> str:
        resource, value = self.resource, short_value(fault)
        if self._may_quote_a_secret(fault):
            value, fault = "", fault._replace(message="a value that comes from a Secret is refused")
        elif resource.secrets or secrets.is_secret(resource):
            value = ""
        return ": ".join(filter(None, (dotted(fault.path), value, fault.message.rstrip("."))))
