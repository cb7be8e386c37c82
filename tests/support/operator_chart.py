"""A Flux repository that holds an operator's chart, told by a few settings."""

import shutil
import zlib
from typing import NamedTuple

import yaml

from tests.support import needs
from tests.support.flux import (
    NUMBER,
    OWN_SOURCE,
    PROTECTED,
    bootstrap,
    kustomization,
    plain_object,
)
from tests.support.samples import crd, dump, flux_object, manifest, version

KEEP = {"helm.sh/resource-policy": "keep"}
RELEASE = "operator/release.yaml"
SCHEMAS = ("first", "adds-green", "drops-red", "drops-size", "drops-beta")
VENDORED_MARKS = {
    "bare": {},
    "prune-disabled": PROTECTED["annotations"],
    "both-marks": PROTECTED["annotations"] | KEEP,
}


class Setup(NamedTuple):
    # Where the chart has the Widget CRD: templates, crds or None.
    place: str | None = "templates"
    in_subchart: bool = False
    # The value that switches the template, or the subchart, on.
    enabled: bool = True
    keep: bool = False
    schema: str = "first"
    # The HelmRelease's name, or None for no HelmRelease.
    release: str | None = "widgets"
    chart_name: str = "widgets"
    # What else its spec holds.
    spec: dict | None = None
    install_policy: str = "Create"
    upgrade_policy: str = "Create"
    server_side: bool | None = True
    # A copy of the CRD that a Kustomization applies: one of VENDORED_MARKS, or None.
    vendored: str | None = None
    # What brings the one Widget: manifest, chart or None.
    user: str | None = "manifest"
    user_version: str = "v1"
    colour: str = "red"

    def but(self, **changes):
        return self._replace(**changes)

    def __repr__(self):
        changed = (item for item in self._asdict().items() if item not in Setup()._asdict().items())
        return f"Setup({', '.join(f'{name}={value!r}' for name, value in changed)})"


def widget_crd(schema, annotations):
    colours = {"adds-green": ["red", "blue", "green"], "drops-red": ["blue"]}
    fields = {"colour": {"type": "string", "enum": colours.get(schema, ["red", "blue"])}}
    fields |= {} if schema == "drops-size" else {"size": NUMBER}
    spec = {"type": "object", "properties": fields}
    beta = version("v1beta1", spec, served=schema != "drops-beta", storage=False)
    metadata = {"annotations": annotations} if annotations else None
    return crd("widget", beta, version("v1", spec), metadata=metadata)


def write_chart(repo, folder, name, files, **metadata):
    """Its version goes up when its files change, since Flux upgrades only to a new version."""
    checksum = {"checksum": str(zlib.crc32(repr(files).encode()))}
    committed = repo.execute("git", "show", f"HEAD:charts/{folder}/Chart.yaml", expect=None)
    number = 0
    if committed.status == 0:
        earlier = yaml.safe_load(committed.output)
        number = int(earlier["version"].split(".")[2]) + (earlier["annotations"] != checksum)
    metadata["annotations"] = checksum
    head = {"apiVersion": "v2", "name": name, "version": f"1.0.{number}", **metadata}
    for path, text in {"Chart.yaml": dump(head), **files}.items():
        repo.write(f"charts/{folder}/{path}", text)


def helm_release(name, folder, setup, **spec):
    install, upgrade = {"crds": setup.install_policy}, {"crds": setup.upgrade_policy}
    if setup.server_side is not None:
        install["serverSideApply"] = setup.server_side
        upgrade["serverSideApply"] = "enabled" if setup.server_side else "disabled"
    spec["install"] = install | spec.get("install", {})
    spec["upgrade"] = upgrade | spec.get("upgrade", {})
    chart = {"spec": {"chart": f"charts/{folder}", "sourceRef": OWN_SOURCE}}
    return flux_object("HelmRelease", name, {"chart": chart, **spec})


def write_operator(repo, setup):
    files = {"templates/settings.yaml": plain_object("ConfigMap", "{{ .Release.Name }}")}
    metadata, prefix = {}, ""
    text = widget_crd(setup.schema, KEEP if setup.keep else {})
    if setup.in_subchart:
        prefix, subchart = "charts/definitions/", {"name": "definitions", "version": "1.0.0"}
        files[f"{prefix}Chart.yaml"] = dump({"apiVersion": "v2", **subchart})
        metadata["dependencies"] = [subchart | {"condition": "crds.enabled"}]
    elif setup.place == "templates":
        text = "{{- if .Values.crds.enabled }}\n" + text + "{{- end }}\n"
    if setup.place:
        files[f"{prefix}{setup.place}/widget.yaml"] = text
    write_chart(repo, "widgets", setup.chart_name, files, **metadata)
    if setup.release:
        spec = {"values": {"crds": {"enabled": setup.enabled}}, **(setup.spec or {})}
        repo.write(RELEASE, helm_release(setup.release, "widgets", setup, **spec))


def write_setup(repo, setup):
    """Replace the work tree."""
    needs.programs("kustomize", "helm")
    for folder in ("apps", "charts", "crds", "operator"):
        shutil.rmtree(repo / folder, ignore_errors=True)
    bootstrap(repo)
    for name, waits_for in (("apps", ["crds", "operator"]), ("crds", []), ("operator", [])):
        depends_on = [{"name": other} for other in waits_for]
        text = kustomization(name, dependsOn=depends_on, wait=True)
        repo.write(f"clusters/prod/{name}.yaml", text)
        repo.write(f"{name}/settings.yaml", plain_object("ConfigMap", name, "default"))
    write_operator(repo, setup)
    if setup.vendored:
        repo.write("crds/widget.yaml", widget_crd(setup.schema, VENDORED_MARKS[setup.vendored]))
    widget = manifest({"colour": setup.colour, "size": 1}, api_version=setup.user_version)
    if setup.user == "manifest":
        repo.write("apps/widget.yaml", widget)
    elif setup.user == "chart":
        write_chart(repo, "shop", "shop", {"templates/widget.yaml": widget})
        mode = Setup(server_side=setup.server_side)
        repo.write("apps/release.yaml", helm_release("shop", "shop", mode))


def write_change(repo, before, after):
    write_setup(repo, before)
    repo.commit()
    write_setup(repo, after)
