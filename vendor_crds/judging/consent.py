"""What the user has accepted: in a flag, a commit's trailer, a comment or the settings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure, Finding, shown
from vendor_crds.model.revision import Revision
from vendor_crds.options import Options, list_option
from vendor_crds.rules import Rule
from vendor_crds.settings import SETTINGS_NAME

# A pin's real change is still to come, so there is nothing yet to accept.
NEVER_ACCEPTED: tuple[Rule, ...] = ("not-synced",)
_REMOVALS: tuple[Rule, ...] = ("crd-removed", "crd-moved")


class Grant(NamedTuple):
    options: Options
    # Such as "by `--accept`". It follows the word "Accepted".
    where: str

    @classmethod
    def of(cls, values: Sequence[str], where: str) -> Grant:
        """Each value is a `RULE:GLOB`."""
        for value in values:
            rule, _, glob = value.partition(":")
            if not rule or not glob:
                remedy = "Write RULE:GLOB, such as `not-built:media/private-chart`."
                raise Failure("usage", f"`{value}` names no rule and glob to accept", remedy)
        return cls(Options((list_option("accept", tuple(values)),)), where)


class Consent:
    """`grants` hold for this run alone. With a `base`, a deleted kustomization still speaks."""

    def __init__(
        self,
        revision: Revision,
        grants: Sequence[Grant] = (),
        *,
        base: Revision | None = None,
        allow_removal: bool = False,
    ) -> None:
        self.revision, self.base = revision, base or revision
        self._grants = grants
        self._allow_removal = allow_removal

    def apply(self, finding: Finding) -> Finding:
        """An accepted finding becomes a notice, and an allowed removal a warning."""
        if finding.fatal or finding.rule in NEVER_ACCEPTED:
            return finding
        cluster = finding.clusters[0] if finding.clusters else ""
        alternatives = [(finding.crd,) if finding.crd else (), finding.names]
        for names in list(filter(None, alternatives)) or [("",)]:
            places = [
                self.accepted_where(finding.rule, name, finding.via, cluster) for name in names
            ]
            if all(places):
                remedy = f"Accepted {places[0]}."
                return finding._replace(level="notice", remedy=remedy, is_undecided=False)
        crds = (finding.crd or "",) if finding.rule in _REMOVALS else finding.leaves_with
        is_removal = finding.level == "error" and bool(crds)
        if is_removal and all(self._allows_removal(crd, finding.via, cluster) for crd in crds):
            return finding._replace(level="warning", remedy="The removal is allowed.")
        return finding

    def accepted_where(self, rule: Rule, name: str, via: Sequence[Path], cluster: str) -> str:
        """Empty if nothing accepts it. `via` are the kustomizations that have a say."""
        comments = self.revision.declarations.options
        grants = (
            *(Grant(comments[file], "in the kustomization") for file in via if file in comments),
            Grant(self.revision.settings.options_for(cluster), f"in {SETTINGS_NAME}"),
            *self._grants,
        )
        return next((where for options, where in grants if options.accepts(rule, name)), "")

    def _allows_removal(self, crd: str, via: Sequence[Path], cluster: str) -> bool:
        """A kustomization speaks only for the CRDs that it built, also when it leaves with them."""
        head = self.revision
        comments = (
            (head if head.has_file(file) else self.base).declarations.options.get(file, Options())
            for file in via
        )
        given = (head.settings.options_for(cluster), *comments)
        return self._allow_removal or any(options.allows_removal(crd) for options in given)

    def brought_by_the_change(self) -> Iterator[str]:
        """Each `accept`, `allow-removal` and stand-in that the base does not have."""
        earlier = set(_written_in(self.base))
        for name, value, file, table in _written_in(self.revision):
            if (name, value, file, table) not in earlier:
                yield f"`{name}={value}` in {table}{shown(file)}"
        for name, cluster in self.base.settings.clusters.items():
            for variable in sorted(cluster.new_stand_ins):
                yield f"a stand-in for `{variable}` in [clusters.{name}] of {SETTINGS_NAME}"


def _written_in(revision: Revision) -> Iterator[tuple[str, str, Path, str]]:
    settings = revision.settings
    places = [(settings.options, settings.file, "")]
    places += (
        (cluster.options, settings.file, f"[clusters.{name}] of ")
        for name, cluster in settings.clusters.items()
    )
    places += ((options, file, "") for file, options in revision.declarations.options.items())
    for options, file, table in places:
        for name in ("accept", "allow-removal"):
            yield from ((name, value, file, table) for value in options(name))
