"""GET, with mirrors, redirects, retries, a size limit and a deadline."""

from __future__ import annotations

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from requests.adapters import HTTPAdapter

from vendor_crds import __version__, limits
from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.findings import Failure

_ATTEMPTS = 4
_STALLED_ATTEMPTS = 2
_FIRST_PAUSE_SECONDS = 0.3
_CHUNK_BYTES = 256 * 1024
_REDIRECTS = (301, 302, 303, 307, 308)


class NotFound(Failure):
    """The server answered 404."""


class Get(NamedTuple):
    url: str
    allow_http: bool = False
    accept: str = "*/*"
    # Sent across a redirect only while it stays within the first address's origin.
    authorization: str = ""
    limit: int = limits.DOWNLOAD_BYTES
    # An archive is hashed as stored, even if the server calls its gzip an encoding.
    packed: bool = False
    retry: bool = True
    # Off for a caller that has a better answer to a rate limit than waiting.
    wait_if_throttled: bool = True
    # Neither `authorization` nor the address's query, which may be a signature, holds a login.
    is_anonymous: bool = False
    # The origin that a redirect leads to, with an anonymous token that it has granted.
    foreign_token: tuple[tuple[str, str], str] | None = None
    more_headers: tuple[tuple[str, str], ...] = ()
    # Replaces `--timeout` as the deadline of an attempt. A silent server still gets only that.
    seconds: float | None = None
    # Is told how many bytes have arrived.
    progress: Callable[[int], None] | None = None


class Response(NamedTuple):
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    access: Access
    # A redirect led to another scheme, host or port.
    left_origin: bool = False
    # The path and the origin of the address that answered, after any redirects.
    final_path: str = ""
    final_origin: tuple[str, str] = ("", "")

    def require_ok(self, when_missing: str = "Check the address.") -> Answer:
        if self.status == 200:
            return Answer(self.body, self.access)
        cause = f"HTTP {self.status}\n{redacted(self.url)}"
        if self.status in (401, 403) and not is_throttled(self):
            remedy = "Log in through .netrc, or with GITHUB_TOKEN for GitHub."
            raise Failure("login-failed", cause, remedy)
        if self.status == 404:
            raise NotFound("fetch-failed", cause, when_missing)
        busy = is_throttled(self) or self.status >= 500
        raise Failure("fetch-failed", cause, "Try again later." if busy else when_missing)


class _NoConnection(Exception):
    """The host of `target`, which may be a mirror or a redirect's, cannot be connected to."""

    def __init__(self, target: str, reason: str, *, timed_out: bool) -> None:
        self.target = target
        self.reason = reason
        self.timed_out = timed_out


class _Session(requests.Session):
    # From then on, a cookie may stand for that login.
    has_sent_login = False

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Hide redirects from requests, which would read their bodies with no size limit."""


def get(network: Network, request: Get, throttled: Response | None = None) -> Response:
    """Return the final answer, whatever its status. Raise `Failure` if none arrives.

    `throttled` is the answer to a first attempt, whose pause is still to be waited out.
    """
    session = network.once(_Session, lambda: _new_session(network.jobs))
    attempt = 0
    if throttled:
        attempt = 1
        time.sleep(max(_FIRST_PAUSE_SECONDS, _requested_pause(throttled)))
    while True:
        attempt += 1
        pause = _FIRST_PAUSE_SECONDS * 2 ** (attempt - 1)
        try:
            response = _within_deadline(session, network, request, is_retry=attempt > 1)
        except _NoConnection as error:
            if not request.retry:
                raise network.unreachable(request.url, error.reason) from None
            # During a connect timeout, TCP has retried by itself.
            exhausted = error.timed_out or attempt == _ATTEMPTS
            if exhausted or not network.hosts.deserves_retry(error.target):
                network.hosts.give_up(error.target, error.reason)
                raise network.unreachable(request.url, error.reason) from None
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            failure, attempts = _explain(error, network, request)
            if attempt >= attempts or not request.retry:
                raise failure from None
        else:
            waits = request.wait_if_throttled and is_throttled(response)
            if attempt == _ATTEMPTS or not (waits or response.status >= 500):
                return response
            pause = max(pause, _requested_pause(response))
        time.sleep(pause)


def _new_session(jobs: int) -> _Session:
    session = _Session()
    session.headers["User-Agent"] = f"vendor-crds/{__version__}"
    # requests reads its own two CA variables, which win, but not OpenSSL's.
    session.verify = os.environ.get("SSL_CERT_FILE") or True
    for scheme in ("https://", "http://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=jobs))
    return session


def _within_deadline(
    session: _Session, network: Network, request: Get, *, is_retry: bool
) -> Response:
    # A socket's timeout restarts with every byte, so the attempt gets a thread that we can abandon.
    outcome: queue.SimpleQueue[Response | BaseException] = queue.SimpleQueue()
    abandoned = threading.Event()

    def attempt() -> None:
        try:
            outcome.put(_follow(session, network, request, abandoned, is_retry))
        except BaseException as error:
            outcome.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        result = outcome.get(timeout=request.seconds or network.timeout)
    except queue.Empty:
        abandoned.set()
        raise TimeoutError from None
    if isinstance(result, BaseException):
        raise result
    return result


def _follow(
    session: _Session, network: Network, request: Get, abandoned: threading.Event, is_retry: bool
) -> Response:
    def authorize(prepared: requests.PreparedRequest) -> requests.PreparedRequest:
        prepared.headers["Authorization"] = authorization
        return prepared

    headers = {
        "Accept": request.accept,
        "Accept-Encoding": "identity" if request.packed else "gzip",
        **dict(request.more_headers),
    }
    target = network.route(request.url, request.allow_http)
    origin, left_origin, location = _origin(target), False, request.url
    access = Access(used_login="?" in request.url and not request.is_anonymous)
    for _ in range(limits.REDIRECTS + 1):
        authorization = "" if left_origin else request.authorization
        if left_origin and request.foreign_token and request.foreign_token[0] == _origin(location):
            authorization = request.foreign_token[1]
        auth = authorize if authorization else None
        if reason := network.hosts.why_unreachable(target):
            raise network.unreachable(request.url, reason)
        # The connect timeout also covers a TLS handshake, so a slow one gets all the time next.
        connect_seconds = network.timeout if is_retry else network.hosts.connect_seconds(target)
        with _connecting(target, connect_seconds):
            answer = session.get(
                target,
                headers=headers,
                auth=auth,
                stream=True,
                allow_redirects=False,
                timeout=(connect_seconds, network.timeout),
            )
        network.hosts.note_answer(target)
        # requests adds a login from .netrc, or from the address, wherever we give none.
        sent = answer.request.headers
        has_login = "Authorization" in sent and not (auth and request.is_anonymous)
        if has_login:
            session.has_sent_login = True
        used_login = has_login or ("Cookie" in sent and session.has_sent_login)
        access = access.joined(Access(used_login, frozenset([target])))
        with answer:
            if answer.status_code not in _REDIRECTS or "Location" not in answer.headers:
                body = _read(answer, request, abandoned) if answer.status_code == 200 else b""
                final = (left_origin, urlsplit(target).path, _origin(location))
                return Response(
                    request.url, answer.status_code, answer.headers, body, access, *final
                )
            location = urljoin(target, answer.headers["Location"])
            target = network.route(location, request.allow_http)
            # Both count, since one mirror may stand in for several hosts.
            left_origin |= {_origin(location), _origin(target)} != {origin}
    raise Failure(
        "limit-exceeded",
        f"more than the limit of {limits.REDIRECTS} redirects\n{redacted(request.url)}",
        "The server probably loops; use the address that the file really has.",
    )


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    default_port = ":443" if parts.scheme == "https" else ":80"
    return parts.scheme, parts.netloc.lower().removesuffix(default_port)


@contextmanager
def _connecting(target: str, seconds: float) -> Iterator[None]:
    """Tell a host that cannot be reached from a connection that broke later."""
    faults = urllib3.exceptions
    try:
        yield
    except requests.ConnectionError as error:
        fault = getattr(error.args[0], "reason", None)
        if not isinstance(fault, faults.ConnectTimeoutError | faults.ProxyError):
            raise
        # urllib3 files a refused connection and a DNS failure under ConnectTimeoutError too.
        cause = _root_cause(error)
        timed_out = isinstance(cause, TimeoutError) and not isinstance(fault, faults.ProxyError)
        reason = f"timed out after {seconds:g} s" if timed_out else str(cause)
        raise _NoConnection(target, reason, timed_out=timed_out) from None


def _read(answer: requests.Response, request: Get, abandoned: threading.Event) -> bytes:
    too_large = limits.too_large(f"the download of {redacted(request.url)}", request.limit)
    declared = answer.headers.get("Content-Length", "")
    if declared.isdecimal() and int(declared) > request.limit:
        raise too_large
    chunks, size = [], 0
    for chunk in answer.raw.stream(_CHUNK_BYTES, decode_content=not request.packed):
        size += len(chunk)
        if size > request.limit:
            raise too_large
        if abandoned.is_set():
            raise TimeoutError
        chunks.append(chunk)
        if request.progress:
            request.progress(size)
    return b"".join(chunks)


def _explain(error: Exception, network: Network, request: Get) -> tuple[Failure, int]:
    """The failure to report, and after how many attempts."""
    faults = urllib3.exceptions
    attempts = _ATTEMPTS
    if isinstance(error, TimeoutError | requests.Timeout | faults.ReadTimeoutError):
        cause = f"timed out: no complete answer within the limit of {network.timeout:g} s"
        remedy, attempts = "Try again, or raise --timeout.", _STALLED_ATTEMPTS
    elif isinstance(error, requests.exceptions.SSLError):
        cause = f"TLS failed: {_root_cause(error)}"
        remedy = "For a private CA, set REQUESTS_CA_BUNDLE or SSL_CERT_FILE."
    elif isinstance(error, faults.ProtocolError | faults.DecodeError):
        cause, remedy = f"the body was cut short or damaged: {_root_cause(error)}", "Try again."
    elif isinstance(error, requests.ConnectionError):
        cause = f"the connection failed: {_root_cause(error)}"
        remedy = "Check the network, the proxy variables and the mirrors."
    else:
        # Not the error's own text, which may quote a header that holds a secret.
        cause = f"the request cannot be sent ({type(error).__name__})"
        remedy, attempts = "Check the address, its redirects, the mirrors and the CA variables.", 1
    cause = f"{redacted(cause)}\n{network.describe(request.url)}"
    return Failure("fetch-failed", cause, remedy), attempts


def _root_cause(error: BaseException) -> BaseException:
    while inner := error.__cause__ or error.__context__:
        error = inner
    return error


def is_throttled(response: Response) -> bool:
    """GitHub reports a rate limit with 403 as well as with 429."""
    headers = response.headers
    exhausted = "Retry-After" in headers or headers.get("X-RateLimit-Remaining") == "0"
    return response.status == 429 or (response.status == 403 and exhausted)


def _requested_pause(response: Response) -> float:
    headers, seconds = response.headers, 0.0
    with suppress(ValueError, OverflowError):
        if after := headers.get("Retry-After", "").strip():
            if after[0].isdigit():
                seconds = float(after)
            else:
                seconds = parsedate_to_datetime(after).timestamp() - time.time()
        elif headers.get("X-RateLimit-Remaining") == "0":
            seconds = int(headers.get("X-RateLimit-Reset", "")) - time.time()
    if seconds > limits.RETRY_AFTER_SECONDS:
        raise Failure(
            "fetch-failed",
            f"HTTP {response.status}: the server asks for a pause of {seconds:.0f} s, and the "
            f"limit is {limits.RETRY_AFTER_SECONDS} s\n{redacted(response.url)}",
            "Try again later, or use a mirror.",
        )
    return seconds
