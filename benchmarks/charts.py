"""Charts from a registry and from a large index."""

import shutil
from functools import partial

import yaml

from benchmarks.measuring import Command, Row, measure_in_turns
from benchmarks.workloads import empty_vendor
from tests.support import needs
from tests.support.registry import running_registry
from tests.support.repo import Repo
from tests.support.samples import chart_files, crd, dump, source, tarball
from tests.support.server import Server

STACK = "kube-prometheus-stack"
HELM_AND_YQ = """
helm template "$1" --version "$2" --include-crds --plain-http |
  yq 'select(.kind == "CustomResourceDefinition")' >"$3"
"""


def run(scratch):
    needs.programs("helm", "yq")
    with Server() as upstream, running_registry(scratch) as registry:
        repo = Repo.create(scratch, upstream)
        # Every other address stays mirrored to `upstream`.
        repo.env["VENDOR_CRDS_MIRRORS"] += f" http://{registry.host}/=http://{registry.host}/"

        def cold_sync(address):
            repo.declare(source(address), name="crds/kustomization.yaml")
            return Command(("vendor-crds", "sync"), before=lambda: empty_vendor(repo))

        package, version = prometheus_package()
        registry.push(package)
        chart = f"oci://{registry.host}/acme/{STACK}"
        selected = scratch / "selected.yaml"
        pipeline = Command(
            ("bash", "-o", "pipefail", "-c", HELM_AND_YQ, "bash", chart, version, selected),
            before=partial(shutil.rmtree, scratch / "home/.cache", ignore_errors=True),
        )
        ours, baseline = measure_in_turns(repo, cold_sync(f"{chart}:{version}"), pipeline, runs=9)
        crds = selected.read_text().count("\nkind: CustomResourceDefinition\n")
        assert crds == len(repo.vendored("crds/vendor")) > 0
        yield Row(f"{STACK} from OCI", ours, baseline, faster=1.1)

        upstream["https://charts.example/index.yaml"] = large_index()
        upstream["https://charts.example/*"] = tarball(chart_files({"crds/a.yaml": crd()}))
        from_index = cold_sync("helm+https://charts.example/chart99:1.7.0")
        [ours] = measure_in_turns(repo, from_index, runs=3)
        yield Row("One version from a 30 MB index", ours, megabytes=300)


def prometheus_package():
    """The shared copy lacks the templates and the other subcharts, which Helm would insist on."""
    folder = needs.shared("charts")
    files = {
        str(it.relative_to(folder)): it.read_bytes() for it in (folder / STACK).rglob("*.yaml")
    }
    metadata = yaml.safe_load(files[f"{STACK}/Chart.yaml"])
    metadata["dependencies"] = metadata["dependencies"][:1]
    return tarball(files | {f"{STACK}/Chart.yaml": dump(metadata)}), metadata["version"]


def large_index():
    entry = {
        "annotations": {"category": "Infrastructure", "licenses": "Apache-2.0"},
        "apiVersion": "v2",
        "created": "2026-01-01T00:00:00Z",
        "dependencies": [
            {"name": "common", "repository": "https://charts.example", "version": "2.x"}
        ],
        "description": "A chart with a description that is about as long as those in real indexes.",
        "keywords": ["database", "operator", "cluster"],
        "maintainers": [{"name": "Example", "url": "https://charts.example"}],
        "urls": ["https://charts.example/chart-VERSION.tgz"],
        "version": "VERSION",
    }
    text = "".join(f"  {line}\n" for line in dump([entry]).splitlines())
    versions = "".join(
        text.replace("VERSION", f"1.{it}.0") for it in range(300_000 // len(text) + 1)
    )
    return "apiVersion: v1\nentries:\n" + "".join(f"  chart{it}:\n{versions}" for it in range(100))
