"""Talking to the throwaway API server."""

import json
import time
from contextlib import contextmanager

import requests

from tests.support import apiserver, needs

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


class Cluster:
    def __init__(self, kubeconfig):
        self.kubeconfig = kubeconfig
        self._config = json.loads(kubeconfig.read_text())
        self._server = self._config["clusters"][0]["cluster"]
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = self._server["certificate-authority"]
        self._session.headers["Authorization"] = (
            f"Bearer {self._config['users'][0]['user']['token']}"
        )

    def request(self, method, path, **options):
        return self._session.request(method, self._server["server"] + path, timeout=60, **options)

    def apply(self, path, body, *, manager="tests", dry_run=False):
        """Forced server-side apply, as Flux does it."""
        query = {"fieldManager": manager, "force": "true", **({"dryRun": "All"} if dry_run else {})}
        headers = {"Content-Type": "application/apply-patch+yaml"}
        url = f"{path}/{body['metadata']['name']}"
        return self.request("PATCH", url, params=query, headers=headers, data=json.dumps(body))

    def crd(self, name):
        answer = self.request("GET", f"{CRDS}/{name}")
        return answer.json() if answer.ok else None

    def wait_until_served(self, path):
        for _ in range(400):
            if self.request("GET", path).ok:
                return
            time.sleep(0.05)
        raise AssertionError(f"{path} is not served")

    def kubeconfig_for(self, namespace, service_account):
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}/token"
        token = self.request("POST", path, json={}).json()["status"]["token"]
        file = self.kubeconfig.with_name(f"{service_account}.kubeconfig")
        file.write_text(
            json.dumps({**self._config, "users": [{"name": "test", "user": {"token": token}}]})
        )
        return file

    def restricted_namespace(self, name):
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        body = {
            "apiVersion": "v1",
            "kind": "Namespace",
            "metadata": {"name": name, "labels": labels},
        }
        assert self.apply("/api/v1/namespaces", body).ok

    def admits_pod(self, namespace, spec):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": spec}
        return self.apply(f"/api/v1/namespaces/{namespace}/pods", pod, dry_run=True).ok


@contextmanager
def running_cluster():
    needs.programs("etcd", "kube-apiserver", "kubectl", "openssl")
    with apiserver.cluster() as kubeconfig:
        yield Cluster(kubeconfig)
