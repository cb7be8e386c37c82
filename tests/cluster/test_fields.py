"""Every field of Flux's API is modelled, judged, harmless, or one of the few that make a gap."""

import os
import subprocess

import yaml

from tests.support import needs
from vendor_crds.controllers.fields import unknown_fields
from vendor_crds.kube.objects import KubeObject, Origin
from vendor_crds.kube.values import dotted

EXTRA = "--components-extra=source-watcher"


def with_every_field(schema):
    if "items" in schema:
        return [with_every_field(schema["items"])]
    fields = schema.get("properties", {})
    return {name: with_every_field(child) for name, child in fields.items()} or "set"


def test_fields_that_make_a_gap():
    needs.programs("flux")
    env = os.environ | {"KUBECONFIG": os.devnull}
    text = subprocess.check_output(["flux", "install", "--export", EXTRA], env=env)
    crds = [
        one["spec"]
        for one in yaml.load_all(text, yaml.CSafeLoader)
        if one and "versions" in one.get("spec", {})
    ]
    gaps = set()
    for crd in crds:
        stored = next(version for version in crd["versions"] if version["storage"])
        body = with_every_field(stored["schema"]["openAPIV3Schema"])
        body |= {"apiVersion": f"{crd['group']}/{stored['name']}", "kind": crd["names"]["kind"]}
        gaps |= {
            f"{body['kind']} {dotted(path)}" for path in unknown_fields(KubeObject(body, Origin()))
        }
    assert len(crds) > 10
    assert gaps == {"GitRepository spec.recurseSubmodules"}
