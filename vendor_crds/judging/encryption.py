"""Built-in objects that SOPS has encrypted, and that their Flux Kustomization does not decrypt."""

from __future__ import annotations

from vendor_crds.findings import Finding
from vendor_crds.judging.applier import is_sent
from vendor_crds.judging.certainty import at_object
from vendor_crds.kube.built_in import is_built_in
from vendor_crds.kube.values import map_at
from vendor_crds.model import secrets
from vendor_crds.model.deletion import flux_setting
from vendor_crds.model.resources import Resource


def not_decrypted(resource: Resource) -> Finding | None:
    """An error if Flux fails, and a warning if it reports success. A CRD judges any other kind."""
    is_meant = flux_setting(resource, "decrypt") == "disabled" or not is_sent(resource)
    if not resource.stays_encrypted or not is_built_in(resource.group) or is_meant:
        return None
    lead = f"it is encrypted, and {resource.owner.label} has no `decryption`"
    remedy = "Give that `decryption: {provider: sops}`, with the `secretRef` of your key."
    finding = Finding(
        "warning", "not-decrypted", f"{lead}, so the ciphertext is stored as the value", remedy
    )
    data = map_at(resource.body, "data").values()
    if secrets.is_secret(resource) and any(str(value).startswith("ENC[") for value in data):
        finding = finding._replace(level="error", cause=f"{lead}, so it stops applying")
    return at_object(resource, finding)
