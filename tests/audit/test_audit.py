import textwrap

import pytest

from tests.support.samples import (
    DEPLOYMENT,
    crd,
    described,
    dump,
    flux_object,
    helmrelease,
    manifest,
    release,
    source,
)

pytestmark = pytest.mark.sampled

CRDS = "crds/kustomization.yaml"


def flux(name, path, **spec):
    return flux_object("Kustomization", name, {"path": f"./{path}", "prune": False, **spec})


def beyond_gaps(outcome):
    """These HelmReleases have no chart to render, so their values have to tell."""
    return [finding for finding in outcome.findings() if finding["rule"] != "not-built"]


def argo(policy, **metadata):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}
    spec = {"source": {"path": "crds"}, "syncPolicy": policy}
    return dump({**head, "metadata": {"name": "crds", **metadata}, "spec": spec})


@pytest.fixture
def flux_repo(repo, upstream):
    upstream[release()] = (
        f"{described('widget', 'Like ${NAME}.')}---\n{described('gadget', 'x' * 270_000)}"
    )
    repo.declare(source(), name=CRDS)
    repo.run("sync")
    repo.write("clusters/prod/crds.yaml", flux("core-crds", "crds"))
    repo.write("clusters/prod/apps.yaml", flux("apps", "apps", dependsOn=[{"name": "core-crds"}]))
    repo.write("apps/widget.yaml", manifest({}))
    return repo


def test_argo_cd_endangers_no_crd_by_pruning_or_by_its_finalizer(flux_repo):
    policy = {"automated": {"prune": True}, "syncOptions": ["ServerSideApply=true"]}
    application = argo(policy, finalizers=["resources-finalizer.argocd.argoproj.io"])
    flux_repo.write("clusters/prod/crds.yaml", application)
    outcome = flux_repo.refuses("audit", "--fix", expect=0)
    assert outcome.findings() == []
    assert all(crd["owners"][0]["protected"] for crd in outcome.json["crds"])


def test_table_and_no_false_alarm(flux_repo):
    flux_repo.write(
        "apps/release.yaml",
        helmrelease(values={"installCRDs": False}, upgrade={"crds": "CreateReplace"}),
    )
    outcome = flux_repo.refuses("audit", "--fix", expect=0)
    assert beyond_gaps(outcome) == []
    assert "acme/widgets  v1.0.0   2     1          widgets has them off" in flux_repo.text("audit")


@pytest.mark.parametrize(
    ("applier", "rule", "mention"),
    [
        (flux("core-crds", "crds", prune=True), "prune-unprotected", "prune: true"),
        (flux("core-crds", "", prune=True), "prune-unprotected", "2 CRDs"),
        (
            flux("core-crds", "crds", postBuild={"substitute": {"A": "b"}}),
            "substitution-unprotected",
            "CRDs: widgets.acme.example\n",
        ),
        (argo({}), "client-side-too-large", "CRDs: gadgets.acme.example\n"),
    ],
    ids=["prune", "from-the-root", "substitution", "argo-size"],
)
def test_danger_is_named_and_fixed_once(flux_repo, applier, rule, mention):
    flux_repo.write("clusters/prod/crds.yaml", applier)
    finding = flux_repo.run("audit").one(rule)
    assert mention in finding["message"] and finding["file"] == "clusters/prod/crds.yaml"
    before = flux_repo.read(CRDS)
    assert flux_repo.run("audit", "--fix").findings() == []
    assert flux_repo.read(CRDS).startswith(before)
    flux_repo.refuses("audit", "--fix", expect=0)
    flux_repo.run("check")
    built = flux_repo.build("crds")
    assert built.count("prune: disabled") + built.count("ServerSideApply=true") == 2


@pytest.mark.parametrize(
    "tail",
    [
        "patches: []\r\n",
        "patches:\r\n- target: {kind: X}\r\n  patch: |-\r\n    []\r\n# Last\r\nnamespace: a",
    ],
)
def test_fix_joins_the_patches_that_are_there(flux_repo, tail):
    flux_repo.write("clusters/prod/crds.yaml", flux("core-crds", "crds", prune=True))
    flux_repo.write(CRDS, flux_repo.read(CRDS).replace("\n", "\r\n") + tail)
    flux_repo.run("audit", "--fix")
    assert flux_repo.read(CRDS).count("\n") == flux_repo.read(CRDS).count("\r\n")
    assert flux_repo.build("crds").count("prune: disabled") == 2


def test_force_has_no_patch_but_can_be_accepted(flux_repo):
    flux_repo.write("clusters/prod/crds.yaml", flux("core-crds", "crds", force=True))
    assert flux_repo.run("audit", "--fix").one("force-unprotected")["level"] == "warning"
    flux_repo.write(CRDS, "# vendor-crds: accept=force-unprotected:*\n" + flux_repo.read(CRDS))
    assert flux_repo.run("audit").one("force-unprotected")["level"] == "notice"


@pytest.mark.parametrize(
    "spec",
    [
        {"values": {"installCRDs": True}},
        {"values": {"crds": {"enabled": True, "keep": False}}},
        {"upgrade": {"crds": "CreateReplace"}},
    ],
)
def test_chart_that_installs_them_too(flux_repo, spec):
    flux_repo.write("apps/release.yaml", helmrelease(**spec))
    flux_repo.write("apps/unrelated.yaml", helmrelease(name="gears", **spec))
    message = flux_repo.run("audit").one("two-owners")["message"]
    assert "HelmRelease apps/widgets" in message and "resource-policy: keep" in message


def test_policy_that_a_grandparent_patches_in(flux_repo):
    def patch(kind, spec, **target):
        return [{"target": {"kind": kind, **target}, "patch": flux_object(kind, "any", spec)}]

    policy = patch("HelmRelease", {"upgrade": {"crds": "CreateReplace"}})
    defaults = patch("Kustomization", {"patches": policy}, labelSelector="defaults notin (off)")
    flux_repo.write("clusters/prod/all.yaml", flux("all", "teams", patches=defaults))
    flux_repo.write("teams/ks.yaml", flux("operator", "operator"))
    flux_repo.write("operator/release.yaml", helmrelease())
    assert "upgrade.crds: CreateReplace" in flux_repo.run("audit").one("two-owners")["message"]


@pytest.mark.parametrize(("cluster", "rules"), [("prod", {"two-owners"}), ("staging", set())])
def test_vendored_twice_matters_only_in_one_cluster(flux_repo, cluster, rules):
    flux_repo.write("more/widget.yaml", crd())
    flux_repo.declare("- widget.yaml", name="more/kustomization.yaml")
    flux_repo.write(f"clusters/{cluster}/more.yaml", flux("more", "more"))
    assert flux_repo.run("audit").rules() == rules


@pytest.mark.parametrize(
    ("chart", "is_skewed"), [("1.2.0", True), ("1.0.0", False), ("0.26.1", False)]
)
def test_skew(flux_repo, chart, is_skewed):
    flux_repo.write("apps/release.yaml", helmrelease(chart))
    findings = beyond_gaps(flux_repo.run("audit"))
    assert ["tracks=" in it["message"] for it in findings] == [True] * is_skewed


def test_missing_dependency_direct_or_not(flux_repo):
    flux_repo.write("clusters/prod/apps.yaml", flux("apps", "apps", dependsOn=[{"name": "base"}]))
    flux_repo.write("clusters/prod/base.yaml", flux("base", "base"))
    message = flux_repo.run("audit").one("dependency-missing")["message"]
    assert "Widget default/one" in message and "Add `core-crds`" in message
    flux_repo.write("base/operator.yaml", DEPLOYMENT)
    flux_repo.write(
        "clusters/prod/base.yaml", flux("base", "base", dependsOn=[{"name": "core-crds"}])
    )
    assert flux_repo.run("audit").findings() == []


def test_each_overlay_of_a_helmrelease_is_audited(flux_repo):
    flux_repo.write("base/release.yaml", helmrelease(values={"redis": {"installCRDs": True}}))
    flux_repo.declare("- release.yaml", name="base/kustomization.yaml")
    flux_repo.write("clusters/prod/a.yaml", flux("a", "base"))
    assert beyond_gaps(flux_repo.run("audit")) == []
    patch = {"patch": helmrelease("1.4.0", values={"installCRDs": True})}
    flux_repo.write(
        "overlay/kustomization.yaml", dump({"resources": ["../base"], "patches": [patch]})
    )
    flux_repo.write("clusters/prod/b.yaml", flux("b", "overlay"))
    assert flux_repo.run("audit").rules() == {"two-owners", "version-skew"}


def test_kustomization_of_another_repository_is_not_ours(flux_repo):
    foreign = {"kind": "OCIRepository", "name": "podinfo"}
    flux_repo.write(
        "clusters/prod/x.yaml", flux("x", "", prune=True, force=True, sourceRef=foreign)
    )
    outcome = flux_repo.run("audit")
    assert (outcome.rules(), outcome.json["gaps"]) == (set(), 1)


def test_patch_that_wipes_the_protection_is_seen(flux_repo):
    wipe = {
        "target": {"kind": "CustomResourceDefinition"},
        "patch": "- {op: add, path: /metadata/annotations, value: {a: b}}",
    }
    flux_repo.write(
        "clusters/prod/crds.yaml", flux("core-crds", "crds", prune=True, patches=[wipe])
    )
    assert flux_repo.run("audit", "--fix").rules() == {"prune-unprotected"}


def test_fix_completes_a_patch_that_lacks_a_mark(repo):
    repo.declare("- widget.yaml", name="crds/kustomization.yaml")
    repo.write("crds/widget.yaml", crd())
    repo.run("audit", "--fix")
    whole = repo.read("crds/kustomization.yaml")
    lines = whole.splitlines(keepends=True)
    repo.write("crds/kustomization.yaml", "".join(one for one in lines if "prune" not in one))
    repo.run("audit", "--fix")
    assert sorted(repo.read("crds/kustomization.yaml").splitlines(keepends=True)) == sorted(lines)
    assert "helm.sh/resource-policy: keep" in whole


def test_fix_leaves_the_users_own_patch_alone(repo):
    patch = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: all\n  annotations:\n    a: b\n"
    own = "patches:\n- target: {kind: ConfigMap}\n  patch: |-\n" + textwrap.indent(patch, "    ")
    repo.write("crds/kustomization.yaml", "resources:\n- widget.yaml\n" + own)
    repo.write("crds/widget.yaml", crd())
    [audited] = repo.run("audit", "--fix").json["crds"]
    assert own in repo.read("crds/kustomization.yaml") and audited["owners"][0]["protected"]
