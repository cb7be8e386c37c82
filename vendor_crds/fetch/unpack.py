"""Reading a .tar.gz or a .zip in memory, within the limits."""

from __future__ import annotations

import gzip
import io
import posixpath
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from vendor_crds import limits
from vendor_crds.findings import Failure

_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    RuntimeError,
    ValueError,
)


class Budget:
    """What may still be unpacked. An archive shares one budget with the archives inside it."""

    def __init__(self) -> None:
        self.bytes = limits.UNPACKED_BYTES
        self.members = limits.ARCHIVE_MEMBERS

    def spend(self, size: int = 0, members: int = 0) -> None:
        self.bytes -= size
        self.members -= members
        if self.bytes < 0:
            raise limits.too_large("the unpacked content", limits.UNPACKED_BYTES)
        if self.members < 0:
            cause = f"the archive has more than the limit of {limits.ARCHIVE_MEMBERS:,} members"
            raise Failure("limit-exceeded", cause, "Use a git directory as the source.")


class Link(NamedTuple):
    target: str


class Archive(NamedTuple):
    members: dict[str, bytes | Link]

    def regular_files(self) -> dict[str, bytes]:
        """Without the links, which Flux leaves out when it extracts an OCI layer."""
        return {name: data for name, data in self.members.items() if isinstance(data, bytes)}

    def read(self, name: str) -> bytes:
        content = self.members[name]
        if not isinstance(content, Link):
            return content
        target = self.members.get(posixpath.normpath(content.target))
        if not isinstance(target, bytes):
            raise Failure(
                "path-unsafe",
                f"the member `{name}` is a link to no file inside the archive",
                "Leave it out with path=.",
            )
        return target


def unpack(data: bytes, budget: Budget) -> Archive:
    members: dict[str, bytes | Link] = {}
    try:
        read_members = _zip if data.startswith(b"PK") else _tar
        for name, content in read_members(data, budget):
            members[_safe(name)] = content
    except _DAMAGE as error:
        cause = f"the download is no whole .tar.gz or .zip archive: {error}"
        raise Failure("content-invalid", cause, "Check the address.") from None
    return Archive(members)


def _safe(name: str) -> str:
    name = name.replace("\\", "/")
    if re.match(r"/|[A-Za-z]:/", name) or ".." in name.split("/") or "\0" in name:
        cause = f"the member `{name}` leads out of the archive"
        raise Failure("path-unsafe", cause, "Do not use this archive; tell its publisher.")
    return posixpath.normpath(name)


def _tar(data: bytes, budget: Budget) -> Iterator[tuple[str, bytes | Link]]:
    # Inflating first bounds the headers as well, and checks gzip's own length and checksum.
    plain = io.BytesIO()
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as inflater:
        while chunk := inflater.read(limits.MIB):
            budget.spend(len(chunk))
            plain.write(chunk)
    plain.seek(0)
    with tarfile.open(fileobj=plain, mode="r:") as archive:
        for member in archive:
            budget.spend(member.size if member.issparse() else 0, members=1)
            if member.issym():
                folder = posixpath.dirname(member.name)
                yield member.name, Link(posixpath.join(folder, member.linkname))
            elif member.islnk():
                yield member.name, Link(member.linkname)
            elif member.isfile() and (file := archive.extractfile(member)):
                yield member.name, file.read()


def _zip(data: bytes, budget: Budget) -> Iterator[tuple[str, bytes | Link]]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = [member for member in archive.infolist() if not member.filename.endswith("/")]
        budget.spend(sum(member.file_size for member in members), len(members))
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("only deflate can be inflated in bounded steps")
            with archive.open(member) as file:
                content = file.read(member.file_size + 1)
            if stat.S_ISLNK(member.external_attr >> 16):
                folder = posixpath.dirname(member.filename)
                yield member.filename, Link(posixpath.join(folder, content.decode()))
            else:
                yield member.filename, content
