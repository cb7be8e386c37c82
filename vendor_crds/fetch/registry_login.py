"""The login that Helm or Docker has stored for a registry."""

from __future__ import annotations

import base64
import json
import os
import re
import sys
from pathlib import Path

from vendor_crds import subprocesses
from vendor_crds.findings import Failure
from vendor_crds.kube.values import Json, map_at, text_at

DOCKER_HUB_HOSTS = ("docker.io", "index.docker.io", "registry-1.docker.io")
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"


def basic_authorization(host: str, timeout: float) -> str:
    """An `Authorization` value, or nothing when there is no login."""
    key = _DOCKER_HUB_KEY if host in DOCKER_HUB_HOSTS else host
    for file in _config_files():
        config = _read(file)
        helper = text_at(config, "credHelpers", key) or text_at(config, "credsStore")
        from_helper = _ask_helper(helper, key, timeout) if helper else ""
        if login := from_helper or _stored(config, key):
            return f"Basic {login}"
    return ""


def _config_files() -> list[Path]:
    env, home = os.environ, Path.home()
    preferences = home / ("Library/Preferences" if sys.platform == "darwin" else ".config")
    helm = env.get("HELM_CONFIG_HOME") or Path(env.get("XDG_CONFIG_HOME") or preferences, "helm")
    return [
        Path(env.get("HELM_REGISTRY_CONFIG") or Path(helm, "registry", "config.json")),
        Path(env.get("DOCKER_CONFIG") or home / ".docker", "config.json"),
    ]


def _read(file: Path) -> Json:
    try:
        return json.loads(file.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        return None
    except (OSError, ValueError):
        remedy = "Repair or delete it, then log in again."
        raise Failure("login-failed", f"{file} is not readable JSON", remedy) from None


def _encode(user: str, secret: str) -> str:
    return base64.b64encode(f"{user}:{secret}".encode()).decode() if secret else ""


def _stored(config: Json, key: str) -> str:
    for name, entry in map_at(config, "auths").items():
        if key in (name, re.sub(r"(?s)^https?://|/.*", "", name)):
            spelled_out = _encode(text_at(entry, "username"), text_at(entry, "password"))
            return text_at(entry, "auth") or spelled_out
    return ""


def _ask_helper(helper: str, key: str, timeout: float) -> str:
    try:
        argv = [f"docker-credential-{helper}", "get"]
        answer = json.loads(subprocesses.run(argv, stdin=key.encode(), timeout=timeout).output)
    except (Failure, OSError, ValueError):
        return ""  # The helper is missing or has no such login. A public artifact needs none.
    return _encode(text_at(answer, "Username"), text_at(answer, "Secret"))
