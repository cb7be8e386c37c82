"""Asking kustomize or helm each question once: per run, and across runs through the cache."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence

from vendor_crds.files.cache import Cache
from vendor_crds.findings import Failure
from vendor_crds.programs.sandbox import Sandbox
from vendor_crds.subprocesses import Result


class Programs:
    def __init__(self, sandbox: Sandbox, cache: Cache | None) -> None:
        self._sandbox = sandbox
        self._cache = cache
        self._answers: dict[str, Result | Failure] = {}
        self._asking: dict[str, threading.Lock] = {}

    def run(
        self, argv: Sequence[str], digest: str, files: Callable[[], Mapping[str, bytes]]
    ) -> Result:
        """`digest` stands for the files, which are gathered only if the program has to run."""
        program = os.stat(argv[0])
        key = json.dumps([*argv, program.st_size, program.st_mtime_ns, digest])
        with self._asking.setdefault(key, threading.Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = self._cached(key) or self._ask(key, argv, files())
                except Failure as failure:
                    self._answers[key] = failure
        answer = self._answers[key]
        if isinstance(answer, Failure):
            raise answer
        return answer

    def _cached(self, key: str) -> Result | None:
        output = self._cache.get("built", key) if self._cache else None
        return None if output is None else Result(0, output, "")

    def _ask(self, key: str, argv: Sequence[str], files: Mapping[str, bytes]) -> Result:
        result = self._sandbox.run(argv, files)
        # A failure may be this machine's, so it is tried again in the next run.
        if self._cache and result.status == 0:
            self._cache.put("built", key, result.output)
        return result
