"""Starting the server on loopback, and sending it requests. No controller runs, and no pod."""

from __future__ import annotations

import json
import os
import secrets
import socket
import ssl
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import NamedTuple

from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, JsonObject, map_at, text_at

SERVICE_RANGES = ("10.96.0.0/12", "fd00:96::/112")

_HOST = "127.0.0.1"
_START_SECONDS = 90
_REQUEST_SECONDS = 30
_POLL_SECONDS = 0.05
_REMEDY = "Check the machine's disk, TMPDIR, memory and limits, and run again."
# Sockets in the private folder, since etcd asks for no password.
_ETCD, _ETCD_PEER = "unix://etcd:1", "unix://peer:2"
_CERTIFICATE, _KEY = "tls/apiserver.crt", "tls/apiserver.key"
# Whatever the server would dial goes to a socket that does not exist.
_NO_EGRESS = {
    "apiVersion": "apiserver.k8s.io/v1beta1",
    "kind": "EgressSelectorConfiguration",
    "egressSelections": [
        {
            "name": name,
            "connection": {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "-"}}},
        }
        for name in ("cluster", "controlplane")
    ],
}
_ETCD_FLAGS = {
    "data-dir": "etcd",
    "listen-client-urls": _ETCD,
    "advertise-client-urls": _ETCD,
    "listen-peer-urls": _ETCD_PEER,
    "initial-advertise-peer-urls": _ETCD_PEER,
    "initial-cluster": f"default={_ETCD_PEER}",
    # With these, it elects itself in a twentieth of the usual time.
    "heartbeat-interval": 10,
    "election-timeout": 50,
}
_SERVER_FLAGS = {
    "etcd-servers": _ETCD,
    "bind-address": _HOST,
    "advertise-address": _HOST,
    "endpoint-reconciler-type": "none",
    "egress-selector-config-file": "egress.json",
    "anonymous-auth": "false",
    "token-auth-file": "tokens.csv",
    "authorization-mode": "AlwaysAllow",
    "enable-priority-and-fairness": "false",
    # It makes its own certificate there, and that key can sign tokens as well.
    "cert-dir": "tls",
    "service-account-issuer": f"https://{_HOST}",
    "service-account-key-file": _KEY,
    "service-account-signing-key-file": _KEY,
    # Each cluster sets these as it likes, so this server allows the most.
    "admission-control": "AlwaysAdmit",
    "allow-privileged": "true",
    "service-cluster-ip-range": ",".join(SERVICE_RANGES),
    "service-node-port-range": "1-65535",
}


class Response(NamedTuple):
    status: int
    body: JsonObject

    @property
    def message(self) -> str:
        return text_at(self.body, "message")


class Server:
    """One thread at a time may use it. Trouble with it raises a `Failure`."""

    def __init__(self, etcd: str, kube_apiserver: str) -> None:
        self._token = secrets.token_hex(32)
        self._connection: HTTPSConnection | None = None
        self._why_stopped = ""
        try:
            with socket.create_server((_HOST, 0)) as probe:
                self._port = probe.getsockname()[1]
            self._keeper = _start_keeper()
            self._folder = self._run(etcd, kube_apiserver)
        except OSError as error:
            raise _trouble(f"could not start: {error.strerror}") from None

    def _run(self, etcd: str, kube_apiserver: str) -> Path:
        files = {
            "tokens.csv": f"{self._token},vendor-crds,1,system:masters\n",
            "egress.json": json.dumps(_NO_EGRESS),
        }
        commands = [
            _command(etcd, _ETCD_FLAGS),
            _command(kube_apiserver, _SERVER_FLAGS | {"secure-port": self._port}),
        ]
        assert self._keeper.stdout
        print(json.dumps({"files": files, "commands": commands}), file=self._keeper.stdin)
        return Path(self._keeper.stdout.readline().removesuffix("\n"))

    def close(self) -> None:
        assert self._keeper.stdin
        with suppress(OSError):
            self._keeper.stdin.close()
        self._keeper.wait()

    def request(self, method: str, path: str, body: Json = None, media: str = "json") -> Response:
        """It waits while the server is still starting."""
        deadline = time.monotonic() + (_REQUEST_SECONDS if self._connection else _START_SECONDS)
        while self._keeper.poll() is None:
            try:
                response = self._send(method, path, body, media)
                if not _is_busy(response):
                    return response
            except (OSError, HTTPException, ValueError):
                self._connection = None
            if time.monotonic() > deadline:
                self._why_stopped = "It gave no answer in time."
                self.close()
            time.sleep(_POLL_SECONDS)
        assert self._keeper.stdout
        # A keeper that could not even start has printed why, in the place of its folder.
        last_words = self._keeper.stdout.read().strip() or str(self._folder)
        self._why_stopped = self._why_stopped or last_words
        raise _trouble(f"has stopped. {self._why_stopped}")

    def _send(self, method: str, path: str, body: Json, media: str) -> Response:
        if self._connection is None:
            context = ssl.create_default_context(cafile=self._folder / _CERTIFICATE)
            self._connection = HTTPSConnection(
                _HOST, self._port, context=context, timeout=_REQUEST_SECONDS
            )
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Accept": "application/json",
            "Content-Type": f"application/{media}",
        }
        data = (
            None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        )
        self._connection.request(method, path, data, headers)
        answer = self._connection.getresponse()
        text = answer.read()
        return Response(answer.status, map_at(json.loads(text)) if text.startswith(b"{") else {})


def _start_keeper() -> subprocess.Popen[str]:
    # A version manager's shim needs PATH and HOME. No proxy or ETCD_* setting may get through.
    env = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return subprocess.Popen(
        [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))],
        env=env | {"GOGC": "200"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        bufsize=1,
        start_new_session=True,  # So it outlives a signal to our whole process group.
    )


def _command(program: str, flags: JsonObject) -> list[str]:
    return [os.path.abspath(program), *(f"--{name}={value}" for name, value in flags.items())]


def _is_busy(response: Response) -> bool:
    # Just after the start, it cannot give a Service an address, and says so only in these words.
    message = response.message
    is_starting = "failed to allocate" in message and "already allocated" not in message
    return is_starting or response.status in (429, 503, 504)


def _trouble(what: str) -> Failure:
    return Failure("not-checked", f"the throwaway API server {what}", _REMEDY)
