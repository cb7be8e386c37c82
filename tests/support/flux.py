"""A bootstrapped Flux repository: `infra` applies a CRD, and `apps` an object of its kind."""

from tests.support.samples import crd, dump, flux_object, manifest, version

OWN_SOURCE = {"kind": "GitRepository", "name": "flux-system"}
PROTECTED = {"annotations": {"kustomize.toolkit.fluxcd.io/prune": "disabled"}}
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def kustomization(name, path=None, namespace="flux-system", **spec):
    spec = {"path": f"./{path or name}", "prune": True, "sourceRef": OWN_SOURCE, **spec}
    return flux_object("Kustomization", name, spec, namespace)


def widget_crd(metadata=None, **fields):
    schema = {"type": "object", "properties": fields or {"size": NUMBER, "colour": TEXT}}
    return crd("widget", version(spec=schema), metadata=metadata)


def plain_object(kind, name, namespace=None, api_version="v1", **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return dump({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


def bootstrap(repo, cluster="prod"):
    repo.write(f"clusters/{cluster}/sync.yaml", kustomization("flux-system", f"clusters/{cluster}"))


def add_cluster(repo, cluster="prod"):
    bootstrap(repo, cluster)
    repo.write(f"clusters/{cluster}/infra.yaml", kustomization("infra"))
    repo.write(
        f"clusters/{cluster}/apps.yaml", kustomization("apps", dependsOn=[{"name": "infra"}])
    )
    repo.write("infra/namespace.yaml", plain_object("Namespace", "widgets"))
    repo.write("infra/widget.yaml", widget_crd())
    repo.write("apps/one.yaml", manifest({"size": 1, "colour": "red"}))
    repo.commit()
    return repo


def verdict(repo, *args):
    """The verdict, and the rule and impact of each finding above a notice."""
    outcome = repo.run("diff", *args, expect=None)
    found = {(one["rule"], one["impact"]) for one in outcome.findings() if one["level"] != "notice"}
    assert outcome.status == int(outcome.json["verdict"] != "safe")
    return outcome.json["verdict"], found
