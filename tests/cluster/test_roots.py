"""Finding the clusters, as `build` shows them."""

import pytest
import yaml

from tests.support.flux import PROTECTED, add_cluster, kustomization, plain_object, widget_crd
from tests.support.samples import dump, flux_object, helmrelease

SYNC = {"url": "https://git.example/acme/fleet", "path": "kubernetes/flux/cluster"}
UNSEEN = {"substituteFrom": [{"kind": "ConfigMap", "name": "made-by-hand"}]}
OPERATOR = "fluxcd.controlplane.io/v1"


def clusters(repo):
    found = repo.run("build").json["clusters"]
    return {one["name"]: {item["name"] for item in one["objects"]} for one in found}


@pytest.mark.parametrize(
    "root",
    [
        plain_object("FluxInstance", "flux", "flux-system", OPERATOR, spec={"sync": SYNC}),
        helmrelease(name="flux-instance", values={"instance": {"sync": SYNC}}),
        dump({"instance": {"sync": SYNC}}),
    ],
    ids=["instance", "release", "values-file"],
)
def test_flux_operator_names_the_root(repo, root):
    repo.write("bootstrap/flux.yaml", root)
    repo.write("kubernetes/flux/cluster/apps.yaml", kustomization("apps"))
    repo.write("apps/a.yaml", plain_object("ConfigMap", "a"))
    repo.write("other/b.yaml", plain_object("ConfigMap", "b"))
    assert clusters(repo) == {"kubernetes": {"apps", "a"}}


def test_folders_below_clusters_and_a_path_in_the_settings(repo):
    for name in ("east", "west"):
        repo.write(f"clusters/{name}/apps.yaml", kustomization("apps", f"apps/{name}"))
        repo.write(f"apps/{name}/a.yaml", plain_object("ConfigMap", name))
    repo.write("lab/a.yaml", plain_object("ConfigMap", "lab"))
    repo.write("vendor-crds.toml", '[clusters.home]\npath = "lab"')
    assert clusters(repo) == {"east": {"apps", "east"}, "west": {"apps", "west"}, "home": {"lab"}}


def test_tenant_on_another_branch_of_this_repository_is_not_read_from_here(repo):
    url = "https://git.example/acme/fleet"
    repo.git("remote", "add", "origin", url)
    repo.write("clusters/prod/tenants.yaml", kustomization("tenants"))
    source = flux_object("GitRepository", "team", {"url": url, "ref": {"branch": "team"}})
    reference = {"kind": "GitRepository", "name": "team"}
    repo.write("tenants/team.yaml", f"{source}---\n{kustomization('team', sourceRef=reference)}")
    outcome = repo.run("build")
    assert [one["name"] for one in outcome.json["clusters"]] == ["prod"]
    assert outcome.rules() == {"not-built"}


def test_build_prints_one_cluster_and_asks_which(prod):
    printed = prod.execute("vendor-crds", "build")
    assert {found["kind"] for found in yaml.safe_load_all(printed.output)} >= {
        "Widget",
        "Namespace",
    }
    assert printed.errors == "Built 6 objects: no gap.\n"
    [widget] = (
        one for one in prod.run("build").json["clusters"][0]["objects"] if one["name"] == "one"
    )
    assert widget == {
        "apiVersion": "acme.example/v1",
        "kind": "Widget",
        "namespace": "default",
        "name": "one",
        "owner": "Kustomization flux-system/apps",
        "file": "apps/one.yaml",
        "line": 1,
    }
    add_cluster(prod, "staging")
    asked = prod.execute("vendor-crds", "build", expect=2)
    assert asked.output == "" and "prod, staging" in asked.errors
    assert "clusters/staging" in prod.text("build", "--cluster", "staging")


def test_each_built_object_leads_to_its_line(prod):
    item = "{apiVersion: v1, kind: Service, metadata: {name: %s}}"
    listed = f"apiVersion: v1\nkind: List\nitems:\n- {item % 'c'}\n- {item % 'd'}\n"
    prod.write(
        "apps/all.yaml", f"# A\n{item % 'a'}\n---\n{plain_object('Service', 'b')}---\n{listed}"
    )
    generator = "configMapGenerator:\n- name: e\n"
    prod.write("apps/kustomization.yaml", f"namePrefix: x-\nresources: [all.yaml]\n{generator}")
    objects = prod.run("build").json["clusters"][0]["objects"]
    places = {
        one["name"][:3]: (one["file"], one["line"]) for one in objects if "x-" in one["name"][:2]
    }
    assert places == {
        "x-a": ("apps/all.yaml", 1),
        "x-b": ("apps/all.yaml", 4),
        "x-c": ("apps/all.yaml", 12),
        "x-d": ("apps/all.yaml", 13),
        "x-e": ("apps/kustomization.yaml", 4),
    }


def share_a_root(repo, path):
    repo.write("base/kustomization.yaml", "resources: [sync.yaml, apps.yaml]")
    repo.write("base/sync.yaml", kustomization("flux-system", path, postBuild=UNSEEN))
    repo.write("base/apps.yaml", kustomization("apps"))
    repo.write("apps/a.yaml", plain_object("ConfigMap", "a"))


def overlay(repo, folder, path=None):
    edit = [{"op": "replace", "path": "/spec/path", "value": path}]
    patches = [{"target": {"name": "flux-system"}, "patch": dump(edit)}] if path else []
    base = "../" * (folder.count("/") + 1) + "base"
    repo.write(f"{folder}/kustomization.yaml", dump({"resources": [base], "patches": patches}))


@pytest.mark.parametrize("written", ["unset", "clusters", "clusters/${ENV}/${NN}"])
@pytest.mark.parametrize("below", ["", "/flux-system"])
def test_roots_whose_path_a_patch_sets(repo, written, below):
    share_a_root(repo, written)
    folders = ["clusters/dev/00", "clusters/prod/00", "clusters/prod/01"]
    for folder in folders:
        overlay(repo, folder + below, None if "$" in written else folder)
    outcome = repo.run("build")
    assert sorted(one["path"] for one in outcome.json["clusters"]) == folders
    assert list(clusters(repo).values()) == [{"flux-system", "apps", "a"}] * 3
    assert not outcome.findings()


def test_overlay_that_does_not_build_is_still_a_cluster(repo):
    share_a_root(repo, "unset")
    for name in ("00", "01"):
        overlay(repo, f"clusters/prod/{name}", f"clusters/prod/{name}")
    repo.commit()
    repo.edit("/spec/path", "/spec/no/path", "clusters/prod/01/kustomization.yaml")
    assert repo.run("diff", expect=1).one("build-failed")["clusters"] == ["clusters/prod/01"]
    repo.commit()
    repo.edit("name: a", "name: b", "apps/a.yaml")
    repo.edit("interval: 1h", "interval: 2h", "base/apps.yaml")
    assert "clusters/prod/01" in repo.run("diff", expect=1).one("not-built")["message"]


@pytest.mark.parametrize("top", ["clusters/prod", "regions"])
def test_folders_that_define_one_owner_twice_are_two_clusters(repo, top):
    for name in ("east", "west"):
        repo.write(f"{top}/{name}/apps.yaml", kustomization("apps", f"apps/{name}"))
        repo.write(f"apps/{name}/a.yaml", plain_object("ConfigMap", name))
    assert sorted(map(sorted, clusters(repo).values())) == [["apps", "east"], ["apps", "west"]]


def test_folders_that_may_be_two_clusters_are_not_merged_silently(repo):
    for name in ("dev", "prod"):
        repo.write(f"envs/{name}/crds.yaml", kustomization(f"{name}-crds", f"crds/{name}"))
        repo.write(f"crds/{name}/widget.yaml", widget_crd(PROTECTED))
        repo.write(f"crds/{name}/a.yaml", plain_object("ConfigMap", name, "default"))
    repo.commit()
    (repo / "crds/prod/widget.yaml").unlink()
    assert "`envs/dev`" in repo.run("diff", expect=1).one("clusters-merged")["message"]
    tables = (f'[clusters.{name}]\npath = "envs/{name}"\n' for name in ("dev", "prod"))
    repo.write("vendor-crds.toml", "".join(tables))
    assert repo.run("diff").one("crd-removed")["clusters"] == ["prod"]
