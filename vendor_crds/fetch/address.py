"""What an address means: its kind, what to request, and the dependency and version it pins."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

from vendor_crds import limits, versions
from vendor_crds.findings import Failure

Kind = Literal["file", "archive", "git", "oci", "helm", "helmrelease"]

ARCHIVE_ENDINGS = (".tar.gz", ".tgz", ".zip")
_FILE_ENDINGS = (".yaml", ".yml", ".json", *ARCHIVE_ENDINGS)
_GIT_HOSTS = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
_RAW_HOST = "raw.githubusercontent.com"
# A URL does not show where a ref ends and the path begins. So a ref is one segment, unless it is
# a tag that ends in a version, such as refs/tags/api/v1.2.0.
_REF = (
    r"(?P<ref>refs/tags/(?:[a-zA-Z][\w-]*/)+v?\d+\.\d[^/]*?(?=/|\.tar\.gz$|\.zip$|$)"
    r"|(?:refs/(?:tags|heads)/|tag/|branch/|commit/)?[^/]+)"
)
_REPOSITORY = r"/(?P<repository>[^/]+/[^/]+|[^/]+(?:/[^/]+)+(?=/-/))(?:/-)?"
_FORGE_FILES = (
    _REPOSITORY + r"/releases/(?P<ref>latest)/download/",
    _REPOSITORY + r"/releases/download/(?P<ref>.+)/",
    _REPOSITORY + r"/releases/(?P<ref>[^/]+)/downloads/",
    _REPOSITORY + r"/(?:raw|blob)/" + _REF + "/",
    _REPOSITORY + r"/archive/" + _REF + r"(?:/|\.tar\.gz$|\.zip$)",
)
_GENERIC_HOST_LABELS = {"www", "charts", "chart", "helm", "registry", "downloads", "download"}


class Address(NamedTuple):
    kind: Kind
    text: str
    # A file's URL, a git remote, a chart repository's URL, or a HelmRelease's path.
    location: str
    # A git folder, a chart's name or path, or a HelmRelease's name.
    member: str = ""
    version: str | None = None
    floating: bool = False
    digest: str | None = None
    dependency: str = ""
    # `<owner>_<name>`, before it is made safe for a path.
    folder: str = ""
    # The address names a repository on a forge, so `dependency` is no guess.
    on_forge: bool = False

    @property
    def unversioned(self) -> str:
        """The address without its version and digest, which identifies a source across bumps."""
        text = self.text.partition("@sha256:")[0]
        if not self.version:
            return text
        return text.replace(versions.number_in(self.version) or self.version, "")


def parse_address(text: str) -> Address:
    if len(text) > limits.ADDRESS_CHARACTERS:
        cause = f"it is longer than the limit of {limits.ADDRESS_CHARACTERS:,} characters"
        raise _invalid(cause, "Use a shorter one.")
    if not text.isprintable() or " " in text:
        raise _invalid("it holds a space or a control character", "Percent-encode it.")
    if text.startswith("helmrelease:"):
        path, _, name = text.removeprefix("helmrelease:").partition("#")
        if not path:
            raise _invalid("it names no file", "Write helmrelease:PATH.")
        return Address("helmrelease", text, unquote(path), name)
    if text.startswith("oci://"):
        return _oci(text)
    if text.startswith("helm+"):
        return _helm(text)
    url = _split(_with_scheme(text), ("https", "http", "ssh"))
    return _git(text, url) if _is_git(text, url) else _file(text, url)


def _invalid(cause: str, remedy: str) -> Failure:
    return Failure("source-invalid", f"this address cannot be used: {cause}", remedy)


def _with_scheme(text: str) -> str:
    text = text.removeprefix("git::")
    if re.match(r"[\w+]+://", text):
        return text
    if scp := re.fullmatch(r"([\w.-]+@[\w.-]+):/?(.*)", text):
        return f"ssh://{scp[1]}/{scp[2]}"
    if re.match(r"[\w-]+(\.[\w-]+)+(:\d+)?/|github\.com:", text):
        return "https://" + re.sub(r"^github\.com:", "github.com/", text)
    return text


def _split(text: str, schemes: tuple[str, ...]) -> SplitResult:
    try:
        url = urlsplit(text)
        _ = url.port
    except ValueError:
        raise _invalid("its host or port is malformed", "Correct it.") from None
    if url.scheme not in schemes or not re.fullmatch(r"\w[\w.-]*|[\da-f:]+", url.hostname or ""):
        raise _invalid(
            "its scheme or host is not understood",
            "Start it with https://, oci://, helm+https://, helmrelease: or a git remote.",
        )
    if url.password or (url.username and (url.scheme != "ssh" or url.username.startswith("-"))):
        raise _invalid(
            "it holds credentials, which would be stored in the lock",
            "Remove them, and use .netrc, GITHUB_TOKEN, or your git or registry login.",
        )
    return url


def _is_git(text: str, url: SplitResult) -> bool:
    path, query = url.path, parse_qs(url.query)
    if url.scheme == "ssh" or text.startswith("git::") or re.search(r"\.git(/|$)|/_git/", path):
        return True
    if path.lower().endswith(_FILE_ENDINGS) or path.endswith("/raw") or url.hostname == _RAW_HOST:
        return "//" in path and "ref" in query
    if any(re.match(pattern, path) for pattern in _FORGE_FILES):
        return False
    tree = re.match(_REPOSITORY + "/tree/", path)
    return bool(tree) or "//" in path or "ref" in query or url.hostname in _GIT_HOSTS


def _pin(ref: str | None, *, is_tag: bool = False) -> tuple[str | None, bool]:
    """The version that a git ref stands for, and whether it floats."""
    if not ref:
        return None, True
    name = re.sub(r"^(refs/(tags|heads)|tag|branch|commit)/", "", ref)
    if ref.startswith(("refs/heads/", "branch/")):
        return name, True
    if is_tag or ref.startswith(("refs/tags/", "tag/")):
        return name, not re.search(r"\d", name)
    release_branch = re.fullmatch(r"(release|stable|maint)[-_/]v?\d+(\.\d+)?|.*\.x", name)
    pinned = versions.number_in(name) or re.fullmatch(r"[0-9a-f]{7,64}|v\d+", name)
    return name, bool(release_branch) or not pinned


def _git(text: str, url: SplitResult) -> Address:
    query = parse_qs(url.query.replace("+", "%2B"))
    ref = (query.get("ref") or query.get("version") or [""])[0]
    if tree := re.fullmatch(_REPOSITORY + "/tree/" + _REF + "(?P<folder>/.*)?", url.path):
        repository, folder, ref = tree["repository"], tree["folder"] or "", unquote(tree["ref"])
    else:
        shapes = (r"/(.+?)//(.*)", r"/(.+?/_git/[^/]+|.+?\.git)(/.*|)", r"/([^/]+/[^/]+)(.*)")
        for shape in shapes:
            if parts := re.fullmatch(shape, url.path):
                break
        else:
            raise _invalid("it names no repository", "Write https://HOST/OWNER/REPO//DIR?ref=TAG.")
        repository, folder = parts.groups()
    folder = unquote(folder).strip("/")
    if ".." in folder.split("/") or not folder.isprintable():
        raise _invalid("its folder leads out of the repository", "Give a folder inside it.")
    if ref and (not re.fullmatch(r"\w[\w./+@-]*", ref) or ".." in ref):
        raise _invalid(f"`{ref}` is no name of a tag, branch or commit", "Correct the ref.")
    remote = f"{url.scheme}://{url.netloc}/{repository}"
    if url.scheme == "ssh" and "://" not in text:
        remote = f"{url.netloc}:{repository}"
    version, floating = _pin(ref)
    address = Address("git", text, remote, folder, version, floating, on_forge=True)
    return _named(address, repository.removesuffix(".git"))


def _named(address: Address, repository: str) -> Address:
    parts = repository.split("/")
    folder = "_".join(parts if len(parts) < 3 else (parts[0], parts[-1]))
    return address._replace(dependency=repository, folder=folder)


def _file(text: str, url: SplitResult) -> Address:
    kind: Kind = "archive" if url.path.lower().endswith(ARCHIVE_ENDINGS) else "file"
    location = _with_scheme(text).partition("#")[0]
    patterns = (r"/(?P<repository>[^/]+/[^/]+)/" + _REF + "/",)
    for pattern in patterns if url.hostname == _RAW_HOST else _FORGE_FILES:
        if forge := re.match(pattern, url.path):
            if re.match(r"(/-)?/blob/", url.path[forge.end("repository") :]):
                repository = f"/{forge['repository']}"
                location = re.sub(
                    rf"({re.escape(repository)}(?:/-)?)/blob/", r"\1/raw/", location, count=1
                )
            version, floating = _pin(unquote(forge["ref"]), is_tag="/releases/" in pattern)
            address = Address(kind, text, location, "", version, floating, on_forge=True)
            return _named(address, forge["repository"])
    folders = unquote(url.path).split("/")[:-1]
    # The group is atomic because `-rc.1` matches in two ways, which would multiply.
    tags = (
        tag
        for tag in folders
        if re.fullmatch(rf"([a-zA-Z][\w.-]*[-_])?v?(?>{versions.NUMBER})", tag)
    )
    loose = re.search(f"v?{versions.NUMBER}|{versions.COMMIT}", f"{unquote(url.path)}?{url.query}")
    version = next(tags, loose[0] if loose else None)
    address = Address(kind, text, location, "", version, floating=version is None)
    # The first folder usually names the project, unless it is a version or a channel.
    project = folders[1] if len(folders) > 1 else ""
    is_channel = re.fullmatch(r"latest|main|master|stable|v\d+", project)
    if not project or is_channel or versions.number_in(project):
        return _named(address, url.hostname or "")
    return _named(address, f"{url.hostname}/{project}")


def _owner_of(host: str) -> str:
    """`jetstack` for charts.jetstack.io, `grafana` for grafana.github.io."""
    labels = [label for label in host.split(".")[:-1] if label not in _GENERIC_HOST_LABELS]
    return labels[0] if labels and not labels[0].isdigit() else host


def _oci(text: str) -> Address:
    url = _split(text, ("oci",))
    segment = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
    shape = rf"/({segment}(?:/{segment})*)(?::(\w[\w.+-]*))?(?:@(sha256:[0-9a-f]{{64}}))?"
    parts = re.fullmatch(shape, url.path)
    if not parts or not (parts[2] or parts[3]) or url.query or url.fragment:
        remedy = "Write oci://REGISTRY/PATH/CHART:VERSION, optionally followed by @sha256:DIGEST."
        raise _invalid("it names no chart and version", remedy)
    path, tag, digest = parts.groups()
    *parents, chart = path.split("/")
    owner = parents[0] if parents else _owner_of(url.hostname or "")
    floating = not digest and not versions.number_in(tag)
    dependency, folder = f"{url.netloc}/{path}", f"{owner}_{chart}"
    return Address("oci", text, url.netloc, path, tag, floating, digest, dependency, folder)


def _helm(text: str) -> Address:
    url = _split(text.removeprefix("helm+"), ("https", "http"))
    parts = re.fullmatch(r"(.*)/(\w[\w.-]*):(v?\d[\w.+-]*)", url.path)
    if not parts or re.search(r"\.[xX](\.|$)", parts[3]):
        remedy = "Write helm+https://HOST/PATH/CHART:VERSION."
        raise _invalid("it names no chart and exact version", remedy)
    path, chart, version = parts.groups()
    repository = url._replace(path=path, fragment="").geturl()
    folder = f"{_owner_of(url.hostname or '')}_{chart}"
    return Address("helm", text, repository, chart, version, dependency=chart, folder=folder)
