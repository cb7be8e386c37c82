"""Each target takes bytes. Nothing but a Failure may come out of it."""

from contextlib import suppress
from pathlib import Path

from tests.support.samples import bundle, crd, crd_body, dump, release, source, tarball, zipped
from vendor_crds.fetch import unpack
from vendor_crds.fetch.address import parse_address
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.sources import lock, paths, renovate
from vendor_crds.sources.comments import read_declarations
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.options import Options, parse_options
from vendor_crds.sources.splice import Splice
from vendor_crds.sync.upstream.documents import parse

FILE = Path("/repository/kustomization.yaml")


def comments(data):
    layout = read_layout(FILE, data)
    assert Splice(layout).result() == layout.data == data
    read_declarations(layout)


def addresses(data):
    address = parse_address(data.decode(errors="replace"))
    renovate.comment_for(address)
    if address.kind == "file":
        folder = paths.default_folder(FILE, address)
        path = paths.Allocator([]).allocate(folder, paths.default_names(address))
        assert path.parent.parent == FILE.parent / "vendor" and ".." not in path.parts


def options(data):
    parsed = Options(tuple(parse_options(data.decode(errors="replace"))))
    parsed.canonical()
    parsed.allows_removal("widgets.acme.example")
    parsed.accepts("downgrade", "widgets.acme.example")


def locks(data):
    records = lock.read_lock(FILE, data)
    assert all(path.parent == FILE.parent for record in records for path in record.files)
    rendered = lock.render_lock(records)
    assert lock.render_lock(lock.read_lock(FILE, rendered)) == rendered


def documents(data):
    for document in yamlio.split(data):
        assert document.text in data
        with suppress(Failure):
            yamlio.load(document)
            yamlio.spans(document)
    for manifest in parse(data, drop_hooks=True):
        assert [again.identity for again in parse(manifest.text)] == [manifest.identity]


def archives(data):
    archive = unpack.unpack(data, unpack.Budget())
    for name in archive.members:
        assert not name.startswith("/") and ".." not in name.split("/")
        archive.read(name)


def attempt(target, data):
    with suppress(Failure):
        target(data)
        return "accepted"
    return "refused"


HOOKED = crd(metadata={"annotations": {"helm.sh/hook": "crd-install", "a": "b\nc"}})
SEEDS = {
    comments: [
        f"resources:\n{source(None, 'split', 'vendor/a.yaml')}\npatches:\n- patch: |\n    # a\n",
        f"\ufeff---\r\nresources: []\r\n# crd-url: {release()} # a\r\nbases: [&a 'b', *a]",
    ],
    addresses: [
        release(),
        "https://gitlab.com/a/b/c/-/blob/v1.0/d.yaml",
        "git::https://github.com/a/b.git//c?ref=v1.0.0",
        "git@github.com:a/b/tree/refs/tags/v1/c",
        f"oci://ghcr.io:1/a/b:1.0.0@sha256:{'a' * 64}",
        "helm+https://[::1]:1/a/b:1.0.0?c",
        "helmrelease:../a.yaml#b",
    ],
    options: ["only=crds split include=a*, [b] set='a=b c' accept=downgrade:* allow-removal=? # d"],
    locks: [
        (
            Path(__file__).parents[1]
            / "project/format-1/vendor/acme_widgets/vendor-crds.lock.frozen"
        ).read_bytes()
    ],
    documents: [
        bundle("a", "b") + "...\n%YAML 1.1\n--- # c\n" + HOOKED,
        dump({"apiVersion": "v1", "kind": "List", "items": [crd_body()]}),
        "{apiVersion: v1, kind: A, metadata: &m {name: !!str 0x1}, b: {<<: *m, c: [1e3, 0o7, ~]}}",
    ],
    archives: [tarball({"a/b.yaml": "c", "a/d": ("b.yaml",)}), zipped({"a/b.yaml": "c" * 99})],
}
