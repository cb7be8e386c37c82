"""The external-secrets bump, against merely loading its two bundles in pure Python."""

import sys

from benchmarks.measuring import Row, measure
from benchmarks.workloads import SECRETS, empty_cache, write_secrets
from tests.support import needs
from tests.support.flux import bootstrap, kustomization
from tests.support.repo import Repo
from tests.support.server import Server

LOAD = """
import sys, ruamel.yaml
for name in sys.argv[1:]:
    list(ruamel.yaml.YAML(typ="safe", pure=True).load_all(open(name)))
"""


def run(scratch):
    old, new = (needs.shared(SECRETS.format(tag)) for tag in ("v0.16.2", "v0.17.0"))
    with Server() as upstream:
        repo = Repo.create(scratch, upstream)
        repo.declare("- bundle.yaml", name="crds/kustomization.yaml")
        bootstrap(repo)
        for name in ("crds", "apps"):
            repo.write(f"clusters/prod/{name}.yaml", kustomization(name))

        def timed(manifests):
            write_secrets(repo, manifests)
            repo.write("crds/bundle.yaml", old.read_bytes())
            repo.commit()
            repo.write("crds/bundle.yaml", new.read_bytes())
            return measure(repo, "vendor-crds", "diff", before=lambda: empty_cache(repo), expect=1)

        usual, loading = timed(1000), measure(repo, sys.executable, "-c", LOAD, old, new, runs=3)
        yield Row("`diff`, 1,000 manifests", usual, loading, faster=5, megabytes=300)
        yield Row("`diff`, 10,000 manifests", timed(10_000), usual, within=10)
