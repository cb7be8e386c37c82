"""What a command asks of a sync: its flags, and the edits to write along with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Flags(NamedTuple):
    mirrors: Sequence[str] = ()
    timeout: float = 60
    jobs: int = 16
    dry_run: bool = False
    refresh: bool = False
    force: bool = False
    accept_upstream: bool = False
    allow_removal: bool = False
    commit: bool = False
    push: bool = False
    signoff: bool = False

    @classmethod
    def given(cls, arguments: Mapping[str, Any]) -> Flags:
        flags = cls(**{name: arguments[name] for name in cls._fields if name in arguments})
        return flags._replace(commit=flags.commit or flags.push)


class Draft(NamedTuple):
    """A kustomization as `add` or `adopt` would have it, to be written with the sync."""

    original: bytes | None
    edited: bytes
    # List new files as upstream builds them, not sorted.
    keeps_order: bool = False
