import json

import pytest
import yaml

from tests.support import needs
from tests.support.apiserver import free_ports
from tests.support.cluster import CRDS
from tests.support.samples import DEPLOYMENT, crd, crd_body, described, dump, version

pytestmark = pytest.mark.slow


@pytest.fixture
def admin(repo, cluster):
    repo.env["KUBECONFIG"] = str(cluster.kubeconfig)
    return repo


def apply(repo, text, *flags, **options):
    repo.write("crds.yaml", text)
    return repo.run("apply", "crds.yaml", *flags, **options)


def test_install_repeat_and_upgrade(admin, cluster):
    name = "levers.acme.example"
    apply(admin, crd("lever"), "--dry-run", "--context", "test")
    assert cluster.crd(name) is None
    assert apply(admin, f"{DEPLOYMENT}---\n{crd('lever')}").json["crds"] == {name: "created"}
    first = cluster.crd(name)
    assert "vendor-crds" in [it["manager"] for it in first["metadata"]["managedFields"]]
    assert apply(admin, crd("lever")).json["crds"] == {name: "unchanged"}
    assert cluster.crd(name) == first
    assert apply(admin, described("lever", "New.")).json["crds"] == {name: "updated"}
    apply(admin, crd("other"))
    assert cluster.crd(name)


def test_kustomization_is_applied_with_its_patches(admin, cluster):
    admin.write(
        "crd.yaml",
        crd("pulley", version(spec={"type": "string", "enum": ["ON"]})).replace("'ON'", "on"),
    )
    admin.write(
        "kustomization.yaml", dump({"resources": ["crd.yaml"], "commonAnnotations": {"a": "b"}})
    )
    admin.run("apply")
    live = cluster.crd("pulleys.acme.example")
    assert live["metadata"]["annotations"] == {"a": "b"}
    assert '"enum": ["on"]' in json.dumps(live["spec"])


def test_one_refusal_keeps_everything_out(admin, cluster):
    apply(admin, crd("spring"))
    bad = [crd("spring", version("v2")), crd("cam", version(spec={"description": "No type."}))]
    outcome = apply(admin, "---\n".join([crd("bystander"), *bad]), expect=1)
    messages = {it["crd"]: it["message"] for it in outcome.findings("crd-refused")}
    assert "stored as v1" in messages["springs.acme.example"]
    assert '"storedVersions":["v2"]' in messages["springs.acme.example"]
    assert "type: Required value" in messages["cams.acme.example"]
    assert cluster.crd("bystanders.acme.example") is None


def test_crd_too_large_to_store_keeps_the_rest_out(admin, cluster):
    outcome = apply(admin, f"{crd('small')}---\n{described('huge', 'x' * 1_700_000)}", expect=1)
    assert outcome.one("crd-refused")["crd"] == "huges.acme.example"
    assert cluster.crd("smalls.acme.example") is None


def test_conflict_with_another_manager(admin, cluster):
    assert cluster.apply(CRDS, crd_body("gear"), manager="helm-controller").ok
    conflict = apply(admin, described("gear", "Ours."), expect=1).one("field-conflict")
    assert "helm-controller" in conflict["message"]
    apply(admin, described("gear", "Ours."), "--force-conflicts")


def test_terminating_crd(admin, cluster):
    assert cluster.apply(CRDS, crd_body("axle", metadata={"finalizers": ["acme.example/hold"]})).ok
    assert cluster.request("DELETE", f"{CRDS}/axles.acme.example").ok
    apply(admin, crd("axle"), expect=1).one("crd-terminating")


def test_names_that_conflict(admin):
    apply(admin, crd("wheel"))
    twin = crd("twin", names={"kind": "Wheel", "plural": "twins"})
    assert "conflict" in apply(admin, twin, expect=1).one("not-established")["message"]


def test_placeholder_ca_bundle_is_dropped(admin):
    config = {"caBundle": "Cg==", "service": {"namespace": "default", "name": "convert"}}
    webhook = {"clientConfig": config, "conversionReviewVersions": ["v1"]}
    outcome = apply(admin, crd("crank", conversion={"strategy": "Webhook", "webhook": webhook}))
    assert outcome.rules() == {"ca-bundle-dropped"}


def test_unreachable_server(admin, cluster):
    config = json.loads(cluster.kubeconfig.read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_ports(1)[0]}"
    admin.write("../kubeconfig", json.dumps(config))
    outcome = apply(admin, crd(), expect=2, env={"KUBECONFIG": str(admin / "../kubeconfig")})
    assert "refused" in outcome.one("cluster-failed")["message"]


def test_incomplete_or_ambiguous_input_never_reaches_kubectl(repo):
    for name in "ab":
        repo.write(f"{name}/crd.yaml", described("widget", name))
        repo.declare("- crd.yaml", name=f"{name}/kustomization.yaml")
    repo.run("apply", "--context", "none", expect=2).one("crd-ambiguous")
    repo.declare("- crd.yaml", "- vendor/gone.yaml", name="a/kustomization.yaml")
    repo.run("apply", "a", "--context", "none", expect=2).one("file-missing")


def test_init_container_example_under_its_service_account(admin, cluster):
    example = needs.PROJECT / "examples/init-container/deployment.yaml"
    pod = list(yaml.safe_load_all(example.read_text()))[-1]["spec"]["template"]["spec"]
    cluster.restricted_namespace("widgets")
    admin.execute("kubectl", "apply", "--filename", example)
    assert cluster.admits_pod("widgets", pod)
    assert not cluster.admits_pod("widgets", pod | {"securityContext": {}})

    command = [
        it.replace("/crds", str(admin / "crds")) for it in pod["initContainers"][0]["command"]
    ]
    as_pod = {"KUBECONFIG": str(cluster.kubeconfig_for("widgets", "widget-operator"))}
    for text in (crd(), described("widget", "New.")):
        admin.write("crds/widget.yaml", text)
        assert "all Established" in admin.execute(*command, env=as_pod).output
    admin.write("crds/gadget.yaml", crd("gadget"))
    assert "Grant get" in admin.execute(*command, env=as_pod, expect=2).output
    admin.execute("kubectl", "delete", "crd", "widgets.acme.example", env=as_pod, expect=1)
