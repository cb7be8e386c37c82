"""What in a cluster's build holds or generates the object that a workload names."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase

from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.values import list_at, texts_at, texts_in
from vendor_crds.model import unknowns
from vendor_crds.model.cluster import Cluster
from vendor_crds.model.resources import OWNER_KINDS, Resource
from vendor_crds.upgrade.references.generators import GENERATORS, made_by
from vendor_crds.upgrade.references.namespaces import namespaces_of
from vendor_crds.upgrade.references.workloads import Target, namespace_of, pod_spec

_CREATES = re.compile(r"(?i)\b(?:create|generate)\b")
_WORD = re.compile(r"[\w.-]+")
# The kinds of these groups only use Secrets, although they are often named like one.
_CONSUMERS = (".toolkit.fluxcd.io", "monitoring.coreos.com", "gateway.networking.k8s.io")


class Providers:
    def __init__(self, cluster: Cluster) -> None:
        self._resources = cluster.resources
        # By destination and kind: each name, with what makes an object of that name.
        self._made: defaultdict[tuple[str, str], list[tuple[str, Resource]]] = defaultdict(list)
        for resource in cluster.resources:
            for kind, name in made_by(resource):
                if name:
                    entry = unknowns.readable(name), resource
                    self._made[resource.owner.destination, kind].append(entry)

    def certain(self, target: Target) -> list[Resource]:
        return [
            resource
            for name, resource in self._made[target[:2]]
            if _matches(target.name, name)
            if not target.namespace
            or any(_matches(target.namespace, one) for one in namespaces_of(resource))
        ]

    def scripts(self, target: Target) -> list[Resource]:
        """The workloads whose command creates something, and names the target. Most are hooks."""
        return [
            resource
            for resource in self._near(target)
            if any(_creates(command, target) for command in commands_of(resource))
        ]

    def possible(self, target: Target) -> Iterator[Resource]:
        """Those that provide it if a variable has the right value, or if their operator does so."""
        for name, resource in self._made[target[:2]]:
            namespaces = namespaces_of(resource)
            if _may_equal(target.name, name) and any(
                _may_equal(target.namespace, one) for one in namespaces
            ):
                yield resource
        for resource in filter(_is_of_unknown_operator, self._near(target)):
            is_namesake = f"{target.name}-".startswith(f"{resource.name}-")
            if is_namesake or target.name in texts_in(resource.body.get("spec")):
                yield resource

    def _near(self, target: Target) -> Iterator[Resource]:
        for resource in self._resources:
            is_there = namespace_of(resource) in ("", target.namespace) or not target.namespace
            if is_there and resource.owner.destination == target.destination:
                yield resource


def commands_of(workload: Resource) -> Iterator[str]:
    """Those that run to an end before the pods that need their result."""
    fields = ("initContainers", *["containers"] * (workload.kind in ("Job", "CronJob", "Pod")))
    for field in fields:
        for container in list_at(pod_spec(workload), field):
            yield " ".join([*texts_at(container, "command"), *texts_at(container, "args")])


def _creates(command: str, target: Target) -> bool:
    says_what = target.kind.lower() in command.lower() and target.name in _WORD.findall(command)
    return says_what and _CREATES.search(command) is not None


def _is_of_unknown_operator(resource: Resource) -> bool:
    is_known = resource.key[:2] in GENERATORS or resource.key[:2] in OWNER_KINDS
    return not (is_known or is_built_in(resource.group) or resource.group.endswith(_CONSUMERS))


def _matches(text: str, pattern: str) -> bool:
    if "#" in pattern:
        start, _, end = pattern.partition("#")
        is_around = text.startswith(start) and text.endswith(end)
        return is_around and text.removeprefix(start).removesuffix(end).isdigit()
    return text == pattern or ("*" in pattern and fnmatchcase(text, pattern))


def _may_equal(one: str, other: str) -> bool:
    return _matches(one, _as_pattern(other)) or _matches(other, _as_pattern(one))


def _as_pattern(text: str) -> str:
    for variable in unknowns.variables_in(text):
        text = text.replace(variable, "*")
    return text
