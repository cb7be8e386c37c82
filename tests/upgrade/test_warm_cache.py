"""Neither the cache nor a chart that is left out may change a report. SEEDS=10-20 plays others."""

import os
import random
import shutil

import pytest

from tests.cluster.releases import Fleet, echo
from tests.support.flux import NUMBER, add_cluster, kustomization, plain_object, widget_crd
from tests.support.samples import dump, helmrelease, manifest

SEEDS = range(*map(int, os.environ.get("SEEDS", "0-4").split("-")))
ROUNDS = 6
APPS = ("one", "two", "three")
WORKLOAD = """apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {containers: [{name: a, image: "a:{{ .Values.tag }}"}]}
"""
WIDGET = """{{ if .Capabilities.APIVersions.Has "acme.example/v1" }}
apiVersion: acme.example/v1
kind: Widget
metadata: {name: "{{ .Release.Name }}"}
spec: {colour: "{{ .Values.colour }}"}
{{ end }}
"""
OWN_CHART = "apiVersion: v2\nname: own\nversion: 1.0.{}\n"


def release(rng, app):
    chart = rng.choice([*["1.0.0"] * 8, "1.1.0", "9.9.9"])
    sources = [{"kind": "ConfigMap", "name": "values", "optional": True}]
    values = {"tag": rng.choice(["1", "2", "${TAG:=3}"])}
    text = helmrelease(chart, "widgets", values=values, valuesFrom=sources)
    return text.replace("name: widgets", f"name: {app}", 1)


def owner(rng, app):
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "settings", "optional": True}]}
    specs = [{}, {"postBuild": variables}, {"postBuild": variables}, {"prune": False}]
    return kustomization(app, f"apps/{app}", **rng.choice(specs))


def config_map(name, namespace, **data):
    return plain_object("ConfigMap", name, namespace, data=data)


def random_file(rng):
    """Its name, and its text or None."""
    app, number = rng.choice(APPS), rng.randrange(3)
    listed = dump({"resources": ["release.yaml"], "commonAnnotations": {"n": str(number)}})
    name, text = rng.choice(
        [
            *[(f"apps/{app}/release.yaml", release(rng, app))] * 4,
            (f"apps/{app}/kustomization.yaml", listed),
            (
                f"apps/{app}/widget.yaml",
                manifest({"size": rng.choice([1, "big"])}, name=f"{app}-w"),
            ),
            (f"apps/{app}/.sourceignore", "widget.yaml\n"),
            (f"clusters/{rng.choice(['prod', 'test'])}/{app}.yaml", owner(rng, app)),
            ("infra/widget.yaml", rng.choice([widget_crd(), widget_crd(size=NUMBER)])),
            ("infra/settings.yaml", config_map("settings", "flux-system", TAG=f"t{number}")),
            (
                "infra/values.yaml",
                config_map("values", "apps", **{"values.yaml": f"colour: c{number}"}),
            ),
            ("charts/own/Chart.yaml", OWN_CHART.format(number)),
            (f"charts/own/templates/e{number}.yaml", echo("1", f"e{number}")),
            ("vendor-crds.toml", f'[clusters.prod.substitute]\nTAG = "s{number}"\n'),
            ("README.md", str(number)),
        ]
    )
    return name, None if rng.random() < 0.15 else text


def generate(repo, upstream, rng):
    fleet = Fleet(repo, upstream)
    fleet.publish({"templates/a.yaml": WORKLOAD, "templates/b.yaml": WIDGET})
    fleet.publish({"templates/a.yaml": WORKLOAD}, chart_version="1.1.0")
    fleet.release_from("own", "GitRepository", "flux-system", "charts/own")
    repo.write("charts/own/Chart.yaml", OWN_CHART.format(0))
    for cluster in ("prod", "test"):
        add_cluster(repo, cluster)
        repo.write(f"clusters/{cluster}/apps.yaml", "")
        repo.write(f"clusters/{cluster}/acme.yaml", repo.read("clusters/prod/acme.yaml"))
        for app in APPS:
            repo.write(f"clusters/{cluster}/{app}.yaml", owner(rng, app))
            repo.write(f"apps/{app}/release.yaml", release(rng, app))
    (repo / "apps/one.yaml").unlink()
    repo.write("infra/values.yaml", config_map("values", "apps", **{"values.yaml": "colour: a"}))
    repo.commit()


def objections(report):
    above_notice = (one for one in report["findings"] if one["level"] != "notice")
    return report["verdict"], [one["message"].splitlines()[0] for one in above_notice]


@pytest.mark.sampled
@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_get_the_same_report(repo, upstream, tmp_path, seed):
    rng = random.Random(seed)
    generate(repo, upstream, rng)
    if seed % 2:
        repo.env |= {"CI": "true", "VENDOR_CRDS_PUBLIC_HOSTS": "127.0.0.1"}

    def diff(cache):
        env = {"VENDOR_CRDS_CACHE": str(tmp_path / cache)}
        return repo.run("diff", "--verbose", expect=None, env=env).json

    diff("warm")
    for _ in range(ROUNDS):
        for name, text in (random_file(rng) for _ in range(rng.choice([1, 1, 2, 3]))):
            if text is None:
                (repo / name).unlink(missing_ok=True)
            else:
                repo.write(name, text)
        shutil.rmtree(tmp_path / "empty", ignore_errors=True)
        warm = diff("warm")
        assert warm == diff("empty")
        # Any edit of the settings makes it render every chart.
        with (repo / "vendor-crds.toml").open("a") as settings:
            settings.write("# edited\n")
        assert objections(warm) == objections(diff("empty"))
        if rng.random() < 0.7:
            repo.commit()
        else:
            repo.git("stash", "--include-untracked")


def test_warm_run_starts_only_the_builds_that_the_change_reaches(repo, upstream, tmp_path):
    fleet = Fleet(repo, upstream)
    fleet.publish({"templates/a.yaml": WORKLOAD})
    for app in APPS:
        fleet.release_from(app, "HelmRepository", "acme", version="1.0.0", values={"tag": "old"})
    repo.commit()
    base, log = repo.git("rev-parse", "HEAD"), tmp_path / "runs"
    repo.write("../bin/helm", f'#!/bin/sh\necho "$@" >>{log}\nexec {shutil.which("helm")} "$@"\n')
    (tmp_path / "bin/helm").chmod(0o755)
    repo.env |= {"PATH": f"{tmp_path / 'bin'}:{repo.env['PATH']}", "CI": "true"}
    repo.env |= {"VENDOR_CRDS_PUBLIC_HOSTS": "127.0.0.1"}

    def rendered():
        log.write_text("")
        repo.commit()
        repo.run("diff", "--base", base)
        return [line.split()[-2] for line in log.read_text().splitlines() if "template" in line]

    repo.edit("old", "new", "clusters/prod/two.yaml")
    assert rendered() == ["two", "two"]
    assert rendered() == []
    repo.edit("new", "newer", "clusters/prod/two.yaml")
    assert rendered() == ["two"]
