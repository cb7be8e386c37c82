"""Running git against one remote, through the mirrors, with retries and a deadline."""

from __future__ import annotations

import base64
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vendor_crds import github, subprocesses
from vendor_crds.fetch.access import Access
from vendor_crds.fetch.checks import unexpected_answer, unknown_version
from vendor_crds.fetch.hosts import endpoint
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.findings import Failure

# Inside a hook these point at the user's repository.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|SHALLOW_FILE|GRAFT_FILE"
    r"|(ALTERNATE_)?OBJECT_DIRECTOR\w+)"
)
# git exits with 128 whatever went wrong, so its messages are all there is to go by.
_UNKNOWN_REF = re.compile(r"couldn't find remote ref|not our ref|unadvertised object")
_NO_SHALLOW = re.compile(r"dumb http")
_UNREACHABLE = re.compile(
    r"^(?:fatal: unable to access '[^']*'|ssh): "
    r"((?:Could not resolve |(?:Failed to |Couldn't )?connect to |.*\bCONNECT\b).*)",
    re.MULTILINE,
)
_TRANSIENT = re.compile(r"error: (429|5\d\d)|[Cc]onnection re|early EOF|hung up|Empty reply")
_LOGIN = re.compile(r"Authentication failed|could not read \w+name|Permission denied|error: 40[13]")
_NO_REPOSITORY = re.compile(r"info/refs not valid")
_ADVERTISEMENT = "application/x-git-upload-pack-advertisement"
_PAUSES = (0.3, 0.6, 1.2)


class UnknownRef(Failure):
    """The remote has no such ref, or does not hand out that commit."""


class NoShallowFetch(Failure):
    """The remote is a plain file server, which can only send whole histories."""


def unknown_ref(ref: str, available: Iterable[str]) -> UnknownRef:
    """Say what there is instead. `available` holds full ref names."""
    name = short_name(ref)
    finding = unknown_version(name, map(short_name, available)).finding
    is_short_hash = re.fullmatch("[0-9a-f]{7,39}", name)
    remedy = "Write a commit's whole hash." if is_short_hash else finding.remedy
    return UnknownRef(finding.rule, finding.cause, remedy)


def short_name(ref: str) -> str:
    return re.sub(r"^refs/(tags|heads)/", "", ref)


class GitClient:
    """An empty repository in the scratch folder `root`, whose `origin` is the remote."""

    def __init__(self, root: Path, remote: str, network: Network, *, allow_http: bool) -> None:
        self._root = root
        self._remote = remote
        self._network = network
        self._allow_http = allow_http
        self._target = network.route(remote, allow_http)
        self._require_reachable()
        env = {
            name: value
            for name, value in os.environ.items()
            if not _REPOSITORY_VARIABLES.fullmatch(name)
        }
        env |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        # GitHub's token is not for a mirror.
        self.env = github.with_git_login(env) if self._target == remote else env
        self.local("init", "--quiet", "--template=")
        self.local("remote", "add", "--", "origin", self._target)

    def refs(self, *patterns: str) -> dict[str, str]:
        """The commit of each full ref name that matches. By default, of each branch and tag."""
        selection = ("origin", *patterns) if patterns else ("--heads", "--tags", "origin")
        rows = re.findall(r"^([0-9a-f]+)\t(.+)$", self.online("ls-remote", *selection), re.M)
        if not rows and not patterns:
            # git takes any page of plain text for the list of an empty repository.
            raise unexpected_answer("it lists no branch and no tag", self._remote)
        # An annotated tag is listed twice, and `NAME^{}` comes second, with the commit.
        return {name.removesuffix("^{}"): object_id for object_id, name in rows}

    def access(self) -> Access:
        """What reading the remote takes.

        git does not tell whether it has logged in, so this asks the server without git.
        """
        from vendor_crds.fetch import http

        needs_login = Access(used_login=True)
        # The user's `insteadOf` may send git to another address.
        is_rewritten = self.local("ls-remote", "--get-url", "origin").strip() != self._target
        if is_rewritten or not self._remote.startswith(("https://", "http://")):
            return needs_login
        get = http.Get(
            f"{self._remote.removesuffix('/')}/info/refs?service=git-upload-pack",
            self._allow_http,
            retry=False,
            wait_if_throttled=False,
            is_anonymous=True,
            more_headers=(("Git-Protocol", "version=2"),),  # Its answer leaves the refs out.
        )
        with suppress(Failure):
            response = http.get(self._network, get)
            if response.status == 200 and response.headers.get("Content-Type") == _ADVERTISEMENT:
                return response.access
        return needs_login

    def local(self, *args: str) -> str:
        """Run a command that needs no network."""
        result = self._run(args)
        if result.status != 0:
            raise self._explain(result.errors)
        return os.fsdecode(result.output)

    def online(self, *args: str, stdin: str = "") -> str:
        """Run a command that talks to the remote."""
        hosts, pauses = self._network.hosts, list(_PAUSES)
        self._network.once(("git connection", endpoint(self._target)), self._try_connection)
        while True:
            self._require_reachable()
            result = self._run(args, stdin)
            if "error: 429" in result.errors and (env := self._env_with_token()):
                logged_in = self._run(args, stdin, env)
                # A refused token must not fail a public repository that was only throttled.
                if logged_in.status == 0:
                    result = logged_in
            unreachable = _UNREACHABLE.search(result.errors)
            if result.status == 0:
                hosts.note_answer(self._target)
                return os.fsdecode(result.output)
            if unreachable and not (pauses and hosts.deserves_retry(self._target)):
                self._give_up(result.errors, unreachable[1])
                raise self._explain(result.errors)
            transient = _TRANSIENT.search(result.errors) and not _UNKNOWN_REF.search(result.errors)
            if not pauses or not (unreachable or transient):
                raise self._explain(result.errors)
            time.sleep(pauses.pop(0))

    def _env_with_token(self) -> dict[str, str] | None:
        """git sends a login only after a 401, so a rate limit needs the token as a header."""
        server = f"{github.server_url()}/"
        if not (
            github.token() and self._target == self._remote and self._target.startswith(server)
        ):
            return None
        login = base64.b64encode(f"x-access-token:{github.token()}".encode()).decode()
        settings = {
            f"http.{server}.extraHeader": f"Authorization: Basic {login}",
            # git would send the header to the host that a redirect names, too.
            f"http.{self._target}.followRedirects": "false",
        }
        env = dict(self.env)
        for index, (key, value) in enumerate(settings.items(), int(env["GIT_CONFIG_COUNT"])):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
            env["GIT_CONFIG_COUNT"] = str(index + 1)
        return env

    def _give_up(self, errors: str, reason: str) -> None:
        # After a redirect or a user's `insteadOf`, the host that failed is another one.
        host = endpoint(self._target).rpartition(":")[0].strip("[]")
        if host in reason.lower() or re.search("proxy|CONNECT", errors):
            self._network.hosts.give_up(self._target, redacted(reason.strip()))

    def _try_connection(self) -> None:
        """git has no connect timeout, so see whether a short call gets as far as a request."""
        hosts = self._network.hosts
        if hosts.has_answered(self._target) or not self._target.startswith(("https:", "http:")):
            return
        trace = self._root / ".git" / "connection-trace"
        env = self.env | {"GIT_TRACE_CURL": str(trace), "GIT_TRACE_CURL_NO_DATA": "1"}
        argv = ["git", "-c", "credential.helper=", "ls-remote", "--heads", "origin", "none"]
        seconds = hosts.connect_seconds(self._target)
        try:
            subprocesses.run(argv, cwd=self._root, env=env, timeout=seconds)
        except TimeoutError:
            with suppress(FileNotFoundError):  # git was too slow to start, which says nothing.
                steps = trace.read_bytes()
                if b"Trying " in steps and not re.search(b"Connected to|Send header|TLS", steps):
                    hosts.give_up(self._target, f"timed out after {seconds:g} s")

    def _require_reachable(self) -> None:
        if reason := self._network.hosts.why_unreachable(self._target):
            raise self._network.unreachable(self._remote, reason)

    def _run(
        self, args: tuple[str, ...], stdin: str = "", env: dict[str, str] | None = None
    ) -> subprocesses.Result:
        try:
            return subprocesses.run(
                ["git", *args],
                cwd=self._root,
                env=env or self.env,
                stdin=stdin.encode(),
                timeout=self._network.timeout,
            )
        except TimeoutError as error:
            is_ssh = self._target.startswith("ssh://") or re.match(r"[^/]*@", self._target)
            if is_ssh and not self._network.hosts.has_answered(self._target):
                self._network.hosts.give_up(self._target, f"timed out: {error}")
            cause = redacted(f"timed out: {error}\n{self._remote}")
            raise Failure("fetch-failed", cause, "Try again, or raise --timeout.") from None

    def _explain(self, errors: str) -> Failure:
        cause = redacted(f"git cannot fetch {self._remote}:\n{errors}")
        if _UNKNOWN_REF.search(errors):
            return UnknownRef("version-unknown", cause, "Check the ref.")
        if _NO_SHALLOW.search(errors):
            return NoShallowFetch("fetch-failed", cause, "Use a git server.")
        if _NO_REPOSITORY.search(errors):
            return unexpected_answer("it is not that of a git repository", self._remote)
        if _LOGIN.search(errors):
            remedy = "Check the repository's name, and that `git ls-remote` can reach it."
            return Failure("login-failed", cause, remedy)
        if _UNREACHABLE.search(errors):
            return Failure("fetch-failed", cause, "Check the address, the network and the mirrors.")
        return Failure("fetch-failed", cause, "Check the repository's address.")
