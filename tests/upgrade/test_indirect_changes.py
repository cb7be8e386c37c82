"""Changes that reach a cluster's CRDs by a way that no build shows."""

import pytest

from tests.support import needs
from tests.support.flux import (
    NUMBER,
    OWN_SOURCE,
    TEXT,
    kustomization,
    plain_object,
    verdict,
    widget_crd,
)
from tests.support.samples import crd, dump, flux_object, manifest, version

pytestmark = pytest.mark.sampled

SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
OPERATOR = "fluxcd.controlplane.io/v1"


def chart_source(name, tag):
    spec = {"url": f"oci://registry.example/{name}", "ref": {"tag": tag}}
    return flux_object("OCIRepository", name, spec, "apps")


def provider(version):
    metadata = {"name": "versions", "namespace": "apps", "labels": {"team": "data"}}
    spec = {"type": "GitHubTag", "defaultValues": {"app": "queue", "version": version}}
    head = {"apiVersion": OPERATOR, "kind": "ResourceSetInputProvider"}
    return dump(head | {"metadata": metadata, "spec": spec})


TEMPLATED_RELEASE = {
    "apiVersion": "helm.toolkit.fluxcd.io/v2",
    "kind": "HelmRelease",
    "metadata": {"name": "<< inputs.app >>"},
    "spec": {
        "chartRef": {"kind": "OCIRepository", "name": "<< inputs.app >>-chart"},
        "valuesFrom": [{"kind": "ConfigMap", "name": "values"}],
    },
}


@pytest.mark.parametrize(
    "spec",
    [
        {"resources": [TEMPLATED_RELEASE], "inputsFrom": [{"name": "versions"}]},
        {
            "resourcesTemplate": dump(TEMPLATED_RELEASE),
            "inputsFrom": [{"selector": {"matchLabels": {"team": "data"}}}],
        },
    ],
    ids=["resources", "text"],
)
def test_what_a_template_refers_to_is_part_of_its_gap(prod, spec):
    spec = spec | {"inputs": [{"app": "db"}]}
    prod.write("apps/set.yaml", plain_object("ResourceSet", "set", "apps", OPERATOR, spec=spec))
    prod.write("apps/values.yaml", plain_object("ConfigMap", "values", "apps", data={"a": "1.0.0"}))
    prod.write("apps/provider.yaml", provider("1.0.0"))
    for name in ("db-chart", "queue-chart", "other"):
        prod.write(f"apps/{name}.yaml", chart_source(name, "1.0.0"))
    prod.commit()
    for name in ("db-chart", "queue-chart", "values", "provider", "other"):
        prod.edit("1.0.0", "2.0.0", f"apps/{name}.yaml")
        assert verdict(prod) == GAP, name
        # The release `db` is a gap of its own, since its chart is out of reach.
        doubts = (one for one in prod.run("diff", expect=1).findings() if one["level"] == "warning")
        is_touched = any(one["message"].startswith("ResourceSet") for one in doubts)
        assert is_touched == (name != "other"), name
        prod.edit("2.0.0", "1.0.0", f"apps/{name}.yaml")
    spec["inputs"] = []
    prod.write("apps/set.yaml", plain_object("ResourceSet", "set", "apps", OPERATOR, spec=spec))
    prod.commit()
    prod.edit("1.0.0", "2.0.0", "apps/other.yaml")
    assert verdict(prod) == SAFE


def test_variables_of_an_unreachable_kustomization_are_part_of_its_gap(prod):
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "versions"}]}
    source = {"kind": "Bucket", "name": "elsewhere"}
    prod.write("clusters/prod/db.yaml", kustomization("db", sourceRef=source, postBuild=post_build))
    versions = plain_object("ConfigMap", "versions", "flux-system", data={"DB": "1.0.0"})
    prod.write("clusters/prod/versions.yaml", versions)
    prod.commit()
    prod.edit("1.0.0", "2.0.0", "clusters/prod/versions.yaml")
    assert verdict(prod) == GAP


def own_source(name, url="https://git.example/acme/fleet", interval="1m", **ref):
    return flux_object("GitRepository", name, {"url": url, "ref": ref, "interval": interval})


@pytest.mark.parametrize("name", ["flux-system", "released"])
def test_source_of_this_repository_points_elsewhere(prod, name):
    prod.git("remote", "add", "origin", "https://git.example/acme/fleet")
    source = {"kind": "GitRepository", "name": name}
    prod.write("clusters/prod/infra.yaml", kustomization("infra", sourceRef=source))
    prod.write("clusters/prod/source.yaml", own_source(name, tag="v1.0.0"))
    prod.commit()
    same = own_source(name, "ssh://git@git.example/acme/fleet.git", "5m", tag="v1.0.0")
    prod.write("clusters/prod/source.yaml", same)
    assert verdict(prod) == SAFE
    prod.write("clusters/prod/source.yaml", own_source(name, tag="v2.0.0"))
    assert verdict(prod) == GAP
    finding = prod.run("diff", expect=1).one("not-built")
    assert finding["file"] == "clusters/prod/source.yaml"
    prod.write("vendor-crds.toml", f'accept = ["not-built:flux-system/{name}"]')
    assert f"--accept not-built:flux-system/{name}" in finding["message"]
    assert verdict(prod) == SAFE


def flux_instance(version, components=("source-controller", "notification-controller")):
    spec = {"distribution": {"version": version}, "components": list(components)}
    return plain_object("FluxInstance", "flux", "flux-system", OPERATOR, spec=spec)


def k3s_chart(version, timeout="5m"):
    spec = {"chart": "widgets", "version": version, "timeout": timeout}
    return plain_object("HelmChart", "widgets", "kube-system", "helm.cattle.io/v1", spec=spec)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (flux_instance("2.6.0"), flux_instance("2.6.4"), SAFE),
        (flux_instance("2.6.0"), flux_instance("2.7.0"), GAP),
        (flux_instance("2.6.0"), flux_instance("2.6.0", ["source-controller"]), GAP),
        (flux_instance("2.6.0", ["source-controller"]), flux_instance("2.6.0"), SAFE),
        (k3s_chart("1.0.0"), k3s_chart("1.0.0", "10m"), SAFE),
        (k3s_chart("1.0.0"), k3s_chart("1.0.1"), GAP),
        (k3s_chart("1.0.0"), "", GAP),
    ],
    ids=["flux-patch", "flux-minor", "fewer", "more", "k3s-timeout", "k3s-bump", "k3s-removed"],
)
def test_package_that_a_controller_installs(prod, before, after, expected):
    anything = version(spec={"type": "object", "x-kubernetes-preserve-unknown-fields": True})
    k3s = crd("helmchart", anything).replace("acme.example", "helm.cattle.io")
    prod.write("infra/k3s.yaml", k3s.replace("Helmchart", "HelmChart"))
    prod.write("infra/installer.yaml", before)
    prod.commit()
    prod.write("infra/installer.yaml", after)
    assert verdict(prod) == expected


@pytest.fixture
def switched(prod):
    """A chart with a CRD that `crds` switches on, and the function that writes its values."""
    needs.programs("helm")
    prod.write("chart/Chart.yaml", "apiVersion: v2\nname: gadgets\nversion: 1.0.0\n")
    prod.write(
        "chart/templates/crd.yaml", f"{{{{ if .Values.crds }}}}\n{crd('gadget')}{{{{ end }}}}"
    )
    prod.write("chart/templates/login.yaml", "# {{ b64enc .Values.password }}")
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build))
    sealed = dict.fromkeys(("CRDS", "PASSWORD"), "ENC[AES256_GCM,data:first,type:str]")
    secret = plain_object("Secret", "variables", "flux-system", stringData=sealed)
    prod.write("clusters/prod/variables.yaml", secret)
    root = kustomization("flux-system", "clusters/prod", decryption={"provider": "sops"})
    prod.write("clusters/prod/sync.yaml", root)

    def write_values(crds):
        chart = {"spec": {"chart": "./chart", "sourceRef": OWN_SOURCE}}
        spec = {"chart": chart, "values": {"crds": crds, "password": "${PASSWORD}"}}
        prod.write("apps/release.yaml", flux_object("HelmRelease", "gadgets", spec))

    write_values(True)
    prod.commit()
    return write_values


def test_encrypted_value_that_switches_crds(prod, switched):
    switched("${CRDS}")
    assert verdict(prod) == GAP
    assert "depend on `crds`, whose" in prod.run("diff", expect=1).one("not-built")["message"]
    prod.commit()
    prod.edit("first", "second", "clusters/prod/variables.yaml")
    assert verdict(prod) == GAP
    prod.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = { CRDS = "true" }')
    assert verdict(prod) == SAFE


def test_encrypted_value_that_switches_nothing(prod, switched):
    prod.edit("first", "second", "clusters/prod/variables.yaml")
    assert verdict(prod) == SAFE


def use_a_new_field(repo, metadata=None):
    repo.write("infra/widget.yaml", widget_crd(metadata, size=NUMBER, colour=TEXT, shape=TEXT))
    assert verdict(repo)[0] == "safe"
    repo.write("apps/one.yaml", manifest({"size": 1, "shape": "round"}))
    return repo.run("diff", expect=1).one("field-unknown")


@pytest.mark.parametrize("mark", ["ssa: IfNotPresent", "ssa: Ignore", "reconcile: disabled"])
def test_crd_that_flux_does_not_update(prod, mark):
    key, value = f"kustomize.toolkit.fluxcd.io/{mark}".split(": ")
    prod.write("infra/widget.yaml", widget_crd({"annotations": {key: value}}))
    prod.commit()
    assert mark in use_a_new_field(prod, {"annotations": {key: value}})["message"]
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=TEXT, shape=TEXT))
    assert verdict(prod)[0] == "safe"


def test_crd_of_a_suspended_owner(prod):
    prod.write("clusters/prod/infra.yaml", kustomization("infra", suspend=True))
    prod.write("clusters/prod/apps.yaml", kustomization("apps"))
    prod.commit()
    assert "infra is suspended" in use_a_new_field(prod)["message"]
    prod.write("clusters/prod/infra.yaml", kustomization("infra"))
    assert verdict(prod)[0] == "safe"


def test_new_crd_behind_the_owner_that_needs_it(prod):
    prod.write("apps/crd.yaml", crd("gadget"))
    prod.write("infra/gadget.yaml", manifest({}, kind="Gadget"))
    finding = prod.run("diff", expect=1).one("dependency-missing")
    assert finding["impact"] == "breaks" and "move the CRDs here" in finding["message"]
    (prod / "apps/crd.yaml").rename(prod / "infra/crd.yaml")
    assert verdict(prod)[0] == "safe"


def test_live_crd_behind_the_owner_that_needs_it(prod):
    prod.write("apps/crd.yaml", crd("gadget"))
    prod.commit()
    prod.write("infra/gadget.yaml", manifest({}, kind="Gadget"))
    assert verdict(prod) == ("safe", {("dependency-missing", "risk")})
