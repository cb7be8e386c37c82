"""Kubernetes' `url` library."""

from __future__ import annotations

from urllib.parse import unquote_plus

from vendor_crds.validation import formats, go_url
from vendor_crds.validation.cel.runtime import limits
from vendor_crds.validation.cel.runtime.functions import define, overload
from vendor_crds.validation.cel.runtime.values import (
    RuleError,
)
from vendor_crds.validation.go_url import Url

define("isURL", (str,), formats.is_uri)
define("getScheme", (Url,), lambda url: url.scheme)
define("getHost", (Url,), lambda url: url.host)
define("getHostname", (Url,), lambda url: url.host_and_port()[0])
define("getPort", (Url,), lambda url: url.host_and_port()[1])
define("getEscapedPath", (Url,), lambda url: url.escaped_path)


@overload("url", str)
def _parse(text: str) -> Url:
    if (url := go_url.parse(text)) is None:
        raise RuleError(f"{text[:80]!r} is not an absolute URL or path")
    return url


@overload("getQuery", Url)
def _query(url: Url) -> dict[str, list[str]]:
    limits.reserve_text(len(url.query))
    limits.reserve_items(url.query.count("&"))
    query: dict[str, list[str]] = {}
    for pair in url.query.split("&"):
        if pair and ";" not in pair and not go_url.BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            query.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return query
