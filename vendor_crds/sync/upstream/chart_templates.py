"""The CRDs in a chart's templates, which have to render the same every time to be vendored."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable, Mapping

from vendor_crds import semver
from vendor_crds.fetch.network import Network
from vendor_crds.findings import Failure, some
from vendor_crds.helm import capabilities, output
from vendor_crds.helm.template import Helm
from vendor_crds.helm.traits import Traits
from vendor_crds.kube.crd import Crd
from vendor_crds.kube.objects import CRD_MARK, readable_objects
from vendor_crds.kube.values import Json
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.installer import Installer
from vendor_crds.programs.sandbox import Sandbox, TimedOut
from vendor_crds.sources.request import Request

_READS_CLOCK = re.compile(rb"\{\{[^}]{0,200}[ (]now\b")
# What `helm template` itself assumes.
_RELEASE, _NAMESPACE = "release-name", "default"

CrdsByTemplate = dict[str, bytes]


def render_crds(
    files: Mapping[str, bytes], plain_crds: Iterable[bytes], request: Request, network: Network
) -> CrdsByTemplate:
    """The chart's CRDs, as Helm renders them.

    `plain_crds` are the files in crds/, which a cluster serves before any template renders.
    """
    # Closing the network also stops a Helm that an interrupted run has left running.
    sandbox = network.cleanup.enter_context(Sandbox(network.timeout))
    helm = Helm(Programs(sandbox, None, Installer(network)), None)
    # .helmignore was applied when the chart was packed; a folder would apply it again.
    packed = {name: content for name, content in files.items() if name != ".helmignore"}
    chart = helm.chart(request.address.text, lambda: packed)
    flags = _capabilities(chart.traits, plain_crds, request)
    flags += (f"--set={assignment}" for assignment in request.options("set"))

    def render(release: str, namespace: str, time_zone: str = "UTC") -> CrdsByTemplate:
        name, options = (
            request.release or release,
            [f"--namespace={request.namespace or namespace}"],
        )
        try:
            printed = helm.run(chart, name, request.values, options + flags, time_zone=time_zone)
        except TimedOut:
            cause = f"helm did not finish within {network.timeout:g} s"
            raise Failure("render-failed", cause, "Raise --timeout.") from None
        except Failure as failure:
            if failure.finding.rule != "build-failed":
                raise
            remedy = "Give the values that the chart needs with set= or values=."
            raise Failure("render-failed", failure.finding.cause, remedy) from None
        return output.crds_by_template(printed)

    first = render(_RELEASE, _NAMESPACE)
    # To expose a template that reads the clock, render again a second later, in a time zone
    # where it is another day.
    if any(_READS_CLOCK.search(text) for text in chart.files().values()):
        time.sleep(1)
    zone = "Etc/GMT+12" if time.gmtime().tm_hour < 11 else "Etc/GMT-14"
    if unstable := _differing(first, render(_RELEASE, _NAMESPACE, zone)):
        cause = f"these CRD templates render differently each time: {some(unstable)}"
        remedy = "They hold a new certificate or the time; fix that value with set= or values=."
        raise Failure("render-failed", cause, remedy)
    _refuse_guesses(first, render, request)
    return first


def _capabilities(traits: Traits, plain_crds: Iterable[bytes], request: Request) -> list[str]:
    version = request.options.last("kube-version").removeprefix("v") or capabilities.KUBE_VERSION
    if traits.kube_versions and not semver.newest(
        traits.kube_versions, [capabilities.whole_version(version)]
    ):
        raise Failure(
            "render-failed",
            f"the chart needs Kubernetes {traits.kube_versions}, and is rendered for {version}",
            "Give your cluster's version with kube-version=, or pin a chart that supports it.",
        )
    given = b"".join([*request.values, *map(str.encode, request.options("set"))])
    if not traits.asks_for_api_versions and b"APIVersions" not in given:
        return capabilities.flags(version, None)
    objects = (item for text in plain_crds for item in readable_objects(text, None, CRD_MARK))
    crds = (Crd(item) for item in objects if item.is_crd)
    return capabilities.flags(
        version, [name for crd in crds for name in capabilities.api_versions(crd)]
    )


def _refuse_guesses(
    first: CrdsByTemplate, render: Callable[[str, str], CrdsByTemplate], request: Request
) -> None:
    """Fail if a CRD depends on a release name or a namespace that nobody gave."""
    used_in: dict[str, list[str]] = {}
    if not request.release:
        renamed = render("another", _NAMESPACE)
        # Many charts put the release's name in a label, where a stand-in does no harm.
        used_in["release"] = [
            name
            for name in _differing(first, renamed)
            if request.follows_release or _specs(first, name) != _specs(renamed, name)
        ]
    if not request.namespace:
        used_in["namespace"] = _differing(first, render(_RELEASE, "another"))
    if unknown := [option for option, templates in used_in.items() if templates]:
        templates = sorted({name for names in used_in.values() for name in names})
        what = " and ".join(unknown).replace("release", "name")
        options = " ".join(f"{option}=NAME" for option in unknown)
        cause = f"the release's {what} cannot be told, but would go into {some(templates)}"
        raise Failure("render-failed", cause, f"Give what the operator has, with {options}.")


def _specs(rendered: CrdsByTemplate, template: str) -> list[Json]:
    return [item.body.get("spec") for item in readable_objects(rendered.get(template, b""), None)]


def _differing(left: CrdsByTemplate, right: CrdsByTemplate) -> list[str]:
    return sorted(name for name in {*left, *right} if left.get(name) != right.get(name))
