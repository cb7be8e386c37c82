"""Three releases of an imaginary operator, and a Helm repository, served on loopback."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from vendor_crds.demo import chart
from vendor_crds.kube import yamlio
from vendor_crds.kube.values import JsonObject

ADDRESS = "https://git.example/acme/database-operator/releases/download/{}/crds.yaml"


def _crd(*, engines: list[str], has_backups: bool, serves_beta: bool) -> bytes:
    fields: JsonObject = {
        "engine": {"type": "string", "enum": engines},
        "replicas": {"type": "integer"},
    }
    if has_backups:
        fields["backupSchedule"] = {"type": "string"}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}}
    versions = [
        {
            "name": name,
            "served": served,
            "storage": name == "v1",
            "schema": {"openAPIV3Schema": schema},
        }
        for name, served in (("v1beta1", serves_beta), ("v1", True))
    ]
    names = {"kind": "Database", "plural": "databases"}
    return yamlio.dump(
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "databases.acme.example"},
            "spec": {
                "group": "acme.example",
                "names": names,
                "scope": "Namespaced",
                "versions": versions,
            },
        }
    )


RELEASES = {
    "v1.0.0": _crd(engines=["postgres", "mysql"], has_backups=False, serves_beta=True),
    "v1.1.0": _crd(engines=["postgres", "mysql"], has_backups=True, serves_beta=True),
    "v2.0.0": _crd(engines=["postgres"], has_backups=True, serves_beta=False),
}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        files = {ADDRESS.format(tag): body for tag, body in RELEASES.items()}
        files |= chart.repository_files()
        body = files.get(f"https:/{self.path}", b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        """The demo's output is the product's alone."""


@contextmanager
def serving() -> Iterator[str]:
    """Yields the mirrors that lead every address here."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            here = f"http://127.0.0.1:{server.server_port}/"
            yield " ".join(f"{start}={here}" for start in ("https://", "http://", "ssh://", "git@"))
        finally:
            server.shutdown()
