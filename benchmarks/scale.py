"""Ten times the work, against the usual amount. Neither time nor memory may grow faster."""

from benchmarks.measuring import Row, measure
from benchmarks.workloads import real_repo, write_secrets
from tests.support.samples import bundle, flux_object, helmrelease, release, source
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
    repo = real_repo(scratch, upstream, f"apps-{factor}")
    write_secrets(repo, 200 * factor)
    repo.write("cluster/crds.yaml", flux_object("Kustomization", "crds", {"path": "crds0"}))
    for number in range(200 * factor):
        name = f"app-{number}"
        spec = {"path": f"apps/{name}", "dependsOn": [{"name": "crds"}]}
        repo.write(f"cluster/{name}.yaml", flux_object("Kustomization", name, spec))
        repo.write(f"apps/{name}/release.yaml", helmrelease(name=name))
    return repo


WORK = [
    ("`check`, 5,000 kustomizations with no source", with_idle_kustomizations, ["check"], 0),
    ("`check`, 210 sources", with_sources, ["check"], 0),
    ("`sync --refresh`, 210 sources in one list", with_one_long_list, ["sync", "--refresh"], 0),
    ("`validate`, 2,000 apps", with_apps, ["validate"], 1),
    ("`audit`, 2,000 apps", with_apps, ["audit"], 0),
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
                results.append(measure(repo, "vendor-crds", *args, runs=3, expect=status))
            usual, large = results
            yield Row(work, large, usual, within=10, megabytes=round(usual.megabytes * 10))
