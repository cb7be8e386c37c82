"""`diff` on 70 HelmReleases, against one `kustomize build` and `helm template` for each, twice."""

import shutil

import yaml

from benchmarks import fleet_files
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


def timings(folder, apps, *, all_rows):
    fleet_files.write(folder, apps)
    replay.commit(folder / "repository")
    with replay.serving(folder / "upstream", folder) as mirrors:
        env = isolated_env(folder / "home") | {"VENDOR_CRDS_MIRRORS": mirrors}
        repo = Repo(folder / "repository", env)

        def timed(change, before, expect):
            name, old, new = change
            repo.edit(old, new, name)
            result = measure(repo, "vendor-crds", "diff", before=before, runs=3, expect=expect)
            repo.git("checkout", ".")
            return result

        def only_the_base_in_the_cache():
            shutil.rmtree(folder / "cache")
            shutil.copytree(folder / "base-cache", folder / "cache")

        yield timed(fleet_files.BUMP, lambda: empty_cache(repo), 1)
        if all_rows:
            empty_cache(repo)
            repo.run("diff")
            shutil.copytree(folder / "cache", folder / "base-cache")
            yield timed(fleet_files.BUMP, only_the_base_in_the_cache, 1)
            yield timed(fleet_files.EDIT, only_the_base_in_the_cache, 0)
            yield measure(repo, "sh", write_baseline(repo, folder / "upstream"), runs=3)


def run(scratch):
    cold, bump, edit, baseline = timings(scratch / "usual", 60, all_rows=True)
    yield Row("The operator bump, empty cache", cold, baseline, faster=1.4, megabytes=400)
    yield Row("The operator bump, base in the cache", bump, baseline, faster=6)
    yield Row("One app's values, base in the cache", edit, baseline, faster=12)
    [large] = timings(scratch / "large", 600, all_rows=False)
    yield Row("The first row with ten times the apps", large, cold, within=10)
