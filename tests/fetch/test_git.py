import json
import os

import pytest

from tests.support import needs
from tests.support.git_host import GitHost
from tests.support.samples import crd, described, dump, names_in, source
from tests.support.server import Server

pytestmark = pytest.mark.sampled

ADDRESS = "https://github.com/acme/widgets//config/crd?ref=v1.0.0"
FILES = {"config/crd/widget.yaml": crd(), "config/other/gadget.yaml": crd("gadget")}
WIDGET = "vendor/acme_widgets/widgets.acme.example.yaml"


@pytest.fixture
def host(repo, upstream, tmp_path):
    return GitHost(upstream, tmp_path, repo.env)


def with_kustomization(**body):
    return {**FILES, "config/crd/kustomization.yaml": dump(body)}


def test_every_spelling_gives_the_folder_and_locks_the_commit(repo, upstream, host):
    commit = host.publish("acme/widgets", "v1.0.0", FILES)
    spellings = [
        ADDRESS,
        "github.com/acme/widgets/config/crd?ref=v1.0.0",
        "https://github.com/acme/widgets/config/crd/?timeout=90s&ref=v1.0.0",
        "git::https://github.com/acme/widgets.git//config/crd?version=v1.0.0",
        "https://github.com/acme/widgets/tree/v1.0.0/config/crd",
        "git@github.com:acme/widgets.git/config/crd?ref=v1.0.0",
        f"ssh://git@github.com/acme/widgets//config/crd?ref={commit}",
    ]
    for number, address in enumerate(spellings):
        repo.declare(source(address), name=f"k{number}/kustomization.yaml")
    ssh = ("git@github.com:", "ssh://git@github.com/")
    repo.run("sync", *(f"--mirror={prefix}={upstream.url}/github.com/" for prefix in ssh))
    for number in range(len(spellings)):
        assert repo.vendored(f"k{number}/vendor") == [WIDGET.removeprefix("vendor/")]
        assert commit in repo.read(f"k{number}/vendor/acme_widgets/vendor-crds.lock")


def test_only_the_folder_is_downloaded_and_a_new_crd_appears(repo, host):
    host.publish("acme/widgets", "v1.0.0", {**FILES, "big.bin": os.urandom(2_000_000)})
    host.publish("acme/widgets", "v1.1.0", {**FILES, "config/crd/gizmo.yaml": crd("gizmo")})
    repo.declare(source(ADDRESS))
    repo.run("sync")
    assert host.bytes_sent < 100_000
    repo.edit("v1.0.0", "v1.1.0")
    assert "1 CRD added" in repo.text("sync")
    assert names_in(repo.build()) == ["gizmos.acme.example", "widgets.acme.example"]


def test_plain_kustomization_is_followed_with_upstream_bytes(repo, host):
    files = with_kustomization(resources=["link.yaml", "../other"]) | {
        "config/crd/unlisted.yaml": crd("unlisted"),
        "config/crd/link.yaml": ("widget.yaml",),
        "config/other/kustomization.yaml": "resources: [gadget.yaml]",
        ".gitattributes": "* text eol=crlf",
    }
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS))
    repo.run("sync")
    assert len(repo.vendored()) == 2
    assert repo.read(WIDGET) == crd()


@pytest.mark.slow
def test_real_directory(repo, host):
    folder = needs.shared(
        "upstream/github.com/kubernetes-csi/external-snapshotter/raw/v8.4.0/client"
    )
    files = {str(it.relative_to(folder)): it.read_bytes() for it in folder.rglob("*.yaml")}
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS))
    repo.run("sync")
    assert repo.build() == repo.build(folder / "config/crd")


def test_anything_more_is_built_by_kustomize(repo, host):
    needs.programs("kustomize")
    files = with_kustomization(resources=["widget.yaml"], commonAnnotations={"built": "yes"})
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS))
    repo.run("sync")
    assert 'built: "yes"' in repo.read(WIDGET)


def test_floating_branch_is_restored_from_the_locked_commit(repo, host):
    host.publish("acme/widgets", "one", FILES)
    repo.declare(source(ADDRESS.replace("v1.0.0", "main")))
    repo.run("sync")
    host.publish("acme/widgets", "two", {"config/crd/widget.yaml": described("widget", "Moved.")})
    (repo / WIDGET).unlink()
    repo.run("sync")
    assert repo.read(WIDGET) == crd()
    repo.run("sync", "--refresh")
    assert "Moved." in repo.read(WIDGET)


def test_moved_tag_needs_consent(repo, host):
    old = host.publish("acme/widgets", "v1.0.0", FILES)
    repo.declare(source(ADDRESS))
    repo.run("sync")
    new = host.publish("acme/widgets", "v1.0.0", FILES)
    message = repo.refuses("sync", "--refresh", expect=1).one("upstream-changed")["message"]
    assert old in message and new in message


def test_users_git_credentials_are_used_even_inside_a_hook(repo, host):
    host.publish("acme/widgets", "v1.0.0", FILES)
    host.login = "me:pw"
    repo.declare(source(ADDRESS))
    repo.refuses("sync", env={"GITHUB_TOKEN": "pw"}).one("login-failed")
    env = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "credential.helper",
        "GIT_CONFIG_VALUE_0": "!f() { echo username=me; echo password=pw; }; f",
        "GIT_DIR": str(repo / ".git"),
        "GIT_INDEX_FILE": str(repo / ".git/index"),
    }
    repo.run("sync", env=env)
    assert repo.git("remote") == ""


def test_token_opens_a_private_repository_on_github_itself(repo, upstream, host):
    host.publish("acme/widgets", "v1.0.0", FILES)
    host.login = "x-access-token:secret"
    repo.declare(source(f"{upstream.url}/github.com/acme/widgets//config/crd?ref=v1.0.0"))
    repo.run("sync", env={"GITHUB_SERVER_URL": upstream.url, "GITHUB_TOKEN": "secret"})
    assert len(repo.vendored()) == 1


BAD = {
    "version": (ADDRESS.replace("v1.0.0", "v1.0.1"), FILES, "The nearest are: v1.0.0"),
    "short-hash": (ADDRESS.replace("v1.0.0", "abcdef1"), FILES, "whole hash"),
    "folder": (ADDRESS.replace("config/crd", "deploy"), FILES, "config/crd"),
    "repository": (ADDRESS.replace("widgets", "nothing"), FILES, "not found"),
    "argument": (ADDRESS.replace("v1.0.0", "--upload-pack=x"), FILES, "no name of a tag"),
    "ssh-argument": ("ssh://-oProxyCommand=x/a/b//c?ref=v1", FILES, "host"),
    "dots": (ADDRESS.replace("config", "../.."), FILES, "leads out"),
    "link": (ADDRESS, {"config/crd/a.yaml": ("../../../outside",)}, "leads out"),
    "escape": (ADDRESS, with_kustomization(resources=["../../../x"]), "outside the repository"),
    "remote": (ADDRESS, with_kustomization(resources=["https://a.invalid/x"]), "HTTP 404"),
    "missing": (ADDRESS, with_kustomization(resources=["gone.yaml"]), "gone.yaml"),
}


@pytest.mark.parametrize(("address", "files", "cause"), BAD.values(), ids=BAD)
def test_bad_directory(repo, host, address, files, cause):
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(address))
    [finding] = repo.refuses("sync").findings()
    assert cause in finding["message"] and finding["line"] == 5


def test_linked_folders_empty_files_and_folders_of_transformers(repo, host):
    needs.programs("kustomize")
    head = {"apiVersion": "builtin", "kind": "LabelTransformer", "metadata": {"name": "a"}}
    labels = {"labels": {"a": "b"}, "fieldSpecs": [{"path": "metadata/labels", "create": True}]}
    files = with_kustomization(
        resources=["widget.yaml", "empty.yaml"], transformers=["../labels"]
    ) | {
        "config/crd/empty.yaml": "# Nothing yet",
        "config/labels/kustomization.yaml": "resources: [labels.yaml]",
        "config/labels/labels.yaml": dump(head | labels),
        "plain/more": ("../config/other",),
    }
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS), source(ADDRESS.replace("config/crd", "plain")))
    repo.run("sync")
    assert "a: b" in repo.read(WIDGET) and len(repo.vendored()) == 2


def test_built_bytes_are_kustomizes_own(repo, host):
    needs.programs("kustomize")
    patch = [{"op": "add", "path": "/metadata/annotations", "value": {"a": "two\n\nlines"}}]
    files = with_kustomization(
        resources=["widget.yaml", "../other"],
        patches=[{"target": {"name": "gadgets.*"}, "patch": json.dumps(patch)}],
        buildMetadata=["managedByLabel"],
    ) | {"config/other/kustomization.yaml": "resources: [gadget.yaml]"}
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS))
    repo.run("sync")
    for name, text in files.items():
        repo.write(f"copy/{name}", text)
    vendored = [repo.read(f"vendor/{name}") for name in repo.vendored()]
    assert "---\n".join(vendored) == repo.build("copy/config/crd")


@pytest.mark.parametrize("field", ["file", "inline", "folder"])
def test_transformer_reads_no_file_outside_the_repository(repo, host, field):
    repo.write("../private.yaml", "do-not-print")
    path = str(repo / "../private.yaml")
    head = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}}
    config = dump(head | {"path": path})
    entry = {"file": "../more/config.yaml", "inline": config, "folder": "../more"}[field]
    files = with_kustomization(resources=["widget.yaml"], transformers=[entry]) | {
        "config/more/config.yaml": config,
        "config/more/kustomization.yaml": "resources: [config.yaml]",
    }
    host.publish("acme/widgets", "v1.0.0", files)
    repo.declare(source(ADDRESS))
    message = repo.refuses("sync").one("path-unsafe")["message"]
    assert "config/crd/kustomization.yaml" in message and "outside the repository" in message
    assert "do-not-print" not in message


@pytest.mark.parametrize("is_redirected", [False, True])
def test_token_lifts_a_rate_limit_and_follows_no_redirect(repo, upstream, host, is_redirected):
    host.publish("acme/widgets", "v1.0.0", FILES)
    host.login = "x-access-token:secret"
    serve = upstream.route("/github.com/")
    repo.declare(source(f"{upstream.url}/github.com/acme/widgets//config/crd?ref=v1.0.0"))
    env = {"GITHUB_SERVER_URL": upstream.url, "GITHUB_TOKEN": "secret"}

    def throttle(handler):
        if "Authorization" not in handler.headers:
            return handler.answer(429)
        if is_redirected:
            return handler.answer(302, "", {"Location": elsewhere.url + handler.path})
        return serve(handler)

    upstream["https://github.com/*"] = throttle
    with Server() as elsewhere:
        repo.run("sync", env=env, expect=2 if is_redirected else 0)
    assert elsewhere.seen == [] and len(repo.vendored()) == (0 if is_redirected else 1)
