"""A pull request is untrusted: what building it may read, reach, run and print."""

import base64
import json
import sys
import time

import pytest

from tests.support import gitops, samples
from tests.support.git_host import GitHost
from tests.support.samples import dump
from tests.support.server import Server

pytestmark = pytest.mark.sampled

PRIVATE = "private-content"
PASSWORD = "hunter2-swordfish"
FORMATS = ("text", "json", "markdown", "github")
WIDGET = samples.manifest({"size": 1})
TARGET = {"kind": "Widget"}


def printed(repo, *args):
    outcome = repo.execute(sys.executable, "-m", "vendor_crds", *args, expect=None)
    assert outcome.status in (0, 1), outcome
    return outcome.output + outcome.errors


def with_apps(repo, apps):
    """One Flux Kustomization for each `name: spec`, which applies the folder of that name."""
    gitops.write_all(repo, gitops.root_files() | {f"{gitops.ROOT}/crd.yaml": samples.crd()})
    for name, spec in apps.items():
        repo.write(f"{gitops.ROOT}/{name}.yaml", gitops.kustomization(name, name, **spec))


def with_findings(report):
    """The names of the Flux Kustomizations that could not be built."""
    subjects = (finding["message"].partition(":")[0] for finding in report.findings())
    return {subject.rpartition("/")[2] for subject in subjects}


def builtin(kind, **fields):
    return dump({"apiVersion": "builtin", "kind": kind, "metadata": {"name": "a"}, **fields})


# For each use of a file, content that Kustomize would accept and then print.
CONTENTS = {
    "object.yaml": samples.manifest({"text": PRIVATE}, name="other"),
    "merge.yaml": samples.manifest({"text": PRIVATE}),
    "json.yaml": dump([{"op": "add", "path": "/spec/text", "value": PRIVATE}]),
    "env.yaml": f"KEY={PRIVATE}\n",
    "replacement.yaml": dump({"source": {"kind": PRIVATE}, "targets": [{"select": TARGET}]}),
    "labels.yaml": builtin(
        "LabelTransformer", labels={"a": PRIVATE}, fieldSpecs=[{"path": "spec"}]
    ),
    "generator.yaml": builtin("ConfigMapGenerator", literals=[f"a={PRIVATE}"]),
    "settings.yaml": f"{PRIVATE}: [\n",
    "base/kustomization.yaml": dump({"commonAnnotations": {"a": PRIVATE}, "resources": ["a.yaml"]}),
    "base/a.yaml": samples.manifest({}, name="other"),
    "component/kustomization.yaml": dump({"kind": "Component", "commonLabels": {"a": PRIVATE}}),
}


def ways_to_name_a_file(at):
    """Kustomizations that each name one file or folder below `at`."""
    merge, operations, env = f"{at}/merge.yaml", f"{at}/json.yaml", f"{at}/env.yaml"
    replacements = [{"path": f"{at}/replacement.yaml"}]
    named = TARGET | {"name": "one", "version": "v1"}
    transformers = (
        f"{at}/labels.yaml",
        f"{at}/base",
        builtin("PatchTransformer", path=merge),
        builtin("PatchTransformer", PATH=merge),
        builtin("PatchJson6902Transformer", path=operations, target=named),
        builtin("PatchStrategicMergeTransformer", paths=[merge]),
        builtin("PatchStrategicMergeTransformer", pathſ=[merge]),
        builtin("ReplacementTransformer", replacements=replacements),
        builtin("ValueAddTransformer", targetFilePath=f"{at}/settings.yaml"),
    )
    sources = ({"envs": [env]}, {"env": env}, {"files": [env]}, {"FILES": [f"key={env}"]})
    return [
        {"resources": [f"{at}/object.yaml"]},
        {"resources": [f"{at}/base"]},
        {"Resources": [f"{at}/object.yaml"]},
        {"bases": [f"{at}/base"]},
        {"components": [f"{at}/component"]},
        {"patches": [{"path": merge}]},
        {"PATCHES": [{"Path": operations, "target": TARGET}]},
        {"patchesStrategicMerge": [merge]},
        {"patchesJson6902": [{"path": operations, "target": named}]},
        {"replacements": replacements},
        {"configurations": [f"{at}/settings.yaml"]},
        {"crds": [f"{at}/settings.yaml"]},
        {"openapi": {"path": f"{at}/settings.yaml"}},
        {"generators": [f"{at}/generator.yaml"]},
        {"validators": [f"{at}/labels.yaml"]},
        {"helmCharts": [{"name": "a", "repo": at, "valuesFile": f"{at}/settings.yaml"}]},
        *({"transformers": [transformer]} for transformer in transformers),
        *({"configMapGenerator": [{"name": "a", **source}]} for source in sources),
        *({"generators": [builtin("ConfigMapGenerator", **source)]} for source in sources),
        {"secretGenerator": [{"name": "a", "envs": [env]}]},
    ]


def folders_that_name(places):
    """The files of one folder for each place and each way to name a file there."""
    files, names = {}, []
    for body in (body for at in places for body in ways_to_name_a_file(at)):
        names.append(f"app{len(names)}")
        files[f"{names[-1]}/widget.yaml"] = WIDGET
        listed = {} if "Resources" in body else {"resources": ["widget.yaml"]}
        files[f"{names[-1]}/kustomization.yaml"] = dump(listed | body)
    return files, names


@pytest.fixture
def outside(tmp_path):
    for name, content in CONTENTS.items():
        (tmp_path / "outside" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "outside" / name).write_text(content)
    return tmp_path / "outside"


@pytest.fixture
def bystander(outside):
    """A server that no mirror leads to."""
    with Server(outside) as server:
        yield server


def escapes(outside, bystander):
    """The places, and the symbolic links that some of them go through."""
    links = {"folder-link": (str(outside),), "relative-link": ("../outside",)}
    links |= {f"file-links/{name}": (str(outside / name),) for name in CONTENTS}
    places = [str(outside), "../../outside", "../" * 30 + str(outside), f"file://{outside}"]
    return [*places, "../folder-link", "../relative-link", "../file-links", bystander.url], links


def test_the_same_fields_do_read_files_inside_the_repository(repo):
    """So the tests below would see the content, if it could be reached."""
    gitops.limit_path(repo, "kustomize")
    files, names = folders_that_name(["../inside"])
    gitops.write_all(repo, files | {f"inside/{name}": text for name, text in CONTENTS.items()})
    with_apps(repo, {name: {} for name in names})
    assert printed(repo, "build").count(PRIVATE) >= 20


@pytest.mark.parametrize("where", ["checkout", "upstream"])
def test_no_field_leads_outside(repo, upstream, outside, bystander, where):
    gitops.limit_path(repo, "kustomize")
    places, links = escapes(outside, bystander)
    files, names = folders_that_name(places)
    if where == "checkout":
        gitops.write_all(repo, files | links)
        with_apps(repo, {name: {} for name in names})
    else:
        GitHost(upstream, outside.parent, repo.env).publish("acme/apps", "v1.0.0", files | links)
        source = {"sourceRef": {"kind": "GitRepository", "name": "apps"}}
        with_apps(repo, dict.fromkeys(names, source))
        repo.write(
            f"{gitops.ROOT}/apps.yaml", gitops.git_source("apps", "https://github.com/acme/apps")
        )
    before = repo.snapshot()
    report = repo.run("build", expect=1)
    assert with_findings(report) == set(names)
    assert PRIVATE not in report.output + printed(repo, "build")
    assert bystander.seen == []
    assert repo.snapshot() == before


def test_no_field_of_a_flux_object_leads_outside(repo, outside, bystander):
    gitops.limit_path(repo, "kustomize")
    places, links = escapes(outside, bystander)
    gitops.write_all(repo, links | {"app/widget.yaml": WIDGET} | gitops.root_files())
    specs = [{"path": f"{at}/base"} for at in places]
    specs += ({"components": [f"{at}/component"]} for at in places)
    specs += ({"patches": [{"path": f"{at}/merge.yaml"}]} for at in places)
    specs += ({"patches": [{"patch": f"{at}/merge.yaml"}]} for at in places)
    specs += ({"patchesStrategicMerge": [f"{at}/merge.yaml"]} for at in places)
    for number, url in enumerate((outside, f"file://{outside}", bystander.url)):
        repo.write(f"{gitops.ROOT}/source{number}.yaml", gitops.git_source(f"s{number}", str(url)))
        specs.append({"path": "base", "sourceRef": {"kind": "GitRepository", "name": f"s{number}"}})
    for arguments in (("init",), ("add", "."), ("commit", "-m", "a"), ("tag", "v1.0.0")):
        repo.git("-C", outside, *arguments)
    for number, spec in enumerate(specs):
        whole = {"path": "app", "sourceRef": gitops.OWN_SOURCE} | spec
        definition = samples.flux_object("Kustomization", f"app{number}", whole)
        repo.write(f"{gitops.ROOT}/app{number}.yaml", definition)
    assert len(with_findings(repo.run("build", expect=1))) == len(specs)
    assert PRIVATE not in printed(repo, "build")
    assert bystander.seen == []


def test_no_plugin_runs(repo, tmp_path):
    gitops.limit_path(repo, "kustomize")
    witness = tmp_path / "ran"
    installed = tmp_path / "home/.config/kustomize/plugin/acme.example/v1/plugin/Plugin"
    stand_ins = [tmp_path / "path-kustomize" / name for name in ("helm", "docker")]
    for program in (repo / "plugin", installed, *stand_ins):
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n: > {witness}\n")
        program.chmod(0o755)
    functions = ({"exec": {"path": str(repo / "plugin")}}, {"container": {"image": "plugin"}})
    configs = [builtin("HelmChartInflationGenerator", name="a")]
    configs.append(builtin("Plugin").replace("builtin", "acme.example/v1"))
    for function in functions:
        annotations = {"config.kubernetes.io/function": dump(function)}
        config = builtin("LabelTransformer", metadata={"name": "a", "annotations": annotations})
        configs += (config, config.replace("builtin", "acme.example/v1"))
    bodies = [{key: [config]} for key in ("generators", "transformers") for config in configs]
    apps = {f"app{number}": body for number, body in enumerate(bodies)}
    gitops.write_all(repo, {f"{name}/kustomization.yaml": body for name, body in apps.items()})
    with_apps(repo, {name: {} for name in apps})
    # To the built-in transformer, an annotation that names a function means nothing.
    assert set(apps) - with_findings(repo.run("build", expect=None)) == {"app8", "app10"}
    assert not witness.exists()


def secret(name="login", **data):
    metadata = {"name": name, "namespace": "flux-system"}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def secret_apps():
    """For each app its files, and its Flux Kustomization's spec."""
    from_secret = {"postBuild": {"substituteFrom": [{"kind": "Secret", "name": "login"}]}}
    expressions = ("${PASSWORD}", "a-${PASSWORD}", "${PASSWORD^^}", "${PASSWORD:1}", "${LIST}")
    expressions += ("${PASSWORD/2/3}", "${ALIAS}", "${COMMENT}", "${QUOTED}", "${MAP}", "${TWICE}")
    for expression in expressions:
        yield {"a.yaml": samples.manifest({"size": expression})}, from_secret
    yield {"a.yaml": samples.manifest({"${PASSWORD}": 1}, name="${PASSWORD}")}, from_secret
    yield {"a.yaml": samples.manifest({}, api_version="${PASSWORD}")}, from_secret
    yield {"a.yaml": samples.manifest({}, kind="${PASSWORD}")}, from_secret
    yield {"a.yaml": gitops.kustomization("child-${PASSWORD}", "${PASSWORD}")}, from_secret
    yield {"a.yaml": gitops.git_source("private", "https://git.example/${PASSWORD}")}, from_secret
    yield {}, {"sourceRef": {"kind": "GitRepository", "name": "private"}}
    relay = {"metadata": secret()["metadata"], "data": {"RELAYED": "${PASSWORD}"}}
    yield {"a.yaml": {"apiVersion": "v1", "kind": "ConfigMap"} | relay}, from_secret
    from_relay = {"postBuild": {"substituteFrom": [{"kind": "ConfigMap", "name": "login"}]}}
    yield {"a.yaml": samples.manifest({"size": "${RELAYED}"}, name="relayed")}, from_relay
    yield {"a.yaml": secret("broken", key=f"${{{PASSWORD}")}, from_secret
    yield {"a.yaml": dump(secret("alias", key="KEY")).replace("KEY", f"*{PASSWORD}")}, {}

    own = secret("own", key=PASSWORD)
    nameless = own | {"metadata": {}}
    operations = [{"op": "add", "path": "/stringData/key", "value": PASSWORD}]
    copying = {
        "source": {"kind": "Secret", "fieldPath": "stringData.key"},
        "targets": [{"select": TARGET, "fieldPaths": ["spec.size"]}],
    }
    generator = {"name": "a", "literals": [f"key={PASSWORD}"]}
    kustomizations = (
        {"replacements": [copying]},
        {"patches": [{"patch": dump(secret("absent", key=PASSWORD))}]},
        {"patches": [{"patch": dump(operations)}]},
        {"patches": [{"patch": f"{dump(own)}  - [", "target": {"kind": "Secret"}}]},
        {"patchesStrategicMerge": [dump(nameless)]},
        {"secretGenerator": [{"name": "a", "literals": [PASSWORD]}]},
        {"secretGenerator": [generator | {"literals": generator["literals"] * 2}]},
        {"secretGenerator": [generator | {"behavior": "merge"}]},
        {"secretGenerator": [generator]},
        {"resources": ["a.yaml", "b.yaml"], "namePrefix": "a"},
    )
    for body in kustomizations:
        files = {"a.yaml": f"{dump(own)}---\n{WIDGET}", "b.yaml": nameless}
        yield files | {"kustomization.yaml": {"resources": ["a.yaml"]} | body}, {}
    for patch in (own, operations):
        patches = [{"patch": dump(patch), "target": {"kind": "Secret"}}]
        yield {"a.yaml": secret("own", key="")}, {"patches": patches}


def test_no_value_of_a_secret_is_printed(repo):
    gitops.limit_path(repo, "kustomize")
    apps = {f"app{number}": app for number, app in enumerate(secret_apps())}
    login = secret(
        PASSWORD=PASSWORD,
        LIST=f"[{PASSWORD}-1, a]",
        ALIAS=f"*{PASSWORD}-2",
        COMMENT=f"{PASSWORD}-3 #a",
        QUOTED=f"'{PASSWORD}-4'",
        MAP=f"{{{PASSWORD}-5: a}}",
        TWICE=f"{{{PASSWORD}: a, {PASSWORD}: [}}",
    )
    with_apps(repo, {})
    repo.commit()
    with_apps(repo, {name: spec for name, (_, spec) in apps.items()})
    gitops.write_all(repo, {f"{gitops.ROOT}/login.yaml": login})
    for name, (files, _) in apps.items():
        gitops.write_all(repo, {f"{name}/{file}": content for file, content in files.items()})
    encoded = base64.b64encode(PASSWORD.encode()).decode()
    leaks = []
    for command in ("build", "diff", "validate", "audit"):
        for form in FORMATS:
            text = printed(repo, command, "--format", form, "--verbose")
            assert ("CRD" if command == "audit" else "app") in text
            lines = (
                line for line in text.splitlines() if "swordfish" in line.lower() or encoded in line
            )
            leaks += (f"{command} {form}: {line}" for line in lines)
    assert not leaks, "\n".join(leaks)


def test_an_error_keeps_its_cause_when_the_object_in_it_is_hidden(repo):
    gitops.limit_path(repo, "kustomize")
    repo.write("app/a.yaml", f"{dump(secret(key=PASSWORD))}  1: a\n")
    with_apps(repo, {"app": {}})
    message = repo.run("build", expect=1).one("build-failed")["message"]
    assert "json: unsupported type" in message
    assert PASSWORD not in message


def nested_bases():
    """Each level uses the next one twice, which makes 2**30 objects."""
    files = {"level30/kustomization.yaml": {"resources": ["a.yaml"]}, "level30/a.yaml": WIDGET}
    for level in range(30):
        files[f"level{level}/kustomization.yaml"] = {"resources": ["left", "right"]}
        for side in ("left", "right"):
            body = {"namePrefix": side[0], "resources": [f"../../level{level + 1}"]}
            files[f"level{level}/{side}/kustomization.yaml"] = body
    return files | {"app/kustomization.yaml": {"resources": ["../level0"]}}


def circle_of_bases():
    return {
        "app/kustomization.yaml": {"resources": ["../other"]},
        "other/kustomization.yaml": {"resources": ["../app"]},
    }


def copies_of_itself():
    """Each copy gives the next ones a longer name."""
    children = [
        gitops.kustomization(
            f"{side}${{N:=}}", "app", postBuild={"substitute": {"N": f"{side}${{N:=}}"}}
        )
        for side in "abc"
    ]
    return {"app/children.yaml": "---\n".join(children)}


def doubling_patch():
    operations = [{"op": "copy", "from": "/spec", "path": f"/spec/copy{n}"} for n in range(40)]
    patches = [{"patch": json.dumps(operations), "target": TARGET}]
    body = {"resources": ["a.yaml"], "patches": patches}
    return {"app/kustomization.yaml": body, "app/a.yaml": WIDGET}


def aliases():
    levels = "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
    return f"{WIDGET}  a0: &a0 [a]\n{levels}"


def aliases_in_an_object():
    return {"app/a.yaml": aliases()}


def aliases_in_a_patch():
    body = {"resources": ["a.yaml"], "patches": [{"patch": aliases()}]}
    return {"app/kustomization.yaml": body, "app/a.yaml": WIDGET}


def growing_substitution():
    expression = "${A}"
    for _ in range(12):
        expression = f"${{A//a/{expression}}}"
    return {"app/a.yaml": samples.manifest({"text": expression})}


def substitution_in_many_objects():
    text = "${A//a/${A//a/${A//a/${A//a/${A//a/${A}}}}}}"
    widgets = (samples.manifest({"text": text}, name=f"w{number}") for number in range(1000))
    return {"app/a.yaml": "---\n".join(widgets)}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (nested_bases, "limit of 5,000 kustomizations"),
        (circle_of_bases, "includes itself"),
        (copies_of_itself, "a copy of itself"),
        (doubling_patch, "limit of 10,000 copies"),
        (aliases_in_an_object, "aliases expand past the limit"),
        (aliases_in_a_patch, "aliases expand past the limit"),
        (growing_substitution, "more than 64 MiB"),
        (substitution_in_many_objects, "64 MiB of output"),
    ],
)
def test_a_cyclic_or_exploding_build_is_refused_quickly(repo, files, cause):
    gitops.limit_path(repo, "kustomize")
    gitops.write_all(repo, files())
    with_apps(repo, {"app": {"postBuild": {"substitute": {"A": "a" * 10}}}})
    started = time.monotonic()
    report = repo.refuses("build", expect=1)
    assert time.monotonic() - started < 30
    assert cause in report.findings("build-failed")[0]["message"]


@pytest.mark.parametrize(
    ("script", "cause", "rule"),
    [
        ("import time; time.sleep(60)", "limit of 2 s", "not-built"),
        ("while True: print('a' * 10**6)", "limit of 64 MiB of output", "build-failed"),
        ("bytearray(2**31)", "exit status 1", "not-built"),
    ],
)
def test_the_time_output_and_memory_of_the_program_are_bounded(repo, script, cause, rule):
    program = gitops.limit_path(repo, "kustomize").with_name("kustomize")
    version = "import sys\nif sys.argv[1] == 'version': print('v5.8.1'); sys.exit()"
    program.write_text(f"#!{sys.executable}\n{version}\n{script}\n")
    gitops.write_all(repo, {"app/a.yaml": WIDGET})
    with_apps(repo, {"app": {"namePrefix": "a-"}})
    impatient = (
        "import runpy, vendor_crds.limits as limits; limits.BUILD_SECONDS = 2; "
        "runpy.run_module('vendor_crds', run_name='__main__')"
    )
    report = repo.execute(sys.executable, "-c", impatient, "build", "--format", "json", expect=None)
    assert cause in report.one(rule)["message"]
