"""Installs, as the product does, each program that the quick tests need and the PATH lacks.

Usage: python -m tests.support.install_programs FOLDER

They are linked into FOLDER/bin, which the Makefile puts at the start of the PATH.
"""

import os
import shutil
import sys
from pathlib import Path

from vendor_crds.findings import Failure
from vendor_crds.programs.answers import standalone_programs
from vendor_crds.programs.program import ETCD, FLUX, HELM, KUBE_APISERVER, KUSTOMIZE, Program

KUBECTL = Program("kubectl", "kubernetes-client", "1.34", ("version", "--client"), b"")
ACTIONLINT = Program("actionlint", "actionlint", "1", ("-version",), b"")
# The tests compare our builds with those of these releases.
PROGRAMS = (KUSTOMIZE.at("5.8"), FLUX.at("2.8"), HELM, ETCD, KUBE_APISERVER, KUBECTL, ACTIONLINT)


def install(folder):
    os.environ["VENDOR_CRDS_PROGRAMS"] = str(folder / "programs")
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    with standalone_programs() as programs:
        for program in PROGRAMS:
            path, link = programs.locate(program), folder / "bin" / program.name
            if path != shutil.which(program.name):
                link.unlink(missing_ok=True)
                link.symlink_to(path)


if __name__ == "__main__":
    try:
        install(Path(sys.argv[1]).resolve())
    except Failure as failure:
        sys.exit(f"{failure.finding.cause}\n{failure.finding.remedy}")
