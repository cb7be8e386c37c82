"""A chart that cannot be rendered may hold a Flux Kustomization or a HelmRelease of its own."""

import pytest

from tests.cluster.releases import ROOT
from tests.support.flux import (
    OWN_SOURCE,
    bootstrap,
    kustomization,
    plain_object,
    verdict,
    widget_crd,
)
from tests.support.samples import flux_object

SAFE = ("safe", set())
GAP = ("unknown", {("not-built", None)})
GENERATOR = "configMapGenerator: [{name: settings, envs: [prod.env]}]\n"


def settings(name):
    return plain_object("ConfigMap", name, "default", data={"version": "1.0.0"})


@pytest.fixture
def repo_with_gap(fleet):
    """The release `widgets` has no chart until a test publishes one."""
    repo = fleet.repo
    fleet.release()
    fleet.add("apps", kustomization("apps"))
    source = {"url": "oci://charts.acme.example/operator", "ref": {"tag": "1.0.0"}}
    fleet.add("unused", flux_object("OCIRepository", "unused", source))
    repo.write("apps/kustomization.yaml", "resources: [one.yaml, two.yaml]\n")
    for name in ("apps/one", "apps/two", "plain/three"):
        repo.write(f"{name}.yaml", settings(name.partition("/")[2]))
    repo.write("ops/kustomization.yaml", GENERATOR)
    repo.write("ops/prod.env", "version=1.0.0\n")
    repo.write("talos/machine.yaml", "apiVersion: v1alpha1\nkind: Machine\nversion: 1.0.0\n")
    repo.write("bootstrap/kustomization.yaml", "# 1.0.0\nresources: [widget.yaml]\n")
    repo.write("bootstrap/widget.yaml", widget_crd())
    repo.write("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 0.1.0}\n")
    repo.write("charts/db/values.yaml", "tag: 1.0.0\n")
    repo.commit()
    return repo


def verdict_on_edit(repo, name, old="1.0.0", new="2.0.0"):
    repo.edit(old, new, name)
    result = verdict(repo)
    repo.edit(new, old, name)
    return result


def test_chart_out_of_reach_may_read_what_nothing_else_does(repo_with_gap):
    for name in (
        "ops/prod.env",
        "plain/three.yaml",
        "charts/db/values.yaml",
        f"{ROOT}/unused.yaml",
    ):
        assert verdict_on_edit(repo_with_gap, name) == GAP, name
    for name in ("apps/one.yaml", "talos/machine.yaml", "bootstrap/kustomization.yaml"):
        assert verdict_on_edit(repo_with_gap, name) == SAFE, name


def test_file_that_only_leaves_or_joins_a_build_does_not_touch_the_chart(repo_with_gap):
    repo_with_gap.edit(", two.yaml", "", "apps/kustomization.yaml")
    assert verdict(repo_with_gap) == SAFE
    repo_with_gap.commit()
    repo_with_gap.edit("one.yaml", "one.yaml, two.yaml", "apps/kustomization.yaml")
    assert verdict(repo_with_gap) == SAFE


def test_claim_beside_the_bootstrap_crds_may_be_the_charts(repo_with_gap):
    repo_with_gap.write("bootstrap/data.yaml", plain_object("PersistentVolumeClaim", "data", "db"))
    repo_with_gap.edit("widget.yaml", "widget.yaml, data.yaml", "bootstrap/kustomization.yaml")
    repo_with_gap.commit()
    assert verdict_on_edit(repo_with_gap, "bootstrap/kustomization.yaml") == SAFE
    repo_with_gap.edit(", data.yaml", "", "bootstrap/kustomization.yaml")
    assert verdict(repo_with_gap) == GAP


def test_what_another_cluster_reads_does_not_touch_the_chart(repo_with_gap):
    repo = repo_with_gap
    bootstrap(repo, "test")
    own = {"chart": "charts/db", "sourceRef": OWN_SOURCE}
    repo.write("clusters/test/db.yaml", flux_object("HelmRelease", "db", {"chart": {"spec": own}}))
    shared = {"chartRef": {"kind": "OCIRepository", "name": "unused"}}
    repo.write("clusters/test/operator.yaml", flux_object("HelmRelease", "operator", shared))
    repo.write("clusters/test/plain.yaml", kustomization("plain"))
    repo.commit()
    repo.edit("1.0.0", "2.0.0", "charts/db/values.yaml")
    repo.edit("1.0.0", "2.0.0", f"{ROOT}/unused.yaml")
    (repo / "clusters/test/plain.yaml").unlink()
    assert verdict(repo, "--cluster", "prod") == SAFE


def test_excluded_folder_does_not_touch_the_chart(repo_with_gap):
    repo_with_gap.write("vendor-crds.toml", 'exclude = ["plain/**"]\n')
    repo_with_gap.commit()
    assert verdict_on_edit(repo_with_gap, "plain/three.yaml") == SAFE


@pytest.mark.parametrize(
    ("template", "expected"), [(kustomization("ops"), GAP), (settings("own"), SAFE)]
)
def test_chart_that_fails_may_read_any_file_if_it_names_an_owner(
    fleet, repo_with_gap, template, expected
):
    fleet.publish({"templates/one.yaml": template, "templates/two.yaml": '{{ fail "no" }}'})
    for name in ("ops/prod.env", "apps/one.yaml"):
        assert verdict_on_edit(repo_with_gap, name) == expected, name
