"""What `diff` says about a CRD, beyond whether objects break."""

import pytest

from tests.support.flux import NUMBER, TEXT, plain_object, verdict, widget_crd
from tests.support.samples import DEPLOYMENT, crd, crd_body, dump, manifest, version

ADMISSION = "admissionregistration.k8s.io/v1"
FIELDS = {"type": "object", "properties": {"size": NUMBER, "colour": TEXT}}


def compared(repo, old, new, expect=0):
    repo.write("old.yaml", old)
    repo.write("new.yaml", new)
    return repo.run("diff", "--old", "old.yaml", "--new", "new.yaml", expect=expect)


def stamped(release):
    return widget_crd({"annotations": {"acme.example/release": release}})


def guard():
    rule = {"apiGroups": ["apiextensions.k8s.io"], "resources": ["*"], "operations": ["UPDATE"]}
    rule["apiVersions"] = ["*"]
    release = "{}.metadata.annotations['acme.example/release']"
    spec = {
        "matchConstraints": {"resourceRules": [rule]},
        "variables": [{"name": "now", "expression": release.format("oldObject")}],
        "validations": [
            {"expression": f"{release.format('object')} >= variables.now", "message": "no way back"}
        ],
    }
    return plain_object("ValidatingAdmissionPolicy", "guard", None, ADMISSION, spec=spec)


def test_admission_policy_that_refuses_a_rollback(prod):
    binding = {"policyName": "guard", "validationActions": ["Deny"]}
    kind = "ValidatingAdmissionPolicyBinding"
    prod.write("infra/widget.yaml", stamped("v1"))
    prod.commit()
    prod.write("infra/widget.yaml", stamped("v2"))
    prod.write("infra/policy.yaml", guard())
    prod.write("infra/binding.yaml", plain_object(kind, "guard", None, ADMISSION, spec=binding))
    assert "refuse a rollback" in prod.run("diff").one("downgrade")["message"]
    prod.commit()
    prod.git("revert", "--no-commit", "HEAD")
    assert "no way back" in prod.run("diff", expect=1).one("crd-invalid")["message"]
    prod.git("reset", "--hard")
    (prod / "infra/binding.yaml").unlink()
    prod.commit()
    prod.write("infra/widget.yaml", stamped("v1"))
    assert verdict(prod) == ("safe", set())


@pytest.mark.parametrize(
    ("newer", "advice"),
    [
        (FIELDS, "the same change will do"),
        (FIELDS | {"properties": {"size": NUMBER, "shade": TEXT}}, "in an earlier commit"),
        (FIELDS | {"properties": FIELDS["properties"] | {"a": TEXT | {"default": ""}}}, "earlier"),
    ],
    ids=["same-fields", "renamed-field", "new-default"],
)
def test_same_change_is_advised_only_where_it_works(repo, newer, advice):
    repo.write("one.yaml", manifest({"colour": "red"}))
    old, new = (
        crd("widget", version("v1", FIELDS, storage=False, served=served), version("v2", newer))
        for served in (True, False)
    )
    assert advice in compared(repo, old, new, expect=1).one("version-unserved")["message"]


def test_removed_version_is_unknown_and_names_managed_fields(repo):
    both = crd("widget", version(), version("v0", storage=False))
    outcome = compared(repo, both, crd(), expect=1)
    assert outcome.json["verdict"] == "unknown"
    assert "managedFields" in outcome.one("version-removed")["message"]


@pytest.mark.parametrize(("newer", "level"), [(FIELDS, "notice"), (None, "warning")])
def test_storage_change_warns_only_between_different_schemas(repo, newer, level):
    old, new = (
        crd("widget", version("v1", FIELDS, storage=first), version("v2", newer, storage=not first))
        for first in (True, False)
    )
    assert compared(repo, old, new).one("storage-changed")["level"] == level


def test_tightenings_under_status_are_one_notice(repo):
    def with_status(**more):
        body = crd_body()
        fields = body["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
        fields["status"] = {"type": "object", "properties": dict.fromkeys("abc", TEXT | more)}
        return dump(body)

    outcome = compared(repo, with_status(), with_status(maxLength=9))
    assert "3 incompatible changes under `status`" in outcome.one("schema-tightened")["message"]


def test_placeholder_ca_bundle_is_named(repo):
    def converting(**config):
        config |= {"service": {"name": "a", "namespace": "b"}}
        webhook = {"clientConfig": config, "conversionReviewVersions": ["v1"]}
        return crd(conversion={"strategy": "Webhook", "webhook": webhook})

    outcome = compared(repo, converting(), converting(caBundle="Cg=="))
    assert "caBundle is a placeholder" in outcome.one("conversion-changed")["message"]


def test_new_object_in_a_named_bundle(repo):
    assert compared(repo, crd(), f"{crd()}---\n{DEPLOYMENT}").rules() == {"object-added"}


def test_validate_refuses_a_mistyped_keyword(prod):
    prod.write("infra/widget.yaml", widget_crd(size=NUMBER | {"maximum": "5"}, colour=TEXT))
    outcome = prod.run("validate", expect=1)
    assert "must be of type number" in outcome.one("crd-invalid")["message"]
    assert outcome.json["summary"].endswith("1 CRD would be refused.")
