"""The real programs that judge what no CRD in git does. Only they do I/O during a comparison."""

from __future__ import annotations

from typing import NamedTuple

from vendor_crds.apiserver.question import Ask
from vendor_crds.judging.flux_kinds import FindFluxCrd


class Judges(NamedTuple):
    ask: Ask
    find_flux_crd: FindFluxCrd
