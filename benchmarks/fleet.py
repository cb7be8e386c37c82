"""`diff` on 70 HelmReleases, against one `kustomize build` and `helm template` for each, twice."""

import shutil
from contextlib import contextmanager

import yaml

from benchmarks import fleet_files
from benchmarks.fleet_files import BUMP, EDIT, IMAGE, README
from benchmarks.measuring import Row, measure
from benchmarks.workloads import empty_cache
from tests.support import replay
from tests.support.repo import Repo, isolated_env


def write_baseline(repo, upstream):
    """The charts are on disk already, and nothing is parsed or compared."""
    commands = []
    for folder in sorted(repo.path.glob("apps/*/app")):
        source = yaml.safe_load((folder / "source.yaml").read_text())["spec"]
        values = yaml.safe_load((folder / "release.yaml").read_text())["spec"]["values"]
        file = upstream.parent / f"{folder.parent.name}.yaml"
        file.write_text(yaml.safe_dump(values))
        chart = upstream / f"{source['url'].removeprefix('oci://')}-{source['ref']['tag']}"
        commands += [
            f"kustomize build {folder}",
            f"helm template a {chart} --include-crds -f {file}",
        ]
    (upstream.parent / "baseline.sh").write_text("\n".join(["set -e", *commands, *commands]))
    return upstream.parent / "baseline.sh"


@contextmanager
def fleet(folder, **size):
    """A repository, with its own state in folder/base-cache."""
    fleet_files.write(folder, **size)
    replay.commit(folder / "repository")
    with replay.serving(folder / "upstream", folder) as mirrors:
        env = isolated_env(folder / "home") | {"VENDOR_CRDS_MIRRORS": mirrors}
        repo = Repo(folder / "repository", env)
        empty_cache(repo)
        repo.run("diff")
        shutil.copytree(folder / "cache", folder / "base-cache")
        yield repo


def timed(repo, change, *, is_warm=True):
    def prepare():
        empty_cache(repo)
        if is_warm:
            folder = repo.path.parent
            shutil.copytree(folder / "base-cache", folder / "cache", dirs_exist_ok=True)

    name, old, new = change
    repo.edit(old, new, name)
    expect, runs = int(change is BUMP), 5 if is_warm else 3
    result = measure(repo, "vendor-crds", "diff", before=prepare, runs=runs, expect=expect)
    repo.git("checkout", ".")
    return result


def run(scratch):
    with fleet(scratch / "usual") as repo:
        script = write_baseline(repo, scratch / "usual/upstream")
        baseline, cold = measure(repo, "sh", script, runs=3), timed(repo, BUMP, is_warm=False)
        yield Row("The operator bump, empty cache", cold, baseline, faster=3, megabytes=400)
        yield Row("The operator bump", timed(repo, BUMP), baseline, faster=15)
        yield Row("One app's values", timed(repo, EDIT), baseline, faster=5)
        small = {"One app's image": timed(repo, IMAGE), "A README": timed(repo, README)}
        yield from (Row(work, ours, baseline, faster=40) for work, ours in small.items())
    for size, larger in (("700 releases", {"apps": 690}), ("30 clusters", {"clusters": 30})):
        with fleet(scratch / size.split()[1], **larger) as repo:
            for (work, usual), change in zip(small.items(), (IMAGE, README), strict=True):
                yield Row(f"{work}, with {size}", timed(repo, change), usual, within=2.5)
