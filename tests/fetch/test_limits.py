import gzip
import resource
import time

import pytest

from tests.support import needs
from tests.support.samples import DEPLOYMENT, crd, release, source, tarball, zipped

pytestmark = pytest.mark.sampled

MIB = 1024 * 1024


def one_gib():
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))


def stream(chunk, pause=0, start=b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"):
    def serve(handler):
        handler.wfile.write(start)
        for _ in range(600):
            handler.wfile.write(chunk)
            time.sleep(pause)

    return serve


def inflating(handler):
    handler.answer(200, gzip.compress(b" " * MIB) * 2000, {"Content-Encoding": "gzip"})


def aliases():
    levels = (f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30))
    return crd() + "a0: &a0 x\n" + "\n".join(levels)


def alias_chain():
    return crd() + "a0: &a0 x\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 300))


CASES = {
    "endless": ("crds.yaml", lambda: stream(b" " * MIB), "64 MiB"),
    "declared": (
        "crds.yaml",
        lambda: lambda it: it.answer(200, "", {"Content-Length": 2**40}),
        "64 MiB",
    ),
    "inflating": ("crds.yaml", lambda: inflating, "64 MiB"),
    "tar-bomb": ("x.tgz", lambda: gzip.compress(b"\0" * MIB) * 2000, "256 MiB"),
    "zip-bomb": (
        "x.zip",
        lambda: zipped({f"{n}.yaml": b" " * (26 * MIB) for n in range(10)}),
        "256 MiB",
    ),
    "nested-bomb": (
        "x.tgz",
        lambda: tarball(
            {"x/Chart.yaml": "name: x", "x/charts/y.tgz": gzip.compress(b"\0" * MIB) * 300}
        ),
        "256 MiB",
    ),
    "deep-flow": ("crds.yaml", lambda: "[" * 1_000_000, "200 levels"),
    "deep-block": ("crds.yaml", lambda: "- " * 1_000_000, "200 levels"),
    "deep-by-alias": ("crds.yaml", alias_chain, "200 levels"),
    "values": ("crds.yaml", lambda: f"[{'[],' * 2_000_000}]", "3,000,000 keys and values"),
    "objects": ("crds.yaml", lambda: f"{DEPLOYMENT}---\n" * 150_000, "50,000 objects"),
    "aliases": ("crds.yaml", aliases, "aliases expand"),
}


@pytest.mark.parametrize(("file", "answer", "limit"), CASES.values(), ids=CASES)
def test_refusal_names_the_limit_within_one_gib(repo, upstream, file, answer, limit):
    upstream[release(file=file)] = answer()
    repo.declare(source(release(file=file)))
    assert limit in repo.refuses("sync", preexec_fn=one_gib).one("limit-exceeded")["message"]


def test_endless_index(repo, upstream):
    upstream["https://charts.example/index.yaml"] = stream(b" " * MIB)
    repo.declare(source("helm+https://charts.example/widgets:1.0.0"))
    assert "256 MiB" in repo.refuses("sync", preexec_fn=one_gib).one("limit-exceeded")["message"]


@pytest.mark.parametrize(
    "answer",
    [stream(b"", 0.05, b""), stream(b"#", 0.05), stream(b"x", 0.05, b"HTTP/1.1 200 OK\r\nSlow: ")],
    ids=["stall", "trickling-body", "trickling-header"],
)
def test_slow_server_cannot_outlast_the_timeout(repo, upstream, answer):
    upstream[release()] = answer
    repo.declare(source())
    assert (
        "limit of 0.3 s" in repo.refuses("sync", "--timeout", "0.3").one("fetch-failed")["message"]
    )


def test_deep_kustomization(repo):
    repo.write("kustomization.yaml", f"resources:\n{source()}\nx: {'[' * 100_000}")
    assert "200 levels" in repo.refuses("check").one("limit-exceeded")["message"]


@pytest.mark.slow
def test_many_real_sources_fit_in_one_gib(repo, upstream):
    upstream.folder = needs.shared("upstream")
    repo.write(
        "kustomization.yaml", needs.shared("cases/k8s-gitops/kustomization.yaml").read_text()
    )
    assert repo.run("sync", preexec_fn=one_gib).json["changed"]
