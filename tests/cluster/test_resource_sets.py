"""ResourceSets, whose templates Helm's engine runs."""

import pytest
import yaml

from tests.support import needs
from tests.support.flux import kustomization, plain_object, verdict
from tests.support.samples import dump

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: made, namespace: default}\ndata:\n"
INPUT = {
    "name": "Blue & Green's",
    "size": 3,
    "on": False,
    "team": {"tags": ["a", "b"]},
    "long": "word " * 20,
}


@pytest.fixture(autouse=True)
def helm():
    needs.programs("helm")


def resource_set(**spec):
    return plain_object("ResourceSet", "set", "flux-system", "fluxcd.controlplane.io/v1", spec=spec)


def write(repo, text, inputs=INPUT):
    repo.write("apps/set.yaml", resource_set(inputs=[inputs], resourcesTemplate=HEAD + text))


def made(repo):
    bodies = yaml.safe_load_all(repo.text("build"))
    return next(body["data"] for body in bodies if body["metadata"]["name"] == "made")


def test_templates_mean_what_they_do_to_flux_operator(prod):
    lines = {
        "<< inputs.name | slugify >>": "blue-and-greens",
        "<< slugify inputs.long >>": "-".join(["word"] * 12),
        '"<< add inputs.size 1 >> {{ kept }} {<< inputs.size >>}"': "4 {{ kept }} {3}",
        '<< if inputs.on >>a<< else if hasKey inputs "x" >><< inputs.x >><< else >>c<< end >>': "c",
        "<< range $tag := inputs.team.tags ->> << $tag >><< end >>": "ab",
        "<< with inputs.team >><< first .tags >><< end >>": "a",
        '<< "inputs.name >> 1.5" | quote >> <</* inputs.x */>>': "inputs.name >> 1.5",
        "|<< inputs.team | toYaml | nindent 4 >>": "tags:\n- a\n- b\n",
        "<< inputs.provider.name >>": "set",
    }
    write(prod, "".join(f"  k{number}: {line}\n" for number, line in enumerate(lines)))
    assert list(made(prod).values()) == list(lines.values())


@pytest.mark.parametrize(
    ("action", "expected", "says"),
    [
        ("<< inputs.team.lead >>", "unsafe", "no key `lead`"),
        ("<< inputs.size", "unsafe", "starts no whole action"),
        ("<< end >>", "unsafe", "its templates fail"),
        ("<< inputs.team.tags >>: :", "unsafe", "`quote`"),
        ('<< lookup "v1" "Secret" "" "" >>', "unknown", "`lookup`"),
        ('<< slugify "é" >>', "unknown", "ASCII"),
    ],
)
def test_template_that_does_not_run(prod, action, expected, says):
    write(prod, f"  a: {action}\n")
    outcome = prod.run("diff", expect=1)
    assert outcome.json["verdict"] == expected
    [finding] = outcome.findings()
    assert says in finding["message"] and finding["file"] == "apps/set.yaml"


def test_unknown_input_is_a_gap_only_if_it_steers(prod):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "absent"}]}
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build))
    write(prod, "  a: << inputs.tier | quote >>\n", {"tier": "${TIER}"})
    assert made(prod) == {"a": "${TIER}"} and not prod.run("build").findings()
    write(prod, '  a: << if eq inputs.tier "gold" >>a<< else >>b<< end >>\n', {"tier": "${TIER}"})
    assert "`tier`" in prod.run("build").one("not-built")["message"]


def test_secret_input_is_not_printed(prod):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "login"}]}
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build))
    prod.write(
        "clusters/prod/login.yaml",
        plain_object("Secret", "login", "flux-system", stringData={"WORD": "sesame-seed"}),
    )
    write(prod, "  a: << inputs.word | upper >>\n", {"word": "${WORD}"})
    assert made(prod) == {"a": "**hidden**"}
    write(prod, "  a: << fail (upper inputs.word) >>\n", {"word": "${WORD}"})
    assert "sesame" not in prod.run("build", expect=1).output.lower()


def test_plain_member_beside_inputs_that_only_the_cluster_knows(prod):
    def write_set(replicas):
        plain = yaml.safe_load(HEAD) | {"data": {"replicas": replicas}}
        templated = plain | {"metadata": {"name": "<< inputs.id >>"}, "data": {}}
        prod.write(
            "apps/set.yaml",
            resource_set(inputsFrom=[{"name": "previews"}], resources=[plain, templated]),
        )

    write_set("1")
    prod.commit()
    write_set("2")
    assert verdict(prod) == ("safe", set())
    prod.edit("<< inputs.id >>", "a-<< inputs.id >>", "apps/set.yaml")
    assert (
        "only the cluster knows the inputs"
        in prod.run("diff", expect=1).one("not-built")["message"]
    )


def test_steps_and_a_copy_of_what_git_lacks(prod):
    marks = {"annotations": {"fluxcd.controlplane.io/copyFrom": "flux-system/by-hand"}}
    copy = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "copy", "namespace": "flux-system", **marks},
    }
    child = kustomization(
        "<< inputs.name >>", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "copy"}]}
    )
    login = copy | {"kind": "Secret", "type": "kubernetes.io/dockerconfigjson"}
    steps = [{"name": "a", "resources": [copy, login]}, {"name": "b", "resourcesTemplate": child}]
    prod.write("apps/set.yaml", resource_set(inputs=[{"name": "shop"}], steps=steps))
    prod.write("shop/a.yaml", dump(yaml.safe_load(HEAD) | {"data": {"a": "${UNSEEN}"}}))
    assert made(prod) == {"a": "${UNSEEN}"} and not prod.run("validate").findings()
