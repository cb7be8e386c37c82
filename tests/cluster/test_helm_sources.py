"""Where a HelmRelease's chart comes from, and how often it is fetched."""

import base64
import json
from collections import Counter
from hashlib import sha256

import pytest

from tests.cluster.releases import CHARTS, echo, echoing, package
from tests.support.git_host import GitHost
from tests.support.gitops import limit_path, write_all
from tests.support.registry import running_registry
from tests.support.samples import chart_files, flux_object
from tests.support.server import reach_directly

VERSION = {"templates/echo.yaml": echo(".Chart.Version", "{{ .Release.Name }}")}


def by_reference(name, kind, source_spec):
    release = flux_object("HelmRelease", name, {"chartRef": {"kind": kind, "name": name}})
    return release, flux_object(kind, name, source_spec)


def behind_login(upstream, prefix):
    """Returns the login, encoded."""
    login = base64.b64encode(b"ann:sesame").decode()

    def guarded(body):
        def serve(handler):
            if handler.headers.get("Authorization") == f"Basic {login}":
                return handler.answer(200, body)
            return handler.answer(401, "", {"WWW-Authenticate": 'Basic realm="charts"'})

        return serve

    for path, body in list(upstream.routes.items()):
        if path.startswith(prefix.removeprefix("https:/")):
            upstream.routes[path] = guarded(body)
    return login


def test_versions_ranges_and_helm_charts_fetch_everything_once(fleet, repo, upstream):
    for version in ("1.0.0", "1.1.0", "v1.2.0", "2.0.0+build.1", "3.0.0-rc.1"):
        fleet.publish(VERSION, chart_version=version)
    wanted = {"exact": "1.0.0", "twin": "1.0.0", "bare": "1.2.0", "range": "~1.1", "any": "*"}
    for name, version in wanted.items():
        fleet.release_from(name, "HelmRepository", "acme", version=version)
    source = {"kind": "HelmRepository", "name": "acme"}
    spec = {"chart": "widgets", "version": "1.1.0", "sourceRef": source}
    fleet.add("shared", *by_reference("shared", "HelmChart", spec))
    assert fleet.echoes() == {
        "exact": "1.0.0",
        "twin": "1.0.0",
        "bare": "v1.2.0",
        "range": "1.1.0",
        "any": "2.0.0+build.1",
        "shared": "1.1.0",
    }
    assert list(Counter(request.path for request in upstream.seen).values()) == [1] * 5


@pytest.mark.slow
def test_charts_that_helm_pushed(fleet, repo, tmp_path):
    with running_registry(tmp_path) as registry:
        versions = ("1.0.0", "1.1.0", "1.2.0+build.7")
        digests = [registry.push(package(VERSION, chart_version=one)) for one in versions]
        repo.env["VENDOR_CRDS_MIRRORS"] += f" https://ghcr.io/=http://{registry.host}/"
        reach_directly(repo, f"http://{registry.host}")
        url = "oci://ghcr.io/acme"
        fleet.add("oci", flux_object("HelmRepository", "oci", {"type": "oci", "url": url}))
        for name, version in {"exact": "1.0.0", "plus": versions[2], "range": "1.x"}.items():
            fleet.release_from(name, "HelmRepository", "oci", version=version)
        refs = {
            "tag": {"tag": "1.1.0"},
            "underscore": {"tag": "1.2.0_build.7"},
            "digest": {"digest": digests[0], "tag": "1.1.0"},
            "semver": {"semver": "<1.2.0"},
        }
        for name, ref in refs.items():
            spec = {"url": f"{url}/widgets", "ref": ref}
            fleet.add(name, *by_reference(name, "OCIRepository", spec))
        assert fleet.echoes() == {
            "exact": versions[0],
            **dict.fromkeys(("plus", "range"), versions[2]),
            # A chart from an OCIRepository gets its digest in place of any build metadata.
            "digest": f"1.0.0+{digests[0][7:19]}",
            **dict.fromkeys(("tag", "semver"), f"1.1.0+{digests[1][7:19]}"),
            "underscore": f"1.2.0+{digests[2][7:19]}",
        }


def umbrella():
    dependencies = [
        {"name": "near", "version": "1.0.0", "repository": "file://../near"},
        {"name": "far", "version": "1.0.0", "repository": CHARTS, "alias": "old"},
        {"name": "far", "version": "2.x", "repository": CHARTS, "alias": "new"},
    ]
    files = chart_files(echoing(".Values.size"), dependencies=dependencies)
    files |= chart_files(echoing(".Chart.Version", "near"), "near")
    return {f"charts/{name}": text for name, text in files.items()} | {"big.yaml": "size: 9\n"}


def publish_far(fleet):
    for version in ("1.0.0", "2.1.0"):
        files = {"templates/echo.yaml": echo(".Chart.Version", "{{ .Chart.Name }}")}
        fleet.publish(files, "far", version)


def test_chart_in_this_repository_with_its_dependencies(fleet, repo):
    publish_far(fleet)
    write_all(repo, umbrella())
    files = ["./big.yaml"]
    fleet.release_from("app", "GitRepository", "flux-system", "./charts/widgets", valuesFiles=files)
    assert fleet.echoes() == {"echo": 9, "near": "1.0.0", "old": "1.0.0", "new": "2.1.0"}


def test_chart_in_another_git_source_with_its_dependencies(fleet, repo, upstream, tmp_path):
    publish_far(fleet)
    GitHost(upstream, tmp_path, repo.env).publish("acme/charts", "v1.0.0", umbrella())
    spec = {"url": "https://github.com/acme/charts", "ref": {"tag": "v1.0.0"}}
    fleet.add("other", flux_object("GitRepository", "other", spec))
    fleet.release_from("app", "GitRepository", "other", "charts/widgets", valuesFiles=["big.yaml"])
    assert fleet.echoes() == {"echo": 9, "near": "1.0.0", "old": "1.0.0", "new": "2.1.0"}


def test_logins_for_a_helm_repository_and_a_registry(fleet, repo, upstream, tmp_path):
    blob = package(VERSION)
    digest, api = f"sha256:{sha256(blob).hexdigest()}", "https://ghcr.io/v2/acme/widgets"
    upstream[f"{api}/blobs/{digest}"] = blob
    manifest = json.dumps({"layers": [{"digest": digest}]})
    upstream[f"{api}/manifests/1.0.0"] = manifest
    version = f"1.0.0+{sha256(manifest.encode()).hexdigest()[:12]}"
    spec = {"url": "oci://ghcr.io/acme/widgets", "ref": {"tag": "1.0.0"}}
    fleet.add("oci", *by_reference("oci", "OCIRepository", spec))
    fleet.publish(VERSION)
    fleet.release()
    login = behind_login(upstream, "https:/")
    assert fleet.echoes() == {}

    (tmp_path / "home/.docker").mkdir()
    logins = {"auths": {upstream.url.removeprefix("http://"): {"auth": login}}}
    (tmp_path / "home/.docker/config.json").write_text(json.dumps(logins))
    assert fleet.echoes() == {"oci": version}
    (tmp_path / "home/.netrc").write_text("machine 127.0.0.1 login ann password sesame\n")
    assert fleet.echoes() == {"oci": version, "widgets": "1.0.0"}


def test_pinned_chart_in_the_cache_needs_no_request(fleet, upstream):
    fleet.publish(VERSION)
    fleet.release()
    fleet.echoes()
    upstream.seen.clear()
    assert fleet.echoes() == {"widgets": "1.0.0"}
    assert upstream.seen == []


def test_range_is_resolved_again_unless_offline(fleet, upstream):
    fleet.release("1.x")
    for version in ("1.0.0", "1.1.0"):
        fleet.publish(VERSION, chart_version=version)
        assert fleet.echoes() == {"widgets": version}
    fleet.publish(VERSION, chart_version="1.2.0")
    upstream.seen.clear()
    assert fleet.echoes("--offline") == {"widgets": "1.1.0"}
    assert upstream.seen == []


def test_failing_repository_is_tried_no_more_for_many_releases_than_for_one(fleet, repo, upstream):
    def hang_up(handler):
        handler.close_connection = True

    upstream[f"{CHARTS}/*"] = hang_up
    attempts = []
    for releases in (1, 12):
        for number in range(releases):
            fleet.release(name=f"chart-{number}")
        upstream.seen.clear()
        assert repo.run("build").rules() == {"not-built"}
        attempts.append(len(upstream.seen))
    assert attempts[0] == attempts[1] > 0


def test_without_helm_each_chart_is_a_gap(fleet, repo, upstream):
    for name in ("widgets", "gadgets"):
        fleet.publish(VERSION, name)
        fleet.release(name=name)
    limit_path(repo, "kustomize")
    outcome = repo.run("build")
    assert outcome.rules() == {"not-built"}
    said = str(outcome.findings())
    assert "apps/widgets" in said and "apps/gadgets" in said and "put helm 4 on the PATH" in said
    # Each chart is fetched all the same, to tell whether it may hold an owner.
    others = {one.path for one in upstream.seen if "/conda-forge/" not in one.path}
    files = ("index.yaml", "widgets-1.0.0.tgz", "gadgets-1.0.0.tgz")
    assert others == {f"/charts.acme.example/{name}" for name in files}


def test_values_files_of_a_packaged_chart_in_git_start_at_the_top(fleet, repo):
    repo.write("charts/widgets.tgz", package(echoing(".Values.a") | {"large.yaml": "a: inside"}))
    repo.write("large.yaml", "a: top")
    files = ["large.yaml"]
    fleet.release_from("a", "GitRepository", "flux-system", "charts/widgets.tgz", valuesFiles=files)
    assert fleet.echoes() == {"echo": "top"}
