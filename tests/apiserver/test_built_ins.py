"""Built-in objects on a real API server. One change holds many, since each run starts a server."""

import pytest

from tests.support import needs
from tests.support.flux import kustomization
from tests.support.workloads import built_in, claim, deployment, job, pod, service, storage_class

pytestmark = pytest.mark.sampled

FLUX = "kustomize.toolkit.fluxcd.io"
TWICE = [{"name": "A", "value": "1"}, {"name": "A", "value": "2"}]
RECREATE = {"strategy": {"type": "Recreate"}}
ROLLING = {"strategy": {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}}
RBAC, ADMISSION = "rbac.authorization.k8s.io/v1", "admissionregistration.k8s.io"
MARKS = (("force", "enabled"), ("ssa", "IfNotPresent"))
REVISION = "revision-{{ .Release.Revision }}"
NODE_PORT = {"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]}
DOUBT = {("warning", "not-checked")}
IMMUTABLE = {("error", "field-immutable")}
INVALID = {("error", "value-invalid")}


@pytest.fixture(autouse=True)
def server():
    needs.programs("etcd", "kube-apiserver")


def outcomes(report, names):
    """For each object's name, the level and rule of what is said of it above a notice."""
    said = {name: set() for name in names}
    for finding in report.findings():
        if finding["level"] != "notice":
            name = finding["message"].split()[1].rstrip(":").rpartition("/")[2]
            said[name].add((finding["level"], finding["rule"]))
    return said


def side(changes, index):
    return "---\n".join(texts[index] for texts in changes.values() if texts[index])


def check(repo, changes):
    """Each change is the object before, the object after, and what must be said of it."""
    repo.write("apps/all.yaml", side(changes, 0))
    repo.commit()
    repo.write("apps/all.yaml", side(changes, 1))
    report = repo.run("diff", expect=None)
    assert outcomes(report, changes) == {name: texts[2] for name, texts in changes.items()}
    return report


def check_chart(fleet, changes, **spec):
    fleet.publish({"templates/all.yaml": side(changes, 0)})
    fleet.publish({"templates/all.yaml": side(changes, 1)}, chart_version="2.0.0")
    fleet.release(**spec)
    fleet.repo.commit()
    fleet.release("2.0.0", **spec)
    report = fleet.repo.run("diff", expect=None)
    assert outcomes(report, changes) == {name: texts[2] for name, texts in changes.items()}
    return report


def test_what_a_kustomization_cannot_apply(prod):
    role = {"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "verb": "x"}]}
    frozen = {"immutable": True, "data": {"a": "1"}}
    report = check(
        prod,
        {
            "selector": (deployment("selector"), deployment("selector", app="new"), IMMUTABLE),
            "job": (job("job", "a:1"), job("job", "a:2"), IMMUTABLE),
            "frozen": (
                built_in("v1", "ConfigMap", "frozen", frozen),
                built_in("v1", "ConfigMap", "frozen", frozen, {"data": {"a": "2"}}),
                IMMUTABLE,
            ),
            "address": (
                service("address", clusterIP="172.20.0.10"),
                service("address", clusterIP="172.20.0.11"),
                IMMUTABLE,
            ),
            "no-image": (deployment("no-image"), deployment("no-image", image=""), INVALID),
            "port": ("", service("port", ports=[{"port": 70000}]), INVALID),
            "twice": ("", deployment("twice", env=TWICE), {("error", "list-key")}),
            "number": (
                "",
                deployment("number", env=[{"name": "A", "value": 1}]),
                {("error", "type-mismatch")},
            ),
            "role": ("", built_in(RBAC, "Role", "role", role), {("error", "field-unknown")}),
            "indented": ("", deployment("indented", replicas=1), {("warning", "field-dropped")}),
            "nowhere": (
                "",
                built_in("v1", "ConfigMap", "nowhere", namespace=None),
                {("error", "field-required")},
            ),
        },
    )
    repeated = report.one("list-key")
    assert "containers[0].env: duplicate" in repeated["message"]
    assert "Kustomization flux-system/apps stops applying" in repeated["message"]
    assert prod.read("apps/all.yaml").splitlines()[repeated["line"] - 1].strip() == "env:"


def test_harmless_changes_and_the_servers_own_settings(prod):
    hook = {"name": "a.acme.example", "sideEffects": "None", "admissionReviewVersions": ["v1"]}
    hook["clientConfig"] = {"service": {"name": "nothing", "namespace": "shop"}}
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["*"]}
    hooks = {"webhooks": [hook | {"rules": [rule]}]}
    webhook = built_in(f"{ADMISSION}/v1", "ValidatingWebhookConfiguration", "webhook", hooks)
    lone = {"spec": pod() | {"serviceAccountName": "missing", "priorityClassName": "missing"}}
    forced, once = ({"annotations": {f"{FLUX}/{key}": value}} for key, value in MARKS)
    pairs = {
        "webhook": (webhook, webhook.replace("nothing", "other")),
        "privileged": ("", deployment("privileged", securityContext={"privileged": True})),
        "dns": ("", service("dns", clusterIP="172.20.0.10")),
        "six": ("", service("six", clusterIP="fd00::a", ipFamilies=["IPv6"])),
        "low": ("", service("low", type="NodePort", ports=[{"port": 80, "nodePort": 80}])),
        "exposed": (service("exposed"), service("exposed", type="LoadBalancer")),
        "lone": ("", built_in("v1", "Pod", "lone", lone)),
        "default": ("", built_in("v1", "Namespace", "default", namespace="stamped")),
        "rerun": (job("rerun", "a:1", forced), job("rerun", "a:2", forced)),
        "once": (job("once", "a:1", once), job("once", "a:2", once)),
        "expires": tuple(job("expires", tag, ttlSecondsAfterFinished=9) for tag in "ab"),
        "old-fault": tuple(deployment("old-fault", {"replicas": n}, colour=1) for n in (1, 2)),
        # The steps that the advice gives for `Recreate`.
        "first-step": (deployment("first-step"), deployment("first-step", ROLLING)),
        "last-step": (deployment("last-step", ROLLING), deployment("last-step", RECREATE)),
    }
    report = check(prod, {name: (*pair, set()) for name, pair in pairs.items()})
    assert report.json["verdict"] == "safe"


def test_what_depends_on_the_live_object(prod):
    def resized(name, size, **spec):
        return claim(name, "2Gi", **spec), claim(name, size, **spec)

    check(
        prod,
        {
            "elastic": (*[storage_class("elastic", allowVolumeExpansion=True)] * 2, set()),
            "rigid": (*[storage_class("rigid")] * 2, set()),
            "grows": (*resized("grows", "3Gi", storageClassName="elastic"), set()),
            "shrinks": (*resized("shrinks", "1Gi", storageClassName="elastic"), IMMUTABLE),
            "stuck": (*resized("stuck", "3Gi", storageClassName="rigid"), IMMUTABLE),
            "unseen": (*resized("unseen", "3Gi", storageClassName="other"), DOUBT),
            "respelt": (*resized("respelt", "2048Mi"), set()),
            "classed": (claim("classed"), claim("classed", storageClassName="rigid"), DOUBT),
            "no-class": (claim("no-class"), claim("no-class", storageClassName=""), DOUBT),
            "holder": (*[service("holder", **NODE_PORT)] * 2, set()),
            "rival": ("", service("rival", **NODE_PORT), INVALID),
            "lasts": (
                *(job("lasts", tag, ttlSecondsAfterFinished=10**6) for tag in "ab"),
                IMMUTABLE,
            ),
            "pinned": (service("pinned"), service("pinned", clusterIP="10.0.0.9"), DOUBT),
        },
    )


def policy(name, **block):
    spec = {"ingress": [{"from": [{"ipBlock": block}]}], "podSelector": {}}
    return built_in("networking.k8s.io/v1", "NetworkPolicy", name, {"spec": spec})


def test_unknown_values_are_not_blamed_and_hide_nothing(prod):
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "not-in-git"}]}
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build))
    container = {
        "ports": [{"containerPort": "${PORT}"}],
        "imagePullPolicy": "${POLICY}",
        "resources": {"limits": {"memory": "${MEMORY}"}, "requests": {"memory": "1Gi"}},
        "securityContext": {"runAsUser": "${USER}", "privileged": "${ROOT}"},
    }
    container["securityContext"]["allowPrivilegeEscalation"] = False
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "typed"}
    scaler = {"spec": {"scaleTargetRef": target, "minReplicas": "${LEAST}", "maxReplicas": 5}}
    typed = {"replicas": "${REPLICAS}"}
    cpu = {"requests": {"cpu": "${CPU}m"}, "limits": {"cpu": "500m"}}
    login = {"type": "kubernetes.io/dockerconfigjson", "data": {".dockerconfigjson": "ENC[a]"}}
    check(
        prod,
        {
            "typed": ("", deployment("typed", typed, **container), set()),
            "block": ("", policy("block", cidr="${ADDRESS}/32"), set()),
            "address": ("", service("address", clusterIP="${IP}", externalIPs=["${N}.9"]), set()),
            "login": ("", built_in("v1", "Secret", "login", login), set()),
            "scaler": (
                "",
                built_in("autoscaling/v2", "HorizontalPodAutoscaler", "scaler", scaler),
                set(),
            ),
            "enum": ("", deployment("enum", {"strategy": {"type": "${TYPE}"}}), set()),
            "mode": ("", claim("mode").replace("ReadWriteOnce", "${MODE}"), set()),
            "sized": ("", claim("sized", "${SIZE}"), set()),
            "unit": ("", claim("unit", "${SIZE}Gi"), set()),
            "milli": ("", deployment("milli", resources=cpu), set()),
            "range": ("", policy("range", cidr="${NET}/${MASK}"), set()),
            "except": ("", policy("except", cidr="10.0.0.0/8", **{"except": ["${IP}/32"]}), set()),
            "bad-unit": ("", claim("bad-unit", "${SIZE}GB"), {("error", "type-mismatch")}),
            "bad-mode": ("", claim("bad-mode").replace("ReadWriteOnce", "Write${HOW}"), DOUBT),
            "bad-ip": (
                service("bad-ip", externalIPs=["${N}.9"]),
                service("bad-ip", externalIPs=["${N}.x"]),
                DOUBT,
            ),
            "odd-ip": (
                service("odd-ip", externalIPs=["${N}.x"]),
                service("odd-ip", externalIPs=["${N}.x"], sessionAffinity="ClientIP"),
                set(),
            ),
            "beside": (
                deployment("beside", typed, **container),
                deployment("beside", typed, app="new", **container),
                IMMUTABLE,
            ),
            "same": (deployment("same", app="${A}"), deployment("same", typed, "${A}"), set()),
            "other": (deployment("other", app="${A}"), deployment("other", app="${B}"), DOUBT),
        },
    )


@pytest.mark.parametrize("version", ["", "1.34"])
def test_what_another_release_may_know(prod, version):
    if version:
        prod.write("vendor-crds.toml", f'[clusters.prod]\nkube-version = "{version}"\n')
    unserved, dropped = {("error", "version-unserved")}, {("warning", "field-dropped")}
    newer = built_in(f"{ADMISSION}/v1", "MutatingAdmissionPolicy", "newer")
    check(
        prod,
        {
            "gone": ("", built_in("batch/v1beta1", "CronJob", "gone"), unserved),
            "newer": ("", newer, unserved if version else DOUBT),
            "off": ("", newer.replace("/v1", "/v1beta1").replace("newer", "off"), DOUBT),
            "field": ("", deployment("field", quantumShares=1), dropped if version else DOUBT),
        },
    )


@pytest.mark.parametrize(
    ("mode", "twice", "stray", "recreate"),
    [
        (True, {("error", "list-key")}, {("error", "field-unknown")}, IMMUTABLE),
        (None, {("error", "list-key")}, {("error", "field-unknown")}, DOUBT),
        (False, set(), {("warning", "field-dropped")}, set()),
    ],
    ids=["server-side", "not-set", "client-side"],
)
def test_how_helm_applies_matters(fleet, mode, twice, stray, recreate):
    def hook(name, event, tag, policy=""):
        marks = {"helm.sh/hook": event, "helm.sh/hook-delete-policy": policy}
        return job(name, tag, {"annotations": marks})

    left = [hook("left", "pre-upgrade", tag, "hook-failed") for tag in "ab"]
    by_revision = [job("revision", tag).replace("revision", REVISION) for tag in "ab"]
    report = check_chart(
        fleet,
        {
            "twice": (deployment("twice"), deployment("twice", env=TWICE), twice),
            "stray": (deployment("stray"), deployment("stray", enabled=True), stray),
            "recreate": (deployment("recreate"), deployment("recreate", RECREATE), recreate),
            "selector": (deployment("selector"), deployment("selector", app="new"), IMMUTABLE),
            "job": (job("job", "a", None), job("job", "a", {"labels": {"a": "b"}}), set()),
            "hook": (hook("hook", "pre-upgrade", "a"), hook("hook", "pre-upgrade", "b"), set()),
            "left": (*left, IMMUTABLE),
            "bad-hook": ("", hook("bad-hook", "pre-upgrade", ""), INVALID),
            "not-run": ("", hook("not-run", "pre-delete", ""), set()),
            "revision-1": (*by_revision, set()),
        },
        **({} if mode is None else {"install": {"serverSideApply": mode}}),
    )
    impacts = {finding["impact"] for finding in report.findings("list-key")}
    assert impacts == {True: {"breaks"}, None: {"latent"}, False: set()}[mode]


def test_switching_to_server_side_apply_judges_objects_that_do_not_change(fleet):
    fleet.publish({"templates/all.yaml": deployment("twice", env=TWICE)})
    fleet.release(install={"serverSideApply": False})
    fleet.repo.commit()
    fleet.release(install={"serverSideApply": False}, upgrade={"serverSideApply": "enabled"})
    assert fleet.repo.run("diff", expect=1).one("list-key")["impact"] == "breaks"


def test_validate_sends_every_object_and_prints_no_secret(prod):
    secret = {"type": "kubernetes.io/dockerconfigjson"}
    secret["stringData"] = {".dockerconfigjson": "hunter2"}
    prod.write("apps/secret.yaml", built_in("v1", "Secret", "login", secret))
    prod.write("apps/web.yaml", deployment("web", {"replicas": -1}))
    variables = built_in(
        "v1", "Secret", "vars", {"stringData": {"WHEN": "hunter2 b c d e"}}, namespace="flux-system"
    )
    post_build = {"substituteFrom": [{"kind": "Secret", "name": "vars"}]}
    prod.write("clusters/prod/vars.yaml", variables)
    prod.write("clusters/prod/apps.yaml", kustomization("apps", postBuild=post_build))
    template = {"spec": {"template": {"spec": pod() | {"restartPolicy": "Never"}}}}
    nightly = {"spec": {"schedule": "${WHEN}", "jobTemplate": template}}
    prod.write("apps/nightly.yaml", built_in("batch/v1", "CronJob", "nightly", nightly))
    report = prod.run("validate", expect=1)
    names = ["login", "web", "nightly"]
    assert outcomes(report, names) == dict.fromkeys(names, INVALID)
    assert "hunter2" not in report.output
