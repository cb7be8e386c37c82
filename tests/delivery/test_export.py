import base64
import json
import random
import shutil
import subprocess
import time
from datetime import UTC, datetime

import pytest
import yaml

from tests.support import needs
from tests.support.cluster import CRDS
from tests.support.samples import bundle, crd, described, names_in

JOB_ON = "--set=crds.upgradeJob.enabled=true"


def test_chart_holds_plain_crds_behind_a_switch(repo):
    needs.programs("helm")
    repo.write("crds.yaml", described("widget", "Like {{ .this }}.") + bundle("gadget"))
    repo.run("export", "chart", "crds.yaml")
    assert repo.read("chart/charts/crds/crds/gadgets.acme.example.yaml") == crd("gadget")
    repo.execute("helm", "lint", "--strict", "--with-subcharts", "chart")
    render = ("helm", "template", "chart", "--include-crds")
    assert names_in(repo.execute(*render).output) == [
        "gadgets.acme.example",
        "widgets.acme.example",
    ]
    assert names_in(repo.execute(*render, JOB_ON, "--set=crds.enabled=false").output) == []


def test_only_what_export_wrote_is_replaced(repo):
    repo.write("crds.yaml", bundle("widget", "gadget"))
    repo.write("mine/Chart.yaml", "name: mine")
    repo.refuses("export", "mine", "crds.yaml").one("folder-foreign")
    repo.run("export", "chart", "crds.yaml")
    assert repo.refuses("export", "chart", "crds.yaml", expect=0).json["changed"] is False

    repo.write("chart/README.md", "Mine.")
    repo.edit("enabled: false", "enabled: true", "chart/values.yaml")
    repo.write("crds.yaml", crd())
    repo.run("export", "chart", "crds.yaml", "--chart-version", "2.0.0")
    assert repo.vendored("chart/charts/crds/crds") == ["widgets.acme.example.yaml"]
    assert yaml.safe_load(repo.read("chart/Chart.yaml"))["version"] == "2.0.0"
    assert "enabled: false" not in repo.read("chart/values.yaml")
    assert repo.read("chart/README.md") == "Mine."

    repo.edit("Namespaced", "Cluster", "chart/charts/crds/crds/widgets.acme.example.yaml")
    repo.refuses("export", "chart", "crds.yaml").one("folder-foreign")


def test_past_the_release_limit_it_says_so(repo):
    repo.write("crds.yaml", described("widget", random.Random(0).randbytes(800_000).hex()))
    assert "1 MiB" in repo.refuses("export", "chart", "crds.yaml").one("too-large")["message"]


def play_job(repo, cluster, job, scratch):
    """No pod can run, so run each container's own command, with the pod's volumes and token."""
    pod = job["spec"]["template"]["spec"]
    assert cluster.admits_pod("crds", pod)
    name = pod["volumes"][0]["configMap"]["name"]
    packed = cluster.request("GET", f"/api/v1/namespaces/crds/configmaps/{name}").json()
    for file, content in packed["binaryData"].items():
        repo.write(f"{scratch}/packed/{file}", base64.b64decode(content))
    (scratch / "scratch").mkdir()
    (scratch / "xzcat").symlink_to(shutil.which("busybox"))
    env = {
        "KUBECONFIG": str(cluster.kubeconfig_for("crds", pod["serviceAccountName"])),
        "PATH": f"{scratch}:{repo.env['PATH']}",
    }
    for container in (*pod["initContainers"], *pod["containers"]):
        command = container["command"]
        for mount in container["volumeMounts"]:
            command = [
                it.replace(f"{mount['mountPath']}/", f"{scratch}{mount['mountPath']}/")
                for it in command
            ]
        repo.execute(*command, env=env)
    assert (
        repo.execute("kubectl", "auth", "can-i", "delete", "crd", env=env, expect=1).output
        == "no\n"
    )
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    conditions = [{"type": it, "status": "True"} for it in ("SuccessCriteriaMet", "Complete")]
    status = {"succeeded": 1, "startTime": now, "completionTime": now, "conditions": conditions}
    patch = ("--subresource=status", "--type=merge", "--patch", json.dumps({"status": status}))
    repo.execute("kubectl", "patch", "job", job["metadata"]["name"], "--namespace=crds", *patch)


@pytest.mark.slow
def test_all_real_crds_install_upgrade_and_outlive_the_release(repo, upstream, cluster, tmp_path):
    needs.programs("helm", "busybox")
    upstream.folder = needs.shared("upstream")
    repo.env["KUBECONFIG"] = str(cluster.kubeconfig)
    repo.write(
        "crds/kustomization.yaml", needs.shared("cases/k8s-gitops/kustomization.yaml").read_bytes()
    )
    repo.run("sync")
    repo.run("export", "chart", "crds")
    cluster.restricted_namespace("crds")
    release = ("crds", "chart", "--namespace=crds", JOB_ON)
    repo.execute("helm", "install", *release)

    plans = "crds/vendor/rancher_system-upgrade-controller/crd.yaml"
    repo.edit("description: Plan", "description: Upgraded plan", plans)
    repo.write("new.yaml", crd())
    repo.run("export", "chart", "crds", "new.yaml")
    with subprocess.Popen(["helm", "upgrade", *release], cwd=repo.path, env=repo.env) as upgrade:
        try:
            while not (
                jobs := cluster.request("GET", "/apis/batch/v1/namespaces/crds/jobs").json()[
                    "items"
                ]
            ):
                assert upgrade.poll() is None
                time.sleep(0.2)
            play_job(repo, cluster, jobs[0], tmp_path / "pod")
            assert upgrade.wait(120) == 0
        finally:
            upgrade.kill()
    assert "Upgraded" in json.dumps(cluster.crd("plans.upgrade.cattle.io"))

    repo.execute("helm", "uninstall", "crds", "--namespace=crds")
    assert len(cluster.request("GET", CRDS).json()["items"]) == 79
