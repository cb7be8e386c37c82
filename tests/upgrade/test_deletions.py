"""What becomes of the objects that a change deletes, and of the data in them."""

import pytest

from tests.support import needs
from tests.support.flux import (
    NUMBER,
    OWN_SOURCE,
    PROTECTED,
    TEXT,
    kustomization,
    plain_object,
    verdict,
    widget_crd,
)
from tests.support.operator_chart import write_chart
from tests.support.reconcile import Flux
from tests.support.samples import dump, flux_object, manifest

pytestmark = pytest.mark.sampled

SAFE = ("safe", set())
VOLUME = ("volume-deleted", "data-loss")
NAMESPACE = ("namespace-deleted", "data-loss")
OBJECT = ("object-deleted", "risk")
LOST, DOUBTED = ("unsafe", {VOLUME}), ("unknown", {OBJECT})
APPS = "clusters/prod/apps.yaml"
KEEP = {"annotations": {"helm.sh/resource-policy": "keep"}}
FORCE = {"annotations": {"kustomize.toolkit.fluxcd.io/force": "enabled"}}
FIXED = TEXT | {"maxLength": 9, "x-kubernetes-validations": [{"rule": "self == oldSelf"}]}


def written(api_version, kind, name, metadata, spec):
    metadata = {"name": name} | (metadata or {})
    return dump({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})


def claim(metadata=None, name="data", namespace="widgets"):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    metadata = ({"namespace": namespace} if namespace else {}) | (metadata or {})
    return written("v1", "PersistentVolumeClaim", name, metadata, spec)


def widget(name="two", metadata=None, **spec):
    return written("acme.example/v1", "Widget", name, metadata, spec or {"size": 2})


def stateful_set(replicas=2, name="db", **policy):
    labels = {"app": "db"}
    pod = {"containers": [{"name": "db", "image": "db:1"}]}
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec = {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": dict(labels)}, "spec": pod},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": storage}],
        "persistentVolumeClaimRetentionPolicy": policy,
    }
    return written("apps/v1", "StatefulSet", name, {"namespace": "widgets"}, spec)


def release(repo, *templates, name="shop", **spec):
    """A release in the namespace `widgets`, whose chart holds these objects."""
    needs.programs("helm")
    text = "---\n".join((plain_object("ConfigMap", "settings"), *templates))
    write_chart(repo, "shop", "shop", {"templates/all.yaml": text})
    chart = {"spec": {"chart": "charts/shop", "sourceRef": OWN_SOURCE}}
    spec = {"interval": "1h", "chart": chart, "targetNamespace": "widgets", **spec}
    repo.write("apps/release.yaml", flux_object("HelmRelease", name, spec))


def commit(repo, **files):
    for name, text in files.items():
        repo.write(f"apps/{name}.yaml", text)
    repo.commit()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (claim(), LOST),
        (claim(PROTECTED), SAFE),
        (claim({"annotations": {"kustomize.toolkit.fluxcd.io/ssa": "Ignore"}}), LOST),
        (claim(KEEP), LOST),
        (plain_object("PersistentVolume", "disk"), LOST),
        (plain_object("Namespace", "spare"), ("unsafe", {NAMESPACE})),
        (stateful_set(whenDeleted="Delete"), LOST),
        (stateful_set(whenScaled="Delete"), SAFE),
        (widget(metadata={"namespace": "widgets"}), SAFE),
    ],
    ids=lambda value: "" if isinstance(value, str) else value[0],
)
def test_manifest_is_removed(prod, text, expected):
    commit(prod, it=text)
    (prod / "apps/it.yaml").unlink()
    assert verdict(prod) == expected


def test_what_the_change_removes_is_listed_in_each_form(prod):
    commit(prod, it=plain_object("ConfigMap", "notes", "widgets"))
    (prod / APPS).unlink()
    outcome = prod.run("diff")
    assert len(outcome.findings("object-removed", "notice")) == 3
    assert outcome.json["summary"] == "Safe. No CRD changed; it deletes 3 objects."
    for form in ("text", "markdown"):
        listed = prod.text("diff", "--format", form).partition("change deletes")[2]
        for label in ("ConfigMap widgets/notes", "Widget ", "Kustomization flux-system/apps"):
            assert label in listed


def test_renamed_custom_resource_is_no_plain_removal(prod):
    commit(prod, it=widget("old", {"namespace": "widgets"}))
    prod.write("apps/it.yaml", widget("new", {"namespace": "widgets"}))
    assert verdict(prod) == DOUBTED
    assert "it deletes 1 object that may hold state" in prod.run("diff", expect=1).json["summary"]
    assert verdict(prod, "--accept", "object-deleted:widgets/old") == SAFE


def test_move_between_owners(prod):
    commit(prod, it=claim(), notes=plain_object("ConfigMap", "notes", "widgets"))
    (prod / "apps/it.yaml").rename(prod / "infra/it.yaml")
    assert verdict(prod) == LOST
    (prod / "apps/one.yaml").rename(prod / "infra/one.yaml")
    assert verdict(prod) == ("unsafe", {VOLUME, OBJECT})


def test_old_spec_meets_the_new_commit_first(prod):
    commit(prod, it=claim())
    prod.write("storage/it.yaml", claim())
    prod.write("storage/one.yaml", prod.read("apps/one.yaml"))
    prod.write(APPS, kustomization("apps", "storage", dependsOn=[{"name": "infra"}]))
    assert verdict(prod) == SAFE
    (prod / "apps/it.yaml").unlink()
    assert verdict(prod) == LOST


def test_namespace_takes_along_what_is_protected(prod):
    commit(prod, it=claim(PROTECTED), other=claim(name="far", namespace="elsewhere"))
    release(prod, widget(metadata=KEEP))
    prod.commit()
    (prod / "infra/namespace.yaml").unlink()
    outcome = prod.run("diff", expect=1)
    assert "widgets/data: it goes with Namespace" in outcome.one("volume-deleted")["message"]
    assert any("Widget two" in one["message"] for one in outcome.findings("object-deleted"))
    assert "it deletes 1 Namespace, it deletes 1 volume" in outcome.json["summary"]


def test_allow_removal_covers_a_namespace_only_if_it_is_empty_and_goes_with_the_crds(prod):
    def level(*flags):
        return prod.run("diff", *flags, expect=None).one("namespace-deleted")["level"]

    commit(prod, one=plain_object("ConfigMap", "notes", "default"))
    (prod / "infra/namespace.yaml").unlink()
    assert level("--allow-removal") == "error"
    prod.git("checkout", ".")
    (prod / "clusters/prod/infra.yaml").unlink()
    assert (level(), level("--allow-removal")) == ("error", "warning")
    prod.git("checkout", ".")
    commit(prod, one=plain_object("ConfigMap", "notes", "widgets"))
    (prod / "clusters/prod/infra.yaml").unlink()
    assert level("--allow-removal") == "error"


def test_allow_removal_covers_no_volume(prod):
    commit(prod, it=claim())
    (prod / "apps/it.yaml").unlink()
    assert verdict(prod, "--allow-removal") == LOST
    assert verdict(prod, "--accept", "volume-deleted:widgets/other") == LOST
    assert verdict(prod, "--accept", "volume-deleted:widgets/data") == SAFE


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (stateful_set(3, whenScaled="Delete"), stateful_set(1, whenScaled="Delete"), LOST),
        (stateful_set(3), stateful_set(0, whenScaled="Delete"), LOST),
        (stateful_set(3, whenScaled="Delete"), stateful_set(1, whenScaled="Retain"), SAFE),
        (stateful_set(1, whenScaled="Delete"), stateful_set(3, whenScaled="Delete"), SAFE),
        (stateful_set(3, whenDeleted="Delete"), stateful_set(1, whenDeleted="Delete"), SAFE),
        (stateful_set(whenDeleted="Delete"), stateful_set(name="new"), LOST),
    ],
    ids=["down", "policy-comes", "policy-goes", "up", "other-policy", "renamed"],
)
def test_claims_of_a_stateful_set(prod, before, after, expected):
    commit(prod, it=before)
    prod.write("apps/it.yaml", after)
    assert verdict(prod) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (claim(), LOST),
        (claim(KEEP), SAFE),
        (widget(), DOUBTED),
        (widget(metadata=KEEP), SAFE),
        (plain_object("ServiceMonitor", "shop", api_version="monitoring.coreos.com/v1"), SAFE),
        (plain_object("Cluster", "db", api_version="postgresql.cnpg.io/v1"), DOUBTED),
    ],
    ids=["claim", "kept-claim", "custom", "kept-custom", "stateless", "no-crd"],
)
def test_bump_drops_an_object(prod, text, expected):
    release(prod, text)
    prod.commit()
    release(prod)
    assert verdict(prod) == expected


def test_side_effects_on_built_in_objects_are_counted(prod):
    release(prod, plain_object("ServiceAccount", "a"), plain_object("ServiceAccount", "b"))
    prod.commit()
    release(prod)
    assert "ServiceAccount (2)" in prod.run("diff").one("other-deletions")["message"]


def test_chart_starts_to_write_its_own_namespace(prod):
    release(prod, widget())
    prod.commit()
    release(prod, widget(metadata={"namespace": "widgets"}))
    assert verdict(prod) == SAFE


def test_release_is_removed_or_renamed(prod):
    release(prod, widget("{{ .Release.Name }}"))
    prod.commit()
    (prod / "apps/release.yaml").unlink()
    assert verdict(prod) == SAFE
    release(prod, widget("{{ .Release.Name }}"), name="store", values={"new": True})
    assert verdict(prod) == DOUBTED
    (prod / "apps/release.yaml").rename(prod / "apps/store.yaml")
    assert verdict(prod) == DOUBTED


@pytest.mark.parametrize(("event", "expected"), [("pre-upgrade", LOST), ("pre-install", SAFE)])
def test_claim_that_is_a_hook(prod, event, expected):
    hook = claim({"annotations": {"helm.sh/hook": event}})
    release(prod, hook)
    prod.commit()
    release(prod, hook, values={"new": True})
    assert verdict(prod) == expected


@pytest.mark.parametrize(
    ("force", "old_marks", "edit", "expected"),
    [
        (True, {}, {"colour": "blue"}, DOUBTED),
        (True, {}, {"colour": "red", "size": 5}, SAFE),
        (False, FORCE, {"colour": "blue"}, DOUBTED),
        (False, {}, {"colour": "blue"}, ("unsafe", {("cel-failed", "breaks")})),
    ],
)
def test_force_on_a_custom_resource(prod, force, old_marks, edit, expected):
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=FIXED))
    prod.write(APPS, kustomization("apps", force=force))
    place = {"namespace": "widgets"}
    commit(prod, it=widget(metadata=place | old_marks, colour="red"))
    prod.write("apps/it.yaml", widget(metadata=place, **edit))
    assert verdict(prod) == expected


def test_force_deletes_for_an_invalid_value_but_not_for_a_wrong_type(prod):
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER | {"maximum": 3}, colour=TEXT))
    prod.write(APPS, kustomization("apps", force=True))
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": 4}))
    assert verdict(prod) == ("unsafe", {("value-invalid", "breaks"), OBJECT})
    prod.write("apps/one.yaml", manifest({"size": "big"}))
    assert verdict(prod) == ("unsafe", {("type-mismatch", "breaks")})


def test_force_in_a_resource_set(prod):
    def write(colour):
        member = {"apiVersion": "acme.example/v1", "kind": "Widget", "spec": {"colour": colour}}
        member["metadata"] = {"name": "two", "namespace": "widgets"}
        marks = {"namespace": "widgets", "annotations": {"fluxcd.controlplane.io/force": "enabled"}}
        text = written(
            "fluxcd.controlplane.io/v1", "ResourceSet", "set", marks, {"resources": [member]}
        )
        prod.write("apps/set.yaml", text)

    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=FIXED))
    write("red")
    prod.commit()
    write("blue")
    assert verdict(prod) == DOUBTED


def test_force_of_a_release_only_fails(prod):
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER, colour=FIXED))
    release(prod, widget(metadata=FORCE, colour="red"), upgrade={"force": True})
    prod.commit()
    release(prod, widget(metadata=FORCE, colour="blue"), upgrade={"force": True})
    assert verdict(prod) == ("unsafe", {("cel-failed", "breaks")})


def test_force_on_a_refused_crd(prod):
    prod.write("infra/widget.yaml", widget_crd(PROTECTED))
    prod.write("clusters/prod/infra.yaml", kustomization("infra", force=True))
    prod.commit()
    prod.edit("Namespaced", "Cluster", "infra/widget.yaml")
    outcome = prod.run("diff", "--allow-removal", expect=1)
    assert outcome.one("crd-recreated")["impact"] == "data-loss"
    assert "a refused update deletes 1 CRD" in outcome.json["summary"]


@pytest.mark.parametrize(
    ("remediation", "marks", "is_lost"),
    [
        ({"strategy": "uninstall", "retries": 1}, None, True),
        ({"strategy": "uninstall", "remediateLastFailure": True}, None, True),
        ({"strategy": "uninstall", "retries": 1}, KEEP, False),
        ({"strategy": "uninstall"}, None, False),
        ({"retries": 3}, None, False),
    ],
)
def test_failed_upgrade_is_remediated(prod, remediation, marks, is_lost):
    upgrade = {"remediation": remediation}
    release(prod, claim(marks), widget(size=1), upgrade=upgrade)
    prod.commit()
    release(prod, claim(marks), widget(size="big"), upgrade=upgrade)
    word, found = verdict(prod)
    assert (word, VOLUME in found) == ("unsafe", is_lost)


def rename_the_kustomization(repo, is_protected=False, is_changed=False):
    repo.write("apps/it.yaml", claim(PROTECTED if is_protected else None))
    repo.write(APPS, kustomization("shop" if is_changed else "apps", "apps"))


def rename_the_claim(repo, is_protected=False, is_changed=False):
    release(repo, claim(KEEP if is_protected else None, "new" if is_changed else "data"))


ROUTES = [
    (rename_the_kustomization, "`kustomize.toolkit.fluxcd.io/prune: disabled`"),
    (rename_the_claim, "`helm.sh/resource-policy: keep`"),
]


@pytest.mark.parametrize(("write", "mark"), ROUTES)
def test_advice_is_safe_in_two_commits_and_not_in_one(prod, write, mark):
    (prod / "apps/one.yaml").unlink()
    write(prod)
    prod.commit()
    write(prod, is_protected=True, is_changed=True)
    advice = prod.run("diff", expect=1).one("volume-deleted")["message"]
    assert f"1. Annotate it with {mark}" in advice
    write(prod, is_protected=True)
    assert verdict(prod) == SAFE
    prod.commit()
    write(prod, is_protected=True, is_changed=True)
    assert verdict(prod) == SAFE


@pytest.mark.slow
@pytest.mark.parametrize("follows_advice", [True, False])
def test_real_helm_spares_the_claim_only_after_the_advice(prod, cluster, follows_advice):
    namespace = f"claims-{follows_advice}".lower()

    def apply(marks, name):
        release(prod, claim(marks, name, namespace), targetNamespace=namespace)
        assert flux.reconcile() == ([], [])
        prod.commit()

    (prod / "apps/one.yaml").unlink()
    flux = Flux(cluster, prod)
    apply(None, "data")
    if follows_advice:
        apply(KEEP, "data")
    apply(KEEP, "new")
    answer = cluster.request("GET", f"/api/v1/namespaces/{namespace}/persistentvolumeclaims/data")
    is_deleted = answer.status_code == 404 or "deletionTimestamp" in answer.json()["metadata"]
    assert is_deleted != follows_advice
