"""This project as a user gets it."""

import os
import shutil
import subprocess

from tests.support.needs import PROJECT
from tests.support.repo import Repo


def pip_env():
    """The developer's own way to the package index, which the isolated environment lacks."""
    prefixes = ("PIP_", "SSL_CERT", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    env = {name: it for name, it in os.environ.items() if name.upper().startswith(prefixes)}
    return {"XDG_CONFIG_HOME": os.path.expanduser("~/.config"), **env}


def published_copy(folder, env):
    """A repository whose one commit is the working tree."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0"):
        if (PROJECT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, folder / name)
    copy = Repo(folder, env)
    copy.git("init", "--quiet")
    copy.commit()
    return copy
