"""`init`: the files for Renovate's Flux manager, and what it will do with them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from vendor_crds.files.trees import Tree
from vendor_crds.findings import count, some
from vendor_crds.kube.values import JsonObject
from vendor_crds.renovate import our_config
from vendor_crds.renovate.renovate_config import Config

_KIND = re.compile(
    rb"(?m)^kind: *[\"']?(HelmRelease|HelmRepository|HelmChart|OCIRepository|GitRepository)\b"
)
_BUMPS = {
    "HelmRelease": "chart versions, and the images in their values",
    "HelmChart": "chart versions",
    "OCIRepository": "tags and digests",
    "GitRepository": "pinned tags and commits",
}
# Flux's image automation rewrites a line that ends in such a comment.
_AUTOMATED = re.compile(rb"""(?m)^[ \t-]*([\w.-]+):.*#\s*\{\s*"\$imagepolicy"\s*:""")


class FluxManager:
    def __init__(self, tree: Tree, root: Path, config: Config) -> None:
        self._config = config
        files = tree.search(root, (".yaml", ".yml"))
        named = {file.relative_to(root).as_posix(): file for file in files}
        self._texts = {name: tree.read(file) or b"" for name, file in named.items()}
        # Those that name a chart, outside hidden folders.
        self.files = [
            name
            for name, text in self._texts.items()
            if "/." not in f"/{name}" and set(_KIND.findall(text)) - {b"GitRepository"}
        ]
        self.new_patterns = self._missing_patterns()

    def _missing_patterns(self) -> list[str]:
        if not self._config.flux_patterns():
            return [our_config.ALL_YAML]
        patterns = set()
        for name in self.files:
            if not self._config.flux_reads(name) and not self._config.ignoring(name):
                folder, slash, _ = name.partition("/")
                patterns.add(
                    f"/^{our_config.escaped(folder)}" + (r"/.+\.ya?ml$/" if slash else "$/")
                )
        return sorted(patterns)

    @cached_property
    def _newly_read(self) -> dict[str, bytes]:
        config = self._config
        widened = config._replace(layers=[{"flux": {"managerFilePatterns": self.new_patterns}}])
        return {
            name: text
            for name, text in self._texts.items()
            if widened.flux_reads(name) and not config.flux_reads(name)
            if config.includes(name) and not config.ignoring(name)
        }

    def _automated(self) -> dict[str, list[bytes]]:
        """The files that image automation edits, each with the keys."""
        keys = {name: _AUTOMATED.findall(text) for name, text in self._newly_read.items()}
        return {name: own for name, own in sorted(keys.items()) if own}

    def rules(self) -> Iterator[JsonObject]:
        """Renovate cannot leave out one line, so it leaves out the images of the whole file."""
        automated = self._automated()
        charts = [name for name, keys in automated.items() if b"version" in keys]
        images = [name for name in automated if name not in charts]
        for names, only in ((images, {"matchDatasources": ["docker"]}), (charts, {})):
            if names:
                yield {
                    "description": "Flux's image automation updates these files",
                    "matchManagers": ["flux"],
                    "matchFileNames": names,
                    **only,
                    "enabled": False,
                }

    def news(self) -> Iterator[str]:
        texts = self._newly_read.values()
        kinds = Counter(kind.decode() for text in texts for kind in _KIND.findall(text))
        bumps = [f"{count(kinds[one], one)} ({what})" for one, what in _BUMPS.items() if kinds[one]]
        if self.new_patterns:
            listed = "; ".join([*bumps, "the `images` of Flux Kustomizations"])
            yield f"Expect pull requests, since Renovate's Flux manager will now bump: {listed}."
        if automated := self._automated():
            yield (
                f"A new rule keeps Renovate from bumping images in {some(automated, 3)}, which "
                "Flux's image automation updates. Add such files to it as you write them."
            )
