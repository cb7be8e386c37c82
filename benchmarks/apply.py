"""The 78 real CRDs into an empty cluster, against kubectl apply and kubectl wait."""

from contextlib import ExitStack

from benchmarks.measuring import Row, measure
from benchmarks.workloads import real_repo
from tests.support.cluster import running_cluster
from tests.support.server import Server

KUBECTL = """
kubectl apply --server-side --recursive --filename crds0/vendor
kubectl wait --for=condition=Established crd --all --timeout=120s
"""


def run(scratch):
    with Server() as upstream, ExitStack() as current:
        repo = real_repo(scratch, upstream, "repo")
        repo.run("sync")

        def new_cluster():
            current.close()
            repo.env["KUBECONFIG"] = str(current.enter_context(running_cluster()).kubeconfig)

        ours = measure(repo, "vendor-crds", "apply", before=new_cluster, runs=3)
        kubectl = measure(repo, "sh", "-ec", KUBECTL, before=new_cluster, runs=3)
        yield Row("`apply`, 78 CRDs", ours, kubectl, within=2.5)
