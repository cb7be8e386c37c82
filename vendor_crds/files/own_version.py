"""The version of this package, exact enough to tell any two installs apart."""

from __future__ import annotations

import hashlib
import os
from functools import cache
from pathlib import Path

from vendor_crds import __version__


@cache
def own_version() -> str:
    """`__version__` stays the same between commits, so a digest of the code is added."""
    code = hashlib.sha256()
    for folder, subfolders, names in os.walk(Path(__file__).parents[1]):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            if name.endswith(".py"):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    code.update(file.readall())
    return f"{__version__}+{code.hexdigest()}"
