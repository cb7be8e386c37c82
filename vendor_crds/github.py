"""Which hosts are GitHub's own, and the token that may go to them."""

from __future__ import annotations

import os
from collections.abc import Mapping

BOT_NAME = "github-actions[bot]"
BOT_EMAIL = "41898282+github-actions[bot]@users.noreply.github.com"


def server_url() -> str:
    """On GitHub Enterprise, Actions names the server that issued the token."""
    return (os.environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/")


def api_url() -> str:
    server = server_url()
    default = "https://api.github.com" if server == "https://github.com" else f"{server}/api/v3"
    return (os.environ.get("GITHUB_API_URL") or default).rstrip("/")


def is_forgejo() -> bool:
    return api_url().endswith("/api/v1")


def token() -> str:
    return (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()


def with_git_login(env: Mapping[str, str]) -> dict[str, str]:
    """Let git answer GitHub's challenge with the token, after the user's own helpers.

    The token stays in the environment, and settings that Renovate passed the same way are kept.
    """
    if not token():
        return dict(env)
    index = int(env.get("GIT_CONFIG_COUNT") or 0)
    helper = '!f() { echo username=x-access-token; echo "password=$VENDOR_CRDS_GIT_TOKEN"; }; f'
    return {
        **env,
        "VENDOR_CRDS_GIT_TOKEN": token(),
        "GIT_CONFIG_COUNT": str(index + 1),
        f"GIT_CONFIG_KEY_{index}": f"credential.{server_url()}.helper",
        f"GIT_CONFIG_VALUE_{index}": helper,
    }
