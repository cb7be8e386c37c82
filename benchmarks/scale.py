"""Ten times the work, against the usual amount. Neither time nor memory may grow faster."""

from functools import partial

from benchmarks.measuring import Row, measure
from benchmarks.workloads import empty_cache, real_repo, write_secrets
from tests.support.flux import bootstrap, kustomization
from tests.support.samples import bundle, release, source
from tests.support.server import Server


def with_idle_kustomizations(scratch, upstream, factor):
    repo = real_repo(scratch, upstream, f"idle-{factor}")
    for number in range(500 * factor):
        repo.declare("- release.yaml", name=f"apps/app-{number}/kustomization.yaml")
    return repo


def with_sources(scratch, upstream, factor):
    return real_repo(scratch, upstream, f"sources-{factor}", copies=factor)


def with_one_long_list(scratch, upstream, factor):
    repo = real_repo(scratch, upstream, f"list-{factor}", copies=0)
    addresses = [release(project=f"p{number}") for number in range(21 * factor)]
    for number, address in enumerate(addresses):
        upstream[address] = bundle(*(f"k{number}{it}" for it in "abcd"))
    repo.declare(*(source(it, "split") for it in addresses))
    return repo


def with_apps(scratch, upstream, factor):
    """Each has a namespace set by Flux, so that each needs a run of Kustomize."""
    repo = real_repo(scratch, upstream, f"apps-{factor}")
    write_secrets(repo, 50 * factor)
    bootstrap(repo)
    repo.write("clusters/prod/crds.yaml", kustomization("crds", "crds0"))
    for name in (f"app-{number}" for number in range(50 * factor)):
        spec = {"targetNamespace": name, "dependsOn": [{"name": "crds"}]}
        repo.write(f"clusters/prod/{name}.yaml", kustomization(name, f"apps/{name}", **spec))
    return repo


def with_patches(scratch, upstream, factor):
    repo = real_repo(scratch, upstream, f"patches-{factor}")
    write_secrets(repo, 200)
    bootstrap(repo)
    repo.write("clusters/prod/crds.yaml", kustomization("crds", "crds0"))
    operation = "- {op: replace, path: /spec/refreshInterval, value: 2h}"
    patches = [{"target": {"name": f"app-{n}"}, "patch": operation} for n in range(20 * factor)]
    repo.write("clusters/prod/apps.yaml", kustomization("apps", patches=patches))
    return repo


WORK = [
    ("`check`, 5,000 kustomizations with no source", with_idle_kustomizations, ["check"], 0),
    ("`check`, 210 sources", with_sources, ["check"], 0),
    ("`sync --refresh`, 210 sources in one list", with_one_long_list, ["sync", "--refresh"], 0),
    ("`diff`, 500 apps", with_apps, ["diff"], 0),
    ("`validate`, 500 apps", with_apps, ["validate"], 1),
    ("`audit`, 500 apps", with_apps, ["audit"], 0),
    ("`diff`, 200 patches", with_patches, ["diff"], 0),
]


def run(scratch):
    with Server() as upstream:
        for number, (work, build, args, status) in enumerate(WORK):
            (scratch / str(number)).mkdir()
            results = []
            for factor in (1, 10):
                repo = build(scratch / str(number), upstream, factor)
                repo.run("sync")
                repo.commit()
                options = {"before": partial(empty_cache, repo), "runs": 3, "expect": status}
                results.append(measure(repo, "vendor-crds", *args, **options))
            usual, large = results
            yield Row(work, large, usual, within=10, megabytes=round(usual.megabytes * 10))
