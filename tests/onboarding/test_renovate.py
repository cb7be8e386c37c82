import json
import re

import pytest
import re2

from tests.support import needs
from tests.support.forge import renovate_on_gitea, run_renovate
from tests.support.samples import WIDGETS, crd, described, flux_object, helmrelease, release, source

CONFIG = needs.PROJECT / "renovate.json"
GITHUB, RAW = "https://github.com/o/r", "https://raw.githubusercontent.com/o/r"
# Each address, with the version that Renovate must read from it and a tag that it must accept.
FORMS = [
    (f"{GITHUB}/releases/download/v1.2.3/crds.yaml", "1.2.3", "v1.3.0"),
    (f"{GITHUB}/releases/download/1.2.3/crds.yaml", "1.2.3", "1.3.0"),
    (f"{GITHUB}/releases/download/v2.0.0-rc.5/crds.yaml", "2.0.0-rc.5", "v2.0.0"),
    (f"{GITHUB}/releases/download/my-op-1.2.3/crds.yaml", "1.2.3", "my-op-1.3.0"),
    (f"{GITHUB}/releases/download/op-v1.2.3/op-1.2.3.tgz", "1.2.3", "op-v1.3.0"),
    (f"{GITHUB}/releases/download/api/v1.2.3/crds.yaml", "1.2.3", "api/v1.3.0"),
    (f"{GITHUB}/raw/v0.12.0/config/volsync.backube_x.yaml", "0.12.0", "v0.13.0"),
    (f"{GITHUB}/blob/v1.2.3/v1/10-crds.yaml", "1.2.3", "v1.3.0"),
    (f"{GITHUB}/tree/v1.2.3/config/v1.0", "1.2.3", "v1.3.0"),
    (f"{GITHUB}/archive/refs/tags/v1.2.3.tar.gz", "1.2.3", "v1.3.0"),
    (f"{RAW}/v1.2.3/d/1.16/crd.yaml", "1.2.3", "v1.3.0"),
    (f"{RAW}/refs/tags/v1.2.3/d/crd.yaml", "1.2.3", "v1.3.0"),
    ("github.com/o/r/config/v1.0/crd?ref=v1.2.3", "1.2.3", "v1.3.0"),
    (f"{RAW}/refs/tags/api/v1.2.3/d/crd.yaml", "1.2.3", "api/v1.3.0"),
    ("github.com/o/r?ref=v1.2.3", "1.2.3", "v1.3.0"),
    (f"git::{GITHUB}.git//config/crd?timeout=9&ref=op-1.2.3", "1.2.3", "op-1.3.0"),
    ("git@github.com:o/r.git//crd?ref=v1.2.3", "1.2.3", "v1.3.0"),
    ("https://gitlab.com/o/group/r/-/raw/v1.2.3/crd.yaml", "1.2.3", "v1.3.0"),
    ("https://10.1.example/k8s/releases/previous/v1.2.3/crds.yaml", "1.2.3", "v1.3.0"),
    ("https://dl.example/op/op-1.2.3-crds.yaml", "1.2.3", "v1.3.0"),
    ("oci://ghcr.io:443/o/k8s-1.2/r:v1.2.3", "v1.2.3", "v1.3.0"),
    (f"oci://ghcr.io/o/r:1.2.3@sha256:{'a' * 64}", "1.2.3", "1.3.0"),
    ("helm+https://charts.example/v1.0/r:1.2.3+b1", "1.2.3+b1", "1.3.0"),
    (f"{RAW}/main/crds-1.0.0.yaml", None, None),
    (f"{RAW}/refs/heads/main/crd.yaml", None, None),
    (f"{RAW}/release-1.25/crd.yaml", None, None),
    (f"{GITHUB}/releases/latest/download/crds.yaml", None, None),
]
COMMENTS = [
    (
        "renovate: depName=o/r datasource=github-tags",
        {"depName": "o/r", "datasource": "github-tags"},
    ),
    (
        "renovate: registryUrl=https://charts.example chart=r",
        {"depName": "r", "datasource": "helm", "registryUrls": ["https://charts.example/"]},
    ),
    (
        "renovate: datasource=docker image=quay.io/o/r",
        {"depName": "quay.io/o/r", "datasource": "docker"},
    ),
    ("renovate-raw: depName=o/r # why", {"datasource": "github-releases", "currentValue": "1.2.3"}),
    ("renovate: depName=o/r versioning=regex:^op-v(?<major>\\d+)", {"currentValue": "op-v1.2.3"}),
    (
        "renovate: extractVersion=^x(?<version>.*) depName=o/r",
        {"extractVersion": "^x(?<version>.*)"},
    ),
]


def looked_up(repo, *flags):
    """Each manager's files, with the updates that Renovate finds for them."""
    report = repo / "../report.json"
    reporting = ("--report-type=file", f"--report-path={report}")
    run_renovate(repo, "--platform=local", "--dry-run=lookup", *reporting, *flags)
    return json.loads(report.read_text())["repositories"]["local"]["packageFiles"]


def test_patterns_stay_inside_re2():
    [manager] = json.loads(CONFIG.read_text())["customManagers"]
    assert all(re2.compile(pattern).groups >= 0 for pattern in manager["matchStrings"])


def test_check_agrees_that_every_form_is_seen(repo):
    for number, (address, _, _) in enumerate(FORMS):
        repo.declare(source(address), name=f"{number}/kustomization.yaml")
    outcome = repo.run("check", expect=1)
    assert outcome.findings("renovate-blind") == []
    assert len(outcome.findings("floating-ref")) == sum(version is None for _, version, _ in FORMS)


@pytest.mark.slow
def test_strict_validator(repo):
    needs.programs("renovate-config-validator")
    examples = re.findall(
        r"```json\n(.*?)```", (needs.PROJECT / "docs/automation.md").read_text(), re.S
    )
    for number, example in enumerate(examples):
        repo.write(f"example-{number}.json", example)
    files = (CONFIG, needs.PROJECT / "default.json", *repo.path.glob("example-*.json"))
    argv = ("renovate-config-validator", "--strict", "--no-global", *files)
    assert (
        "validated successfully" in repo.execute(*argv, env={"RENOVATE_X_IGNORE_RE2": "1"}).output
    )


@pytest.mark.slow
def test_extraction_reads_each_form_exactly_once(repo):
    repo.write("renovate.json", CONFIG.read_text())
    repo.declare(*(source(address) for address, _, _ in FORMS), name="lf/kustomization.yaml")
    repo.write(
        "crlf/Kustomization", repo.read("lf/kustomization.yaml").replace("\n", "\r\n").rstrip()
    )
    pairs = (
        f"# {comment}\n# crd-url: {RAW}/op-v1.2.3/{n}.yaml"
        for n, (comment, _) in enumerate(COMMENTS)
    )
    repo.declare(
        *pairs, f"# renovate: depName=o/r\n# - {release()}", name="comments/kustomization.yml"
    )
    repo.write(
        "real/kustomization.yaml", needs.shared("cases/k8s-gitops/kustomization.yaml").read_text()
    )
    repo.commit()
    report = repo / "../report.json"
    run_renovate(
        repo,
        "--platform=local",
        "--dry-run=extract",
        "--report-type=file",
        f"--report-path={report}",
    )
    files = json.loads(report.read_text())["repositories"]["local"]["packageFiles"]["regex"]
    found = {it["packageFile"].partition("/")[0]: it["deps"] for it in files}

    pinned = [form for form in FORMS if form[1]]
    for deps in (found["lf"], found["crlf"]):
        assert [it["currentValue"] for it in deps] == [version for _, version, _ in pinned]
        for dep, (address, _, tag) in zip(deps, pinned, strict=True):
            assert dep["replaceString"].endswith(address)
            assert re2.search(dep["extractVersion"], tag), address
            assert (
                not re2.search(dep["extractVersion"], f"other-{tag}")
                or "(?<version>.+)" in dep["extractVersion"]
            )
    for dep, (_, expected) in zip(found["comments"], COMMENTS, strict=True):
        assert {key: dep[key] for key in expected} == expected
    assert len(found["real"]) == 21


@pytest.mark.slow
def test_post_upgrade_tasks_need_no_workflow(repo, upstream):
    old, new = (release(f"op-v{it}", file=f"crds-{it}.yaml") for it in ("1.0.0", "1.1.0"))
    upstream[old], upstream[new] = crd(), described("widget", "New.")
    docs = (needs.PROJECT / "docs/automation.md").read_text()
    [tasks] = (
        it for it in re.findall(r"```json\n(.*?)```", docs, re.S) if "postUpgradeTasks" in it
    )
    repo.write("renovate.json", json.dumps(json.loads(CONFIG.read_text()) | json.loads(tasks)))
    repo.declare(source(old), name="setup/crds/kustomization.yaml")
    repo.run("sync")
    repo.commit()
    remote = repo.add_remote()
    mirror = {"VENDOR_CRDS_MIRRORS": repo.env["VENDOR_CRDS_MIRRORS"]}
    tags = ["op-v1.0.0", "op-v1.1.0", "other-v9.0.0"]
    renovate_on_gitea(
        repo,
        upstream,
        remote,
        tags,
        allowedCommands=["^vendor-crds sync$"],
        customEnvVariables=mirror,
    )

    [branch] = remote.git("branch", "--list", "renovate/*").split()
    result = remote.clone("result", "--branch", branch)
    assert new in result.read("setup/crds/kustomization.yaml")
    assert "New." in result.read(f"setup/crds/{WIDGETS}")
    result.run("check")
    assert "New." in result.build("setup/crds")


@pytest.mark.slow
def test_after_init_each_pin_is_read_once_and_no_digest_is_pinned(repo, upstream):
    registry = upstream.url.removeprefix("http://")
    upstream["/index.yaml"] = json.dumps({"entries": {"widgets": [{"version": "1.1.0"}]}})
    upstream["/v2/"] = {}
    upstream["/v2/acme/op/tags/list*"] = {"tags": ["1.0.0", "1.1.0"]}
    digest = {"Docker-Content-Digest": f"sha256:{'a' * 64}"}
    upstream["/v2/acme/op/manifests/*"] = lambda handler: handler.answer(200, b"{}", digest)
    repo.git("remote", "add", "origin", "https://github.com/o/r")
    mine = {
        "customType": "regex",
        "managerFilePatterns": ["**/*.yaml"],
        "matchStrings": [r"/releases/download/(?<currentValue>[^/]+)/"],
        "depNameTemplate": "widgets",
        "datasourceTemplate": "helm",
        "registryUrlTemplate": upstream.url,
    }
    repo.write(
        ".renovaterc.json5",
        f"""// Mine
{{
  extends: ['docker:pinDigests'],
  enabledManagers: ['custom.regex'],
  customManagers: [{json.dumps(mine)}],
  hostRules: [{{matchHost: '{registry}', insecureRegistry: true}}], // loopback
}}""",
    )
    chart = f"# renovate: datasource=docker depName={registry}/acme/op\n# oci://{registry}/acme/op:1.0.0"
    repo.declare(source(), chart)
    charts = flux_object("HelmRepository", "acme", {"url": upstream.url})
    repo.write("apps/widgets.yaml", f"{helmrelease()}---\n{charts}")
    assert repo.run("init", "--from", "example/vendor-crds@v1").findings() == []
    repo.commit()

    def lookup():
        return sorted(
            (manager, dep["datasource"], [update["updateType"] for update in dep["updates"]])
            for manager, files in looked_up(repo).items()
            for file in files
            for dep in file["deps"]
        )

    assert lookup() == [
        ("flux", "helm", ["minor"]),
        ("regex", "docker", ["minor"]),
        ("regex", "helm", ["minor"]),
    ]
    repo.edit('"pinDigests": false', '"enabled": true', ".renovaterc.json5")
    assert "pinDigest" in lookup()[1][2]


@pytest.mark.slow
def test_after_init_renovate_leaves_automated_images_alone(repo, upstream):
    registry = upstream.url.removeprefix("http://")
    upstream["/index.yaml"] = json.dumps({"entries": {"widgets": [{"version": "1.1.0"}]}})
    upstream["/v2/"] = {}
    upstream["/v2/acme/app/tags/list*"] = {"tags": ["1.0.0", "1.1.0"]}
    repo.git("remote", "add", "origin", "https://github.com/o/r")
    rules = [{"matchHost": registry, "insecureRegistry": True}]
    repo.write("renovate.json", json.dumps({"hostRules": rules}))
    repo.write("apps/acme.yaml", flux_object("HelmRepository", "acme", {"url": upstream.url}))
    values = f"  values:\n    image:\n      repository: {registry}/acme/app\n      tag: 1.0.0"
    repo.write("apps/plain.yaml", f"{helmrelease()}{values}\n")
    mark = '# {"$imagepolicy": "flux-system:app:tag"}'
    repo.write("apps/automated.yaml", f"{helmrelease()}{values} {mark}\n")
    repo.run("init", "--from", "example/vendor-crds@v1")
    repo.commit()

    bumped = {
        (file["packageFile"], dep["datasource"])
        for file in looked_up(repo, "--enabled-managers=flux")["flux"]
        for dep in file["deps"]
        if dep["updates"]
    }
    assert bumped == {
        ("apps/automated.yaml", "helm"),
        ("apps/plain.yaml", "helm"),
        ("apps/plain.yaml", "docker"),
    }
