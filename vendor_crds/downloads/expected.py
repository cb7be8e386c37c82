"""Telling a download from a maintenance page that came with status 200."""

from __future__ import annotations

import re
from typing import Literal

from vendor_crds.fetch.checks import unexpected_answer
from vendor_crds.findings import Failure

# What a kustomization uses a remote file for. "data" can be anything, such as a generator's file.
FileUse = Literal["objects", "patch", "data"]

_WEB_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html|head|body)", re.IGNORECASE)
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
# Keys are only searched for, since a bundle of CRDs takes long to parse.
_KIND = re.compile(rb"""kind["']?[ \t]*:""")
_PATCH_KEY = re.compile(rb"""\b(?:op|kind|metadata|spec|targets)["']?[ \t]*:""")


def require_file(content: bytes, use: FileUse, url: str) -> None:
    if use == "data":
        if _WEB_PAGE.match(content) and not url.partition("?")[0].endswith((".html", ".htm")):
            raise unexpected_answer("it is a web page", url)
    elif use == "patch":
        if _MARKUP.match(content) or not _PATCH_KEY.search(content):
            raise unexpected_answer("it is no patch", url)
    elif _MARKUP.match(content) or b"apiVersion" not in content or not _KIND.search(content):
        raise unexpected_answer("it holds no Kubernetes object", url)


def require_chart(package: bytes, address: str) -> None:
    from vendor_crds.fetch.unpack import Budget, unpack

    try:
        names = list(unpack(package, Budget()).members)
    except Failure as failure:
        if failure.finding.rule != "content-invalid":
            raise
        names = []
    if not any(name.rpartition("/")[2] == "Chart.yaml" for name in names):
        raise unexpected_answer("it is no whole package of a Helm chart", address)
