"""Charts on loopback, and a cluster whose HelmReleases show what Helm was given."""

import json

import yaml

from tests.support import needs
from tests.support.flux import bootstrap
from tests.support.samples import chart_files, dump, flux_object, helmrelease, tarball

CHARTS = "https://charts.acme.example"
ROOT = "clusters/prod"


def echo(expression, name="echo"):
    """A template of a ConfigMap that holds the value of an expression."""
    head = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n"
    return f"{head}data:\n  json: {{{{ toJson ({expression}) | quote }}}}\n"


def echoing(expression, name="echo"):
    return {f"templates/{name}.yaml": echo(expression, name)}


def package(files, name="widgets", chart_version="1.0.0", **metadata):
    return tarball(chart_files(files, name, chart_version, **metadata))


class Fleet:
    """One cluster, and the HelmRepository `acme`."""

    def __init__(self, repo, upstream):
        needs.programs("kustomize", "helm")
        self.repo, self._upstream, self._entries = repo, upstream, {}
        bootstrap(repo)
        self.add("acme", flux_object("HelmRepository", "acme", {"url": CHARTS}))

    def publish(self, files, name="widgets", chart_version="1.0.0", **metadata):
        file = f"{name}-{chart_version}.tgz"
        self._upstream[f"{CHARTS}/{file}"] = package(files, name, chart_version, **metadata)
        entry = {"name": name, "version": chart_version, "urls": [file]}
        self._entries.setdefault(name, []).append(entry)
        self._upstream[f"{CHARTS}/index.yaml"] = dump({"entries": self._entries})

    def add(self, name, *documents):
        self.repo.write(f"{ROOT}/{name}.yaml", "---\n".join(documents))

    def release(self, chart_version="1.0.0", name="widgets", **spec):
        self.add(name, helmrelease(chart_version, name, **spec))

    def release_from(self, name, kind, source, chart="widgets", values=None, **spec):
        reference = {"kind": kind, "name": source, "namespace": "flux-system"}
        template = {"spec": {"chart": chart, "sourceRef": reference, **spec}}
        body = {"chart": template, "values": values or {}}
        self.add(name, flux_object("HelmRelease", name, body, "apps"))

    def objects(self, *args, **options):
        output = self.repo.text("build", *args, **options)
        return [body for body in yaml.load_all(output, yaml.CSafeLoader) if body]

    def echoes(self, *args, **options):
        """By the name of the ConfigMap."""
        return {
            body["metadata"]["name"]: json.loads(body["data"]["json"])
            for body in self.objects(*args, **options)
            if "json" in body.get("data", {})
        }
