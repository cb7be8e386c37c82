import pytest

from tests.support import needs
from tests.support.git_host import GitHost
from tests.support.samples import DEPLOYMENT, WIDGETS, crd, dump, names_in, release, source

RAW = "https://raw.githubusercontent.com/acme/gears/v2.0.0/{}.yaml"
BEFORE = f"""\
resources:
  # The operator
  - {release()} # keep me
  - local.yaml

  # renovate: datasource=docker image=quay.io/acme/gears
  - "{RAW.format("a")}"
  - "{RAW.format("b")}"
  # - https://acme.example/disabled.yaml
  - https://acme.example/v3.0.0/own.yaml
configMapGenerator:
  - name: dashboard
    files: [https://acme.example/dashboard.json]
"""
AFTER = f"""\
resources:
  # The operator
  # renovate: datasource=github-releases depName=acme/widgets
  # {release()}
  - ./{WIDGETS} # keep me
  - local.yaml

  # renovate: datasource=docker image=quay.io/acme/gears
  # {RAW.format("a")}
  - "./vendor/acme_gears/a.yaml"
  # renovate: datasource=docker image=quay.io/acme/gears
  # {RAW.format("b")}
  - "./vendor/acme_gears/b.yaml"
  # - https://acme.example/disabled.yaml
  # https://acme.example/v3.0.0/own.yaml
  - ./vendor/acme.example/own.yaml
configMapGenerator:
  - name: dashboard
    files: [https://acme.example/dashboard.json]
"""


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_adopt_in_place_with_every_comment(repo, upstream, end):
    addresses = (
        release(),
        RAW.format("a"),
        RAW.format("b"),
        "https://acme.example/v3.0.0/own.yaml",
    )
    for number, address in enumerate(addresses):
        upstream[address] = crd(f"k{number}x")
    repo.write("kustomization.yaml", BEFORE.replace("\n", end))
    repo.refuses("adopt", "--dry-run", expect=0)
    upstream.seen.clear()
    assert repo.run("adopt").one("renovate-blind")["line"] == 15
    assert repo.read() == AFTER.replace("\n", end)
    assert len(upstream.seen) == 4
    repo.run("check")
    repo.refuses("adopt", expect=0)


def test_build_has_the_same_objects_in_the_same_order(repo, upstream, tmp_path):
    host = GitHost(upstream, tmp_path, repo.env, "git.example")
    files = {"z.yaml": crd("z"), "op.yaml": DEPLOYMENT, "a.yaml": crd("a")}
    files["kustomization.yaml"] = dump({"resources": list(files)})
    host.publish("acme/stack", "v1.0.0", files, "git.example")
    upstream[release()], upstream["/base.yaml"] = crd(), crd("base")
    repo.write("local.yaml", crd("local"))
    # These lead to the loopback server by themselves, since Kustomize knows no mirror.
    body = {
        "bases": [f"{upstream.url}/base.yaml"],
        "resources": [
            f"{upstream.url}/git.example/acme/stack.git?ref=v1.0.0",
            "local.yaml",
            release().replace("https:/", upstream.url),
        ],
        "sortOptions": {"order": "fifo"},
        "commonAnnotations": {"a": "b"},
    }
    repo.write("kustomization.yaml", dump(body))
    before = repo.build()
    repo.run("adopt")
    upstream.routes.clear()
    assert repo.build() == before
    assert len(names_in(before)) == 6
    repo.refuses("sync", "--dry-run", expect=0)


def test_adopt_is_all_or_nothing(repo, upstream):
    upstream[release()] = crd()
    repo.declare(f"- {release()}", name="a/kustomization.yaml")
    repo.declare(f"- {release(project='gone')}", name="b/kustomization.yaml")
    assert repo.refuses("adopt").one("fetch-failed")["file"] == "b/kustomization.yaml"


def test_what_is_left_is_listed_with_the_reason(repo, upstream, tmp_path):
    needs.programs("kustomize")
    generator = dump(
        {"resources": ["a.yaml"], "configMapGenerator": [{"name": "a", "literals": ["a=b"]}]}
    )
    GitHost(upstream, tmp_path, repo.env).publish(
        "acme/gen", "v1.0.0", {"a.yaml": crd(), "kustomization.yaml": generator}
    )
    entries = ["github.com/acme/gen?ref=v1.0.0", "http://plain.invalid/a.yaml", release("${TAG}")]
    repo.write(
        "kustomization.yaml",
        dump({"resources": entries, "components": ["github.com/a/b/c?ref=v1"]}),
    )
    repo.write("flow/kustomization.yaml", f"resources: [{release()}]")
    left = " ".join(it["message"] for it in repo.refuses("adopt", expect=0).findings("not-adopted"))
    assert all(
        it in left
        for it in ("configMapGenerator", "plain http", "variable", "component", "line of its own")
    )


def test_add_creates_the_kustomization_and_then_finds_it(repo, upstream):
    upstream[release()], upstream[RAW.format("a")] = crd(), f"{crd('a')}---\n{DEPLOYMENT}"
    repo.run("add", release(), "--to", "setup/crds")
    repo.run("add", RAW.format("a"), "only=crds", "--commit")
    assert repo.read("setup/crds/kustomization.yaml").splitlines()[3:] == [
        "resources:",
        *(f"  {line}" for line in source(entry=f"./{WIDGETS}").splitlines()),
        "",
        "  # renovate: datasource=github-tags depName=acme/gears",
        f"  # {RAW.format('a')}",
        "  # vendor-crds: only=crds",
        "  - ./vendor/acme_gears/a.yaml",
    ]
    assert repo.run("check").findings() == []
    assert len(names_in(repo.build("setup/crds"))) == 2
    repo.refuses("add", release(), expect=0)
    assert "already" in repo.refuses("add", release("v2.0.0")).one("source-invalid")["message"]


@pytest.mark.parametrize(
    "text", ["namespace: a", "resources: []\nnamespace: a\n", f"resources:\n- {release()}"]
)
def test_add_to_whatever_is_there(repo, upstream, text):
    upstream["https://acme.example/v3.0.0/own.yaml"] = crd("own")
    repo.write("kustomization.yaml", text)
    repo.run("add", "https://acme.example/v3.0.0/own.yaml").one("renovate-blind")
    assert [it["state"] for it in repo.run("list").json["sources"]] == ["current"]


def test_failed_add_leaves_nothing(repo):
    repo.refuses("add", release(), "--to", "new/folder").one("fetch-failed")
    repo.refuses("add", release(), "bogus").one("option-invalid")
    repo.declare(name="apps/kustomization.yaml")
    assert "--to" in repo.refuses("add", release()).one("usage")["message"]


def test_link_below_the_renovate_comment_stays_prose(repo, upstream):
    upstream[release()] = crd()
    repo.declare(source("https://github.com/acme/widgets/releases"), f"- {release()}")
    assert "adopt" in repo.refuses("add", release()).one("source-invalid")["message"]
    repo.run("adopt")
    assert [it["address"] for it in repo.run("list").json["sources"]] == [release()]
    assert repo.run("check").findings() == []


def test_base_that_renames_is_left_when_an_overlay_may_use_the_old_names(repo, upstream, tmp_path):
    files = {"a.yaml": DEPLOYMENT, "kustomization.yaml": "namePrefix: up-\nresources: [a.yaml]"}
    GitHost(upstream, tmp_path, repo.env).publish("acme/op", "v1.0.0", files)
    repo.declare("- github.com/acme/op?ref=v1.0.0", name="base/kustomization.yaml")
    repo.write(
        "prod/kustomization.yaml", dump({"resources": ["../base"], "patches": [{"path": "a"}]})
    )
    needs.programs("kustomize")
    assert "namePrefix" in repo.refuses("adopt", expect=0).one("not-adopted")["message"]


def test_option_with_quotes_and_spaces_is_written_so_that_it_reads_back(repo, upstream):
    upstream[release()] = crd()
    glob = """it's a "b\""""
    assert glob in repo.run("add", release(), f"exclude={glob}").one("glob-unmatched")["message"]
