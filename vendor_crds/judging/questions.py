"""Which built-in objects the API server has to be asked about, and what."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from vendor_crds.apiserver.question import Question
from vendor_crds.helm.capabilities import KUBE_VERSION
from vendor_crds.judging.applier import applier_of, is_sent, manifest_of
from vendor_crds.judging.built_in import goes_to_the_server
from vendor_crds.kube.values import Json
from vendor_crds.model.cluster import counterpart
from vendor_crds.model.resources import Resource
from vendor_crds.model.revision import Revision

# Their pod templates may change, and all that the server asks of an image is to have a name.
_ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet", "CronJob")
_TEMPLATE = re.compile(r"(\.spec\.jobTemplate)?\.spec\.template\.spec\.(initC|c)ontainers\.image")


def question_about(
    resource: Resource, earlier: Resource | None, old_version: str = "", version: str = ""
) -> Question | None:
    """None if the change cannot make the server refuse it. The versions are Kubernetes'."""
    if not is_sent(resource):
        return None
    is_tried_alike = earlier and old_version == version and _is_sent_alike(earlier, resource)
    if earlier and is_tried_alike and _only_images_differ(earlier, resource):
        return None
    old = manifest_of(earlier) if earlier else None
    return Question(version or KUBE_VERSION, manifest_of(resource), old)


def _is_sent_alike(earlier: Resource, resource: Resource) -> bool:
    return is_sent(earlier) and applier_of(earlier) == applier_of(resource)


def _only_images_differ(old: Resource, new: Resource) -> bool:
    if old.body == new.body:
        return True
    return new.kind in _ROLLED_OUT and _same_but_for_images(old.body, new.body, "")


def _same_but_for_images(old: Json, new: Json, field: str) -> bool:
    if _TEMPLATE.fullmatch(field):
        return old == new or (isinstance(new, str) and new.split() == [new])
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() == new.keys():
        return all(_same_but_for_images(old[key], new[key], f"{field}.{key}") for key in old)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_same_but_for_images(*pair, field) for pair in zip(old, new, strict=True))
    return bool(old == new)


def foreseen(
    resources: Iterable[Resource], root: str, version: str, base: Revision
) -> Iterator[Question]:
    """What judging will ask about these objects of the cluster whose root is in that folder."""
    before = next((one for one in base.clusters if one.path == root), None)
    if before is None:
        return  # Only the comparison finds out which cluster it was.
    old_version = base.settings.cluster(before.name).kube_version
    for resource in filter(goes_to_the_server, resources):
        earlier = counterpart(resource, before.by_id.get(resource.id, ()))
        if question := question_about(resource, earlier, old_version, version):
            yield question
