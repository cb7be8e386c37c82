"""What stays open on the account makes the verdict unknown, and what a rule settles does not."""

import pytest

from tests.cluster.releases import CHARTS
from tests.support.flux import (
    NUMBER,
    OWN_SOURCE,
    TEXT,
    kustomization,
    plain_object,
    verdict,
    widget_crd,
)
from tests.support.samples import crd, dump, flux_object, manifest, release

pytestmark = pytest.mark.sampled

SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
UNCHECKED = ("unknown", {("not-checked", None)})
UNCHECKED_GAP = ("unknown", GAP[1] | UNCHECKED[1])
OPERATOR = "fluxcd.controlplane.io/v1"


def gadget(size=1, **metadata):
    head = {"apiVersion": "acme.example/v1", "kind": "Gadget"}
    names = {"name": "one", "namespace": "default"}
    return dump(head | {"metadata": names | metadata, "spec": {"size": size}})


def test_object_with_no_crd_is_unknown_until_its_crd_is_vendored(prod, upstream):
    prod.write("apps/gadget.yaml", gadget())
    assert verdict(prod) == UNCHECKED
    advice = prod.run("diff", expect=1).one("not-checked")["message"]
    assert "`vendor-crds add ADDRESS only=crds --to bootstrap/crds`" in advice
    upstream[release()] = crd("gadget")
    prod.run("add", release(), "only=crds", "--to", "bootstrap/crds")
    assert verdict(prod) == SAFE
    prod.write("apps/gadget.yaml", gadget("big"))
    assert verdict(prod)[0] == "unsafe"


@pytest.mark.parametrize(
    ("after", "prune", "expected"),
    [
        (gadget(labels={"team": "a"}), True, SAFE),
        (gadget(2), True, UNCHECKED),
        (gadget().replace("/v1", "/v2"), True, UNCHECKED),
        ("", True, SAFE),
        ("", False, SAFE),
    ],
    ids=["metadata", "spec", "version", "pruned", "orphaned"],
)
def test_change_to_an_object_with_no_crd(prod, after, prune, expected):
    prod.write("clusters/prod/apps.yaml", kustomization("apps", prune=prune))
    prod.write("apps/gadget.yaml", gadget())
    prod.commit()
    prod.write("apps/gadget.yaml", after)
    assert verdict(prod) == expected


def test_broken_manifest_while_its_operators_chart_is_down(fleet, upstream):
    fleet.publish({"templates/crd.yaml": crd("gadget")})
    fleet.release()
    fleet.add("gadget", gadget())
    fleet.repo.commit()
    fleet.add("gadget", gadget("big"))
    upstream[f"{CHARTS}/index.yaml"] = lambda request: request.answer(404)
    assert verdict(fleet.repo) == UNCHECKED


def test_definition_of_a_kind_is_unknown_to_delete_even_with_its_crd(prod):
    spec = {"group": "acme.example", "names": {"kind": "Gizmo"}}
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    prod.write("infra/widget.yaml", widget_crd(group=TEXT, names=anything))
    prod.write("apps/one.yaml", manifest(spec))
    prod.write("apps/two.yaml", manifest({}, name="two"))
    prod.write("apps/settings.yaml", plain_object("ConfigMap", "settings"))
    prod.commit()
    (prod / "apps/two.yaml").unlink()
    assert verdict(prod) == SAFE
    (prod / "apps/one.yaml").unlink()
    assert verdict(prod) == GAP


@pytest.mark.parametrize(("verb", "expected"), [("patch", GAP), ("get", SAFE)])
def test_job_that_may_write_crds(prod, verb, expected):
    rbac = "rbac.authorization.k8s.io/v1"
    rules = [{"resources": ["customresourcedefinitions"], "verbs": [verb]}]
    binding = {"roleRef": {"name": "crds"}, "subjects": [{"name": "installer"}]}
    pod = {"serviceAccountName": "installer", "restartPolicy": "Never"}
    pod["containers"] = [{"name": "main", "image": "crds:1.0.0"}]
    spec = {"ttlSecondsAfterFinished": 60, "template": {"spec": pod}}
    prod.write("infra/role.yaml", plain_object("ClusterRole", "crds", None, rbac, rules=rules))
    prod.write("infra/binding.yaml", plain_object("ClusterRoleBinding", "b", None, rbac, **binding))
    job = plain_object("Job", "install", "widgets", "batch/v1", spec=spec)
    prod.write("infra/job.yaml", job)
    prod.commit()
    prod.edit("1.0.0", "2.0.0", "infra/job.yaml")
    assert verdict(prod) == expected


@pytest.mark.parametrize(
    ("spec", "at_first", "expected"),
    [
        ({"retryInterval": "1m"}, SAFE, SAFE),
        ({"intervall": "1m"}, UNCHECKED_GAP, GAP),
        ({"postBuild": {"x": 1}}, UNCHECKED_GAP, GAP),
    ],
    ids=["harmless", "misspelt", "nested"],
)
def test_field_that_the_controller_does_not_know(prod, spec, at_first, expected):
    prod.write("clusters/prod/infra.yaml", kustomization("infra", **spec))
    assert verdict(prod) == at_first
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert verdict(prod) == SAFE
    prod.write("infra/namespace.yaml", plain_object("Namespace", "widgets", spec={}))
    assert verdict(prod) == expected


def test_unknown_field_of_a_source_is_a_gap_of_its_readers(fleet):
    fleet.publish({"templates/a.yaml": plain_object("ConfigMap", "a")})
    fleet.release()
    fleet.repo.commit()
    fleet.repo.edit("  url:", "  future: true\n  url:", "clusters/prod/acme.yaml")
    assert "`spec.future` of HelmRepository" in str(fleet.repo.run("diff", expect=1).findings())


HIDDEN = {"valuesFrom": [{"kind": "Secret", "name": "not-in-git"}]}


def test_release_with_hidden_values(fleet):
    for number in ("1.0.0", "2.0.0"):
        fleet.publish({"templates/a.yaml": plain_object("ConfigMap", "a")}, chart_version=number)
    fleet.add("crd", widget_crd())
    fleet.release(values={"image": {"tag": "1"}}, **HIDDEN)
    fleet.repo.commit()
    fleet.release(values={"image": {"tag": "2"}}, interval="2h", **HIDDEN)
    fleet.add("crd", widget_crd(size=NUMBER))
    assert verdict(fleet.repo)[0] == "safe"
    for change in ({"chart_version": "2.0.0"}, {"values": {"image": {"tag": "1"}, "on": True}}):
        fleet.release(**{"values": {"image": {"tag": "1"}}} | change, **HIDDEN)
        assert verdict(fleet.repo)[0] == "unknown"


@pytest.mark.parametrize(
    "template",
    [
        "{{ if .Values.on }}\n" + manifest({}) + "{{ end }}",
        "{{ with .Values.more }}{{ toYaml . }}{{ end }}",
    ],
    ids=["switched-off", "extra-objects"],
)
def test_hidden_values_may_bring_a_kind_whose_crd_accepts_less(fleet, template):
    fleet.publish({"templates/a.yaml": template})
    fleet.add("crd", widget_crd())
    fleet.release(**HIDDEN)
    fleet.repo.commit()
    fleet.add("crd", widget_crd(size=NUMBER))
    assert verdict(fleet.repo)[0] == "unknown"


def test_values_that_move_into_a_secret_are_no_certain_loss(fleet):
    fleet.publish({"templates/a.yaml": "{{ if .Values.crds }}\n" + crd() + "{{ end }}"})
    fleet.release(values={"crds": True})
    fleet.repo.commit()
    fleet.release(**HIDDEN)
    assert verdict(fleet.repo) == GAP


@pytest.fixture
def sealed(prod):
    """`colour` has a pattern, and an object takes a part of it from an encrypted variable."""
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "variables"}]}
    depends_on = [{"name": "infra"}]
    prod.write(
        "clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build, dependsOn=depends_on)
    )
    data = {"DOMAIN": "ENC[first]", "SIZE": "ENC[size]"}
    prod.write(
        "clusters/prod/secret.yaml",
        plain_object("Secret", "variables", "flux-system", stringData=data),
    )
    prod.write(
        "infra/widget.yaml",
        widget_crd(size=NUMBER, colour=TEXT | {"pattern": "^[a-z.]+$"}, note=TEXT),
    )
    prod.write("apps/one.yaml", manifest({"colour": "one.${DOMAIN}"}))
    prod.commit()
    return prod


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"colour": "two.${DOMAIN}"}, SAFE),
        ({"note": "${SIZE}"}, SAFE),
        ({"colour": "TWO.${DOMAIN}"}, UNCHECKED),
        ({"colour": "${SIZE}"}, UNCHECKED),
        ({"size": "${SIZE}"}, UNCHECKED),
    ],
    ids=["as-the-cluster-has-it", "any-text-will-do", "bad-around-it", "new-here", "number"],
)
def test_new_unknown_value(sealed, spec, expected):
    sealed.write("apps/two.yaml", manifest(spec, name="two"))
    assert verdict(sealed) == expected


def test_new_ciphertext_is_a_new_value_until_it_has_a_stand_in(sealed):
    sealed.edit("ENC[size]", "ENC[other]", "clusters/prod/secret.yaml")
    assert verdict(sealed) == SAFE
    sealed.edit("ENC[first]", "ENC[second]", "clusters/prod/secret.yaml")
    assert verdict(sealed) == UNCHECKED
    sealed.write("vendor-crds.toml", '[clusters.prod]\nsubstitute = { DOMAIN = "example.org" }')
    assert verdict(sealed) == SAFE


def resource_set(template):
    return plain_object(
        "ResourceSet", "set", "apps", OPERATOR, spec={"resourcesTemplate": template}
    )


FOREIGN = {"kind": "GitRepository", "name": "far"}
FAR = flux_object("GitRepository", "far", {"url": "https://git.example/acme/far"})


@pytest.mark.parametrize(
    ("template", "may_read"),
    [
        (kustomization("db", "<< inputs.path >>"), {"db/a.yaml", "other/a.yaml"}),
        (kustomization("db", "db/<< inputs.path >>"), {"db/a.yaml"}),
        (
            "<<- range $one := inputs.all >>\n---\n" + kustomization("db") + "<<- end >>",
            {"db/a.yaml"},
        ),
        (
            kustomization("db").partition("spec:")[0] + "spec:\n  << toYaml inputs.spec >>",
            {"db/a.yaml", "other/a.yaml"},
        ),
        ("<< include inputs.name . >>", {"db/a.yaml", "other/a.yaml"}),
        (kustomization("db", "<< inputs.path >>", sourceRef=FOREIGN) + "---\n" + FAR, set()),
        (plain_object("ConfigMap", "<< inputs.name >>"), set()),
    ],
    ids=["any-path", "prefix", "range", "any-spec", "anything", "foreign", "no-owner"],
)
def test_template_may_read_any_manifest_until_a_literal_proves_less(prod, template, may_read):
    prod.git("remote", "add", "origin", "https://git.example/acme/fleet")
    prod.write("apps/set.yaml", resource_set(template))
    names = ("db/a.yaml", "other/a.yaml", "db/README.md", ".github/workflows/a.yml")
    for name in names:
        prod.write(name, plain_object("ConfigMap", "first"))
    prod.commit()
    for name in names:
        prod.edit("first", "second", name)
        assert verdict(prod) == (GAP if name in may_read else SAFE), name
        prod.edit("second", "first", name)


def test_gap_follows_the_owners_in_a_folder_that_it_may_read(prod):
    prod.write("apps/set.yaml", resource_set(kustomization("tenant", "tenants/<< inputs.name >>")))
    prod.write("tenants/a/db.yaml", kustomization("db", sourceRef=OWN_SOURCE))
    prod.write("db/crd.yaml", crd("gadget"))
    prod.commit()
    (prod / "db/crd.yaml").unlink()
    assert "db/crd.yaml" in prod.run("diff", expect=1).one("not-built")["message"]


def test_failed_build_may_have_left_owners_on_the_cluster(prod):
    prod.write("clusters/prod/more.yaml", kustomization("more"))
    prod.write("more/kustomization.yaml", "resources:\n\t- db.yaml\n")
    prod.write("elsewhere/crd.yaml", crd("gadget"))
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert verdict(prod) == SAFE
    (prod / "elsewhere/crd.yaml").unlink()
    assert verdict(prod) == GAP


def test_missing_base_does_not_hide_the_rest_of_its_kustomization(prod):
    prod.declare(
        "- namespace.yaml", "- widget.yaml", f"- {release()}", name="infra/kustomization.yaml"
    )
    prod.commit()
    prod.write("infra/namespace.yaml", plain_object("Namespace", "widgets", spec={}))
    assert verdict(prod) == SAFE
    prod.edit("  - widget.yaml\n", "", "infra/kustomization.yaml")
    assert ("crd-removed", "data-loss") in verdict(prod)[1]


def test_loose_template_is_a_gap(repo):
    repo.write("widget.yaml", widget_crd())
    repo.write("one.yaml", "{{ if .on }}\n" + manifest({"colour": "red"}) + "{{ end }}\n")
    repo.commit()
    assert verdict(repo) == SAFE
    repo.write("widget.yaml", widget_crd(size=NUMBER))
    assert verdict(repo) == UNCHECKED
    repo.commit()
    repo.edit("red", "blue", "one.yaml")
    assert verdict(repo) == UNCHECKED


def test_version_that_was_pushed_again_is_the_same_warm_and_cold(fleet):
    for number in ("1.0.0", "2.0.0"):
        fleet.publish({"templates/crd.yaml": crd()}, chart_version=number)
    fleet.release()
    fleet.repo.commit()
    fleet.release("2.0.0")
    assert verdict(fleet.repo) == SAFE
    fleet.publish({"templates/a.yaml": plain_object("ConfigMap", "a")}, chart_version="2.0.0")
    assert verdict(fleet.repo) == ("unsafe", {("crd-removed", "data-loss")})


def test_with_no_change_it_says_how_to_judge_the_branch(prod):
    prod.git("switch", "--quiet", "--create", "bump")
    (prod / "infra/widget.yaml").unlink()
    prod.commit()
    summary = prod.run("diff").json["summary"]
    assert summary.startswith("Nothing to compare")
    assert verdict(prod, *summary.split("`")[1].split()[2:])[0] == "unsafe"
