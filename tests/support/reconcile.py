"""A stand-in for Flux's controllers, to see what a change does to a real API server.

The real flux CLI builds, and helm installs, upgrades and uninstalls. The order of those calls,
applying and pruning follow the controllers' source; no controller runs. Whatever it does not follow
raises `NotFollowed`, and tests/cases/test_stand_in.py holds the rest to what the controllers did.
"""

import graphlib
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

CRD = "CustomResourceDefinition"
DISCOVERY = {"Accept": "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
# Nothing can listen on port 0, and Go sends no request for loopback to a proxy.
OFFLINE = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:0")
# Starts a failure that Flux does not report: client-side, the server drops a field with a warning.
DROPPED = "unknown field"


def fields(names, **inner):
    return dict.fromkeys(names.split()) | inner


ACTION = fields("crds serverSideApply disableTakeOwnership disableWait")
# What a Kustomization may apply besides custom resources, and the fields of each spec that are
# followed. None stands for any value.
FOLLOWED = {
    CRD: None,
    "ConfigMap": None,
    "Namespace": None,
    "GitRepository": fields("interval url", ref=fields("branch")),
    "HelmRepository": fields("interval url"),
    "Kustomization": fields(
        "interval timeout path sourceRef prune deletionPolicy force wait targetNamespace patches",
        dependsOn=fields("name namespace"),
        postBuild=fields("substitute"),
    ),
    "HelmRelease": fields(
        "interval releaseName targetNamespace values",
        chart={"spec": fields("chart version sourceRef")},
        install=ACTION,
        upgrade=ACTION,
    ),
}
# Builds by their inputs, shared between tests: most repositories have folders in common.
BUILDS = {}


class NotFollowed(Exception):
    """The stand-in does not know what Flux would do."""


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


THIS_REPOSITORY = Key("source.toolkit.fluxcd.io", "GitRepository", "flux-system", "flux-system")


def key_of(body):
    metadata = body["metadata"]
    namespace = "" if body["kind"] == CRD else metadata.get("namespace", "")
    return Key(body["apiVersion"].rpartition("/")[0], body["kind"], namespace, metadata["name"])


def documents(text):
    return [body for body in yaml.load_all(text, yaml.CSafeLoader) if body]


def is_custom(group):
    return "." in group and not re.search(r"\.k8s\.io$|fluxcd", group)


def mark(body, name):
    metadata = body["metadata"]
    marks = (metadata.get("labels") or {}) | (metadata.get("annotations") or {})
    return marks.get(f"kustomize.toolkit.fluxcd.io/{name}", "").lower()


def is_ignored(body):
    return mark(body, "reconcile") == "disabled" or mark(body, "ssa") == "ignore"


def check_fields(value, followed, place):
    for item in value if isinstance(value, list) else [value]:
        for name in item if followed else ():
            if name not in followed:
                raise NotFollowed(f"{place}.{name}")
            check_fields(item[name], followed[name], f"{place}.{name}")


def check_followed(body):
    key, spec = key_of(body), body.get("spec", {})
    if is_custom(key.group):
        return
    if key.kind not in FOLLOWED:
        raise NotFollowed(key.kind)
    check_fields(spec, FOLLOWED[key.kind], f"{key.kind} spec")


def source_of(key, spec):
    source = spec["sourceRef"]
    namespace = source.get("namespace", key.namespace)
    return Key(THIS_REPOSITORY.group, source["kind"], namespace, source["name"])


def artifact(folder):
    """The files that source-controller hands on, which include no symbolic link."""
    files = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = set(folders) - {".git"}
        for file in (Path(parent, name) for name in names):
            if not file.is_symlink():
                files[file.relative_to(folder)] = file.read_bytes()
    for path, content in files.items():
        if path.name == ".sourceignore":
            raise NotFollowed(str(path))
        if path.stem.lower() == "kustomization":
            entries = re.sub(rb"(?m)^\s*#.*", b"", content)
            if re.search(rb"://|@|github\.com", entries):
                raise NotFollowed(f"a remote entry in {path}")
    return files


def check_post_rendering(chart):
    """Flux passes every release through Kustomize, which reads some YAML otherwise than Helm."""
    texts = [file.read_text() for file in chart.glob("templates/*.yaml")]
    keys = [
        key_of(body)
        for text in texts
        if "{{" not in text
        for body in documents(text)
        if "kind" in body and "name" in body.get("metadata", {})
    ]
    if len(set(keys)) < len(keys) or re.search(r": (yes|no|on|off)\b", "".join(texts)):
        raise NotFollowed("post-rendering")


def crds_folder(chart, values):
    """The CRDs in the crds/ of a chart and of its enabled subcharts."""
    found = [body for file in chart.glob("crds/*.yaml") for body in documents(file.read_text())]
    for subchart in yaml.safe_load((chart / "Chart.yaml").read_text()).get("dependencies", []):
        table, _, switch = subchart.get("condition", "").partition(".")
        if switch not in values.get(table, {}):
            raise NotFollowed("a subchart that the release's values do not switch")
        if values[table][switch]:
            found += crds_folder(chart / "charts" / subchart["name"], {})
    return found


class Flux:
    """CRDs and custom resources go to the server, which is emptied first. The rest is in `live`.

    The charts of a HelmRepository are the folders HOST/NAME-VERSION/ in `upstream`.
    """

    def __init__(self, cluster, repo, root="clusters/prod", upstream=None):
        needs.programs("flux", "helm")
        self.cluster, self.repo, self.upstream = cluster, repo, upstream
        [first] = documents(kustomization("flux-system", root))
        self.live = {key_of(first): first}
        self.owners, self.releases, self.server_side = {}, {}, {}
        # What each release was last made from, and why that failed, or "".
        self.attempts = {}
        self.packages = {}
        # The controller goes on using the scope that a kind had when it first met it.
        self.scopes = {}
        # Of the commit at hand: its files, the CRDs that were sent, and why each object that was
        # tried is not ready, or "" if it is.
        self.files, self.sent, self.states = {}, {}, {}
        # Failures that a later attempt does not show again.
        self.lasting = []
        # One by one: deleting the collection would leave their objects in etcd.
        for name in self.crd_uids():
            cluster.request("DELETE", f"{CRDS}/{name}").raise_for_status()
        of_helm = {"secrets": "owner=helm", "configmaps": "app.kubernetes.io/managed-by=Helm"}
        for plural, label in of_helm.items():
            listed = cluster.request("GET", f"/api/v1/{plural}", params={"labelSelector": label})
            for metadata in (item["metadata"] for item in listed.json()["items"]):
                path = f"/api/v1/namespaces/{metadata['namespace']}/{plural}/{metadata['name']}"
                cluster.request("DELETE", path).raise_for_status()
        self.settle()

    def reconcile(self, *, charts_first=True):
        """Bring the cluster to what the repository's work tree holds.

        A new chart in git races the Kustomizations, whatever they depend on. It usually wins, and
        meets the HelmRelease's old spec. Without `charts_first`, it loses.
        """
        before = self.crd_uids()
        failures = self.converge(charts_first)
        after = self.crd_uids()
        return Observed([name for name in before if after.get(name) != before[name]], failures)

    def run(self, *argv, text=""):
        with tempfile.TemporaryDirectory() as cache:  # No stale discovery.
            env = self.repo.env | OFFLINE | {"KUBECACHEDIR": cache}
            env["KUBECONFIG"] = os.devnull if argv[0] == "flux" else str(self.cluster.kubeconfig)
            done = subprocess.run(argv, input=text, env=env, capture_output=True, text=True)
        if done.returncode:
            raise Failed(" ".join(done.stderr.split())[-300:])
        self.lasting += re.findall(f"{DROPPED} .*", done.stderr)
        return done.stdout

    # The server

    def live_crds(self):
        return self.cluster.request("GET", CRDS).json()["items"]

    def crd_uids(self):
        return {crd["metadata"]["name"]: crd["metadata"]["uid"] for crd in self.live_crds()}

    def crd_specs(self):
        return {crd["metadata"]["uid"]: crd["spec"] for crd in self.live_crds()}

    def settle(self):
        """Wait until deleted CRDs are gone, and discovery lists what the others serve."""
        for _ in range(3000):
            crds = self.live_crds()
            served = {
                (crd["spec"]["group"], version["name"], crd["spec"]["names"]["plural"])
                for crd in crds
                for version in crd["spec"]["versions"]
                if version["served"] and is_custom(crd["spec"]["group"])
            }
            listed = {
                (group["metadata"]["name"], version["version"], resource["resource"])
                for group in self.cluster.request("GET", "/apis", headers=DISCOVERY).json()["items"]
                if is_custom(group["metadata"]["name"])
                for version in group["versions"]
                for resource in version.get("resources", [])
            }
            if served == listed and all("deletionTimestamp" not in crd["metadata"] for crd in crds):
                return
            time.sleep(0.01)
        raise AssertionError(f"discovery lists {listed}, not {served}")

    def collection(self, body):
        """Where the server has a CRD or a custom resource. None if no CRD defines its kind."""
        key = key_of(body)
        if key.kind == CRD:
            return CRDS
        for spec in self.crd_specs().values():
            if (spec["group"], spec["names"]["kind"]) == (key.group, key.kind):
                scope = self.scopes.setdefault((key.group, key.kind), spec["scope"])
                place = f"namespaces/{key.namespace}/" if scope == "Namespaced" else ""
                return f"/apis/{body['apiVersion']}/{place}{spec['names']['plural']}"
        return None

    def send(self, body, manager, *, force=False):
        """Each namespace is taken to exist. Under `force`, what is refused is made anew."""
        key, path = key_of(body), self.collection(body)
        if not path:
            raise Failed(f"no matches for kind {key.kind}")
        if key.namespace:
            namespace = {"apiVersion": "v1", "kind": "Namespace"}
            namespace["metadata"] = {"name": key.namespace}
            self.cluster.apply("/api/v1/namespaces", namespace)
        answer = self.cluster.apply(path, body, manager=manager)
        if force and answer.status_code in (409, 422):
            self.delete(body)
            answer = self.cluster.apply(path, body, manager=manager)
        if not answer.ok:
            raise Failed(f"{key.kind} {key.name}: {answer.text[:300]}")
        if key.kind == CRD:
            self.settle()

    def delete(self, body):
        if path := self.collection(body):
            self.cluster.request("DELETE", f"{path}/{key_of(body).name}")
            self.settle()

    def current(self, key):
        """The object as the cluster has it. Helm may have changed or deleted a CRD."""
        return self.cluster.crd(key.name) if key.kind == CRD else self.live.get(key)

    # The order of events

    def converge(self, charts_first):
        self.files, self.sent, self.states = artifact(self.repo.path), {}, {}
        self.lasting.clear()
        # The release that was installed last uses the others' CRDs, and does not wait for them.
        running = [key for key in self.live if key in self.releases]
        for key in reversed(running if charts_first else []):
            self.try_to(self.release, key)
        for _ in range(8):
            before = (dict(self.live), dict(self.states), self.crd_specs())
            tried = set()
            while key := self.next_kustomization(tried):
                tried.add(key)
                self.try_to(self.kustomization, key)
                for release in self.releases_of(key):
                    self.try_to(self.release, release)
            self.states |= dict.fromkeys(set(self.kustomizations()) - tried, "a dependency fails")
            if before == (self.live, self.states, self.crd_specs()):
                break
        failing = [key for key in self.live if self.states.get(key)]
        return [f"{key.kind} {key.name}: {self.states[key]}" for key in failing] + self.lasting

    def kustomizations(self):
        return [key for key in self.live if key.kind == "Kustomization"]

    def releases_of(self, owner):
        return [key for key in self.owned_by(owner) if key.kind == "HelmRelease"]

    def next_kustomization(self, tried):
        """Children meet a new revision before their parents have changed them."""
        for key in reversed(self.kustomizations()):
            needed = (key._replace(**one) for one in self.live[key]["spec"].get("dependsOn", []))
            if key not in tried and all(map(self.is_ready, needed)):
                return key
        return None

    def check_order(self):
        """In a circle, it depends on timing which Kustomization is the first to stop."""
        needed = {
            key: [key._replace(**one) for one in self.live[key]["spec"].get("dependsOn", [])]
            for key in self.kustomizations()
        }
        try:
            graphlib.TopologicalSorter(needed).prepare()
        except graphlib.CycleError:
            raise NotFollowed("a circle of dependsOn") from None

    def is_ready(self, key):
        if key not in self.live:
            return False
        awaited = self.releases_of(key) if self.live[key]["spec"].get("wait") else []
        return all(self.states.get(one) == "" for one in (key, *awaited))

    def try_to(self, step, key):
        try:
            self.states[key] = step(key, self.live[key]["spec"]) or ""
        except Failed as failure:
            self.states[key] = str(failure)

    # kustomize-controller

    def owned_by(self, owner):
        return [key for key, applier in self.owners.items() if applier == owner]

    def build(self, key, spec):
        if source_of(key, spec) != THIS_REPOSITORY:
            raise NotFollowed("a Kustomization of another source")
        folder = Path(spec.get("path", "."))
        files = {path: it for path, it in self.files.items() if path.is_relative_to(folder)}
        if any(b".." in content for content in files.values()):
            files = self.files
        definition = json.dumps(self.live[key], sort_keys=True)
        inputs = (definition, frozenset(files.items()))
        if inputs not in BUILDS:
            with tempfile.TemporaryDirectory() as scratch:
                source, file = Path(scratch, "source"), Path(scratch, "kustomization.json")
                for path, content in files.items():
                    (source / path).parent.mkdir(parents=True, exist_ok=True)
                    (source / path).write_bytes(content)
                file.write_text(definition)
                flags = ["--namespace", key.namespace, "--path", source / folder]
                flags += ["--kustomization-file", file, "--dry-run", "--strict-substitute"]
                try:
                    BUILDS[inputs] = self.run("flux", "build", "kustomization", key.name, *flags)
                except Failed as failure:
                    BUILDS[inputs] = failure
        if isinstance(BUILDS[inputs], Failed):
            raise BUILDS[inputs]
        return documents(BUILDS[inputs])

    def is_skipped(self, body):
        """Then the live object does not get the new marks either."""
        live = self.current(key_of(body))
        is_kept_as_it_is = live and (is_ignored(live) or mark(body, "ssa") == "ifnotpresent")
        return is_ignored(body) or is_kept_as_it_is

    def kustomization(self, key, spec):
        def send(body):
            force = spec.get("force") or mark(body, "force") == "enabled"
            self.send(body, "kustomize-controller", force=force)

        built = {key_of(body): body for body in self.build(key, spec)}
        for body in built.values():
            check_followed(body)
        applied = {found: body for found, body in built.items() if not self.is_skipped(body)}
        for found, body in applied.items():
            # Once a commit, unless it is gone: a release that holds it too has the last word.
            if found.kind == CRD and (self.sent.get(found) != body or not self.current(found)):
                send(body)
                self.sent[found] = body
        for found, body in applied.items():
            if is_custom(found.group):
                send(body)
        self.live |= applied
        self.check_order()
        self.owners |= {found: key for found in built if found in self.live}
        self.let_go(key, keep=built, prune=spec["prune"])

    def let_go(self, owner, keep, *, prune):
        for key in [key for key in self.owned_by(owner) if key not in keep]:
            del self.owners[key]
            live = self.current(key)
            if not prune or (live and (mark(live, "prune") == "disabled" or is_ignored(live))):
                continue
            body = self.live.pop(key)
            if key.kind == CRD or is_custom(key.group):
                self.delete(body)
            elif key.kind == "Kustomization":
                policies = {"MirrorPrune": body["spec"]["prune"], "Orphan": False}
                deletes = policies.get(body["spec"].get("deletionPolicy", "MirrorPrune"), True)
                self.let_go(key, (), prune=deletes)
            elif key.kind == "HelmRelease":
                self.uninstall(key)
            elif key.kind == "Namespace":
                if any(it.namespace == key.name for it in (*self.live, *self.releases.values())):
                    raise NotFollowed("the deletion of a Namespace that is in use")
            elif key.kind == "GitRepository":
                raise NotFollowed("the deletion of a GitRepository")

    # helm-controller

    def uninstall(self, key):
        if installed := self.releases.pop(key, None):
            del self.attempts[key], self.server_side[key]
            flags = ("--namespace", installed.namespace, "--ignore-not-found")
            try:
                self.run("helm", "uninstall", installed.name, *flags)
            except Failed as failure:
                self.lasting.append(f"HelmRelease {key.name}: {failure}")
            self.settle()

    def revisions(self, release):
        path = f"/api/v1/namespaces/{release.namespace}/secrets"
        labels = {"labelSelector": f"owner=helm,name={release.name}"}
        secrets = self.cluster.request("GET", path, params=labels).json()["items"]
        return {secret["metadata"]["name"] for secret in secrets}

    def apply_crds(self, crds, policy, *, is_server_side):
        for crd in crds if policy != "Skip" else []:
            live = self.current(key_of(crd))
            if is_server_side or not live:
                # Flux applies crds/ and the templates under one field manager.
                self.send(crd, "helm")
            elif policy == "CreateReplace":
                self.run("kubectl", "replace", "--validate=false", "-f-", text=json.dumps(crd))
                self.settle()

    def chart(self, key, spec):
        source = source_of(key, spec)
        if source == THIS_REPOSITORY:
            folder = self.repo / spec["chart"]
        elif source.kind != "HelmRepository" or not self.upstream:
            raise NotFollowed(f"a chart from the {source.kind} {source.name}")
        elif not re.fullmatch(r"\d+\.\d+\.\d+", spec.get("version", "*")):
            raise NotFollowed("a range of versions")
        elif source not in self.live:
            raise Failed("there is no such HelmRepository")
        else:
            scheme, _, host = self.live[source]["spec"]["url"].partition("://")
            if scheme == "oci":
                raise NotFollowed("an OCI registry")
            folder = self.upstream / host / f"{spec['chart']}-{spec['version']}"
        if not (folder / "Chart.yaml").exists():
            raise Failed("there is no such chart")
        for file in folder.rglob("*.yaml"):
            if re.search("helm.sh/hook|apiVersion: (apps|batch)/", file.read_text()):
                raise NotFollowed("a hook or a workload")
        check_post_rendering(folder)
        return self.packaged(key, spec, folder) if source == THIS_REPOSITORY else folder

    def packaged(self, key, spec, folder):
        """The chart as it was when its version, or the HelmRelease's `chart`, last changed."""
        inputs = (yaml.safe_load((folder / "Chart.yaml").read_text())["version"], spec)
        if self.packages.get(key, (None,))[0] != inputs:
            copy = Path(tempfile.mkdtemp(dir=self.repo.path.parent), folder.name)
            self.packages[key] = (inputs, shutil.copytree(folder, copy))
        return self.packages[key][1]

    def release(self, key, spec):
        """Why the release has stalled, or "". Only a failure that stores no revision is retried.

        A chart in git is packaged again only when its name or its version changes.
        """
        chart, values = self.chart(key, spec["chart"]["spec"]), spec.get("values", {})
        metadata = yaml.safe_load((chart / "Chart.yaml").read_text())
        inputs = (metadata["name"], metadata["version"], spec)
        last_inputs, failure = self.attempts.get(key, (None, ""))
        if inputs == last_inputs:
            return failure
        target = spec.get("targetNamespace")
        name = spec.get("releaseName") or (f"{target}-{key.name}" if target else key.name)
        wanted = Installed(name, target or key.namespace, metadata["name"])
        if self.releases.get(key) != wanted:
            self.uninstall(key)
        settings = spec.get("upgrade" if key in self.releases else "install", {})
        modes = {"enabled": True, "disabled": False, "auto": self.server_side.get(key, True)}
        mode = settings.get("serverSideApply", "auto")
        is_server_side = self.server_side[key] = modes.get(mode, mode)
        policy = settings.get("crds", "Create")
        self.apply_crds(crds_folder(chart, values), policy, is_server_side=is_server_side)
        flags = ["--namespace", wanted.namespace, "--create-namespace", "--skip-crds"]
        flags += [] if settings.get("disableTakeOwnership") else ["--take-ownership"]
        flags += ["--disable-openapi-validation", "--values=-"]
        flags += ["--server-side=false"]
        if is_server_side:
            flags[-1:] = ["--server-side=true", "--force-conflicts"]
        revisions, failure = self.revisions(wanted), ""
        try:
            self.run("helm", "upgrade", "--install", name, chart, *flags, text=json.dumps(values))
        except Failed as error:
            if self.revisions(wanted) == revisions:
                raise
            failure = str(error)
        self.releases[key], self.attempts[key] = wanted, (inputs, failure)
        self.settle()
        return failure
