"""Ways to hide a part of a change case from the product, as a real repository might."""

import posixpath
import zlib
from contextlib import suppress
from copy import deepcopy

import yaml

from tests.support.samples import dump

FLUX = "kustomize.toolkit.fluxcd.io/v1"


def sides(case):
    """All the files before the change, and all those after it."""
    after = case["before"] | case.get("after", {})
    return dict(case["before"]), {name: it for name, it in after.items() if it is not None}


def with_sides(case, before, after):
    changed = {
        name: after.get(name) for name in before | after if before.get(name) != after.get(name)
    }
    return case | {"before": before, "after": changed}


def documents(text):
    with suppress(yaml.YAMLError, TypeError):
        bodies = [body for body in yaml.load_all(text, yaml.CSafeLoader) if body]
        if all(isinstance(body, dict) for body in bodies):
            return bodies
    return []


def rewritten(case, rewrite):
    """`rewrite` gives the objects that take an object's place. None if it finds nothing to do."""
    both = sides(case)
    for files in both:
        for name, text in files.items():
            bodies = documents(text)
            edited = [new for body in deepcopy(bodies) for new in rewrite(body)]
            if edited != bodies:
                files[name] = dump(*edited)
    return None if both == sides(case) else with_sides(case, *both)


def encrypted_secret(name, owner, data):
    sealed = {
        key: f"ENC[AES256_GCM,data:{zlib.crc32(repr(value).encode())},type:str]"
        for key, value in data.items()
    }
    metadata = owner["metadata"] | {"name": name}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": sealed}


def inner_kustomizations(case):
    """The Flux Kustomizations that are there on both sides, but for the roots."""
    before, after = (
        {
            body["metadata"]["name"]: body
            for text in files.values()
            for body in documents(text)
            if body.get("apiVersion") == FLUX and "path" in body.get("spec", {})
        }
        for files in sides(case)
    )
    both = (before[name] for name in sorted(before.keys() & after.keys() - {"flux-system"}))
    # Another kind of owner would not heed its marks.
    return [body for body in both if "annotations" not in body["metadata"]]


def values_in_a_secret(case, rng):
    """Each release's values and each Kustomization's variables are encrypted."""

    def rewrite(body):
        spec = body.get("spec")
        if not isinstance(spec, dict) or "name" not in body.get("metadata", {}):
            return [body]
        name = f"{body['metadata']['name']}-hidden"
        reference = {"kind": "Secret", "name": name}
        if body.get("kind") == "HelmRelease":
            spec["valuesFrom"] = [*spec.get("valuesFrom", []), reference]
            return [body, encrypted_secret(name, body, {"values.yaml": spec.pop("values", {})})]
        if variables := spec.get("postBuild", {}).pop("substitute", None):
            spec["postBuild"].setdefault("substituteFrom", []).append(reference)
            return [body, encrypted_secret(name, body, variables)]
        return [body]

    return rewritten(case, rewrite)


def path_in_a_template(case, rng):
    """One Flux Kustomization comes from a ResourceSet, whose input gives its path, or a part."""
    if not (candidates := inner_kustomizations(case)):
        return None
    chosen, is_whole = rng.choice(candidates)["metadata"]["name"], rng.random() < 0.5

    def rewrite(body):
        if body.get("apiVersion") != FLUX or body["metadata"]["name"] != chosen:
            return [body]
        path = body["spec"].get("path", "")
        fixed, given = ("", path) if is_whole else posixpath.split(path)
        body["spec"]["path"] = posixpath.join(fixed, "<< inputs.path >>")
        spec = {"inputs": [{"path": given}], "resources": [body]}
        head = {"apiVersion": "fluxcd.controlplane.io/v1", "kind": "ResourceSet"}
        return [head | {"metadata": deepcopy(body["metadata"]), "spec": spec}]

    return rewritten(case, rewrite)


def network_is_down(case, rng):
    """One release of upstream's is out of reach, or all are."""
    upstream = case.get("upstream", {})
    releases = sorted({"/".join(name.split("/")[: 3 if "@" in name else 2]) for name in upstream})
    if not releases or "setup" in case or case.get("only_the_chart_shows_it"):
        return None
    lost = rng.choice([*releases, ""])
    return case | {
        "upstream": {name: it for name, it in upstream.items() if not name.startswith(lost)}
    }


def base_does_not_build(case, rng):
    """A tab has broken one Flux Kustomization's folder, and the change repairs it."""
    before, after = sides(case)
    paths = [posixpath.normpath(one["spec"]["path"]) for one in inner_kustomizations(case)]
    if not (folders := [path for path in paths if any(n.startswith(f"{path}/") for n in before)]):
        return None
    name = f"{rng.choice(folders)}/kustomization.yaml"
    if isinstance(before.get(name), dict) or "setup" in case:
        return None
    before[name] = f"{before.get(name, 'resources:')}\n\t- broken.yaml\n"
    return with_sides(case, before, after)
