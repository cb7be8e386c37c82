"""`upgrade.preserveValues`: an upgrade takes the running release's values and defaults along."""

from __future__ import annotations

import re
from dataclasses import replace

from vendor_crds.controllers.helm_release.rendering import Renderer
from vendor_crds.helm import capabilities
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import merged
from vendor_crds.model.deletion import is_spared
from vendor_crds.model.release import reinstall_reason
from vendor_crds.model.resources import Resource

_CONDITION = re.compile(rb"\{\{-?\s*+(?:if|with|range)\b")


def with_preserved_values(renderer: Renderer) -> Renderer:
    """The old chart's defaults take the place of the new one's, so a new default is unset."""
    owner, running = renderer.owner, renderer.scope.running
    if owner.preserves_values:
        renderer.scope.is_repeatable = False  # It depends on the base.
    if not (running and owner.preserves_values and owner.id in running.renderings):
        return renderer
    before, after = running.owner_by_id[owner.id].release, owner.release
    if not (before and after) or before.inputs == after.inputs or reinstall_reason(before, after):
        return renderer
    old = running.renderings[owner.id]()
    helm, values = renderer.scope.tools.helm, renderer.values
    old_chart = helm.chart(f"{before.chart_digest} as {before.chart_revision}", old.chart_files)
    defaults = helm.all_values(
        old_chart, old.values, capabilities.flags(renderer.kube_version, None)
    )
    chart = renderer.chart.edited(
        defaults, lambda files: {**files, "values.yaml": yamlio.dump(defaults)}
    )
    values = replace(
        values, merged=merged(old.values, values.merged), secrets=values.secrets | old.secrets
    )
    return replace(renderer, chart=chart, values=values)


def at_the_mercy_of_old_values(renderer: Renderer, resources: list[Resource]) -> list[Resource]:
    """What holds data, and what a value from before the base might switch off."""

    def is_conditional(resource: Resource) -> bool:
        text = renderer.chart.files().get(resource.origin.inside.rpartition(" of ")[0], b"")
        return b"kind:" not in text or _CONDITION.search(text) is not None

    exposed = (one for one in resources if one.holds_data and not is_spared(one))
    return list(filter(is_conditional, exposed)) if renderer.owner.preserves_values else []
