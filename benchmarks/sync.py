"""sync against a script that only downloads, and check against the last release."""

import compileall
import re
import shutil
import subprocess
import sys

from benchmarks.measuring import Command, Row, measure, measure_in_turns
from benchmarks.workloads import SECRETS, empty_vendor, real_repo
from tests.support import needs
from tests.support.samples import chart_files, crd, dump, flux_object, helmrelease, tarball
from tests.support.server import Server

SYNC, CHECK = ("vendor-crds", "sync"), ("vendor-crds", "check")
RELEASE = "e1e2b8d"
# Two series of the same command differ by this much.
SAME = 1.05

# The least that a Python program could do. It verifies nothing, and its writes are not durable.
DOWNLOAD_ONLY = """
import hashlib, pathlib, sys
from concurrent.futures import ThreadPoolExecutor
import requests

folder = pathlib.Path(sys.argv[1])
folder.mkdir()

def download(address):
    response = requests.get(address)
    response.raise_for_status()
    (folder / hashlib.sha256(response.content).hexdigest()).write_bytes(response.content)

with ThreadPoolExecutor(16) as threads:
    list(threads.map(download, sys.argv[2:]))
"""


def run(scratch):
    with Server(delay=0.1) as upstream:
        repo = real_repo(scratch, upstream, "usual")
        yield Row("Cold sync, 21 files", *cold_sync(repo, upstream, runs=9), within=2.2)
        yield Row("One source bumped (1.7 MB)", bumped(repo, upstream))

        repo.commit()
        upstream.seen.clear()
        sides = [unpacked(scratch, revision) for revision in ("HEAD", RELEASE)]
        commands = (Command((*side, name)) for side in sides for name in ("sync", "check"))
        idle, check, old_idle, old_check = measure_in_turns(repo, *commands, runs=21)
        assert not upstream.seen
        yield Row("Sync with nothing to do", idle, old_idle, within=SAME)
        yield Row("`check`", check, old_check, within=SAME)
        follow_helmreleases(repo, upstream)
        following = measure(repo, *CHECK, runs=15)
        yield Row("`check` with 10 `helmrelease:` sources more", following, check, within=2)

        repo = real_repo(scratch, upstream, "large", copies=10)
        yield Row("Cold sync, 210 files", *cold_sync(repo, upstream, runs=1), megabytes=150)


def unpacked(scratch, revision):
    """The command that runs a revision of this project."""
    archive = subprocess.check_output(
        ["git", "archive", revision, "vendor_crds"], cwd=needs.PROJECT
    )
    (folder := scratch / revision).mkdir()
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    compileall.compile_dir(folder, quiet=1)
    return "env", f"PYTHONPATH={folder}", sys.executable, "-m", "vendor_crds"


def cold_sync(repo, upstream, runs):
    """Our measure, and that of the script which only downloads."""
    texts = (file.read_text() for file in repo.path.glob("*/kustomization.yaml"))
    paths = [path for text in texts for path in re.findall(r"# https:/(\S+)", text)]
    folder = repo.path.parent / "downloads"
    script = (sys.executable, "-c", DOWNLOAD_ONLY, folder, *(upstream.url + path for path in paths))
    ours = Command(SYNC, before=lambda: empty_vendor(repo))
    baseline = Command(script, before=lambda: shutil.rmtree(folder, ignore_errors=True))
    return measure_in_turns(repo, ours, baseline, runs=runs)


def bumped(repo, upstream):
    older = SECRETS.format("v0.17.0")
    upstream[older.replace("upstream/", "https://")] = needs.shared(older).read_bytes()

    def step_back():
        repo.edit("raw/v1.1.0", "raw/v0.17.0", "crds0/kustomization.yaml")
        repo.run("sync", "--allow-removal")
        repo.edit("raw/v0.17.0", "raw/v1.1.0", "crds0/kustomization.yaml")

    return measure(repo, *SYNC, before=step_back, runs=3)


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
