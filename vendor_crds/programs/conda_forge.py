"""Finding a program's package on conda-forge, and taking the program out of it."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import rattler
from rattler import exceptions, package_streaming
from rattler.networking import MirrorMiddleware
from requests.utils import get_netrc_auth

from vendor_crds import limits
from vendor_crds.fetch import http
from vendor_crds.fetch.network import Network, redacted
from vendor_crds.findings import Failure
from vendor_crds.programs.program import Program

_CHANNEL = "conda-forge"
_INDEX_ERRORS = (
    exceptions.DetectVirtualPackageError,
    exceptions.FetchRepoDataError,
    exceptions.GatewayError,
    exceptions.InvalidChannelError,
    exceptions.InvalidUrlError,
    exceptions.IoError,
    OSError,
)
_CHECK_NETWORK = "Check the network, the proxy variables, SSL_CERT_FILE and the mirrors."
_MOST_ERROR_CHARACTERS = 300


class Package(NamedTuple):
    version: str
    url: str
    size: int
    sha256: bytes


def newest(program: Program, network: Network, scratch: Path) -> Package:
    """The newest package that fits, and that this machine can run."""
    channel = rattler.Channel(_CHANNEL).base_url
    mirror = network.route(channel, allow_http=False)
    try:
        solving = _solve(program, channel, _with_login(mirror), scratch)
        records = asyncio.run(asyncio.wait_for(solving, network.timeout))
    except TimeoutError:
        cause = f"the index did not arrive within {network.timeout:g} s"
        remedy = "Try again, or raise --timeout."
        raise Failure("fetch-failed", f"{cause}\n{network.describe(channel)}", remedy) from None
    except exceptions.SolverError:
        cause = f"{_CHANNEL} has no {program.package} {program.series} for this machine"
        raise Failure("version-unknown", f"{cause}\n{network.describe(channel)}") from None
    except _INDEX_ERRORS as error:
        reason = " ".join(redacted(str(error)).split())[:_MOST_ERROR_CHARACTERS]
        cause = f"the index cannot be read: {reason}\n{network.describe(channel)}"
        raise Failure("fetch-failed", cause, _CHECK_NETWORK) from None
    # The programs are Go's, and stand alone. What their packages depend on is left out.
    record = next(one for one in records if one.name.normalized == program.package)
    url = f"{channel}{quote(record.subdir, safe='')}/{quote(record.file_name, safe='')}"
    return Package(str(record.version), url, record.size or 0, record.sha256 or b"")


async def _solve(
    program: Program, channel: str, mirror: str, scratch: Path
) -> list[rattler.RepoDataRecord]:
    # An index may name its parts by their full addresses, which have to be mirrored too.
    client = rattler.Client([MirrorMiddleware({channel: [mirror]})] if mirror != channel else None)
    return await rattler.solve(
        [rattler.Channel(mirror)],
        [f"{program.package} {program.series}.*,>={program.oldest}"],
        rattler.Gateway(cache_dir=scratch / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
        channel_relations="disabled",
    )


def _with_login(url: str) -> str:
    """With the login from .netrc, which our own client would send too."""
    parts = urlsplit(url)
    if parts.username or not (login := get_netrc_auth(url)):
        return url
    user, password = (quote(word, safe="") for word in login)
    return parts._replace(netloc=f"{user}:{password}@{parts.netloc}").geturl()


def download(package: Package, network: Network, progress: Callable[[int], None]) -> bytes:
    """Through our own client, so that redirects are mirrored and the limits hold."""
    request = http.Get(
        package.url,
        limit=limits.PROGRAM_BYTES,
        packed=True,
        seconds=max(network.timeout, limits.PROGRAM_SECONDS),
        progress=progress,
    )
    content = http.get(network, request).require_ok(_CHECK_NETWORK).content
    if hashlib.sha256(content).digest() != package.sha256:
        cause = (
            f"the package lacks the SHA-256 that the index gives\n{network.describe(package.url)}"
        )
        raise Failure("fetch-failed", cause, "Try again, and check the proxy and the mirrors.")
    return content


def unpack(program: Program, package: Package, content: bytes, scratch: Path) -> Path:
    """Gives the program's file. None of the package's scripts is run."""
    archive, folder = scratch / package.url.rpartition("/")[2], scratch / "unpacked"
    archive.write_bytes(content)
    try:
        package_streaming.extract(archive, folder)
    except (exceptions.ExtractError, OSError) as error:
        cause = f"{archive.name} cannot be unpacked: {error}"
        raise Failure("fetch-failed", cause, "Check the disk, and try again.") from None
    file = (folder / "bin" / program.name).resolve()
    if not (file.is_relative_to(folder.resolve()) and file.is_file()):
        raise Failure("fetch-failed", f"{archive.name} holds no bin/{program.name}")
    return file
