"""`diff --fix` moves manifests to the version that a new CRD serves."""

import pytest
import yaml

from tests.support.flux import NUMBER, TEXT, add_cluster, kustomization
from tests.support.samples import crd, dump, version

OLD, NEW = "acme.example/v1beta1", "acme.example/v1"
FIELDS = {"size": NUMBER, "colour": TEXT}


def widgets(*, serves_beta, fields=FIELDS):
    beta = version("v1beta1", spec={"type": "object", "properties": FIELDS})
    stable = version("v1", spec={"type": "object", "properties": fields})
    return crd("widget", beta | {"served": serves_beta, "storage": False}, stable)


def widget(name, spec="size: 1", api_version=OLD):
    return (
        f"apiVersion: {api_version}\nkind: Widget\nmetadata: {{name: {name}}}\nspec: {{{spec}}}\n"
    )


@pytest.fixture
def beta(prod):
    prod.write("infra/widget.yaml", widgets(serves_beta=True))
    prod.write("apps/one.yaml", widget("one"))
    return prod


def bump(repo, **options):
    repo.commit()
    repo.write("infra/widget.yaml", widgets(serves_beta=False, **options))


def left(outcome):
    return {one["file"]: one["message"] for one in outcome.findings() if one["rule"] == "not-fixed"}


SPELLINGS = {
    "quoted": f"# {OLD} é\n" + widget("a", api_version=f"'{OLD}'  # old"),
    "windows": "\ufeff" + (widget("a") + "---\n" + widget("b")).replace("\n", "\r\n"),
    "no-last-newline": "---\n---\n" + widget("a").rstrip(),
    "json": f'{{"kind": "Widget", "metadata": {{"name": "a"}}, "apiVersion": "{OLD}"}}',
    "list": dump({"apiVersion": "v1", "kind": "List", "items": [yaml.safe_load(widget("a"))]}),
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_only_the_version_changes(beta, text):
    beta.write("apps/more.yaml", text)
    bump(beta)
    assert "--fix` moves " in beta.run("diff", expect=1).json["advice"][0]
    report = beta.run("diff", "--fix").json
    assert (report["verdict"], sorted(report["fixed"])) == (
        "safe",
        ["apps/more.yaml", "apps/one.yaml"],
    )
    assert beta.read("apps/more.yaml") == text.replace(OLD, NEW).replace(f"# {NEW}", f"# {OLD}")
    before = beta.snapshot()
    assert beta.run("diff", "--fix").json["fixed"] == []
    assert beta.snapshot() == before


def test_health_checks_and_patch_files_move_along(beta):
    check = {"apiVersion": OLD, "kind": "Widget", "name": "one"}
    beta.write("clusters/prod/apps.yaml", kustomization("apps", healthChecks=[check]))
    listing = {"resources": ["one.yaml"], "patches": [{"path": "patch.yaml"}]}
    beta.write("apps/kustomization.yaml", dump(listing))
    beta.write("apps/patch.yaml", widget("one", "size: 2"))
    bump(beta)
    output = beta.text("diff", "--fix")
    assert f"moved 1 manifest and 1 health check to {NEW}, in 3 files" in output
    assert OLD not in beta.read("clusters/prod/apps.yaml") + beta.read("apps/patch.yaml")


def test_object_that_a_patch_would_miss_is_left(beta):
    patch = '[{"op": "replace", "path": "/spec/size", "value": 9}]'
    patches = [{"target": {"version": "v1beta1", "name": "two"}, "patch": patch}]
    listing = {"resources": ["one.yaml", "two.yaml"], "patches": patches}
    beta.write("apps/kustomization.yaml", dump(listing))
    beta.write("apps/two.yaml", widget("two"))
    bump(beta)
    outcome = beta.run("diff", "--fix", expect=1)
    assert "a patch names its old version" in left(outcome)["apps/two.yaml"]
    assert (beta.read("apps/two.yaml"), outcome.json["fixed"]) == (widget("two"), ["apps/one.yaml"])


def test_object_that_the_new_version_refuses_is_left(beta):
    beta.write("apps/two.yaml", widget("two", "colour: red"))
    bump(beta, fields={"size": NUMBER})
    assert (
        "`spec.colour` is not valid in v1"
        in left(beta.run("diff", "--fix", expect=1))["apps/two.yaml"]
    )
    assert beta.read("apps/two.yaml") == widget("two", "colour: red")


def test_file_that_another_cluster_still_needs_is_left(beta):
    add_cluster(beta, "old")
    beta.write("infra/widget.yaml", widgets(serves_beta=True))
    beta.write("apps/one.yaml", widget("one"))
    beta.write("clusters/old/infra.yaml", kustomization("infra", "early"))
    beta.write(
        "early/widget.yaml",
        crd("widget", version("v1beta1", spec={"type": "object", "properties": FIELDS})),
    )
    bump(beta)
    for flags in ((), ("--cluster", "prod")):
        outcome = beta.refuses("diff", "--fix", *flags, expect=1)
        assert "the cluster old gets this file too" in left(outcome)["apps/one.yaml"]


def test_version_that_the_crd_drops_needs_other_steps(beta):
    beta.commit()
    beta.write(
        "infra/widget.yaml", crd("widget", version(spec={"type": "object", "properties": FIELDS}))
    )
    assert beta.run("diff", expect=1).json["advice"] == []
    assert "must move first" in left(beta.refuses("diff", "--fix", expect=1))["apps/one.yaml"]


def test_committed_branch_is_repaired_in_the_working_tree(beta):
    bump(beta)
    beta.commit()
    assert beta.run("diff", "--base", "HEAD^", "--fix").json["verdict"] == "safe"
    assert beta.git("status", "--short") == "M apps/one.yaml"


def test_named_bundles_are_not_repaired(beta):
    outcome = beta.refuses("diff", "--old", "infra", "--new", "infra", "--fix")
    assert "leave out --old and --new" in outcome.one("usage")["message"]


def test_encrypted_file_is_left(beta):
    beta.write("apps/one.yaml", widget("one") + "sops: {mac: 'ENC[AES256_GCM,data:YQ==]'}\n")
    decryption = {"provider": "sops"}
    beta.write("clusters/prod/apps.yaml", kustomization("apps", decryption=decryption))
    bump(beta)
    assert "sops edit" in left(beta.refuses("diff", "--fix", expect=1))["apps/one.yaml"]


def test_object_that_an_overlay_deletes_does_not_come_back(beta):
    gone = "{$patch: delete, apiVersion: v1, kind: Widget, metadata: {name: any}}"
    patches = [{"target": {"version": "v1beta1"}, "patch": gone}]
    spare = kustomization("spare", "apps", targetNamespace="spare", patches=patches)
    beta.write("clusters/prod/spare.yaml", spare)
    bump(beta)
    assert "would change more" in left(beta.refuses("diff", "--fix", expect=1))["apps/one.yaml"]


def test_alias_of_the_version_does_not_move_along(beta):
    text = widget("one, annotations: {was: *v}", api_version=f"&v {OLD}")
    beta.write("apps/one.yaml", text)
    bump(beta)
    assert "would change more" in left(beta.refuses("diff", "--fix", expect=1))["apps/one.yaml"]
