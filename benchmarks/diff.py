"""The external-secrets bump among many manifests, and many large CRDs under one patch."""

import json

from benchmarks.measuring import Row, measure
from benchmarks.workloads import SECRETS, empty_cache, write_secrets
from tests.support import needs
from tests.support.flux import bootstrap, kustomization
from tests.support.repo import Repo
from tests.support.server import Server


def run(scratch):
    for name in ("bump", "large"):
        (scratch / name).mkdir()
    yield from bump(scratch / "bump")
    yield large_crds(scratch / "large")


def large_crds(scratch):
    """The change is a README, so each side is one build, and the two are the same."""
    bundle = needs.shared(SECRETS.format("v0.17.0")).read_text()
    crd = next(one for one in bundle.split("\n---\n") if "  name: secretstores." in one)
    with Server() as upstream:
        repo = Repo.create(scratch, upstream)
        names = [f"{number}.yaml" for number in range(200)]
        for number, name in enumerate(names):
            repo.write(f"crds/{name}", crd.replace("external-secrets.io", f"g{number}.example.org"))
        patch = '[{"op": "add", "path": "/metadata/labels", "value": {"team": "a"}}]'
        patches = [{"target": {"kind": "CustomResourceDefinition"}, "patch": patch}]
        repo.write("crds/kustomization.yaml", json.dumps({"resources": names, "patches": patches}))
        bootstrap(repo)
        repo.write("clusters/prod/crds.yaml", kustomization("crds"))
        repo.commit()
        repo.write("README.md", "Many CRDs.\n")
        ours = measure(repo, "vendor-crds", "diff", before=lambda: empty_cache(repo), runs=1)
        alone = measure(repo, "kustomize", "build", "crds", runs=1)
    return Row("200 large CRDs under one patch, in CPU time", ours.in_cpu, alone.in_cpu, within=1.8)


def bump(scratch):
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

        usual = timed(1000)
        yield Row("`diff`, 1,000 manifests", usual, megabytes=300)
        yield Row("`diff`, 10,000 manifests", timed(10_000), usual, within=10)
