"""A throwaway etcd and kube-apiserver on loopback. Objects are stored, but nothing runs."""

from __future__ import annotations

import json
import secrets
import shutil
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path

HOST = "127.0.0.1"
START_TIMEOUT_S = 90


class StartError(Exception):
    """The servers could not be started."""


def which(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise StartError(f"{name} is not on PATH")
    return path


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:  # Hold them all at once, so that they differ.
        socks = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [sock.getsockname()[1] for sock in socks]


def write_json(path: Path, data: object) -> Path:
    path.write_text(json.dumps(data, indent=2))
    return path


def make_certificate(tmp: Path) -> tuple[Path, Path]:
    cert, key = tmp / "tls.crt", tmp / "tls.key"
    argv = [which("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    argv += ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=IP:{HOST}"]
    argv += ["-out", str(cert), "-keyout", str(key)]
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    if result.returncode:
        raise StartError(f"openssl failed:\n{result.stderr}")
    return cert, key


def write_egress_config(tmp: Path) -> Path:
    """Route webhook calls to a Unix socket that does not exist, so none is dialled."""
    dead_end = {
        "proxyProtocol": "HTTPConnect",
        "transport": {"uds": {"udsName": str(tmp / "no-egress")}},
    }
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [
            {"name": n, "connection": dead_end} for n in ("cluster", "controlplane")
        ],
    }
    return write_json(tmp / "egress.json", config)


def write_kubeconfig(tmp: Path, port: int, cert: Path, token: str) -> Path:
    cluster = {"server": f"https://{HOST}:{port}", "certificate-authority": str(cert)}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    return write_json(tmp / "kubeconfig", config)


@contextmanager
def server(name: str, tmp: Path, flags: dict[str, object]) -> Iterator[subprocess.Popen[bytes]]:
    argv = [which(name), *(f"--{flag}={value}" for flag, value in flags.items())]
    with (tmp / f"{name}.log").open("wb") as log:
        # An empty environment: no proxy or ETCD_* setting leaks in.
        process = subprocess.Popen(argv, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()  # The data is thrown away, so a graceful stop only costs time.
        process.wait()


def is_ready(port: int, cert: Path, token: str) -> bool:
    context = ssl.create_default_context(cafile=cert)
    for path in ("/readyz", "/api/v1/namespaces/default"):
        status = None
        connection = HTTPSConnection(HOST, port, context=context, timeout=2)
        with closing(connection), suppress(OSError, HTTPException):
            connection.request("GET", path, headers={"Authorization": f"Bearer {token}"})
            status = connection.getresponse().status
        if status != 200:
            return False
    return True


@contextmanager
def cluster() -> Iterator[Path]:
    """Start both servers and yield the path of a kubeconfig for them."""
    with ExitStack() as stack:
        tmp = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="apiserver-")))
        cert, key = make_certificate(tmp)
        token = secrets.token_hex(16)
        (tmp / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        port, client_port, peer_port = free_ports(3)
        client_url, peer_url = f"http://{HOST}:{client_port}", f"http://{HOST}:{peer_port}"
        flags: dict[str, dict[str, object]] = {
            "etcd": {
                "data-dir": tmp / "etcd",
                "listen-client-urls": client_url,
                "advertise-client-urls": client_url,
                "listen-peer-urls": peer_url,
                "initial-advertise-peer-urls": peer_url,
                "initial-cluster": f"default={peer_url}",
            },
            "kube-apiserver": {
                "etcd-servers": client_url,
                "bind-address": HOST,
                "advertise-address": HOST,
                "endpoint-reconciler-type": "none",  # The others refuse a loopback address.
                "secure-port": port,
                "tls-cert-file": cert,
                "tls-private-key-file": key,
                "token-auth-file": tmp / "tokens.csv",
                "authorization-mode": "RBAC",
                "service-account-issuer": f"https://{HOST}:{port}",
                "service-account-key-file": key,
                "service-account-signing-key-file": key,
                "service-cluster-ip-range": "127.1.0.0/24",
                "egress-selector-config-file": write_egress_config(tmp),
            },
        }
        processes = {name: stack.enter_context(server(name, tmp, flags[name])) for name in flags}
        deadline = time.monotonic() + START_TIMEOUT_S
        while not is_ready(port, cert, token):
            exited = [name for name, process in processes.items() if process.poll() is not None]
            if exited or time.monotonic() > deadline:
                name = exited[0] if exited else "kube-apiserver"
                tail = (tmp / f"{name}.log").read_text(errors="replace")[-2000:]
                raise StartError(f"{name} did not become ready:\n{tail}")
            time.sleep(0.1)
        yield write_kubeconfig(tmp, port, cert, token)
