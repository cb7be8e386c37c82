"""The choices of one sync."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Settings(NamedTuple):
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
    def given(cls, flags: Mapping[str, Any]) -> Settings:
        settings = cls(**{name: flags[name] for name in cls._fields if name in flags})
        return settings._replace(commit=settings.commit or settings.push)


class Draft(NamedTuple):
    """A kustomization as `add` or `adopt` would have it, to be written with the sync."""

    original: bytes | None
    edited: bytes
    # List new files as upstream builds them, not sorted.
    keeps_order: bool = False
