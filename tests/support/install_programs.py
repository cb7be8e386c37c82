"""Installs from conda-forge each program that the quick tests need and the PATH lacks.

Usage: python -m tests.support.install_programs FOLDER

The programs are linked into FOLDER/bin, which the Makefile puts at the end of the PATH.
"""

import asyncio
import shutil
import sys
from pathlib import Path

import rattler

# The name that the tests use: its package, and its name in that package.
PROGRAMS = {
    "kustomize": ("kustomize=5.8", "kustomize"),
    "helm": ("kubernetes-helm=4", "helm"),
    "helm3": ("kubernetes-helm=3.19", "helm"),
    "flux": ("flux=2.8", "flux"),
    "kubectl": ("kubernetes-client=1.34", "kubectl"),
    "actionlint": ("actionlint", "actionlint"),
    "openssl": ("openssl", "openssl"),
    "ssh-keygen": ("openssh", "ssh-keygen"),
}


async def install(names, folder):
    gateway, machine = rattler.Gateway(), rattler.VirtualPackage.detect()
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    for name in names:
        package, program = PROGRAMS[name]
        print(f"Installing {name} from conda-forge into {folder}", flush=True)
        # A prefix for each, since one prefix holds only one Helm.
        prefix = folder / "packages" / name
        records = await rattler.solve(["conda-forge"], [package], gateway, virtual_packages=machine)
        await rattler.install(records, prefix, show_progress=False)
        link = folder / "bin" / name
        link.unlink(missing_ok=True)
        link.symlink_to(prefix / "bin" / program)


if __name__ == "__main__":
    if missing := [name for name in PROGRAMS if not shutil.which(name)]:
        asyncio.run(install(missing, Path(sys.argv[1]).resolve()))
