"""Debian's `docker-registry` on loopback, filled by `helm push`."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

from tests.support import needs
from tests.support.apiserver import free_ports
from tests.support.repo import isolated_env


class Registry:
    def __init__(self, folder, port):
        self.host, self._folder = f"127.0.0.1:{port}", folder

    def push(self, package):
        """Returns the manifest's digest."""
        file = self._folder / "chart.tgz"
        file.write_bytes(package)
        argv = ["helm", "push", "--plain-http", file, f"oci://{self.host}/acme"]
        env = isolated_env(self._folder / "home")
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return (done.stdout + done.stderr).split("Digest: ")[1].split()[0]


@contextmanager
def running_registry(folder):
    needs.programs("docker-registry", "helm")
    [port] = free_ports(1)
    config = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "storage")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    (folder / "registry.yaml").write_text(json.dumps(config))
    argv = ["docker-registry", "serve", folder / "registry.yaml"]
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield Registry(folder, port)
        finally:
            process.kill()
