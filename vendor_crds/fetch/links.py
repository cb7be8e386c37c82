"""Following the symbolic links of a repository that is not checked out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Mapping

from vendor_crds.fetch.unpack import Budget

# Linux's own limits: the links in one path, and the length of a link.
_HOPS = 40
_LONGEST_LINK = 4095


def linked_files(files: Collection[str], links: Mapping[str, str]) -> dict[str, str]:
    """Each name that reaches a file through links, with the name of that file.

    Names are relative to the repository's top, and `links` holds each link's text. A link that
    dangles, loops or leaves the repository gives no name.
    """
    names = sorted([*files, *links])
    targets = {link: _resolve(link, links) for link in links}
    budget = Budget()
    linked = {}
    waiting = [(link, [link]) for link in links]
    while waiting:
        name, followed = waiting.pop()
        target = targets[followed[-1]]
        if not target or followed[-1].startswith(f"{target}/"):
            continue  # A link to a folder above itself would repeat without end.
        if target in files:
            linked[name] = target
            continue
        start = bisect_left(names, f"{target}/")
        members = names[start : bisect_left(names, f"{target}/\U0010ffff", start)]
        budget.spend(len(name) * len(members), len(members))
        for member in members:
            alias = name + member.removeprefix(target)
            if member in files:
                linked[alias] = member
            elif member not in followed and len(followed) < _HOPS:
                waiting.append((alias, [*followed, member]))
    return linked


def _resolve(name: str, links: Mapping[str, str]) -> str | None:
    """The same place, named without links or `..`."""
    resolved: list[str] = []
    remaining = name.split("/")
    hops = 0
    while remaining:
        part = remaining.pop(0)
        if part in ("", "."):
            continue
        if part == "..":
            if not resolved:
                return None
            resolved.pop()
            continue
        text = links.get("/".join([*resolved, part]))
        if text is None:
            resolved.append(part)
            continue
        hops += 1
        if hops > _HOPS or text.startswith("/") or len(text) > _LONGEST_LINK:
            return None
        remaining = text.split("/") + remaining
    return "/".join(resolved)
