"""sync and check, against one curl for each address."""

import re

from benchmarks.measuring import Row, measure
from benchmarks.workloads import SECRETS, empty_vendor, real_repo
from tests.support import needs
from tests.support.samples import chart_files, crd, dump, flux_object, helmrelease, tarball
from tests.support.server import Server

SYNC, CHECK = ("vendor-crds", "sync"), ("vendor-crds", "check")


def one_curl_each(repo, upstream, runs):
    texts = (file.read_text() for file in repo.path.glob("*/kustomization.yaml"))
    addresses = [it for text in texts for it in re.findall(r"# https:/(\S+)", text)]
    lines = (
        f"curl -sSfL -o ../curl-{n}.yaml '{upstream.url}{it}'" for n, it in enumerate(addresses)
    )
    return measure(repo, "sh", "-ec", "\n".join(lines), runs=runs)


def run(scratch):
    with Server(delay=0.1) as upstream:
        repo = real_repo(scratch, upstream, "usual")
        curl = one_curl_each(repo, upstream, runs=3)
        cold = measure(repo, *SYNC, before=lambda: empty_vendor(repo))
        yield Row("Cold sync, 21 files", cold, curl, faster=3)
        yield Row("One source bumped (1.7 MB)", bumped(repo, upstream), curl, faster=4)
        upstream.seen.clear()
        yield Row("Sync with nothing to do", measure(repo, *SYNC, runs=15), curl, faster=15)
        assert not upstream.seen
        check = measure(repo, *CHECK, runs=15)
        yield Row("`check`", check, curl, faster=15)
        follow_helmreleases(repo, upstream)
        following = measure(repo, *CHECK, runs=15)
        yield Row("`check` with 10 `helmrelease:` sources more", following, check, within=2)

        repo = real_repo(scratch, upstream, "large", copies=10)
        cold = measure(repo, *SYNC, before=lambda: empty_vendor(repo), runs=3)
        curl = one_curl_each(repo, upstream, runs=1)
        yield Row("Cold sync, 210 files", cold, curl, faster=6, megabytes=150)


def bumped(repo, upstream):
    older = SECRETS.format("v0.17.0")
    upstream[older.replace("upstream/", "https://")] = needs.shared(older).read_bytes()

    def step_back():
        repo.edit("raw/v1.1.0", "raw/v0.17.0", "crds0/kustomization.yaml")
        repo.run("sync", "--allow-removal")
        repo.edit("raw/v0.17.0", "raw/v1.1.0", "crds0/kustomization.yaml")

    return measure(repo, *SYNC, before=step_back)


def follow_helmreleases(repo, upstream):
    """In a repository of 200 HelmReleases."""
    names = [f"app{number}" for number in range(200)]
    repo.write(
        "flux/acme.yaml", flux_object("HelmRepository", "acme", {"url": "https://charts.example"})
    )
    for name in names:
        repo.write(f"apps/{name}/release.yaml", helmrelease(name=name))
        upstream[f"https://charts.example/{name}.tgz"] = tarball(
            chart_files({"crds/a.yaml": crd(name)})
        )
    entries = {name: [{"version": "1.0.0", "urls": [f"{name}.tgz"]}] for name in names}
    upstream["https://charts.example/index.yaml"] = dump({"entries": entries})
    sources = (
        f"# helmrelease:../apps/{it}/release.yaml\n# vendor-crds: only=crds" for it in names[:10]
    )
    repo.declare(*sources, name="charts/kustomization.yaml")
    repo.run("sync")
