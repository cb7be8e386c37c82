"""How a chart source is rendered, and that each way out which it prints works."""

import json
import re

import pytest

from tests.support import gitops, needs
from tests.support.samples import (
    chart_files,
    crd,
    described,
    dump,
    flux_object,
    helmrelease,
    source,
    tarball,
)

pytestmark = pytest.mark.sampled

CHART = "helm+https://charts.acme.example/widgets:1.0.0"
WIDGET = "vendor/acme_widgets/widgets.acme.example.yaml"


def labelled(expression):
    return crd(metadata={"labels": {"is": "VALUE"}}).replace("VALUE", f"'{{{{ {expression} }}}}'")


@pytest.fixture
def publish(upstream):
    needs.programs("helm")

    def serve(files, digest="", **metadata):
        entry = {"version": "1.0.0", "urls": ["a.tgz"], "digest": digest}
        upstream["https://charts.acme.example/index.yaml"] = dump({"entries": {"widgets": [entry]}})
        upstream["https://charts.acme.example/a.tgz"] = tarball(chart_files(files, **metadata))

    return serve


def refusal(repo, rule, options="only=crds"):
    repo.declare(source(CHART, options))
    return repo.refuses("sync").one(rule)["message"]


def sync_with(repo, options):
    repo.declare(source(CHART, options))
    repo.run("sync")
    return repo.read(WIDGET)


@pytest.mark.parametrize(
    ("expression", "options", "expected"),
    [
        (".Capabilities.KubeVersion.Version", "", "v1.34.0"),
        (".Capabilities.KubeVersion.Version", "kube-version=v1.31", "v1.31.0"),
        ('.Capabilities.APIVersions.Has "apps/v1/Deployment"', "", "true"),
        ('.Capabilities.APIVersions.Has "acme.example/v1/Gear"', "", "true"),
        (".Release.Name", "", "release-name"),
    ],
)
def test_what_templates_see(repo, publish, expression, options, expected):
    publish({"templates/a.yaml": labelled(expression), "crds/gear.yaml": crd("gear")})
    assert f"is: '{expected}'" in sync_with(repo, f"only=crds {options}")


def test_chart_for_a_newer_kubernetes(repo, publish):
    publish({"templates/a.yaml": crd()}, kubeVersion=">=1.40.0-0")
    assert "kube-version=" in refusal(repo, "render-failed")
    assert "1.34" in refusal(repo, "option-invalid", "kube-version=new")
    assert sync_with(repo, "kube-version=1.40") == crd()


def test_helm_fetches_no_schema(repo, publish, upstream):
    schema = json.dumps({"$ref": (repo / "absent.json").as_uri()})
    subchart = tarball(chart_files({"values.schema.json": schema}, "sub"))
    commented = f"# Source: elsewhere\n{crd()}"
    files = {"crds/a.yaml": commented, "templates/a.yaml": crd("gear"), "charts/sub.tgz": subchart}
    publish({**files, "values.schema.json": schema})
    assert sync_with(repo, "only=crds") == commented


@pytest.mark.parametrize(("option", "field"), [("namespace", "Namespace"), ("release", "Name")])
def test_nothing_is_guessed_into_a_spec(repo, publish, option, field):
    publish({"templates/a.yaml": described("widget", f"at {{{{ .Release.{field} }}}}")})
    assert f"with {option}=NAME." in refusal(repo, "render-failed")
    assert "at shop" in sync_with(repo, f"{option}=shop")


def test_stale_digest_lets_only_the_reviewed_package_through(repo, publish):
    publish({"crds/a.yaml": crd()}, digest="f" * 64)
    [option] = re.findall(r"allow-digest=\S+", refusal(repo, "digest-mismatch"))
    refusal(repo, "digest-mismatch", f"allow-digest=sha256:{'e' * 64}")
    assert sync_with(repo, option) == crd()


@pytest.mark.parametrize("second", ["crds/b.yaml", "templates/b.yaml"])
def test_either_copy_of_a_crd_can_be_chosen(repo, publish, second):
    copies = {"crds/a.yaml": described("widget", "one"), second: described("widget", "two")}
    publish(copies | {"crds/gear.yaml": crd("gear")})
    choices = re.findall(r"prefer=(\S+)", refusal(repo, "duplicate-object"))
    assert {name: sync_with(repo, f"prefer={name}") for name in choices} == copies
    assert len(repo.vendored()) == 2


def test_crds_that_helm_does_not_install(repo, publish):
    publish({"files/definitions/a.yaml": crd()})
    [options] = re.findall(r"add (.*)", refusal(repo, "content-invalid"))
    assert sync_with(repo, options) == crd()


@pytest.fixture
def fleet(repo, publish):
    """A cluster whose one Flux Kustomization applies both the release and its CRDs."""
    publish({"templates/a.yaml": labelled('print .Release.Namespace "/" .Release.Name')})
    gitops.write_all(repo, gitops.root_files())
    repository = flux_object("HelmRepository", "acme", {"url": "https://charts.acme.example"})
    repo.write(f"{gitops.ROOT}/acme.yaml", repository)
    repo.write("app/release.yaml", helmrelease())
    repo.write("app/kustomization.yaml", "resources:\n  - release.yaml\n  - crds\n")
    repo.declare(
        source("helmrelease:../release.yaml", "only=crds"), name="app/crds/kustomization.yaml"
    )
    apply_app(repo)
    return repo


def apply_app(repo, **spec):
    repo.write(f"{gitops.ROOT}/app.yaml", gitops.kustomization("app", "app", **spec))


def test_namespace_is_the_one_that_the_cluster_gets(fleet):
    apply_app(fleet, targetNamespace="shop")
    runs = gitops.limit_path(fleet, "helm", "kustomize")
    fleet.run("sync")
    assert "shop/widgets" in fleet.read(f"app/crds/{WIDGET}")
    (fleet / f"app/crds/{WIDGET}").unlink()
    fleet.run("sync")
    assert "shop/widgets" in fleet.read(f"app/crds/{WIDGET}")
    runs.write_text("")
    fleet.run("sync")
    fleet.run("check")
    assert runs.read_text() == ""
    fleet.run("check", "--online")


def test_without_kustomize_the_namespace_is_not_guessed(fleet):
    apply_app(fleet, targetNamespace="shop")
    gitops.limit_path(fleet, "helm")
    refused = fleet.refuses("sync")
    assert "namespace=" in refused.one("render-failed")["message"]
    assert "kustomize 5 is needed" in refused.one("program-missing")["message"]


def test_namespace_that_git_does_not_show_is_asked_for(fleet):
    apply_app(fleet, targetNamespace="${TEAM}")
    assert "namespace=" in fleet.refuses("sync").one("render-failed")["message"]
    fleet.edit("only=crds", "namespace=shop", "app/crds/kustomization.yaml")
    fleet.run("sync")
    assert "shop/widgets" in fleet.read(f"app/crds/{WIDGET}")


def test_long_release_name_is_shortened_but_locked_as_written(fleet):
    fleet.write("app/release.yaml", helmrelease(releaseName="a" * 60))
    fleet.run("sync")
    assert re.search(r"apps/a{40}-[0-9a-f]{12}'", fleet.read(f"app/crds/{WIDGET}"))
    assert "a" * 60 in fleet.read("app/crds/vendor/acme_widgets/vendor-crds.lock")


def test_overlay_with_another_version_is_reported(fleet):
    needs.programs("kustomize")
    assert fleet.run("sync").findings("version-skew") == []
    fleet.git("add", ".")
    fleet.git("commit", "-m", "Vendor")
    patch = [{"op": "replace", "path": "/spec/chart/spec/version", "value": "2.0.0"}]
    apply_app(fleet, patches=[{"target": {"kind": "HelmRelease"}, "patch": json.dumps(patch)}])
    for command in (["sync", "--refresh"], ["audit"], ["diff", "--no-strict"]):
        assert "2.0.0" in fleet.run(*command).one("version-skew")["message"]


def test_add_takes_a_path_from_here_and_suggests_the_releases_switch(fleet, publish):
    template = f"{{{{ if .Values.installCRDs }}}}\n{crd()}{{{{ end }}}}"
    publish({"templates/a.yaml": template, "values.yaml": "installCRDs: false\nlegacyCRDs: false"})
    fleet.write("app/release.yaml", helmrelease(values={"installCRDs": True}))
    (fleet / "app/crds/kustomization.yaml").unlink()
    add = ("add", "--to", "app/crds", "helmrelease:app/release.yaml#widgets")
    options = re.findall(r"set=\S+", fleet.refuses(*add).one("content-invalid")["message"])
    assert options == ["set=installCRDs=true"]
    fleet.run(*add, *options)
    assert "# helmrelease:../release.yaml#widgets\n" in fleet.read("app/crds/kustomization.yaml")
    assert fleet.read(f"app/crds/{WIDGET}") == crd()


def test_further_crds_that_the_release_switches_on_are_pointed_out(fleet, publish):
    template = f"{{{{ if .Values.betaCRDs }}}}\n{crd('gear')}{{{{ end }}}}"
    publish({"crds/a.yaml": crd(), "templates/a.yaml": template, "values.yaml": "betaCRDs: false"})
    fleet.write("app/release.yaml", helmrelease(values={"betaCRDs": True}))
    [option] = re.findall(r"set=\S+", fleet.run("sync").one("manual-step")["message"])
    fleet.edit("only=crds", option, "app/crds/kustomization.yaml")
    assert fleet.run("sync").findings("manual-step") == []
    assert fleet.read("app/crds/vendor/acme_widgets/gears.acme.example.yaml") == crd("gear")


def test_overlay_of_a_renamed_releases_chart_ref_is_reported(fleet):
    needs.programs("kustomize")
    spec = {"chart": "widgets", "version": "1.0.0"}
    spec["sourceRef"] = {"kind": "HelmRepository", "name": "acme"}
    fleet.write(f"{gitops.ROOT}/chart.yaml", flux_object("HelmChart", "widgets", spec))
    reference = {"kind": "HelmChart", "name": "widgets", "namespace": "flux-system"}
    fleet.write("app/release.yaml", flux_object("HelmRelease", "w", {"chartRef": reference}))
    fleet.edit("release.yaml", "release.yaml#w", "app/crds/kustomization.yaml")
    apply_app(fleet, namePrefix="eu-")
    patch = [{"op": "replace", "path": "/spec/version", "value": "2.0.0"}]
    overlay = {
        "resources": ["sync.yaml", "acme.yaml", "app.yaml", "chart.yaml"],
        "patches": [{"target": {"kind": "HelmChart"}, "patch": json.dumps(patch)}],
    }
    fleet.write(f"{gitops.ROOT}/kustomization.yaml", dump(overlay))
    for command in ("sync", "audit"):
        assert "2.0.0" in fleet.run(command).one("version-skew")["message"]
    assert "flux-system/eu-w'" in fleet.read(f"app/crds/{WIDGET}")


def test_source_beside_a_release_may_be_written_in_another_namespace(fleet):
    (fleet / gitops.ROOT / "acme.yaml").rename(fleet / "app/acme.yaml")
    fleet.edit("  - crds\n", "  - crds\n  - acme.yaml\n", "app/kustomization.yaml")
    fleet.write("app/release.yaml", re.sub(r" +namespace: flux-system\n", "", helmrelease()))
    apply_app(fleet, targetNamespace="shop")
    fleet.run("sync")
    assert "shop/widgets" in fleet.read(f"app/crds/{WIDGET}")
