"""Each target takes bytes. Nothing but a Failure may come out of it."""

from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from tests.support.samples import bundle, crd, crd_body, dump, release, source, tarball, zipped
from vendor_crds import semver
from vendor_crds.controllers.kustomization import envsubst
from vendor_crds.fetch import unpack
from vendor_crds.fetch.address import parse_address
from vendor_crds.findings import Failure
from vendor_crds.kube import yamlio
from vendor_crds.options import Options, parse_options
from vendor_crds.renovate import json5, our_config
from vendor_crds.settings import read_settings
from vendor_crds.sources import lock, paths
from vendor_crds.sources.comments import read_declarations
from vendor_crds.sources.layout import read_layout
from vendor_crds.sources.splice import Splice
from vendor_crds.sync.upstream.documents import parse
from vendor_crds.validation.cel import engine, validity
from vendor_crds.validation.cel.runtime import interpreter  # noqa: F401 (so that it is instrumented)

FILE = Path("/repository/kustomization.yaml")


def comments(data):
    layout = read_layout(FILE, data)
    assert Splice(layout).result() == layout.data == data
    read_declarations(layout)


def addresses(data):
    address = parse_address(data.decode(errors="replace"))
    our_config.comment_for(address)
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


def substitution(data):
    text = data.decode(errors="replace")
    variables = {"A": "one/Two.ß", "E": "", "U": envsubst.Unknown("__u__", may_be_unset=True)}
    expansion = envsubst.expand(text, variables.get)
    assert "$" in text or expansion.text == text


def ranges(data):
    constraint, *tags = data.decode(errors="replace").split("\n")
    semver.is_exact(constraint)
    assert semver.newest(constraint, tags) in (None, *tags)


def renovate_configs(data):
    text = data.decode(errors="replace")
    try:
        json5.load(text)
        added = json5.add(text, ["a", "b"], ["new"])
    except ValueError as error:
        raise Failure("unreadable", str(error)) from None
    assert json5.load(added)["a"]["b"][-1] == "new"


def settings(data):
    found = read_settings(SimpleNamespace(read=lambda path: data), FILE.parent)
    found.exclusion()("apps/one.yaml")
    for cluster in found.clusters:
        found.options_for(cluster).accepts("downgrade", "widgets.acme.example")


def cel_rules(data):
    rule = data.decode(errors="replace")
    text, number = {"type": "string", "maxLength": 9}, {"type": "integer"}
    fields = {"s": text, "n": number, "l": {"type": "array", "items": number, "maxItems": 9}}
    schema = {"type": "object", "properties": fields, "x-kubernetes-validations": [{"rule": rule}]}
    list(validity.problems(schema))
    value = {"s": "a,b", "n": 3, "l": [1, 2]}
    engine.evaluate(rule, {"self": value, "oldSelf": value})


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
    substitution: ["a: ${A:=${E:-b}} $$ ${#A} ${A:1:2} ${A//o/0} ${A##*[a-z/]} ${U%.?} ${A^^}"],
    ranges: [">=1.2.x <2, !=1.5 || ~3.1-rc.1 || 4 - 5.*\nv1.4.0\n3.1.0-rc.2+b\n4.1", "^0.1\n0.1.2"],
    renovate_configs: [
        "// a\n{a: {b: ['c\\x41', 0x1F, -.5e3,], /* d */}, \"e\": null}",
        '{\r\n  "a": {"b": "c"} // d\r\n}',
        "{}",
    ],
    settings: [
        'exclude = ["a/**", "![b-c]*"]\naccept = ["downgrade:*"]\n[clusters.prod]\npath = "a/b"\n'
        'kube-version = "1.34"\nsubstitute = { A = "b" }\nallow-removal = ["a.*"]\n'
    ],
    cel_rules: [
        "self.l.all(x, x < self.n) && has(self.s) ? self.s.split(',')[0] in ['a'] : !false",
        "duration('1h') + timestamp('2020-01-01T00:00:00Z') > timestamp(self.n)",
        "quantity('1.5Gi').add(1).isInteger() || cidr('10.0.0.0/8').containsIP(ip('::1'))",
        "'%s %.2f'.format([self.?s.orValue(r'a'), double('1e3')]).matches('a') || b'\\x00' == b''",
        "{1u: 2.0}.exists(k, v, int(v) % 2 == 0) && url('https://a').getHost().substring(1) == ''",
        "semver('1.2.3').major() == lists.range(3).map(x, x * 2).sum() / self.s.indexOf('b', 1)",
    ],
}
