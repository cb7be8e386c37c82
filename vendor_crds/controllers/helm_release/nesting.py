"""Whether a release may yield owners of its own, told without rendering it."""

from __future__ import annotations

from typing import Literal

from vendor_crds.controllers.helm_release.chart_sources import fetch_chart, find_source
from vendor_crds.controllers.scope import Scope
from vendor_crds.findings import Failure
from vendor_crds.helm.traits import OWNER
from vendor_crds.kube.values import digest, list_at, text_at
from vendor_crds.model import secrets

# Whether the values or the chart name an owner's API. `unseen` is for a chart that is out of reach.
Nesting = Literal["named", "none", "unseen"]


def nesting_of(scope: Scope) -> Nesting:
    definition, spec = scope.definition, scope.owner.spec
    texts = [repr(spec)]
    for entry in list_at(spec, "valuesFrom"):
        if holder := scope.find(definition, text_at(entry, "kind"), text_at(entry, "name")):
            texts += secrets.readable_values(holder)
    if OWNER.search(" ".join(texts).encode(errors="replace")):
        return "named"
    source = find_source(definition, scope)
    about = digest(source.spec, source.source and source.source.body.get("spec"))

    def look() -> bool:
        return fetch_chart(source, scope).chart.traits.mentions_owners

    try:
        ledger = scope.tools.ledger_of(scope.checkout)
        is_named = ledger.fact(f"owners in {about}", look, lasts=lambda: scope.downloads.are_pinned)
    except Failure:
        return "unseen"
    return "named" if is_named else "none"
