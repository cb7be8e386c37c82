"""Asking each question once, per run and through the cache. A server starts when one is new."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from vendor_crds.apiserver.question import Answer, Question
from vendor_crds.files.once import Once
from vendor_crds.findings import Failure
from vendor_crds.kube.values import digest
from vendor_crds.programs.answers import Programs
from vendor_crds.programs.program import ETCD, KUBE_APISERVER

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

    from vendor_crds.apiserver.server import Server
    from vendor_crds.files.cache import Cache

# An older server does not name the fields that a kind lacks.
_OLDEST_MINOR = 25


class Servers:
    """One for each version of Kubernetes. Use it in a `with` block, whose end stops them."""

    def __init__(self, programs: Programs, cache: Cache | None) -> None:
        self._programs, self._cache = programs, cache
        self._once = Once()
        self._running: list[Server] = []
        self._is_closed = False
        # A trial stores its object for a moment, and two clusters may have the same one.
        self._trying = threading.Lock()
        self._background: ThreadPoolExecutor | None = None

    def __enter__(self) -> Servers:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closed = True
        if self._background:
            self._background.shutdown(wait=False, cancel_futures=True)
        for server in self._running:
            server.close()

    def ask(self, question: Question) -> Answer:
        key = digest(question)
        return self._once(key, lambda: self._recall_or_try(question, key))

    def ask_soon(self, questions: Iterable[Question]) -> None:
        """So that the server starts, and answers, while the builds go on."""
        with suppress(RuntimeError):  # Without a thread, they are asked when they are needed.
            for question in questions:
                self._once("background", self._start_thread).submit(self.ask, question)

    def _start_thread(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        self._background = ThreadPoolExecutor(1)
        return self._background

    def _recall_or_try(self, question: Question, key: str) -> Answer:
        from vendor_crds.apiserver import trial

        version = ".".join(question.kube_version.split(".")[:2])
        if int(version.split(".")[1]) < _OLDEST_MINOR:
            cause = f"the API server of Kubernetes {version} is too old to be asked"
            raise Failure(
                "not-checked", cause, f"`kube-version` must be 1.{_OLDEST_MINOR} or later."
            )
        key = f"{self._programs.identity(KUBE_APISERVER, version)} {key}"
        if self._cache and (known := self._cache.get("server's answer", key)):
            return Answer.from_bytes(known)
        server = self._once(("server", version), lambda: self._start(version))
        with self._trying:
            answer = trial.answer(server, question)
        if self._cache:
            self._cache.put("server's answer", key, answer.as_bytes())
        return answer

    def _start(self, version: str) -> Server:
        from vendor_crds.apiserver.server import Server

        server = Server(self._programs.locate(ETCD), self._programs.locate(KUBE_APISERVER, version))
        self._running.append(server)
        if self._is_closed:
            server.close()
        return server
