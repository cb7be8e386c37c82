"""The files and repositories that upstream's kustomization refers to, and their digests."""

from __future__ import annotations

import tempfile
from pathlib import Path

from vendor_crds.artifacts.artifact import Artifact, File
from vendor_crds.downloads.downloader import Downloads
from vendor_crds.fetch.address import Address
from vendor_crds.fetch.git_remote import RemoteTree
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.files.digest import sha256
from vendor_crds.findings import Finding
from vendor_crds.sources.lock import FLOATING_PART, PINNED_PART


class Parts(Downloads):
    """The two downloads that a kustomization can ask for, without a cluster's cache.

    A cached copy would hide that upstream has changed a release.
    """

    def __init__(self, network: Network, *, allow_http: bool) -> None:
        self._network = network
        self._allow_http = allow_http
        self.resolved: dict[str, str] = {}

    def file(self, address: Address) -> bytes:
        from vendor_crds.fetch import file

        content = file.download(address, self._network, allow_http=self._allow_http)
        self._record(address.location, f"sha256:{sha256(content)}", floating=address.floating)
        return content

    def git_revision(self, url: str, revision: str, *, floating: bool) -> Artifact:
        network, address = self._network, f"{url}?ref={revision}"

        def clone() -> tuple[Artifact, str]:
            scratch = tempfile.TemporaryDirectory(prefix="vendor-crds-")
            root = Path(network.cleanup.enter_context(scratch))
            tree = RemoteTree(root, url, revision, network, allow_http=self._allow_http)
            network.cleanup.enter_context(tree)
            files = {name: File(tree, root / name, address) for name in tree.files()}
            return Artifact(files), tree.commit

        artifact, commit = network.once(("part", address, self._allow_http), clone)
        self._record(address, f"commit {commit}", floating=floating)
        return artifact

    def _record(self, address: str, identity: str, *, floating: bool) -> None:
        self.resolved[(FLOATING_PART if floating else PINNED_PART) + address] = identity

    def warnings(self) -> list[Finding]:
        return [
            Finding(
                "warning",
                "floating-ref",
                f"upstream refers to {redacted(key.removeprefix(FLOATING_PART))}, "
                "which pins no release",
                "It stays as locked; move it with `vendor-crds sync --refresh`.",
            )
            for key in sorted(self.resolved)
            if key.startswith(FLOATING_PART)
        ]
