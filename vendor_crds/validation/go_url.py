"""URLs as Go's `net/url` reads them, which is stricter than Python's `urlsplit`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from ipaddress import IPv6Address
from urllib.parse import quote, unquote, unquote_to_bytes

BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_USER = re.compile(r"[-\w.:~!$&'()*+,;=%@]*", re.ASCII)
# Only a percent sign and bytes outside ASCII may be escaped in a host.
_HOST = re.compile(
    r"""(?a)(?:[-\w.~!$&'()*+,;=:\[\]<>"\x80-\U0010ffff]|%25|%[89a-fA-F][0-9a-fA-F])*"""
)
_ESCAPED_PATH = re.compile(r"[-\w.~!$&'()*+,;=:@\[\]%/]*", re.ASCII)


@dataclass(frozen=True)
class Url:
    scheme: str = ""
    user: str = ""
    host: str = ""
    escaped_path: str = ""
    # What follows the scheme when no slash does, as in `mailto:someone`.
    opaque: str = ""
    query: str = ""
    fragment: str = ""

    def host_and_port(self) -> tuple[str, str]:
        name, colon, port = self.host.rpartition(":")
        if not colon or not re.fullmatch("[0-9]*", port):
            name, port = self.host, ""
        return (name[1:-1] if name.startswith("[") and name.endswith("]") else name), port


def parse_request(text: str) -> Url | None:
    """`ParseRequestURI`: an absolute address or path, in which `#` is an ordinary character."""
    return _parse(text, "", is_request=True)


def parse(text: str) -> Url | None:
    """`Parse`, of a text that `ParseRequestURI` must accept as well."""
    address, _, fragment = text.partition("#")
    if not parse_request(text) or BAD_ESCAPE.search(fragment):
        return None
    return _parse(address, unquote(fragment), is_request=False)


def _parse(text: str, fragment: str, *, is_request: bool) -> Url | None:
    if text == "*":
        return Url(escaped_path="*")
    parts = re.fullmatch(r"(?:([a-zA-Z][-+.a-zA-Z0-9]*):|(?=/))([^?]*)\??(.*)", text)
    if not parts or re.search(r"[\x00-\x1f\x7f]", text):
        return None
    scheme, path, query = (parts[1] or "").lower(), parts[2], parts[3]
    if not path.startswith("/"):
        return Url(scheme, opaque=path, query=query, fragment=fragment)
    user = host = ""
    if path.startswith("//") and (scheme or not (is_request or path.startswith("///"))):
        authority, slash, rest = path[2:].partition("/")
        user, _, host = authority.rpartition("@")
        path = slash + rest
    if not _USER.fullmatch(user) or not _is_host(host):
        return None
    if BAD_ESCAPE.search(user) or BAD_ESCAPE.search(path):
        return None
    if not _ESCAPED_PATH.fullmatch(path):
        path = quote(unquote_to_bytes(path), safe="$&+,/:;=@")
    return Url(scheme, user, unquote(host), path, "", query, fragment)


def _is_host(host: str) -> bool:
    if not _HOST.fullmatch(host):
        return False
    if not host.startswith("["):
        return ":" not in host or re.fullmatch("[0-9]*", host.rpartition(":")[2]) is not None
    literal = re.fullmatch(r"\[([^%]*)(%25.+)?\](:[0-9]*)?", host)
    if not literal:
        return False
    try:
        IPv6Address(literal[1])
    except ValueError:
        return False
    return True
