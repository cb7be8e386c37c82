"""What `apply` and `export` find at a PATH. They share it, and `export` needs no cluster."""

import shutil

import pytest
import yaml

from tests.support import needs
from tests.support.samples import DEPLOYMENT, crd, described, dump

EXPORTED = "chart/charts/crds/crds"
WIDGET = f"{EXPORTED}/widgets.acme.example.yaml"
LABELS = [{"pairs": {"team": "a"}}]


@pytest.fixture
def without_kustomize(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return {"PATH": str(tmp_path / "bin")}


def test_patched_crd_is_exported_as_kustomize_builds_it(repo, without_kustomize):
    needs.programs("kustomize")
    repo.write("base/crd.yaml", crd())
    repo.declare("- crd.yaml", name="base/kustomization.yaml")
    repo.write("prod/kustomization.yaml", dump({"resources": ["../base"], "labels": LABELS}))
    repo.refuses("export", "chart", "prod", env=without_kustomize).one("program-missing")
    repo.run("export", "chart", "prod")
    assert repo.read(WIDGET) == repo.build("prod")
    assert yaml.safe_load(repo.read(WIDGET))["metadata"]["labels"] == {"team": "a"}


def test_plain_list_keeps_its_bytes_with_or_without_kustomize(repo, without_kustomize):
    text = f"# Upstream's remark\n{described('widget', '2024-01-02')}"
    repo.write("crds/ignored/crd.yaml", text)
    repo.write(".gitignore", "ignored")
    repo.declare("- ignored/crd.yaml", name="crds/kustomization.yaml")
    repo.run("export", "chart", "crds", env=without_kustomize)
    assert repo.read(WIDGET) == text
    assert repo.run("export", "chart", "crds").json["changed"] is False


def test_search_takes_listed_crds_before_loose_ones(repo):
    repo.write("vendor-crds.toml", 'exclude = [".archive/**"]')
    repo.write(".archive/crd.yaml", crd("old"))
    repo.write("loose/crd.yaml", crd("gadget"))
    repo.write("app/Chart.yaml", "name: app")
    repo.write("app/templates/crd.yaml", "{{ if .a }}\n" + crd("template"))
    repo.run("export", "chart")
    assert repo.vendored(EXPORTED) == ["gadgets.acme.example.yaml"]
    repo.write("crds/crd.yaml", crd())
    repo.declare("- crd.yaml", name="crds/kustomization.yaml")
    repo.run("export", "chart")
    assert repo.vendored(EXPORTED) == ["widgets.acme.example.yaml"]


def test_outside_git_a_base_may_lie_above_the_path(repo):
    shutil.rmtree(repo / ".git")
    repo.write("base/crd.yaml", crd())
    repo.declare("- ../base/crd.yaml", name="prod/kustomization.yaml")
    repo.run("export", "../chart", cwd="prod")
    assert repo.read(WIDGET) == crd()


UNFIT = [{"target": {"name": ".*"}, "patch": "- {op: remove, path: /nothing}"}]
REFUSED = {
    "missing": ({"resources": ["crd.yaml", "gone.yaml"]}, "file-missing"),
    "remote": ({"resources": ["crd.yaml", "https://a.invalid/b.yaml"]}, "remote-entry"),
    "remote-patch": ({"patches": [{"path": "https://a.invalid/b.yaml"}]}, "remote-entry"),
    "outside": ({"patches": [{"path": "../private.yaml"}]}, "path-unsafe"),
    "linked-outside": ({"patches": [{"path": "link.yaml"}]}, "file-missing"),
    "unfit-patch": ({"patches": UNFIT}, "render-failed"),
    "chart": ({"helmCharts": [{"name": "a"}]}, "render-failed"),
    "broken-crd": ({"resources": ["crd.yaml", "broken.yaml"]}, "unreadable"),
    "two-copies": ({"resources": ["crd.yaml", "other.yaml"]}, "crd-ambiguous"),
    "no-crd": ({"resources": ["app.yaml"]}, "no-crds"),
}


@pytest.mark.parametrize(("fields", "rule"), REFUSED.values(), ids=REFUSED)
def test_incomplete_build_is_refused(repo, upstream, fields, rule):
    needs.programs("kustomize")
    repo.write("../private.yaml", "do-not-print")
    (repo / "link.yaml").symlink_to("../private.yaml")
    repo.write("crd.yaml", crd())
    repo.write("other.yaml", described("widget", "Other."))
    repo.write("broken.yaml", crd("gadget") + "[")
    repo.write("app.yaml", DEPLOYMENT)
    repo.write("kustomization.yaml", dump({"resources": ["crd.yaml"]} | fields))
    outcome = repo.refuses("export", "chart")
    assert outcome.rules("error") == {rule}
    assert "do-not-print" not in outcome.output and upstream.seen == []


def test_folders_of_transformers_that_repeat_each_other_are_refused(repo):
    repo.write("crd.yaml", crd())
    repo.write("kustomization.yaml", dump({"resources": ["crd.yaml"], "transformers": ["0"]}))
    for level in range(40):
        repo.write(f"{level}/kustomization.yaml", f"transformers: [../{level + 1}, ../{level + 1}]")
    repo.write("40/kustomization.yaml", "resources: [gone.yaml]")
    repo.refuses("export", "chart").one("limit-exceeded")
