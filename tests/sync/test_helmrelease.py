import pytest

from tests.support import needs
from tests.support.samples import (
    chart_files,
    crd,
    dump,
    flux_object,
    helmrelease,
    release,
    source,
    tarball,
)

DIGEST = f"sha256:{'a' * 64}"
BY_REFERENCE = flux_object(
    "HelmRelease", "widgets", {"chartRef": {"kind": "OCIRepository", "name": "widgets"}}, None
)


def oci_repository(reference, namespace=None):
    spec = {"url": "oci://ghcr.io/acme/widgets", "ref": reference}
    return flux_object("OCIRepository", "widgets", spec, namespace)


def helm_repository(url="https://charts.acme.example/"):
    return flux_object("HelmRepository", "acme", {"url": url})


@pytest.fixture
def follows(repo):
    repo.declare(
        "# helmrelease:../app/release.yaml",
        "# vendor-crds: only=crds",
        name="crds/kustomization.yaml",
    )
    return repo


def test_one_pin_in_the_helmrelease(follows, upstream):
    versions = ("1.0.0", "1.1.0")
    entries = [{"version": version, "urls": [f"{version}.tgz"]} for version in versions]
    upstream["https://charts.acme.example/index.yaml"] = dump({"entries": {"widgets": entries}})
    for version in versions:
        files = chart_files({"crds/a.yaml": f"# {version}\n{crd()}"}, chart_version=version)
        upstream[f"https://charts.acme.example/{version}.tgz"] = tarball(files)
    follows.write("flux/acme.yaml", helm_repository())
    follows.write("app/release.yaml", helmrelease())
    follows.run("sync", "--commit")
    follows.write("app/release.yaml", helmrelease(values={"crds": {"enabled": False}}))
    assert follows.run("check").findings() == []

    follows.edit("1.0.0", "1.1.0", "app/release.yaml")
    upstream.seen.clear()
    follows.run("check", expect=1).one("source-stale")
    assert upstream.seen == []
    follows.run("sync", "--commit")
    assert follows.read("crds/vendor/acme_widgets/widgets.acme.example.yaml").startswith("# 1.1.0")
    assert "widgets from 1.0.0 to 1.1.0" in follows.git("log", "-1")


ANCHORED = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: &app other, labels: {a: &app widgets}}
spec:
  chartRef: {kind: OCIRepository, name: *app}
"""
RESOLVED = {
    "oci-helm-repository": (
        {"app/release.yaml": helmrelease(), "a.yaml": helm_repository("oci://ghcr.io/acme")},
        "manifests/1.0.0",
    ),
    "same-file": (
        {"app/release.yaml": f"{oci_repository({'tag': '1.2.0'})}---\n{BY_REFERENCE}"},
        "manifests/1.2.0",
    ),
    "anchors": (
        {"app/release.yaml": ANCHORED, "far/away.yml": oci_repository({"semver": "1.3.0"})},
        "manifests/1.3.0",
    ),
    "digest": (
        {"app/release.yaml": BY_REFERENCE, "a.yaml": oci_repository({"digest": DIGEST})},
        f"manifests/{DIGEST}",
    ),
    "nearest": (
        {
            "app/release.yaml": BY_REFERENCE,
            "app/oci.yaml": oci_repository({"tag": "1.4.0"}),
            "other/oci.yaml": oci_repository({"tag": "9.0.0"}),
        },
        "manifests/1.4.0",
    ),
}


@pytest.mark.parametrize(("files", "asked"), RESOLVED.values(), ids=RESOLVED)
def test_reference_leads_to_the_chart(follows, upstream, files, asked):
    for name, content in files.items():
        follows.write(name, content)
    follows.refuses("sync")
    assert upstream.seen[0].path == f"/ghcr.io/v2/acme/widgets/{asked}"


UNRESOLVED = {
    "no-file": ({}, ["does not exist"]),
    "range": ({"app/release.yaml": helmrelease(">=1.0.0")}, [">=1.0.0", "app/release.yaml:1"]),
    "oci-range": (
        {"app/release.yaml": BY_REFERENCE, "a.yaml": oci_repository({"semver": "1.x"})},
        ["1.x", "a.yaml:1"],
    ),
    "no-repository": ({"app/release.yaml": helmrelease()}, ["HelmRepository `acme`"]),
    "several": (
        {"app/release.yaml": f"{helmrelease()}---\n{helmrelease(name='gears')}"},
        ["#NAME", "widgets, gears"],
    ),
    "ambiguous": (
        {
            "app/release.yaml": BY_REFERENCE,
            "a/oci.yaml": oci_repository({"tag": "1.0.0"}),
            "b/oci.yaml": oci_repository({"tag": "2.0.0"}),
        },
        ["a/oci.yaml", "b/oci.yaml"],
    ),
}


@pytest.mark.parametrize(("files", "mentions"), UNRESOLVED.values(), ids=UNRESOLVED)
def test_unclear_reference_names_the_candidates(follows, files, mentions):
    for name, content in files.items():
        follows.write(name, content)
    message = follows.refuses("check").one("helmrelease-unresolved")["message"]
    assert all(mention in message for mention in mentions)


def test_excluded_copy_of_a_source_is_no_candidate(follows):
    follows.write("app/release.yaml", helmrelease())
    follows.write("flux/acme.yaml", helm_repository())
    follows.write("archive/acme.yaml", helm_repository("https://old.example/"))
    follows.refuses("check").one("helmrelease-unresolved")
    follows.write("vendor-crds.toml", 'exclude = ["archive/**"]')
    assert follows.run("check", expect=1).rules("error") == {"not-synced"}


def test_tracks_keeps_an_address_in_step_with_its_chart(synced):
    synced.write("release.yaml", helmrelease())
    synced.edit(release(), f"{release()}\n  # vendor-crds: tracks=release.yaml")
    synced.run("sync")
    synced.edit("1.0.0", "1.1.0", "release.yaml")
    assert "1.1.0" in synced.run("check", expect=1).one("tracks-mismatch")["message"]
    synced.refuses("sync", expect=1)
    synced.declare(source(release("v1.1.0"), "tracks=release.yaml"))
    synced.run("sync")
    synced.run("check")


def test_templates_get_the_namespace_that_kustomize_sets_or_ask_for_it(follows, upstream):
    needs.programs("helm")
    template = crd(metadata={"labels": {"in": "{{ .Release.Namespace }}"}})
    index = {"entries": {"widgets": [{"version": "1.0.0", "urls": ["a.tgz"]}]}}
    upstream["https://charts.acme.example/index.yaml"] = dump(index)
    upstream["https://charts.acme.example/a.tgz"] = tarball(
        chart_files({"templates/a.gotmpl": template, "crds/b.yaml": crd("b")})
    )
    follows.write("flux/acme.yaml", helm_repository())
    follows.write("app/release.yaml", helmrelease().replace("  namespace: apps\n", ""))
    assert "namespace=" in follows.refuses("sync").one("render-failed")["message"]
    follows.write("app/kustomization.yaml", "namespace: shop\nresources: [release.yaml]")
    follows.run("sync")
    assert "in: 'shop'" in follows.read("crds/vendor/acme_widgets/widgets.acme.example.yaml")
