"""Write a Flux repository of an ordinary size, and the charts that it installs.

FOLDER/repository gets one Flux Kustomization and one HelmRelease for each of ten operators and for
each app. The operators' charts hold real CRDs, half of them as templates. Every app renders an
ExternalSecret and an HTTPRoute. FOLDER/upstream is for replay.serving. BUMP raises external-secrets
from 0.16.2 to 0.17.0, which breaks every tenth app. EDIT changes one app's values, and IMAGE
its image.
"""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from tests.support.needs import SHARED
from tests.support.replay import lay

BUMP = ("apps/external-secrets/app/source.yaml", "tag: 0.16.2", "tag: 0.17.0")
EDIT = ("apps/app-1/app/release.yaml", "replicas: 1", "replicas: 2")
IMAGE = ("apps/app-1/app/release.yaml", "tag: v1", "tag: v2")
README = ("README.md", "fleet", "whole fleet")

KUSTOMIZATION = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"
FLUX = """apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: NAME, namespace: flux-system}
spec:
  interval: 1h
  path: PATH
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
"""
DEFAULTS = """  targetNamespace: NAME
  postBuild: {substitute: {DOMAIN: example.org}}
  patches:
    - target: {kind: HelmRelease}
      patch: '[{"op": "add", "path": "/spec/upgrade", "value": {"crds": "CreateReplace"}}]'
"""
SOURCE = """apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: NAME}
spec:
  interval: 1h
  url: oci://charts.example.org/CHART
  ref:
    tag: VERSION
"""
RELEASE = """apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: NAME}
spec:
  interval: 1h
  chartRef: {kind: OCIRepository, name: NAME}
  values:
    replicas: 1
    image: {tag: v1}
    host: NAME.${DOMAIN}
    secrets: SECRETS
"""
APP = """apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec: {containers: [{name: app, image: "registry.example.org/app:{{ .Values.image.tag }}"}]}
---
apiVersion: external-secrets.io/{{ .Values.secrets }}
kind: ExternalSecret
metadata: {name: "{{ .Release.Name }}"}
spec:
  secretStoreRef: {name: vault, kind: ClusterSecretStore}
  dataFrom: [{extract: {key: "{{ .Release.Name }}"}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: "{{ .Release.Name }}"}
spec:
  parentRefs: [{name: public}]
  hostnames: ["{{ .Values.host }}"]
  rules: [{backendRefs: [{name: "{{ .Release.Name }}", port: 80}]}]
"""


def filled(text: str, **words: str) -> str:
    return re.sub("|".join(words), lambda found: words[found[0]], text)


def chart(name: str, version: str, files: dict[str, str]) -> dict[str, str]:
    files = files | {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n"}
    return {f"charts.example.org/{name}-{version}/{path}": text for path, text in files.items()}


def operator(name: str, version: str, addresses: list[str], *, templated: bool) -> dict[str, str]:
    files = {}
    for number, address in enumerate(addresses):
        text = (SHARED / "upstream" / address).read_text()
        files[f"{'files' if templated else 'crds'}/{number}.yaml"] = text
        if templated:
            files[f"templates/{number}.yaml"] = f'{{{{ .Files.Get "files/{number}.yaml" }}}}\n'
    return chart(name, version, files)


def write(folder: Path, apps: int = 60, clusters: int = 1) -> None:
    projects = defaultdict(list)
    for address in re.findall(
        r"# https://(\S+)\n\s*- \./", (SHARED / "cases/k8s-gitops/kustomization.yaml").read_text()
    ):
        projects[address.split("/")[2]].append(address)
    (secrets,) = projects.pop("external-secrets")
    upstream = chart("app", "1.0.0", {"templates/app.yaml": APP})
    for version in ("0.16.2", "0.17.0"):
        upstream |= operator(
            "external-secrets", version, [secrets.replace("1.1.0", version)], templated=True
        )
    releases = {"external-secrets": ("external-secrets", "0.16.2", "v1")}
    for number, (name, addresses) in enumerate(sorted(projects.items())):
        upstream |= operator(name, "1.0.0", addresses, templated=number % 2 == 1)
        releases[name] = (name, "1.0.0", "v1")
    releases |= {f"app-{n}": ("app", "1.0.0", "v1" if n % 10 else "v1beta1") for n in range(apps)}

    files = {
        "README.md": "The fleet.\n",
        "apps/kustomization.yaml": KUSTOMIZATION
        + "resources:\n"
        + "".join(f"  - {it}/ks.yaml\n" for it in releases),
    }
    for root in (f"clusters/prod-{number}" for number in range(clusters)):
        files[f"{root}/flux-system.yaml"] = filled(FLUX, NAME="flux-system", PATH=f"./{root}")
        files[f"{root}/apps.yaml"] = filled(FLUX, NAME="apps", PATH="./apps")
    for name, (used, version, api) in releases.items():
        words = {
            "NAME": name,
            "PATH": f"./apps/{name}/app",
            "CHART": used,
            "VERSION": version,
            "SECRETS": api,
        }
        files |= {
            f"apps/{name}/ks.yaml": filled(FLUX + DEFAULTS, **words),
            f"apps/{name}/app/kustomization.yaml": KUSTOMIZATION
            + "resources: [source.yaml, release.yaml]\n",
            f"apps/{name}/app/source.yaml": filled(SOURCE, **words),
            f"apps/{name}/app/release.yaml": filled(RELEASE, **words),
        }
    lay(folder / "upstream", upstream)
    lay(folder / "repository", files)
