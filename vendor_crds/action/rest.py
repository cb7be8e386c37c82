"""One request to the forge's REST API, and when to send it again."""

from __future__ import annotations

import time
from collections.abc import Callable
from itertools import count
from typing import TypeVar

import requests

from vendor_crds import github
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json

T = TypeVar("T")

_ATTEMPTS = 5
_LONGEST_WAIT_SECONDS = 90
# What GitHub asks for when it throttles and names no time.
_THROTTLED_SECONDS = 60


class Refused(Failure):
    """The token may not do this."""


class Unavailable(Failure):
    """The forge is down or throttles. The request may have taken effect all the same."""

    def __init__(self, cause: str, wait_seconds: float | None = None) -> None:
        super().__init__("github-failed", cause, "Re-run the job later.")
        self.wait_seconds = wait_seconds


def send(
    method: str, path: str, token: str, remedy: str, **content: Json
) -> tuple[Json, requests.Response]:
    """The parsed body and the whole answer. `remedy` is the way out if the token is refused."""

    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    url, failed = f"{github.api_url()}/{path}", f"the forge's API failed at {path}"
    try:
        answer = requests.request(method, url, auth=authorize, timeout=30, **content)
        if answer.ok:
            return answer.json(), answer
    except (requests.RequestException, ValueError) as error:
        raise Unavailable(f"{failed}: {type(error).__name__}") from None
    cause, wait = f"{failed}: HTTP {answer.status_code}", _requested_wait(answer)
    if answer.status_code >= 500 or wait is not None:
        raise Unavailable(cause, wait)
    if answer.status_code in (401, 403, 404):
        raise Refused("github-failed", cause, remedy)
    raise Failure("github-failed", f"{cause}: {answer.text[:200]}")


def _requested_wait(answer: requests.Response) -> float | None:
    """Seconds to wait, if the answer throttles. GitHub does so with 403 as well as with 429."""
    after, reset = (answer.headers.get(name, "") for name in ("Retry-After", "X-RateLimit-Reset"))
    if after.isdecimal():
        return int(after)
    if answer.status_code not in (403, 429):
        return None
    if answer.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    if answer.status_code == 429 or "rate limit" in answer.text.lower():
        return _THROTTLED_SECONDS
    return None


def retrying(work: Callable[[], T]) -> T:
    """Repeat `work` while the forge is unavailable.

    A request that failed may have taken effect, so `work` has to check before it writes again.
    """
    attempts = count(1)
    while True:
        attempt = next(attempts)
        try:
            return work()
        except Unavailable as error:
            wait = 2 ** (attempt - 1) if error.wait_seconds is None else error.wait_seconds
            if attempt == _ATTEMPTS or wait > _LONGEST_WAIT_SECONDS:
                raise
            time.sleep(wait)
