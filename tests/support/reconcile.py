"""A stand-in for Flux's controllers, to see what a change does to a real API server.

The real flux CLI builds, kubectl applies, and helm installs, upgrades and uninstalls. The order of
those calls, and pruning, follow the controllers' source; no controller runs. Where Flux has a race,
the order that loses data is taken. It knows only as much of Flux as the tests use: every source is
the repository itself, and there is no substitution, `valuesFrom` or post-renderer.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.support import needs
from tests.support.cluster import CRDS
from tests.support.flux import kustomization
from tests.support.samples import GROUP

CRD = "CustomResourceDefinition"
PRUNE = "kustomize.toolkit.fluxcd.io/prune"
DISCOVERY = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}


class Failed(Exception):
    """Flux would report the object as not ready."""


class Key(NamedTuple):
    group: str
    kind: str
    namespace: str
    name: str


class Installed(NamedTuple):
    """If any of these changes, Flux uninstalls the release and installs it anew."""

    name: str
    namespace: str
    chart: str


class Observed(NamedTuple):
    # CRDs that were deleted, even if they were created again.
    lost: list
    # What is not ready, or has lost a field.
    failures: list


def key_of(body):
    metadata = body["metadata"]
    namespace = "" if body["kind"] == CRD else metadata.get("namespace", "default")
    return Key(body["apiVersion"].rpartition("/")[0], body["kind"], namespace, metadata["name"])


def documents(text):
    return [body for body in yaml.load_all(text, yaml.CSafeLoader) if body]


def crds_folder(chart, values):
    """The CRDs in the crds/ of a chart and of its enabled subcharts."""
    found = [body for file in chart.glob("crds/*.yaml") for body in documents(file.read_text())]
    for subchart in yaml.safe_load((chart / "Chart.yaml").read_text()).get("dependencies", []):
        table, switch = subchart["condition"].split(".")
        if values[table][switch]:
            found += crds_folder(chart / "charts" / subchart["name"], {})
    return found


class Flux:
    """CRDs and custom resources go to the server, which is emptied first. The rest is in `live`."""

    def __init__(self, cluster, repo, root="clusters/prod"):
        needs.programs("flux", "helm")
        self.cluster, self.repo = cluster, repo
        [first] = documents(kustomization("flux-system", root))
        self.live = {key_of(first): first}
        self.owners, self.sent, self.built, self.releases, self.inputs = {}, {}, {}, {}, {}
        # Failures that a later attempt does not show again.
        self.lasting = []
        cluster.request("DELETE", CRDS).raise_for_status()
        helm_only = {"labelSelector": "owner=helm"}
        for secret in cluster.request("GET", "/api/v1/secrets", params=helm_only).json()["items"]:
            path = "/api/v1/namespaces/{namespace}/secrets/{name}".format(**secret["metadata"])
            cluster.request("DELETE", path).raise_for_status()
        self.settle()

    def reconcile(self):
        """Bring the cluster to what the repository's work tree holds."""
        before = self.crd_uids()
        failures = self.converge()
        after = self.crd_uids()
        return Observed([name for name in before if after.get(name) != before[name]], failures)

    def run(self, *argv, text=""):
        with tempfile.TemporaryDirectory() as cache:  # No stale discovery.
            env = self.repo.env | {"KUBECACHEDIR": cache}
            env["KUBECONFIG"] = os.devnull if argv[0] == "flux" else str(self.cluster.kubeconfig)
            done = subprocess.run(argv, input=text, env=env, capture_output=True, text=True)
        if done.returncode:
            raise Failed(" ".join(done.stderr.split())[-300:])
        # Client-side, the server drops such a field with a warning.
        self.lasting += re.findall(r"unknown field .*", done.stderr)
        return done.stdout

    def live_crds(self):
        return self.cluster.request("GET", CRDS).json()["items"]

    def crd_uids(self):
        return {crd["metadata"]["name"]: crd["metadata"]["uid"] for crd in self.live_crds()}

    def settle(self):
        """Wait until deleted CRDs are gone, and discovery lists what the others serve."""
        for _ in range(1000):
            crds = self.live_crds()
            served = {
                (version["name"], crd["spec"]["names"]["plural"])
                for crd in crds
                for version in crd["spec"]["versions"]
                if version["served"]
            }
            listed = {
                (version["version"], resource["resource"])
                for group in self.cluster.request("GET", "/apis", headers=DISCOVERY).json()["items"]
                if group["metadata"]["name"] == GROUP
                for version in group["versions"]
                for resource in version.get("resources", [])
            }
            if served == listed and all("deletionTimestamp" not in crd["metadata"] for crd in crds):
                return
            time.sleep(0.03)
        raise AssertionError(f"discovery lists {listed}, not {served}")

    def send(self, objects, manager):
        if objects:
            text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
            flags = ("--server-side", "--force-conflicts", "--validate=false")
            self.run("kubectl", "apply", *flags, "--field-manager", manager, "-f-", text=text)
            self.settle()

    def converge(self):
        """Children meet a new revision before their parents have changed them."""
        self.sent.clear()
        self.built.clear()
        self.lasting.clear()
        failures = []
        for attempt in range(6):
            before, failures = (dict(self.live), dict(self.inputs), failures), []
            for key in list(self.live)[:: 1 if attempt else -1]:
                if key.kind == "Kustomization" and key in self.live:
                    failures += self.try_to(self.kustomization, key)
                    for release in self.owned_by(key):
                        if release.kind == "HelmRelease":
                            failures += self.try_to(self.release, release)
            if attempt and before == (self.live, self.inputs, failures):
                break
        return failures + self.lasting

    def try_to(self, step, key):
        try:
            step(key, self.live[key]["spec"])
        except Failed as failure:
            return [f"{key.kind} {key.name}: {failure}"]
        return []

    def owned_by(self, owner):
        return [key for key, applier in self.owners.items() if applier == owner]

    def build(self, key, spec):
        definition = json.dumps(self.live[key], sort_keys=True)
        if definition not in self.built:
            # flux rewrites the kustomization while it works, so it gets a copy.
            with tempfile.TemporaryDirectory() as folder:
                source, file = Path(folder, "source"), Path(folder, "kustomization.json")
                shutil.copytree(self.repo.path, source, ignore=shutil.ignore_patterns(".git"))
                file.write_text(definition)
                flags = ["--namespace", key.namespace, "--path", source / spec["path"]]
                flags += ["--kustomization-file", file, "--dry-run"]
                built = self.run("flux", "build", "kustomization", key.name, *flags)
            self.built[definition] = documents(built)
        return self.built[definition]

    def kustomization(self, key, spec):
        built = {key_of(body): body for body in self.build(key, spec)}
        crds = [body for found, body in built.items() if found.kind == CRD]
        if self.sent.get(key) != crds:
            self.send(crds, "kustomize-controller")
            self.sent[key] = crds
        custom = [body for found, body in built.items() if found.group == GROUP]
        self.send(custom, "kustomize-controller")
        self.live |= built
        self.owners |= dict.fromkeys(built, key)
        self.let_go(key, keep=built, prune=spec["prune"])

    def let_go(self, owner, keep, *, prune):
        for key in [key for key in self.owned_by(owner) if key not in keep]:
            del self.owners[key]
            if not prune or self.is_spared(key):
                continue
            spec = self.live.pop(key).get("spec", {})
            if key.kind == CRD:
                self.cluster.request("DELETE", f"{CRDS}/{key.name}")
                self.settle()
            elif key.kind == "Kustomization":
                policies = {"MirrorPrune": spec["prune"], "Orphan": False}
                deletes = policies.get(spec.get("deletionPolicy", "MirrorPrune"), True)
                self.let_go(key, (), prune=deletes and not spec.get("suspend"))
            elif key.kind == "HelmRelease" and not spec.get("suspend"):
                self.uninstall(key)

    def is_spared(self, key):
        metadata = self.live[key]["metadata"]
        marks = metadata.get("labels", {}) | metadata.get("annotations", {})
        return marks.get(PRUNE) == "disabled"

    def uninstall(self, key):
        if installed := self.releases.pop(key, None):
            self.inputs.pop(key, None)
            flags = ("--namespace", installed.namespace, "--no-hooks", "--ignore-not-found")
            try:
                self.run("helm", "uninstall", installed.name, *flags)
            except Failed as failure:
                self.lasting.append(f"HelmRelease {key.name}: {failure}")
            self.settle()

    def release(self, key, spec):
        chart, values = self.repo / spec["chart"]["spec"]["chart"], spec.get("values", {})
        metadata = yaml.safe_load((chart / "Chart.yaml").read_text())
        if self.inputs.get(key) == (metadata, spec):
            return
        target = spec.get("targetNamespace")
        name = spec.get("releaseName") or (f"{target}-{key.name}" if target else key.name)
        wanted = Installed(name, target or key.namespace, metadata["name"])
        if self.releases.get(key) != wanted:
            self.uninstall(key)
        settings = spec.get("upgrade" if key in self.releases else "install", {})
        policy = settings.get("crds", "Create")
        is_server_side = settings.get("serverSideApply") not in (False, "disabled")
        for crd in crds_folder(chart, values) if policy != "Skip" else []:
            if is_server_side or crd["metadata"]["name"] not in self.crd_uids():
                # Flux applies crds/ and the templates under one field manager.
                self.send([crd], "helm")
            elif policy == "CreateReplace":
                self.run("kubectl", "replace", "--validate=false", "-f-", text=json.dumps(crd))
                self.settle()
        flags = ["--namespace", wanted.namespace, "--create-namespace", "--skip-crds", "--no-hooks"]
        flags += [] if settings.get("disableTakeOwnership") else ["--take-ownership"]
        flags += ["--disable-openapi-validation", "--values=-"]
        flags += ["--server-side=false"]
        if is_server_side:
            flags[-1:] = ["--server-side=true", "--force-conflicts"]
        self.run("helm", "upgrade", "--install", name, chart, *flags, text=json.dumps(values))
        self.releases[key], self.inputs[key] = wanted, (metadata, spec)
        self.settle()
