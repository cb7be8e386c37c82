"""A Helm repository with two versions of an imaginary chart.

The second moves its CRD to crds/. And any bump changes its Deployment's selector.
"""

from __future__ import annotations

import gzip
import hashlib
import io
import tarfile

from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject

REPOSITORY = "https://charts.example/acme"
NAME = "queue-operator"

_CRD_FOLDERS = {"1.4.0": "templates", "1.5.0": "crds"}
_CRD = b"""\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.acme.example
spec:
  group: acme.example
  names: {kind: Queue, plural: queues}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object}
"""
_DEPLOYMENT = b"""\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: operator
spec:
  selector:
    matchLabels: {version: {{ .Chart.Version }} }
  template:
    metadata:
      labels: {version: {{ .Chart.Version }} }
    spec:
      containers:
        - {name: operator, image: "acme.example/operator:{{ .Chart.Version }}"}
"""


def _package(files: dict[str, bytes]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, content in files.items():
            member = tarfile.TarInfo(f"{NAME}/{path}")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return gzip.compress(packed.getvalue(), mtime=0)


def repository_files() -> dict[str, bytes]:
    """The index and the packages, by address."""
    files, entries = {}, []
    for version, folder in _CRD_FOLDERS.items():
        metadata: JsonObject = {"apiVersion": "v2", "name": NAME, "version": version}
        address = f"{REPOSITORY}/{NAME}-{version}.tgz"
        templates = {f"{folder}/queues.yaml": _CRD, "templates/operator.yaml": _DEPLOYMENT}
        package = _package({"Chart.yaml": yamlio.dump(metadata), **templates})
        files[address] = package
        digest = hashlib.sha256(package).hexdigest()
        entries.append(metadata | {"urls": [address], "digest": digest})
    index = yamlio.dump({"apiVersion": "v1", "entries": {NAME: entries}})
    return files | {f"{REPOSITORY}/index.yaml": index}
