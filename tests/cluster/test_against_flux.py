"""`build` against `flux build kustomization --dry-run`. DIFFERENTIAL_SEEDS adds seeds."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.cluster import generator
from tests.support import gitops, needs, samples

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("DIFFERENTIAL_SEEDS", "3")))
FAILS = "fails"
OWNER_LABELS = ("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace")


class Loader(yaml.CSafeLoader):
    """Go writes the text `=` bare, which PyYAML takes for a type of its own."""


Loader.add_constructor("tag:yaml.org,2002:value", Loader.construct_scalar)


def documents(text):
    return [body for body in yaml.load_all(text, Loader) if body]


def comparable(body):
    """Without Flux's owner labels, a Secret's values, and empty marks, which mean nothing."""
    metadata = dict(body.get("metadata", {}))
    labels = metadata.get("labels") or {}
    metadata["labels"] = {key: labels[key] for key in labels if key not in OWNER_LABELS}
    metadata["annotations"] = metadata.get("annotations") or {}
    hidden = {"data": sorted(body["data"])} if body["kind"] == "Secret" else {}
    # JSON has one type of number, and tells `true` from `1`, which Python does not.
    text = json.dumps(body | hidden | {"metadata": metadata})
    return json.dumps(json.loads(text, parse_float=as_number), sort_keys=True)


def as_number(text):
    return int(float(text)) if float(text).is_integer() else float(text)


def built_by_flux(repo):
    """The objects of each Flux Kustomization. Flux rewrites files, so it gets a copy."""
    needs.programs("flux")
    copy = shutil.copytree(repo.path, repo.path.with_name("copy"))
    definition_file = copy.with_name("definition.yaml")
    built, waiting = {}, documents(gitops.kustomization("flux-system", gitops.ROOT))
    for definition in waiting:
        name = definition["metadata"]["name"]
        if name in built:
            continue
        definition_file.write_text(samples.dump(definition))
        command = [shutil.which("flux"), "build", "kustomization", name, "--dry-run"]
        command += ["--strict-substitute", "--path", definition["spec"]["path"]]
        command += ["--kustomization-file", definition_file]
        done = subprocess.run(command, cwd=copy, env=repo.env, capture_output=True, timeout=60)
        objects = documents(done.stdout)
        built[name] = FAILS if done.returncode else sorted(map(comparable, objects))
        waiting += (body for body in objects if body["kind"] == "Kustomization")
    return built


def built_by_us(repo):
    report = repo.run("build", expect=None)
    printed = repo.execute(sys.executable, "-m", "vendor_crds", "build", expect=report.status)
    [cluster] = report.json["clusters"]
    built = {found["name"]: [] for found in cluster["objects"] if found["kind"] == "Kustomization"}
    for found, body in zip(cluster["objects"], documents(printed.output), strict=True):
        built[found["owner"].rpartition("/")[2]].append(comparable(body))
    built = {name: sorted(objects) for name, objects in built.items()}
    for finding in report.findings():
        name = re.search(r"Kustomization flux-system/(\w+)", finding["message"])[1]
        built[name] = FAILS if finding["rule"] == "build-failed" else [finding["message"]]
    # We build on around a failure, where Flux never learns of the children.
    for found in cluster["objects"]:
        if found["kind"] == "Kustomization" and built[found["owner"].rpartition("/")[2]] == FAILS:
            del built[found["name"]]
    return built


def assert_agreement(repo):
    ours, theirs = built_by_us(repo), built_by_flux(repo)
    assert ours.keys() == theirs.keys()
    differences = []
    for name in ours:
        if ours[name] != theirs[name]:
            one, other = (
                {FAILS} if side[name] == FAILS else {*side[name]} for side in (ours, theirs)
            )
            differences.append(f"{name}\n  ours: {one - other}\n  Flux: {other - one}")
    assert not differences, "\n".join(differences)
    return theirs


@pytest.mark.parametrize("seed", SEEDS)
def test_generated_repositories(repo, seed, record_property):
    gitops.limit_path(repo, "kustomize")
    gitops.write_all(repo, generator.repository(seed))
    built = assert_agreement(repo)
    failures = list(built.values()).count(FAILS)
    assert failures < len(built) - 1
    record_property("builds", len(built))
    record_property("failures", failures)


def test_each_odd_file_in_a_plain_list(repo):
    """One file a build, since any other odd file would hand the whole build to Kustomize."""
    runs = gitops.limit_path(repo, "kustomize")
    scalars = (f"{generator.HEAD}spec:\n  value: {value}\n" for value in generator.SCALARS)
    texts = [*scalars, *generator.ODD_FILES, *generator.BROKEN_FILES]
    gitops.write_all(repo, gitops.root_files())
    for number, text in enumerate(texts):
        name = f"odd{number}"
        repo.write(f"{name}/odd.yaml", text.replace("NAME", name))
        repo.write(f"{name}/kustomization.yaml", "resources: [odd.yaml]\n")
        repo.write(f"{gitops.ROOT}/{name}.yaml", gitops.kustomization(name, name))
    assert_agreement(repo)
    assert len(runs.read_text().split()) < len(texts)


def test_each_form_of_substitution_with_each_value(repo):
    gitops.limit_path(repo, "kustomize")
    gitops.write_all(repo, gitops.root_files())
    post_build = {"substitute": generator.VARIABLES | {"COLON": "a: b: c"}}
    # The cut ends of a list are no YAML, and would hide the other values behind a failure.
    names = [name for name in generator.VARIABLES if name != "LIST"]
    for number, form in enumerate((*generator.FORMS, *generator.BROKEN_FORMS)):
        name = f"form{number}"
        spec = {variable: form.replace("V", variable) for variable in names}
        repo.write(f"{name}/widget.yaml", samples.manifest(spec))
        repo.write(
            f"{gitops.ROOT}/{name}.yaml", gitops.kustomization(name, name, postBuild=post_build)
        )
    assert_agreement(repo)
