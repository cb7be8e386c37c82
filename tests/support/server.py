"""A loopback HTTP server whose answers a test sets."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self, status=200, body=b"", headers=()):
        if not isinstance(body, str | bytes):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **dict(headers)}
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _serve(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        self.server.seen.append(Seen(self.command, self.path, dict(self.headers), self.body))
        time.sleep(self.server.delay)
        route = self.server.route(self.path.partition("?")[0])
        with suppress(ConnectionError):
            if callable(route):
                route(self)
            else:
                self.answer(*((404, "404: Not Found") if route is None else (200, route)))

    do_GET = do_HEAD = do_POST = do_PATCH = do_PUT = _serve

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`server["https://host/path"] = body`, or a function of the handler. `path*` is a prefix."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self, folder=None, delay=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.folder, self.delay = folder, delay
        self.routes, self.seen = {}, []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def __setitem__(self, address, answer):
        self.routes[address.removeprefix("https:/")] = answer

    def handle_error(self, *_):
        """Clients hang up on purpose in these tests."""

    def route(self, path):
        if path in self.routes:
            return self.routes[path]
        for prefix, answer in self.routes.items():
            if prefix.endswith("*") and path.startswith(prefix[:-1]):
                return answer
        file = self.folder and self.folder / path.lstrip("/")
        return file.read_bytes() if file and file.is_file() else None


def reach_directly(repo, url):
    """Let the product reach a second loopback server. Every other address stays mirrored."""
    repo.env["VENDOR_CRDS_MIRRORS"] += f" {url}/={url}/"


def status(code, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda handler: handler.answer(code, "no", named)


def in_turn(*answers):
    """Each answer once, and the last one from then on."""
    waiting = list(answers)

    def serve(handler):
        answer = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return answer(handler) if callable(answer) else handler.answer(200, answer)

    return serve
