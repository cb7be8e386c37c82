import re
import shutil

from tests.support import needs
from tests.support.repo import Repo
from tests.support.samples import dump

SECRETS = "upstream/github.com/external-secrets/external-secrets/raw/{}/deploy/crds/bundle.yaml"


def real_repo(scratch, upstream, name, copies=1):
    """The real kustomization, `copies` times over, each time with addresses of its own."""
    text = needs.shared("cases/k8s-gitops/kustomization.yaml").read_text()
    repo = Repo.create(scratch, upstream, name)
    for copy in range(copies):
        for address in re.findall(r"# https://(\S+)", text):
            upstream[f"https://{address}"] = needs.shared(f"upstream/{address}").read_bytes()
        own = re.sub(r"(# https://\S+)", rf"\1?copy={copy}", text) if copy else text
        repo.write(f"crds{copy}/kustomization.yaml", own)
    return repo


def empty_vendor(repo):
    for folder in repo.path.glob("*/vendor"):
        shutil.rmtree(folder)


def empty_cache(repo):
    repo.env["VENDOR_CRDS_CACHE"] = str(repo.path.parent / "cache")
    shutil.rmtree(repo.env["VENDOR_CRDS_CACHE"], ignore_errors=True)


def write_secrets(repo, number):
    """Half of them in the version that v0.17.0 stops serving."""
    for index in range(number):
        spec = {
            "refreshInterval": "1h",
            "secretStoreRef": {"kind": "ClusterSecretStore", "name": "vault"},
            "target": {"name": f"app-{index}", "template": {"data": {"URL": "db://{{ .user }}"}}},
            "data": [
                {"secretKey": it, "remoteRef": {"key": "app", "property": it}} for it in "abc"
            ],
        }
        head = {"apiVersion": f"external-secrets.io/{'v1beta1' if index % 2 else 'v1'}"}
        body = {
            **head,
            "kind": "ExternalSecret",
            "metadata": {"name": f"app-{index}"},
            "spec": spec,
        }
        repo.write(f"apps/app-{index}/secret.yaml", dump(body))
