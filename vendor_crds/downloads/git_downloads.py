"""Other git repositories: from a ref to a commit, and from a commit to its files."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vendor_crds import versions
from vendor_crds.artifacts.artifact import Artifact, File
from vendor_crds.downloads.read_through import ReadThrough, is_pinned_tag
from vendor_crds.downloads.refs import GitRef
from vendor_crds.downloads.tag_ranges import newest_tag
from vendor_crds.downloads.trees import CachedCommit
from vendor_crds.fetch.access import Access, Answer
from vendor_crds.fetch.git_client import GitClient, UnknownRef, short_name, unknown_ref
from vendor_crds.fetch.git_remote import RemoteTree
from vendor_crds.fetch.network import redacted
from vendor_crds.files.cache import cache_folder
from vendor_crds.findings import Failure

# These come from a pull request. git would take other text for an option, a local path or a
# program to run.
_USER = r"\w[\w.+~-]*@"
_HOST = r"(?:\w[\w.-]*|\[[0-9a-fA-F:]+\])"
_PATH = r"[^\x00-\x20\x7f?#\\]*"
_URL = re.compile(
    rf"(?:https?|ssh)://(?:{_USER})?{_HOST}(?::\d+)?/{_PATH}|{_USER}{_HOST}:[\w~/]{_PATH}", re.ASCII
)
_REF_NAME = re.compile(r"\w[^\s~^:?*\[\\]*")

_TAGS = "refs/tags/"
_BRANCHES = "refs/heads/"
# What Flux checks out when `spec.ref` is empty, whatever the remote's default branch is.
_FLUX_DEFAULT_BRANCH = "master"


class Resolved(NamedTuple):
    # The full name, such as refs/tags/v1.2.3, or the commit again.
    ref: str
    commit: str

    @property
    def is_pinned(self) -> bool:
        return self.ref == self.commit or (self.ref.startswith(_TAGS) and is_pinned_tag(self.ref))


class GitDownloads:
    """The downloads from one repository."""

    def __init__(self, url: str, store: ReadThrough, *, allow_http: bool) -> None:
        if not _URL.fullmatch(url) or ".." in re.split("[/:]", unquote(url)):
            raise Failure(
                "source-invalid",
                f"`{redacted(url)}` is no address of a remote git repository",
                "Write https://HOST/PATH or ssh://USER@HOST/PATH, without a password.",
            )
        self._url = url
        self._store = store
        self._network = store.network
        # Over http, the user's name may be a token.
        self._shown = redacted(url) if url.startswith(("https:", "http:")) else url
        self._allow_http = allow_http

    def flux_ref(self, ref: GitRef, *, trust_cache: bool) -> Resolved:
        # Flux's manual says that `semver` beats `tag`, but its git client looks at `tag` first.
        if ref.commit:
            if not re.fullmatch(versions.COMMIT, ref.commit.lower()):
                cause = f"`{ref.commit}` is no commit"
                raise Failure("source-invalid", cause, "Write the commit's whole hash.")
            return self.revision(ref.commit, pinned=True)
        if ref.name:
            name = ref.name.removesuffix("^{}")
        elif ref.tag:
            name = _TAGS + ref.tag
        elif ref.semver:
            return self._resolve_range(ref.semver)
        else:
            name = _BRANCHES + (ref.branch or _FLUX_DEFAULT_BRANCH)
        pinned = trust_cache and name.startswith(_TAGS) and is_pinned_tag(name)
        return self._resolve_name([name], pinned=pinned)

    def revision(self, revision: str, *, pinned: bool) -> Resolved:
        if re.fullmatch(versions.COMMIT, commit := revision.lower()):
            return Resolved(commit, commit)
        if revision == "HEAD" or revision.startswith("refs/"):
            names = [revision]
        else:
            names = [_TAGS + revision, _BRANCHES + revision]  # git prefers the tag as well.
        resolved = self._resolve_name(names, pinned=pinned)
        if not resolved.ref.startswith(_TAGS):
            # A branch moves, even one that is named like a version.
            resolved = self._resolve_name(names, pinned=False)
        return resolved

    def _resolve_name(self, names: list[str], *, pinned: bool) -> Resolved:
        """The first of these full ref names that the remote has."""
        first, short = names[0], short_name(names[0])
        if not _REF_NAME.fullmatch(short) or not short.isprintable() or ".." in short:
            cause = f"`{short}` is no name of a tag, branch or commit"
            raise Failure("source-invalid", cause, "Correct the ref.")

        def ask() -> Resolved:
            refs = self._refs() if first.startswith((_TAGS, _BRANCHES)) else self._refs(first)
            for name in names:
                if name in refs:
                    return Resolved(name, refs[name])
            raise unknown_ref(first, self._refs())

        return self._resolve(" ".join(names), short, ask, pinned=pinned)

    def _resolve_range(self, constraint: str) -> Resolved:
        def ask() -> Resolved:
            refs = self._refs()
            tags = [short_name(name) for name in refs if name.startswith(_TAGS)]
            name = _TAGS + newest_tag(constraint, tags)
            return Resolved(name, refs[name])

        return self._resolve(f"semver:{constraint}", constraint, ask, pinned=False)

    def _resolve(
        self, key: str, label: str, ask: Callable[[], Resolved], *, pinned: bool
    ) -> Resolved:
        answer = self._store.get(
            "git ref",
            f"{self._url} {key}",
            lambda: self._as_answer(ask()),
            pinned=pinned,
            what=f"{self._shown}@{label}",
        )
        return Resolved(*json.loads(answer.content))

    def _refs(self, *patterns: str) -> dict[str, str]:
        return self._network.once((self, "refs", patterns), lambda: self._client().refs(*patterns))

    def _client(self) -> GitClient:
        return GitClient(self._scratch(), self._url, self._network, allow_http=self._allow_http)

    def _as_answer(self, value: object) -> Answer:
        return Answer(json.dumps(value).encode(), self._access())

    def _access(self) -> Access:
        if not self._store.keeps_only_public:
            return Access(used_login=True)  # It is not worth a request to know better.
        return self._network.once((self, "access"), lambda: self._client().access())

    def artifact(self, resolved: Resolved) -> Artifact:
        address = f"{self._shown}@{short_name(resolved.ref)}"

        def open_remote() -> RemoteTree:
            return self._network.once((self, "remote", resolved), lambda: self._fetch(resolved))

        def make() -> Artifact:
            listing = self._store.get(
                "git files and links",
                f"{self._url} {resolved.commit}",
                lambda: self._as_answer([open_remote().files(), open_remote().linked]),
                pinned=True,
                what=address,
            )
            blob_ids, linked = json.loads(listing.content)
            tree = CachedCommit(self._url, blob_ids, open_remote, self._access, self._store)
            return tree.artifact(address, linked)

        return self._network.once((self, "artifact", resolved), make)

    def _fetch(self, resolved: Resolved) -> RemoteTree:
        try:
            return self.remote_tree(resolved.commit)
        except UnknownRef:
            if resolved.ref == resolved.commit:
                raise
        # An old server hands out a commit only by the name of a ref.
        tree = self.remote_tree(resolved.ref)
        if tree.commit != resolved.commit:
            raise Failure(
                "upstream-changed",
                f"{short_name(resolved.ref)} of {self._shown} has moved from {resolved.commit}, "
                f"which is gone, to {tree.commit}",
                f"Delete the cache in {cache_folder()}, and run again.",
            )
        return tree

    def remote_tree(self, ref: str) -> RemoteTree:
        """The commit that a ref names now, past the cache."""

        def fetch() -> RemoteTree:
            root = self._scratch()
            tree = RemoteTree(root, self._url, ref, self._network, allow_http=self._allow_http)
            self._network.cleanup.enter_context(tree)
            return tree

        return self._network.once((self, "tree", ref), fetch)

    def remote_artifact(self, ref: str, address: str) -> Artifact:
        """The files of `remote_tree`. `address` stands for them in messages."""

        def list_files() -> Artifact:
            tree = self.remote_tree(ref)
            return Artifact({name: File(tree, tree.root / name, address) for name in tree.files()})

        return self._network.once((self, "remote artifact", ref), list_files)

    def _scratch(self) -> Path:
        try:
            folder = tempfile.TemporaryDirectory(prefix="vendor-crds-")
        except OSError as error:
            cause = f"cannot create a temporary folder: {error.strerror}"
            raise Failure("write-failed", cause, "Free some space, or set TMPDIR.") from None
        return Path(self._network.cleanup.enter_context(folder))
