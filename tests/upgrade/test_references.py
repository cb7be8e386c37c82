"""A workload that names a ConfigMap, a Secret or a claim which git does not provide."""

from itertools import count

import pytest

from tests.support.flux import PROTECTED, bootstrap, kustomization, plain_object
from tests.support.samples import dump, helmrelease

pytestmark = pytest.mark.sampled

BREAKS = [("error", "reference-removed", "breaks")]
UNDECIDED = [("warning", "reference-removed", "risk")]
NEW_NAME = [("warning", "reference-unknown", "risk")]
REFLECTOR = "reflector.v1.k8s.emberstack.com/reflection"


def container(**fields):
    return {"containers": [{"name": "main", "image": "app", **fields}]}


def volume(**source):
    return container() | {"volumes": [{"name": "data", **source}]}


def from_secret(name="login", **more):
    return container(envFrom=[{"secretRef": {"name": name, **more}}])


def deployment(pod):
    labels = {"app": "web"}
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    return plain_object("Deployment", "web", "apps", "apps/v1", spec=spec)


def held(kind="Secret", name="login", namespace="apps", **metadata):
    metadata = {"name": name, "namespace": namespace, **metadata}
    return dump({"apiVersion": "v1", "kind": kind, "metadata": metadata})


def custom(api_version, kind, name="login", namespace="apps", **spec):
    return plain_object(kind, name, namespace, api_version, spec=spec)


def external(own="login", **target):
    return custom("external-secrets.io/v1", "ExternalSecret", own, target=target)


def reflected(namespaces):
    marks = {"allowed": "true", "auto-enabled": "true", "auto-namespaces": namespaces}
    annotations = {f"{REFLECTOR}-{key}": value for key, value in marks.items()}
    return held(namespace="shared", annotations=annotations)


def job(*args):
    pod = container(args=list(args)) | {"restartPolicy": "Never"}
    return plain_object("Job", "setup", "apps", "batch/v1", spec={"template": {"spec": pod}})


def change(repo, before, after, **spec):
    bootstrap(repo)
    repo.write("clusters/prod/apps.yaml", kustomization("apps", **spec))
    repo.write("apps/all.yaml", "---\n".join(before))
    repo.commit()
    repo.write("apps/all.yaml", "---\n".join(after))


def references(repo):
    findings = repo.run("diff", expect=None).findings()
    own = (one for one in findings if one["rule"].startswith("reference-"))
    return [(one["level"], one["rule"], one["impact"]) for one in own]


WEB = deployment(from_secret())
KEY = {"name": "login", "key": "key"}


@pytest.mark.parametrize(
    ("kind", "pod"),
    [
        ("ConfigMap", volume(configMap={"name": "login"})),
        ("ConfigMap", container(env=[{"name": "A", "valueFrom": {"configMapKeyRef": KEY}}])),
        ("Secret", volume(secret={"secretName": "login"})),
        ("Secret", volume(projected={"sources": [{"secret": {"name": "login"}}]})),
        ("Secret", container() | {"imagePullSecrets": [{"name": "login"}]}),
        ("PersistentVolumeClaim", volume(persistentVolumeClaim={"claimName": "login"})),
    ],
)
def test_each_way_to_name_an_object_that_is_removed(repo, kind, pod):
    change(repo, [deployment(pod), held(kind)], [deployment(pod)])
    finding = repo.run("diff", expect=1).one("reference-removed")
    assert (finding["level"], finding["impact"]) == ("error", "breaks")
    assert f"Deployment apps/web: it names {kind} apps/login" in finding["message"]
    assert repo.read(finding["file"]).splitlines()[finding["line"] - 1].endswith(": login")


def test_init_container_of_a_cron_job(repo):
    pod = container() | {"initContainers": from_secret()["containers"]}
    spec = {"jobTemplate": {"spec": {"template": {"spec": pod}}}}
    cron = plain_object("CronJob", "nightly", "apps", "batch/v1", spec=spec)
    change(repo, [cron, held()], [cron])
    assert references(repo) == BREAKS


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ([deployment(from_secret(optional=True))], []),
        ([deployment(from_secret("other")), held(name="other")], []),
        ([WEB, external()], []),
        ([WEB, external("other", name="login")], []),
        ([WEB, custom("bitnami.com/v1alpha1", "SealedSecret")], []),
        ([WEB, custom("cert-manager.io/v1", "Certificate", "web", secretName="login")], []),
        ([WEB, custom("talos.dev/v1alpha1", "ServiceAccount")], []),
        ([WEB, reflected("media,app.*")], []),
        ([WEB, job("create", "--secret-name=login")], []),
        ([WEB, custom("vault.example/v1", "Password", "web", output="login")], UNDECIDED),
        ([WEB, helmrelease()], UNDECIDED),
        ([WEB, held(name="other")], BREAKS),
        ([WEB, job("create", "database", "login")], BREAKS),
        ([WEB, held(namespace="other")], BREAKS),
        ([WEB, held("ConfigMap")], BREAKS),
        ([WEB, external(name="other")], BREAKS),
        ([WEB, external(creationPolicy="Merge")], BREAKS),
        ([WEB, reflected("media")], BREAKS),
    ],
    ids=count(),
)
def test_what_takes_the_place_of_a_secret(repo, after, expected):
    change(repo, [WEB, held()], after)
    assert references(repo) == expected


@pytest.mark.parametrize(
    ("name", "generator"),
    [
        ("login", external()),
        ("login", reflected("")),
        ("db-app", custom("postgresql.cnpg.io/v1", "Cluster", "db", instances=1)),
    ],
    ids=["external", "reflected", "database"],
)
def test_generator_is_removed(repo, name, generator):
    web = deployment(from_secret(name))
    change(repo, [web, generator], [web])
    assert references(repo) == BREAKS


def test_certificate_leaves_its_secret_behind(repo):
    change(repo, [WEB, custom("cert-manager.io/v1", "Certificate", secretName="login")], [WEB])
    assert references(repo) == [("error", "reference-removed", "latent")]


def test_job_that_created_it_is_removed(repo):
    change(repo, [WEB, job("create", "secret", "generic", "login")], [WEB])
    assert references(repo) == UNDECIDED


def test_parts_that_the_change_leaves_alone_do_not_take_over(repo):
    others = [WEB, helmrelease(), custom("vault.example/v1", "Reader", "web", secret="login")]
    change(repo, [*others, held()], others)
    assert references(repo) == BREAKS


def test_secret_that_stays_on_the_cluster_is_missed_only_by_a_rebuild(repo):
    change(repo, [WEB, held()], [WEB], prune=False)
    assert references(repo) == [("error", "reference-removed", "latent")]


def test_claim_that_stays_on_the_cluster_may_be_used(repo):
    web = deployment(volume(persistentVolumeClaim={"claimName": "login"}))
    change(repo, [web, held("PersistentVolumeClaim", **PROTECTED)], [web])
    assert references(repo) == [("warning", "reference-removed", "risk")]
    assert repo.run("diff").json["verdict"] == "safe"


def test_secret_moves_to_another_destination(repo):
    change(repo, [WEB, held()], [WEB])
    remote = kustomization("remote", kubeConfig={"secretRef": {"name": "edge"}})
    repo.write("clusters/prod/remote.yaml", remote)
    repo.write("remote/login.yaml", held())
    assert references(repo) == BREAKS


def test_new_name_is_only_a_warning(repo):
    change(repo, [deployment(container())], [WEB])
    assert references(repo) == NEW_NAME
    assert repo.run("diff").json["verdict"] == "safe"


def test_name_that_git_never_held_is_not_blamed_on_the_change(repo):
    change(repo, [WEB], [WEB.replace("image: app", "image: other")])
    assert references(repo) == []


@pytest.mark.parametrize(("claim", "expected"), [("data-db-0", []), ("data-db-old", NEW_NAME)])
def test_claim_of_a_stateful_set(repo, claim, expected):
    templates = [{"metadata": {"name": "data"}}]
    database = custom("apps/v1", "StatefulSet", "db", volumeClaimTemplates=templates)
    web = deployment(volume(persistentVolumeClaim={"claimName": claim}))
    change(repo, [database], [database, web])
    assert references(repo) == expected


@pytest.mark.parametrize(
    ("named", "before", "after", "expected"),
    [
        ("${APP}-login", "${APP}-login", "other", BREAKS),
        ("web-login", "web-login", "${APP}-login", UNDECIDED),
        ("${APP}-login", "other", "another", []),
    ],
)
def test_names_that_only_the_cluster_knows(repo, named, before, after, expected):
    web, variables = deployment(from_secret(named)), [{"kind": "Secret", "name": "variables"}]
    sides = ([web, held(name=name)] for name in (before, after))
    change(repo, *sides, postBuild={"substituteFrom": variables})
    assert references(repo) == expected


def test_bump_drops_a_secret_that_its_workload_still_names(fleet):
    fleet.publish({"templates/web.yaml": WEB, "templates/login.yaml": held()})
    fleet.publish({"templates/web.yaml": WEB}, chart_version="2.0.0")
    fleet.release()
    fleet.repo.commit()
    fleet.release("2.0.0")
    assert references(fleet.repo) == BREAKS


@pytest.mark.parametrize(("event", "expected"), [("pre-upgrade", BREAKS), ("post-upgrade", [])])
def test_template_that_turns_into_a_hook(fleet, event, expected):
    hook = held(annotations={"helm.sh/hook": event})
    for number, secret in (("1.0.0", held()), ("2.0.0", hook)):
        files = {"templates/web.yaml": deployment(from_secret()), "templates/login.yaml": secret}
        fleet.publish(files, chart_version=number)
    fleet.release()
    fleet.repo.commit()
    fleet.release("2.0.0")
    assert references(fleet.repo) == expected


def test_pull_secret_of_a_service_account(repo):
    account = plain_object("ServiceAccount", "web", "apps", imagePullSecrets=[{"name": "login"}])
    change(repo, [account, held()], [account])
    assert references(repo) == BREAKS


@pytest.mark.parametrize(
    "source",
    [
        {"csi": {"nodeStageSecretRef": {"name": "login", "namespace": "apps"}}},
        {"azureFile": {"secretName": "login", "secretNamespace": "apps"}},
    ],
    ids=["csi", "azure"],
)
def test_secret_that_only_a_persistent_volume_names(repo, source):
    share = plain_object("PersistentVolume", "share", spec=source)
    change(repo, [share, held(), held(namespace="other")], [share, held(namespace="other")])
    assert references(repo) == BREAKS
