"""Small inputs that would grow without bound get a result, or a named limit, within 1 GiB."""

import json
import resource
import time

import pytest

from tests.support import flux, gitops, needs
from tests.support.git_host import GitHost
from tests.support.repo import Repo
from tests.support.samples import crd, flux_object, manifest, release, source, tarball, version
from vendor_crds import limits
from vendor_crds.findings import Failure
from vendor_crds.validation import constraints

pytestmark = pytest.mark.slow

GIB = 1024**3
SEPARATORS = "---\n" * 15_000_000


def one_gib():
    resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))


def capped(repo, *args, expect):
    started = time.monotonic()
    outcome = repo.run(*args, expect=expect, preexec_fn=one_gib)
    assert time.monotonic() - started < 30
    return outcome


def messages(outcome):
    return "\n".join(finding["message"] for finding in outcome.findings())


def add_chart(repo, template):
    needs.programs("helm")
    repo.write("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
    repo.write("chart/templates/all.yaml", template)
    spec = {"chart": {"spec": {"chart": "./chart", "sourceRef": flux.OWN_SOURCE}}}
    repo.write("apps/release.yaml", flux_object("HelmRelease", "chart", spec))


@pytest.mark.parametrize("command", ["diff", "validate", "audit", "build"])
def test_kustomize_and_helm_run_under_the_cap(prod, command):
    add_chart(prod, manifest({"size": 2}, name="two"))
    prod.write("infra/kustomization.yaml", "resources: [widget.yaml]\ncommonAnnotations: {a: b}")
    outcome = capped(prod, command, expect=None)
    assert not outcome.rules() & {"build-failed", "not-built", "limit-exceeded"}, messages(outcome)
    assert outcome.findings() == prod.run(command, expect=outcome.status).findings()


def nested_defaults(levels=9):
    schema = {"type": "object"}
    for _ in range(levels):
        lists = {"type": "array", "items": schema, "default": [{} for _ in range(10)]}
        schema = {"type": "object", "properties": {"a": lists}}
    return crd("widget", version(spec=schema))


@pytest.mark.parametrize("command", ["validate", "diff"])
def test_nested_defaults_in_an_object(prod, command):
    prod.write("apps/one.yaml", manifest({}))
    prod.commit()
    prod.write("infra/widget.yaml", nested_defaults())
    finding = capped(prod, command, expect=2).one("limit-exceeded")
    assert "defaults add more than the limit of 100,000 values" in finding["message"]
    assert finding["file"] == "apps/one.yaml"


def test_large_defaults_in_many_small_objects(prod):
    prod.write("infra/widget.yaml", nested_defaults(levels=4))
    prod.write("apps/one.yaml", "---\n".join(manifest({}, name=f"w{n}") for n in range(500)))
    assert "for each of its own" in messages(capped(prod, "validate", expect=2))


def test_nested_defaults_of_a_crd_alone(repo, upstream):
    upstream[release()] = nested_defaults()
    repo.declare(source())
    assert capped(repo, "sync", expect=0).json["changed"]
    assert not capped(repo, "validate", expect=0).rules("error")


def test_doubling_type_in_a_cel_rule(prod):
    rule = f"[1]{'.map(x, {x: x})' * 40}.size() == 1"
    schema = {"type": "object", "x-kubernetes-validations": [{"rule": rule}]}
    prod.write("infra/widget.yaml", crd("widget", version(spec=schema)))
    (prod / "apps/one.yaml").unlink()
    finding = capped(prod, "validate", expect=2).one("limit-exceeded")
    assert "limit of 1,000 parts" in finding["message"]
    assert finding["file"] == "infra/widget.yaml"


def copies(*steps):
    return [{"op": "copy", "from": origin, "path": target} for origin, target in steps]


def doubling():
    return copies(*(("/spec", f"/spec/copy{n}") for n in range(40)))


def doubling_in_turns():
    steps = [("/spec/a", "/spec/b/-"), ("/spec/b", "/spec/a/-")] * 20
    return [{"op": "add", "path": "/spec", "value": {"a": [1], "b": [1]}}, *copies(*steps)]


def doubling_with_moves():
    operations = [{"op": "add", "path": "/spec/a0", "value": {}}]
    for n in range(40):
        operations += copies((f"/spec/a{n}", f"/spec/a{n}/copy{n}"))
        operations += [{"op": "move", "from": f"/spec/a{n}", "path": f"/spec/a{n + 1}"}]
    return operations


@pytest.mark.parametrize(
    "patches",
    [
        [doubling()],
        [doubling_in_turns()],
        [doubling_with_moves()],
        [[operation] for operation in doubling()],
    ],
    ids=["plain", "in-turns", "with-moves", "one-a-patch"],
)
def test_doubling_copies(prod, patches):
    patches = [{"patch": json.dumps(patch), "target": {"kind": "Widget"}} for patch in patches]
    prod.write("clusters/prod/apps.yaml", flux.kustomization("apps", patches=patches))
    assert "limit of 10,000 copies" in messages(capped(prod, "build", expect=1))


def test_long_duration(prod):
    prod.write("infra/widget.yaml", flux.widget_crd(wait={"type": "string", "format": "duration"}))
    prod.write("apps/one.yaml", manifest({"wait": "1" * 60_000 + "!"}))
    assert "duration" in capped(prod, "validate", expect=1).one("value-invalid")["message"]


@pytest.fixture(params=["files", "empty-folders"])
def billion_paths(request, repo, upstream, tmp_path):
    GitHost(upstream, tmp_path, repo.env).publish("acme/widgets", "v0.1.0", {"a.yaml": crd()})
    remote = Repo(tmp_path / "git-host/github.com/acme/widgets", repo.env)
    is_empty = request.param == "empty-folders"
    tree = remote.git("mktree", input="") if is_empty else remote.git("rev-parse", "HEAD^{tree}")
    for _ in range(12):
        tree = remote.git("mktree", input="".join(f"040000 tree {tree}\t{n}\n" for n in range(6)))
    remote.git("tag", "v1.0.0", remote.git("commit-tree", "-m", "many", tree))
    return "https://github.com/acme/widgets"


def test_billion_paths_in_a_vendored_source(repo, billion_paths):
    repo.declare(source(f"{billion_paths}/tree/v1.0.0/0"))
    assert "list of files" in capped(repo, "sync", expect=2).one("limit-exceeded")["message"]


def test_billion_paths_in_a_git_repository(prod, billion_paths):
    prod.write("clusters/prod/source.yaml", gitops.git_source("other", billion_paths))
    reference = {"kind": "GitRepository", "name": "other"}
    prod.write("clusters/prod/other.yaml", flux.kustomization("other", "0", sourceRef=reference))
    assert "list of files" in messages(capped(prod, "build", expect=None))


def test_separators_in_a_download(repo, upstream):
    upstream[release()] = SEPARATORS
    repo.declare(source())
    assert "200,000 documents" in capped(repo, "sync", expect=2).one("limit-exceeded")["message"]


@pytest.mark.parametrize("command", ["validate", "diff"])
def test_separators_in_a_file(prod, command):
    prod.write("apps/many.yaml", SEPARATORS + manifest({}, name="two"))
    assert "200,000 documents" in messages(capped(prod, command, expect=1))


def test_separators_from_a_chart(prod):
    add_chart(prod, '{{ repeat 15000000 "---\\n" }}')
    assert "limit of" in messages(capped(prod, "diff", expect=1))


def test_nested_threads_fit_under_the_cap(prod):
    for n in range(16):
        prod.write(f"clusters/prod/a{n}.yaml", flux.kustomization(f"a{n}", f"many/a{n}"))
        prod.write(f"many/a{n}/kustomization.yaml", f"namespace: n{n}\nresources: [w.yaml]\n")
        prod.write(f"many/a{n}/w.yaml", manifest({"size": n}))
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": 2}))
    assert capped(prod, "diff", "--jobs=32", expect=0).json["verdict"] == "safe"


def test_long_sourceignore_is_no_all_clear(prod):
    prod.write(".sourceignore", "?" * 300_000)
    prod.commit()
    prod.write("apps/one.yaml", manifest({"size": "large"}))
    assert ".sourceignore" in capped(prod, "diff", expect=2).one("limit-exceeded")["message"]


@pytest.mark.parametrize(
    "config",
    [
        {"extends": [":a"] * 15_000, "ignorePresets": [":b"] * 15_000},
        {"customManagers": [{"managerFilePatterns": ["!" * 6000 + "**"]}]},
        {
            "customManagers": [
                {
                    "managerFilePatterns": ["**"],
                    "matchStringsStrategy": "recursive",
                    "matchStrings": ["(?<currentValue>.)"] * 6000,
                }
            ]
        },
    ],
    ids=["presets", "negations", "recursion"],
)
def test_long_renovate_config(repo, upstream, config):
    upstream[release()] = crd()
    repo.declare(source())
    repo.write("renovate.json", json.dumps(config))
    repo.run("sync")
    capped(repo, "check", expect=0)


@pytest.mark.parametrize("part", ["a", ' "a" '])
def test_long_dotted_key_in_the_settings(repo, part):
    repo.write("vendor-crds.toml", "\n" + ".".join([part] * 40_000) + " = 1")
    finding = capped(repo, "check", expect=2).one("limit-exceeded")
    assert (finding["file"], finding["line"]) == ("vendor-crds.toml", 2)


def test_many_values_in_many_files(repo, upstream):
    address = release(file="all.tar.gz")
    values = "[" + "1," * 1_400_000 + "]"
    upstream[address] = tarball({"crd.yaml": crd()} | {f"{n}.yaml": values for n in range(8)})
    repo.declare(source(address))
    assert "path=" in capped(repo, "sync", expect=2).one("limit-exceeded")["message"]


def test_folder_that_is_applied_too_often(prod):
    objects = (flux_object("HelmRelease", f"inner{n}", {}) for n in range(700))
    prod.write("many/all.yaml", "---\n".join(objects))
    owners = (flux.kustomization(f"outer{n}", "many") for n in range(30))
    prod.write("clusters/prod/many.yaml", "---\n".join(owners))
    finding = capped(prod, "validate", expect=2).one("limit-exceeded")
    assert "20,000 that apply others" in finding["message"]
    assert finding["file"] == "clusters/prod/sync.yaml"


def fields(**properties):
    return {"type": "object", "properties": properties}


def list_of(items, **more):
    return {"type": "array", "items": items, **more}


def add_widgets(repo, schema, *specs):
    repo.write("infra/widget.yaml", crd("widget", version(spec=schema)))
    widgets = (manifest(spec, name=f"w{n}") for n, spec in enumerate(specs))
    repo.write("apps/one.yaml", "---\n".join(widgets))


def test_limit_on_defaults_ignores_the_order_of_keys_and_names_the_object(prod):
    numbers = {"type": "integer"}
    schema = fields(a=fields(d=list_of(numbers, default=[0] * 3000)), z=list_of({**numbers}))
    add_widgets(prod, schema, {"a": {}, "z": [0] * 100}, {"z": [0] * 100, "a": {}}, {"a": {}})
    message = capped(prod, "validate", expect=2).one("limit-exceeded")["message"]
    assert "Widget default/w2" in message
    assert "CRD widgets.acme.example" in message


COSTLY = "self.text.replace('a', self.text).size() > 0"


@pytest.mark.parametrize(
    "rule",
    [{"rule": COSTLY}, {"rule": "false", "messageExpression": f"string({COSTLY})"}],
    ids=["rule", "message"],
)
def test_costly_cel_in_many_objects(prod, rule):
    schema = fields(text={"type": "string", "default": "a" * 9000})
    add_widgets(prod, schema | {"x-kubernetes-validations": [rule]}, *[{}] * 100)
    assert "steps in a run" in capped(prod, "validate", expect=2).one("limit-exceeded")["message"]


def test_many_faults_are_no_all_clear(prod):
    names = [f"r{n}" for n in range(300)]
    item = fields(**{name: {"type": "string"} for name in names}) | {"required": names}
    add_widgets(prod, fields(items=list_of(item)), {"items": [{} for _ in names]})
    finding = capped(prod, "diff", expect=2).one("limit-exceeded")
    assert "CRD widgets.acme.example" in finding["message"]
    assert finding["file"] == "apps/one.yaml"


def test_long_enum_of_numbers(prod):
    schema = fields(items=list_of({"type": "integer", "enum": list(range(3000))}))
    add_widgets(prod, schema, {"items": [2999] * 3000})
    capped(prod, "validate", expect=0)


def test_long_map_list_is_matched_with_the_stored_one(prod):
    item = fields(name={"type": "integer"}, size={"type": "integer"}) | {"required": ["name"]}
    item["properties"]["size"]["x-kubernetes-validations"] = [{"rule": "self == oldSelf"}]
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    schema = fields(items=list_of(item, maxItems=5000, **keyed))
    others = [{"name": n} for n in range(1, 2000)]
    add_widgets(prod, schema, {"items": [{"name": 0, "size": 1}, *others]})
    prod.commit()
    add_widgets(prod, schema, {"items": [*others, {"name": 0, "size": 2}]})
    assert "items[1999].size" in capped(prod, "diff", expect=1).one("cel-failed")["message"]


@pytest.mark.parametrize(
    ("allowance", "schema", "value"),
    [
        (limits.judging, {"anyOf": [{"minimum": n} for n in range(1000)]}, 0),
        (limits.compiling, {"pattern": r"^\pL{1,20}once$"}, "a"),
    ],
    ids=["alternatives", "pattern"],
)
def test_work_is_counted(monkeypatch, allowance, schema, value):
    """Not through the command line, where reaching these limits takes seconds."""
    monkeypatch.setattr(allowance, "amount", 10_000)
    with limits.one_run(), pytest.raises(Failure, match="more than the limit"):
        list(constraints.violations(schema, value))
