import shutil

import pytest
import yaml

from tests.support import needs
from tests.support.samples import DEPLOYMENT, chart_files, crd, release, source, tarball

PACKAGE = release(file="widgets-1.0.0.tgz")
TEMPLATE = (
    "{{- if .Values.crds.enabled }}\n"
    + crd("gadget", metadata={"labels": {"of": "RELEASE"}})
    + "{{- end }}\n"
).replace("RELEASE", '"{{ .Release.Name }}.{{ .Release.Namespace }}.{{ .Values.team }}"')
TEMPLATED = {
    "values.yaml": "crds: {enabled: false}\nteam: none\nmetrics: {enabled: false}\n",
    "templates/crd.yaml": TEMPLATE,
    "templates/operator.yaml": DEPLOYMENT,
}


def subchart(name, files=None, **metadata):
    return chart_files({"crds/crd.yaml": crd(name), **(files or {})}, name, **metadata)


def nested(files):
    return {f"charts/{path}": content for path, content in files.items()}


def dependency(name, **facts):
    return {"name": name, "version": "1.0.0", **facts}


FAMILY = chart_files(
    {
        "values.yaml": "dark: {enabled: no}\ntags: {extras: false}\nnick: {enabled: true}\n",
        "crds/deep/widget.yaml": crd(),
        "crds/README.md": "# Not YAML: [",
        **nested(subchart("dark") | subchart("tagged") | subchart("undeclared")),
        **nested(subchart("shy", {"values.yaml": "enabled: false"})),
        "charts/packed-1.0.0.tgz": tarball(
            subchart(
                "packed",
                nested(subchart("inner")),
                dependencies=[dependency("inner", condition="inner.enabled")],
            )
        ),
    },
    dependencies=[
        dependency("dark", condition="unset.path,dark.enabled"),
        dependency("shy", condition="shy.enabled"),
        dependency("tagged", tags=["extras"]),
        dependency("packed", alias="nick", condition="nick.enabled"),
    ],
)


def crds_in(text):
    bodies = (it for it in yaml.load_all(text, yaml.CBaseLoader) if it)
    return {it["metadata"]["name"]: it for it in bodies if it["kind"].startswith("CustomResource")}


def vendored_crds(repo):
    return crds_in("\n---\n".join(repo.read(f"vendor/{name}") for name in repo.vendored()))


def helm_crds(repo, package, *flags):
    needs.programs("helm")
    repo.write("../chart.tgz", package)
    return crds_in(
        repo.execute("helm", "template", "../chart.tgz", "--include-crds", *flags).output
    )


@pytest.fixture
def no_helm(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return {"PATH": str(tmp_path / "bin")}


@pytest.mark.parametrize(
    "sets",
    [
        [],
        ["dark.enabled=true", "shy.enabled=true"],
        ["tags.extras=true", "nick.inner.enabled=false"],
        ["nick.enabled=false"],
    ],
)
def test_subcharts_are_chosen_as_helm_does_without_helm(repo, upstream, no_helm, sets):
    upstream[PACKAGE] = package = tarball(FAMILY)
    repo.declare(source(PACKAGE, " ".join(f"set={it}" for it in sets)))
    repo.run("sync", env=no_helm)
    assert vendored_crds(repo) == helm_crds(repo, package, *(f"--set={it}" for it in sets))


def test_templates_are_rendered_with_values_that_the_lock_follows(repo, upstream):
    needs.programs("helm")
    upstream[PACKAGE] = package = tarball(chart_files({**TEMPLATED, "crds/widget.yaml": crd()}))
    repo.write("values.yaml", "team: blue\n")
    repo.declare(source(PACKAGE, "set=crds.enabled=true values=values.yaml release=r namespace=n"))
    repo.run("sync")
    flags = ["--set=crds.enabled=true", "--values=values.yaml", "--name-template=r", "-n", "n"]
    assert vendored_crds(repo) == helm_crds(repo, package, *flags)
    assert len(repo.vendored()) == 2
    repo.write("values.yaml", "team: red\n")
    assert "values.yaml" in repo.run("check", expect=1).one("source-stale")["message"]
    repo.run("sync")
    assert "r.n.red" in repo.read("vendor/acme_widgets/gadgets.acme.example.yaml")


def test_crds_that_templates_read_from_files_are_found(repo, upstream):
    needs.programs("helm")
    files = {"files/a.yaml": crd("gadget"), "templates/all.yaml": '{{ .Files.Get "files/a.yaml" }}'}
    upstream[PACKAGE] = tarball(chart_files({**files, "crds/widget.yaml": crd()}))
    repo.declare(source(PACKAGE))
    repo.run("sync")
    assert len(repo.vendored()) == 2


def test_missing_helm_gives_no_partial_set(repo, upstream, no_helm):
    upstream[PACKAGE] = tarball(chart_files({**TEMPLATED, "crds/widget.yaml": crd()}))
    repo.declare(source(PACKAGE))
    assert "helm" in repo.refuses("sync", env=no_helm).one("program-missing")["message"]


@pytest.mark.parametrize(
    ("template", "options", "cause"),
    [
        (TEMPLATE, "", "switch them on: set=crds.enabled=true."),
        (TEMPLATE.replace(".Values.team", "randAlpha 20"), "set=crds.enabled=true", "differently"),
        (TEMPLATE + '{{ fail "name a team" }}', "", "name a team"),
        (
            TEMPLATE.replace(".Values.team", "now | unixEpoch"),
            "set=crds.enabled=true",
            "differently",
        ),
    ],
    ids=["none", "random", "failing", "clock"],
)
def test_bad_rendering(repo, upstream, template, options, cause):
    needs.programs("helm")
    upstream[PACKAGE] = tarball(chart_files({**TEMPLATED, "templates/crd.yaml": template}))
    repo.declare(source(PACKAGE, options))
    [finding] = repo.refuses("sync").findings()
    assert cause in finding["message"]


@pytest.mark.parametrize(
    ("template", "flags", "cause"),
    [
        ('{{ repeat 2000000000 "x" }}', (), "limit of 1024 MiB of memory"),
        (
            "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}",
            ("--timeout", "0.5"),
            "within 0.5 s",
        ),
    ],
    ids=["memory", "time"],
)
def test_rendering_is_bounded(repo, upstream, template, flags, cause):
    needs.programs("helm")
    upstream[PACKAGE] = tarball(chart_files({**TEMPLATED, "templates/big.yaml": template}))
    repo.declare(source(PACKAGE))
    [finding] = repo.refuses("sync", *flags).findings()
    assert cause in finding["message"]


@pytest.mark.parametrize("others", [{}, {"kept": "yes"}])
def test_hook_annotations_are_cut_out_of_the_text(repo, upstream, others):
    hooks = {"helm.sh/hook": "crd-install", "helm.sh/hook-weight": "1"}
    hooked = "# Licence\n" + crd(metadata={"annotations": hooks | others})
    upstream[PACKAGE] = tarball(chart_files({"crds/widget.yaml": hooked}))
    repo.declare(source(PACKAGE))
    repo.run("sync").one("hooks-dropped")
    expected = crd(metadata={"annotations": others} if others else None)
    assert repo.read("vendor/acme_widgets/widgets.acme.example.yaml") == f"# Licence\n{expected}"


def test_values_file_must_be_in_the_repository(repo):
    repo.write("../secrets.yaml", "a: b")
    repo.declare(source(PACKAGE, "values=../secrets.yaml"))
    repo.refuses("sync").one("path-unsafe")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "number"), [("kong", 12), ("kube-prometheus-stack", 10), ("rollout-operator", 2)]
)
def test_real_charts(repo, upstream, no_helm, name, number):
    folder = needs.shared("charts")
    files = {str(it.relative_to(folder)): it.read_bytes() for it in (folder / name).rglob("*.yaml")}
    upstream[PACKAGE] = tarball(files)
    repo.declare(source(PACKAGE))
    repo.run("sync", env=no_helm)
    published = crds_in(b"\n---\n".join(it for it in files.values() if b"openAPIV3Schema" in it))
    assert vendored_crds(repo).keys() == published.keys()
    assert len(published) == number


def test_values_reach_helm_whatever_tmpdir_is_called(repo, upstream, tmp_path):
    needs.programs("helm")
    (scratch := tmp_path / 'a,"b').mkdir()
    upstream[PACKAGE] = tarball(chart_files(TEMPLATED))
    repo.write("values.yaml", "team: blue\n")
    repo.declare(source(PACKAGE, "set=crds.enabled=true values=values.yaml release=r namespace=n"))
    repo.run("sync", env={"TMPDIR": str(scratch)})
    assert "blue" in repo.read("vendor/acme_widgets/gadgets.acme.example.yaml")
