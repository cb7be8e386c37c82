"""The CRDs of a release of Flux, for a cluster that does not have them in git."""

from __future__ import annotations

from vendor_crds.artifacts.parsing import Parser
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.address import parse_address
from vendor_crds.files.once import Once
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.kube.objects import Origin
from vendor_crds.model.resources import GroupKind, Owner, Resource
from vendor_crds.programs.answers import Programs, Refusal
from vendor_crds.programs.program import FLUX

_RELEASE = "https://github.com/fluxcd/flux2/releases/download/v{}.0/install.yaml"
_IMAGE_CONTROLLERS = "image-reflector-controller,image-automation-controller"
_OWNER = Owner("Outside", "")


class FluxCrds:
    def __init__(self, programs: Programs, downloads: Downloads, parser: Parser) -> None:
        self._programs, self._downloads, self._parser = programs, downloads, parser
        self._once = Once()

    def find(self, version: str, kind: GroupKind) -> Resource | None:
        """`version` is a minor release, or empty for that of whichever `flux` is at hand.

        None if the release lacks the kind. Raises a `Failure` if the release cannot be had.
        """
        return self._once((version, kind), lambda: self._find(version, kind))

    def _find(self, version: str, kind: GroupKind) -> Resource | None:
        for document in self._once(version, lambda: list(yamlio.split(self._manifests(version)))):
            if f"\n    kind: {kind[1]}\n".encode() in document.text:
                one = Resource(self._parser.value(document), Origin(), _OWNER)
                if one.is_crd and (one.crd.group, one.crd.kind) == kind:
                    return one
        return None

    def _manifests(self, version: str) -> bytes:
        try:
            return self._exported(version)
        except Failure as failure:
            if not version:
                raise
            # conda-forge lacks some releases. No patch release changes the API.
            try:
                return self._downloads.file(parse_address(_RELEASE.format(version)))
            except Failure:
                raise failure from None

    def _exported(self, version: str) -> bytes:
        def export(extra: str) -> bytes | Refusal:
            arguments = ["install", "--export", f"--components-extra={extra}"]
            return self._programs.run(FLUX.at(version), arguments, "", dict)

        answer = export(f"{_IMAGE_CONTROLLERS},source-watcher")
        if isinstance(answer, Refusal):
            answer = export(_IMAGE_CONTROLLERS)  # Releases before 2.7 have no source-watcher.
        if isinstance(answer, Refusal):
            cause = f"`flux install --export` failed: {answer.errors.strip()}"
            raise Failure("render-failed", cause, "Put another version of flux on the PATH.")
        return answer
