"""CRDs, manifests and sources of our own."""

import io
import tarfile
import zipfile

import yaml

GROUP = "acme.example"
DEPLOYMENT = (
    "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: operator\n"
    "spec: {selector: {matchLabels: {app: a}}, template: "
    "{metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}\n"
)
WIDGETS = "vendor/acme_widgets/crds.yaml"
WIDGETS_LOCK = "vendor/acme_widgets/vendor-crds.lock"


def version(name="v1", spec=None, *, served=True, storage=True, **more):
    spec = spec or {"type": "object", "properties": {"size": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"spec": spec}}
    facts = {"name": name, "schema": {"openAPIV3Schema": schema}}
    return {**facts, "served": served, "storage": storage, **more}


def crd_body(singular="widget", *versions, group=GROUP, metadata=None, **spec):
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{singular}s.{group}", **(metadata or {})},
        "spec": {
            "group": group,
            "names": {"kind": singular.capitalize(), "plural": f"{singular}s"},
            "scope": "Namespaced",
            "versions": list(versions) or [version()],
            **spec,
        },
    }


def dump(*bodies):
    return "---\n".join(
        yaml.dump(body, Dumper=yaml.CSafeDumper, sort_keys=False) for body in bodies
    )


def crd(*args, **options):
    return dump(crd_body(*args, **options))


def bundle(*singulars):
    return "".join(f"---\n{crd(singular)}" for singular in singulars)


def described(singular, description):
    return crd(singular, version(spec={"type": "object", "description": description}))


def manifest(spec, kind="Widget", api_version="v1", name="one"):
    head = {"apiVersion": f"{GROUP}/{api_version}", "kind": kind}
    return dump({**head, "metadata": {"name": name, "namespace": "default"}, "spec": spec})


def release(tag="v1.0.0", project="widgets", file="crds.yaml"):
    return f"https://github.com/acme/{project}/releases/download/{tag}/{file}"


def source(address=None, options="", entry=""):
    lines = [
        "# renovate: datasource=github-releases depName=acme/widgets",
        f"# {address or release()}",
    ]
    lines += [f"# vendor-crds: {options}"] if options else []
    return "\n".join(lines + ([f"- {entry}"] if entry else []))


def names_in(text):
    return [it["metadata"]["name"] for it in yaml.load_all(text, yaml.CBaseLoader) if it]


def tarball(files):
    """A value that is a tuple is a symbolic link to its only item."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                member.type, member.linkname, content = tarfile.SYMTYPE, content[0], b""
            content = content.encode() if isinstance(content, str) else content
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def chart_files(files, name="widgets", chart_version="1.0.0", **metadata):
    head = {"apiVersion": "v2", "name": name, "version": chart_version, **metadata}
    return {f"{name}/{path}": it for path, it in {"Chart.yaml": dump(head), **files}.items()}


def flux_object(kind, name, spec, namespace="flux-system"):
    groups = {
        "HelmRelease": "helm.toolkit.fluxcd.io/v2",
        "Kustomization": "kustomize.toolkit.fluxcd.io/v1",
    }
    metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
    spec = spec if kind == "ArtifactGenerator" else {"interval": "1h", **spec}
    api_version = groups.get(kind, "source.toolkit.fluxcd.io/v1")
    return dump({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})


def helmrelease(chart_version="1.0.0", name="widgets", **spec):
    reference = {"kind": "HelmRepository", "name": "acme", "namespace": "flux-system"}
    chart = {"spec": {"chart": name, "version": chart_version, "sourceRef": reference}}
    return flux_object("HelmRelease", name, {"chart": chart, **spec}, "apps")
